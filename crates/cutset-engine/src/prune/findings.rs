//! What one space holds and why, in the report's terms.

use cutset_expr::Value;
use cutset_model::device::Device;
use cutset_model::space::{Origin, Rule};
use cutset_model::stop::Stop;
use cutset_report::prune::{self as report, Quote, SpaceFindings};
use cutset_space::{BigUint, Index, Method, Stops};
use indexmap::IndexMap;

use super::question::Question;
use crate::context::Context;
use crate::failure::Failure;

const DIVISIBILITY_HINT: &str =
    "divisibility removes most of this space; if the kernel checks its bounds, set `round_global = true`";

pub fn findings(
    context: &Context,
    index: &Index,
    question: &Question,
    device: &Device,
) -> Result<SpaceFindings, Failure> {
    let space = index.space();
    let summary = index.summarise(context.stop)?;

    let mut rules = Vec::new();
    let mut indivisible = BigUint::ZERO;
    for (rule, removed) in space.rules.iter().zip(&summary.removed) {
        rules.push(report::RuleCount { quote: quote(rule, device), removed: removed.as_ref().map(BigUint::to_string) });
        if let (Origin::Divisibility, Some(removed)) = (&rule.origin, removed) {
            indivisible += removed;
        }
    }
    let is_mostly_indivisible = indivisible > index.count() * 3u8;

    let mut impossible = IndexMap::new();
    for (parameter, positions) in space.parameters.iter().zip(&summary.impossible) {
        if !positions.is_empty() {
            let values = positions.iter().map(|at| parameter.values[*at as usize]).collect();
            impossible.insert(parameter.name.clone(), values);
        }
    }

    // Once the time is up the index answers in the solver's place, so a late question loses nothing.
    let limit = &context.time_limit;
    let stops = |solver: &Stop| Stops { solver: solver.clone(), question: context.stop.clone() };
    Ok(SpaceFindings {
        cartesian: summary.cartesian.to_string(),
        feasible: index.count().to_string(),
        rules,
        impossible,
        conflict: limit.solve(1.0, context.stop, |stop| conflict(index, device, &stops(stop)))?,
        extreme: limit.solve(1.0, context.stop, |stop| extreme(index, question, device, &stops(stop)))?,
        why: limit.solve(1.0, context.stop, |stop| why(index, question, device, &stops(stop)))?,
        hints: if is_mostly_indivisible { vec![DIVISIBILITY_HINT.to_owned()] } else { Vec::new() },
    })
}

/// Rules that nothing passes together, if the space is empty.
fn conflict(index: &Index, device: &Device, stops: &Stops) -> Result<Option<report::Conflict>, Failure> {
    if !index.is_empty() {
        return Ok(None);
    }
    let (rules, method) = cutset_space::conflict(index.space(), stops)?;
    Ok(Some(report::Conflict {
        rules: rules.iter().map(|rule| quote(rule, device)).collect(),
        method: in_words(&method),
    }))
}

fn extreme(
    index: &Index,
    question: &Question,
    device: &Device,
    stops: &Stops,
) -> Result<Option<report::ExtremeAnswer>, Failure> {
    let Some((asked, term)) = &question.extreme else { return Ok(None) };
    let found = cutset_space::extreme(index, &device.specialise(term), asked.expression(), asked.is_maximum(), stops)?;
    Ok(found.map(|found| report::ExtremeAnswer {
        kind: if asked.is_maximum() { "maximum" } else { "minimum" },
        expression: asked.expression().to_owned(),
        value: found.value,
        config: index.space().settings(&found.configuration),
        method: in_words(&found.method),
    }))
}

fn why(index: &Index, question: &Question, device: &Device, stops: &Stops) -> Result<Option<report::Why>, Failure> {
    let Some(given) = &question.why else { return Ok(None) };
    let space = index.space();
    let verdict = cutset_space::why(index, given, stops)?;

    let mut broken = Vec::new();
    for (rule, detail) in &verdict.broken {
        broken.push(report::Broken { quote: quote(rule, device), detail: detail.clone() });
    }
    for &at in &verdict.unlisted {
        broken.push(unlisted(&space.parameters[at].name, verdict.values[at]));
    }
    Ok(Some(report::Why {
        config: space.named(&verdict.values),
        feasible: broken.is_empty(),
        broken,
        nearest: verdict.nearest.as_ref().map(|(nearest, _)| space.settings(nearest)),
        method: verdict.nearest.as_ref().map(|(_, method)| in_words(method)),
    }))
}

fn unlisted(parameter: &str, value: Value) -> report::Broken {
    report::Broken {
        quote: Quote { rule: format!("the values of {parameter}"), from: "parameters".into() },
        detail: format!("{value} is not among them"),
    }
}

fn quote(rule: &Rule, device: &Device) -> Quote {
    let from = rule.location().map_or(device.hardware.api.to_string(), ToString::to_string);
    Quote { rule: rule.text.clone(), from }
}

fn in_words(method: &Method) -> String {
    match method {
        Method::IntegerProgram => "the integer program, checked by the index".into(),
        Method::Index(reason) => format!("the index, since {reason}"),
    }
}

use std::collections::HashMap;
use std::sync::Arc;

use cutset_ilp::feasibility::{Feasibility, FeasibilityGoal};
use cutset_model::device::Device;
use cutset_model::diagnostic::{Diagnostic, Diagnostics, unknown};
use cutset_model::expr::{Term, Value};
use cutset_model::kernel::Kernel;
use cutset_model::model::TaskId;
use cutset_model::space::{Origin, Rule};
use cutset_model::stop::Stop;
use cutset_report::prune::{self as report, Pruning, Quote, SpaceFindings};
use cutset_space::{BigUint, Index, Method};

use crate::arguments::PruneFlags;
use crate::failure::{Failure, Kind};
use crate::project::Project;
use crate::time_limit::TimeLimit;

/// A file is not solved here, so it may be far larger than a program that is.
const MAX_LP_ENTRIES: usize = 1_000_000;

pub fn prune(project: &Project, flags: &PruneFlags, limit: &TimeLimit) -> Result<Pruning, Failure> {
    let mut known = HashMap::new();
    let mut spaces = Vec::new();
    let mut misfits = Vec::new();
    let mut programs = indexmap::IndexMap::new();
    for &task in &project.tasks {
        let kernel = project.model[task].kernel.as_ref().expect("the project's tasks have kernels");
        // A question is put to each kernel that has the names in it.
        let question = match Question::parse(flags, kernel) {
            Ok(question) => question,
            Err(misfit) => {
                misfits.push(misfit);
                Question::default()
            }
        };
        for (device, index) in project.devices.iter().zip(&project.indexes[task.0]) {
            let objective = question.objective.as_ref().map(|(term, ..)| device.specialise(term));
            let key = (Arc::as_ptr(index), objective.clone());
            if !known.contains_key(&key) {
                known.insert(key.clone(), findings(index, &question, device, limit)?);
            }
            spaces.push(report::SpaceSummary {
                task: project.model[task].name.clone(),
                device: device.name.clone(),
                findings: known[&key].clone(),
            });
            programs.insert(key, (index, objective));
        }
    }
    if misfits.len() == project.tasks.len() && !misfits.is_empty() {
        return Err(misfits.swap_remove(0).into());
    }
    if let Some(path) = &flags.space_lp {
        let (1, Some((index, objective))) = (programs.len(), programs.values().next()) else {
            return Err("--space-lp writes one space; choose it with `cutset prune --task NAME --device NAME`"
                .to_owned()
                .into());
        };
        let goal = objective.as_ref().map_or(
            FeasibilityGoal::Any,
            if flags.maximize.is_some() { FeasibilityGoal::Maximise } else { FeasibilityGoal::Minimise },
        );
        let encoded =
            Feasibility::encode(index.space(), goal, MAX_LP_ENTRIES).map_err(|error| format!("--space-lp: {error}"))?;
        super::write_lp(path, &encoded.program)?;
    }
    Ok(Pruning { spaces })
}

/// The first task whose space is empty on every device.
pub fn homeless(project: &Project) -> Option<TaskId> {
    project.tasks.iter().copied().find(|task| {
        project.model[*task].times.is_empty() && project.indexes[task.0].iter().all(|index| index.is_empty())
    })
}

pub fn require_a_space(project: &Project, pruning: &Pruning) -> Result<(), Failure> {
    let Some(task) = homeless(project).map(|task| &project.model[task]) else { return Ok(()) };
    let conflicts = pruning.spaces.iter().filter(|space| space.task == task.name).filter_map(|space| {
        let rules: Vec<_> = space
            .findings
            .conflict
            .as_ref()?
            .rules
            .iter()
            .map(|quote| format!("\n  {}  ({})", quote.rule, quote.from))
            .collect();
        Some(format!("on {}, nothing passes all of:{}", space.device, rules.concat()))
    });
    let error = Diagnostic::error(format!("task `{}` has no feasible configuration", task.name));
    Err(Kind::NoAnswer.because(error.help(conflicts.collect::<Vec<_>>().join("\n"))))
}

#[derive(Default)]
struct Question {
    /// With its text, and whether to maximise.
    objective: Option<(Term, String, bool)>,
    /// For each parameter.
    asked_about: Option<Vec<Option<Value>>>,
}

impl Question {
    fn parse(flags: &PruneFlags, kernel: &Kernel) -> Result<Self, Diagnostics> {
        let objective = flags.maximize.as_ref().or(flags.minimize.as_ref()).map(|text| {
            let mistake = |error: cutset_model::expr::ExprError| {
                Diagnostic::error(format!("in `{text}`: {error}")).help(error.help)
            };
            let term =
                kernel.scope.term(text).map_err(|errors| Diagnostics(errors.into_iter().map(mistake).collect()))?;
            Ok::<_, Diagnostics>((term, text.clone(), flags.maximize.is_some()))
        });
        let asked_about = flags.why.as_ref().map(|pairs| {
            let (names, mut given) =
                (kernel.parameters.iter().map(|parameter| &parameter.name[..]), vec![None; kernel.parameters.len()]);
            for pair in pairs.split(',').filter(|pair| !pair.trim().is_empty()) {
                let (name, value) =
                    pair.split_once('=').ok_or_else(|| format!("--why: expected NAME=VALUE, found `{pair}`"))?;
                let at = names
                    .clone()
                    .position(|known| known == name.trim())
                    .ok_or_else(|| unknown("parameter", name.trim(), names.clone()))?;
                let (parameter, value) = (&kernel.parameters[at], Value::from_bare(value));
                if parameter.values.iter().all(|own| own.compare(value).is_none()) {
                    return Err(
                        format!("--why: `{value}` is not the kind of value that `{}` has", parameter.name).into()
                    );
                }
                if given[at].is_some() {
                    return Err(format!("--why gives `{}` twice", parameter.name).into());
                }
                given[at] =
                    Some(parameter.position(value).map_or(value, |position| parameter.values[position as usize]));
            }
            Ok::<_, Diagnostics>(given)
        });
        Ok(Self { objective: objective.transpose()?, asked_about: asked_about.transpose()? })
    }
}

fn findings(index: &Index, question: &Question, device: &Device, limit: &TimeLimit) -> Result<SpaceFindings, Failure> {
    let space = index.space();
    let summary = index.summarise();
    let removals = || space.rules.iter().zip(&summary.removed);
    let values = |(parameter, positions): (&cutset_model::space::Parameter, &Vec<u32>)| {
        (!positions.is_empty())
            .then(|| (parameter.name.clone(), positions.iter().map(|at| parameter.values[*at as usize]).collect()))
    };
    let indivisible: BigUint = removals()
        .filter(|(rule, _)| rule.origin == Origin::Divisibility)
        .filter_map(|(_, removed)| removed.as_ref())
        .sum();
    let hint = "divisibility removes most of this space; if the kernel checks its bounds, set `round_global = true`";

    // Once the time is up the index answers in the solver's place, so a late question loses nothing.
    let find_conflict = || limit.solve(1.0, &Stop::default(), |stop| cutset_space::conflict(space, stop));
    let conflict = index.is_empty().then(find_conflict).transpose()?;
    let why = |given: &Vec<Option<Value>>| limit.solve(1.0, &Stop::default(), |stop| why(index, given, stop));
    Ok(SpaceFindings {
        cartesian: summary.cartesian.to_string(),
        feasible: index.count().to_string(),
        rules: removals()
            .map(|(rule, removed)| report::RuleCount {
                quote: quote(rule),
                removed: removed.as_ref().map(BigUint::to_string),
            })
            .collect(),
        impossible: space.parameters.iter().zip(&summary.impossible).filter_map(values).collect(),
        conflict: conflict
            .map(|(rules, how)| report::Conflict { rules: rules.iter().map(quote).collect(), method: method(&how) }),
        extreme: limit.solve(1.0, &Stop::default(), |stop| extreme(index, question, device, stop))?,
        why: question.asked_about.as_ref().map(why).transpose()?,
        hints: (indivisible > index.count() * 3u8).then(|| hint.to_owned()).into_iter().collect(),
    })
}

fn extreme(
    index: &Index,
    question: &Question,
    device: &Device,
    stop: &Stop,
) -> Result<Option<report::ExtremeAnswer>, Failure> {
    let Some((term, text, maximise)) = &question.objective else { return Ok(None) };
    let found = cutset_space::extreme(index, &device.specialise(term), text, *maximise, stop)?;
    Ok(found.map(|found| report::ExtremeAnswer {
        kind: if *maximise { "maximum" } else { "minimum" },
        expression: text.clone(),
        value: found.value,
        config: index.space().settings(&found.configuration),
        method: method(&found.method),
    }))
}

fn why(index: &Index, given: &[Option<Value>], stop: &Stop) -> Result<report::Why, Failure> {
    let space = index.space();
    let verdict = cutset_space::why(index, given, stop)?;
    let unlisted = verdict.unlisted.iter().map(|at| report::Broken {
        quote: Quote { rule: format!("the values of {}", space.parameters[*at].name), from: "parameters".into() },
        detail: format!("{} is not among them", verdict.values[*at]),
    });
    let broken: Vec<_> = verdict
        .broken
        .iter()
        .map(|(rule, detail)| report::Broken { quote: quote(rule), detail: detail.clone() })
        .chain(unlisted)
        .collect();
    let (nearest, method) =
        verdict.nearest.as_ref().map(|(nearest, how)| (space.settings(nearest), method(how))).unzip();
    Ok(report::Why { config: space.named(&verdict.values), feasible: broken.is_empty(), broken, nearest, method })
}

fn quote(rule: &Rule) -> Quote {
    Quote { rule: rule.text.clone(), from: rule.location().map_or("OpenCL".into(), ToString::to_string) }
}

fn method(method: &Method) -> String {
    match method {
        Method::IntegerProgram => "the integer program, checked by the index".into(),
        Method::Index(reason) => format!("the index, since {reason}"),
    }
}

//! Reads objectives as the user words them, such as `time,max:rate=n/time`.

use cutset_model::device::Device;
use cutset_model::diagnostic::{Diagnostic, Diagnostics, unknown};
use cutset_model::expr::Term;
use cutset_model::kernel::Kernel;
use cutset_model::metric::{self, GENERAL, MEASURED, Metric};
use indexmap::IndexSet;

use crate::front::{Pick, Within};

/// The objectives and limits that the user asked for. They apply to every kernel.
#[derive(Debug, Clone, Default)]
pub struct ObjectiveOptions {
    /// Each is `[max:]NAME[=EXPRESSION]`.
    pub metrics: Vec<String>,
    /// The objective by which one configuration is picked from the front.
    pub pick: Option<String>,
    /// Each is a metric, and the share by which the pick may be worse than the best in it.
    pub within: Vec<(String, f64)>,
    /// Whether the mapper will need each trial's energy.
    pub needs_energy: bool,
}

impl ObjectiveOptions {
    /// The objectives on one device. Where a written power models the energy, the least time is the least energy.
    pub(crate) fn on(&self, device: &Device) -> Self {
        let mut own = self.clone();
        let is_energy = |text: &String| text.trim() == metric::ENERGY;
        if device.power.busy.is_some() {
            own.metrics.retain(|text| !is_energy(text));
            own.within.retain(|(text, _)| !is_energy(text));
            own.pick.take_if(|text| is_energy(text));
        } else if self.needs_energy && !self.metrics.iter().any(is_energy) {
            let mut texts: IndexSet<_> = self.objective_texts(&[]).into_iter().collect();
            texts.insert(metric::ENERGY);
            own.metrics = texts.into_iter().map(str::to_owned).collect();
        }
        own
    }

    /// Whether the user named no objective, so that the search is for time alone.
    pub(crate) fn is_default(&self) -> bool {
        self.metrics.is_empty() && self.pick.is_none()
    }

    /// Returns the objectives for a kernel. `measured` names the metrics that need no formula.
    pub(super) fn objectives(&self, kernel: &Kernel, measured: &[&str]) -> Result<Vec<Metric>, Diagnostics> {
        let mut objectives: Vec<Metric> = Vec::new();
        for text in self.objective_texts(measured) {
            let objective = parse_objective(text, kernel, measured)?;
            if objectives.iter().any(|earlier| earlier.name == objective.name) {
                return Err(format!("--metrics names `{}` twice", objective.name).into());
            }
            objectives.push(objective);
        }
        Ok(objectives)
    }

    /// Returns the rule to pick by, if there is one.
    pub(super) fn pick_among(&self, objectives: &[Metric]) -> Result<Option<Pick>, Diagnostics> {
        let mut within = Vec::new();
        for (text, share) in &self.within {
            within.push(Within { objective: position_of(text, objectives)?, share: *share });
        }
        let Some(text) = &self.pick else { return Ok(None) };
        Ok(Some(Pick { by: position_of(text, objectives)?, within }))
    }

    /// Without `metrics`, the objectives are the time and those that the rule to pick by uses.
    fn objective_texts(&self, measured: &[&str]) -> Vec<&str> {
        if !self.metrics.is_empty() {
            return self.metrics.iter().map(String::as_str).collect();
        }
        let mut texts = IndexSet::from([metric::TIME]);
        texts.extend(self.within.iter().map(|(text, _)| text.as_str()));
        texts.extend(self.pick.as_deref());
        if self.is_default() && measured.contains(&metric::LOCAL_MEMORY) {
            texts.insert(metric::LOCAL_MEMORY);
        }
        texts.into_iter().collect()
    }
}

/// An objective's text, split at its `max:` or `min:`.
struct Directed<'a> {
    /// It is `None` if the text does not say.
    is_maximised: Option<bool>,
    rest: &'a str,
}

impl<'a> Directed<'a> {
    fn split(text: &'a str) -> Self {
        match text.trim().split_once(':') {
            Some(("max", rest)) => Self { is_maximised: Some(true), rest },
            Some(("min", rest)) => Self { is_maximised: Some(false), rest },
            _ => Self { is_maximised: None, rest: text },
        }
    }
}

fn parse_objective(text: &str, kernel: &Kernel, measured: &[&str]) -> Result<Metric, Diagnostics> {
    let Directed { is_maximised, rest } = Directed::split(text);
    let definition = rest.split_once('=');
    let name = definition.map_or(rest, |(name, _)| name).trim();
    let declared = kernel.metrics.iter().find(|metric| metric.name == name);
    let formula = match (definition, declared) {
        (Some(_), _) if GENERAL.contains(&name) || name.is_empty() => {
            return Err(format!("--metrics: in `{text}`, give the expression a name of its own").into());
        }
        (Some((_, expression)), _) => Some(parse_formula(expression, kernel)?),
        (None, Some(declared)) => declared.formula.clone(),
        (None, None) if MEASURED.contains(&name) || measured.contains(&name) => None,
        (None, None) => return Err(unknown_metric(name, kernel, measured).into()),
    };
    let is_maximised = is_maximised.unwrap_or(declared.is_some_and(|metric| metric.is_maximised));
    Ok(Metric { name: name.to_owned(), is_maximised, formula })
}

fn parse_formula(expression: &str, kernel: &Kernel) -> Result<Term, Diagnostics> {
    metric::scope(&kernel.scope).term(expression).map_err(|errors| {
        let mistakes = errors
            .into_iter()
            .map(|error| Diagnostic::error(format!("--metrics: in `{expression}`: {error}")).help(error.help));
        Diagnostics(mistakes.collect())
    })
}

fn unknown_metric(name: &str, kernel: &Kernel, measured: &[&str]) -> Diagnostic {
    let declared = kernel.metrics.iter().map(|metric| metric.name.as_str());
    let known: Vec<_> = measured.iter().copied().chain(declared).collect();
    let mistake = unknown("metric", name, known.iter().copied());
    if mistake.help.is_some() { mistake } else { mistake.help(format!("`{}` has: {}", kernel.name, known.join(", "))) }
}

/// Returns the position of the objective that a part of the rule to pick by names.
fn position_of(text: &str, objectives: &[Metric]) -> Result<usize, String> {
    let Directed { is_maximised, rest } = Directed::split(text);
    let agrees = |objective: &Metric| {
        objective.name == rest.trim() && is_maximised.is_none_or(|stated| stated == objective.is_maximised)
    };
    let position = objectives.iter().position(agrees);
    position.ok_or_else(|| format!("the rule to pick by uses `{text}`, so --metrics must list it"))
}

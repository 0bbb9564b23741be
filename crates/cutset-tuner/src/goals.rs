//! What "better" means for one task on one device: named metrics, each with a direction, and a rule to pick by.

use cutset_model::device::Device;
use cutset_model::diagnostic::{Diagnostic, Diagnostics, unknown};
use cutset_model::expr::{Value, Variable};
use cutset_model::kernel::Kernel;
use cutset_model::metric::{self, MEASURED, Metric};
use cutset_model::space::Space;
use cutset_model::units::Nanos;
use indexmap::IndexMap;

use crate::measurement::{Measurement, Trial};

/// As the user words them, for every kernel.
#[derive(Debug, Clone, Default)]
pub struct ObjectiveOptions {
    /// Each is `[max:]NAME[=EXPRESSION]`.
    pub metrics: Vec<String>,
    pub pick: Option<String>,
    /// A metric, and the share by which the pick may be worse than the best in it.
    pub within: Vec<(String, f64)>,
}

#[derive(Debug, Clone)]
pub struct Goals {
    /// The front's axes. The best configuration is the best in the first.
    pub objectives: Vec<Metric>,
    /// How many of them the search aims at.
    aimed: usize,
    /// The model's own metrics, which are reported also when they are no objective.
    declared: Vec<Metric>,
    pub(crate) pick: Option<Pick>,
}

/// By position among the objectives.
#[derive(Debug, Clone)]
pub(crate) struct Pick {
    pub by: usize,
    pub within: Vec<(usize, f64)>,
}

impl Goals {
    /// `measured` names the metrics that the device or the recording has, or might have.
    pub(crate) fn new(
        wishes: &ObjectiveOptions,
        kernel: &Kernel,
        device: &Device,
        measured: &[&str],
    ) -> Result<Self, Diagnostics> {
        let for_device =
            |metric: Metric| Metric { formula: metric.formula.map(|term| device.specialise(&term)), ..metric };
        let declared: Vec<_> = kernel.metrics.iter().cloned().map(for_device).collect();
        let is_default = wishes.metrics.is_empty() && wishes.pick.is_none();
        let mut specs: Vec<&str> = wishes.metrics.iter().map(String::as_str).collect();
        if specs.is_empty() {
            let ruled = wishes.within.iter().map(|(name, _)| &name[..]).chain(wishes.pick.as_deref());
            let second = (is_default && measured.contains(&metric::LOCAL_MEMORY)).then_some(metric::LOCAL_MEMORY);
            specs = [metric::TIME]
                .into_iter()
                .chain(ruled)
                .chain(second)
                .collect::<indexmap::IndexSet<_>>()
                .into_iter()
                .collect();
        }
        let mut objectives: Vec<Metric> = Vec::new();
        for spec in specs {
            let metric = for_device(parse(spec, kernel, measured)?);
            if objectives.iter().any(|earlier| earlier.name == metric.name) {
                return Err(format!("--metrics names `{}` twice", metric.name).into());
            }
            objectives.push(metric);
        }
        let position = |spec: &str| {
            let (direction, name) = directed(spec);
            let agrees = |metric: &Metric| {
                metric.name == name.trim() && direction.is_none_or(|is_maximised| is_maximised == metric.is_maximised)
            };
            objectives
                .iter()
                .position(agrees)
                .ok_or_else(|| format!("the rule to pick by uses `{spec}`, so --metrics must list it"))
        };
        let within =
            wishes.within.iter().map(|(name, share)| Ok((position(name)?, *share))).collect::<Result<_, String>>()?;
        let pick = wishes.pick.as_deref().map(position).transpose()?.map(|by| Pick { by, within });
        Ok(Self { aimed: if is_default { 1 } else { objectives.len() }, objectives, declared, pick })
    }

    /// Whether an objective is this measured metric, or is worked out from it.
    pub(crate) fn needs(&self, name: &str) -> bool {
        let variable = MEASURED.iter().position(|known| *known == name).map(Variable::Metric);
        self.objectives.iter().any(|metric| match &metric.formula {
            Some(term) => variable.is_some_and(|variable| term.reads(variable)),
            None => metric.name == name,
        })
    }

    /// All that has a value, by name. A failure has none.
    pub fn metrics(&self, space: &Space, trial: &Trial) -> IndexMap<String, f64> {
        let Some(time) = trial.measurement.time() else { return IndexMap::new() };
        let worked_out = self.declared.iter().chain(&self.objectives).filter(|metric| metric.formula.is_some());
        let worked_out =
            worked_out.filter_map(|metric| Some((metric.name.clone(), value(metric, space, trial, &|_| 0.0)?)));
        [(metric::TIME.to_owned(), time as f64)]
            .into_iter()
            .chain(trial.measurement.metrics.clone())
            .chain(worked_out)
            .collect()
    }

    /// For each objective, where lower is better. `None` if the trial cannot compete.
    pub(crate) fn costs(&self, space: &Space, trial: &Trial) -> Option<Vec<f64>> {
        trial.measurement.competing_time()?;
        let cost = |metric: &Metric| {
            value(metric, space, trial, &|_| 0.0).map(|value| if metric.is_maximised { -value } else { value })
        };
        self.objectives.iter().map(cost).collect()
    }

    pub(crate) fn aimed_costs(&self, space: &Space, trial: &Trial) -> Option<Vec<f64>> {
        self.costs(space, trial).map(|costs| costs[..self.aimed].to_vec())
    }

    /// For each objective: how far it moves if one measured metric is off by its noise.
    pub(crate) fn noise(&self, space: &Space, trial: &Trial, resolution: Nanos) -> Vec<f64> {
        let own = |name: &str| match name {
            metric::TIME => trial.measurement.spread().max(resolution) as f64,
            _ => trial.measurement.noise.get(name).copied().unwrap_or(0.0),
        };
        let of = |metric: &Metric| {
            let with = |moved: &str| value(metric, space, trial, &|name| if name == moved { own(name) } else { 0.0 });
            MEASURED.iter().filter_map(|moved| Some((with(moved)? - with("")?).abs())).fold(0.0, f64::max)
        };
        self.objectives.iter().map(of).collect()
    }
}

fn parse(spec: &str, kernel: &Kernel, measured: &[&str]) -> Result<Metric, Diagnostics> {
    let (direction, rest) = directed(spec);
    let (name, expression) = rest.split_once('=').map_or((rest.trim(), None), |(name, text)| (name.trim(), Some(text)));
    let declared = kernel.metrics.iter().find(|metric| metric.name == name);
    let formula = match expression {
        Some(_) if MEASURED.contains(&name) || name.is_empty() => {
            return Err(format!("--metrics: in `{spec}`, give the expression a name of its own").into());
        }
        Some(text) => Some(metric::scope(&kernel.scope).term(text).map_err(|errors| {
            let mistake = |error: cutset_model::expr::ExprError| {
                Diagnostic::error(format!("--metrics: in `{text}`: {error}")).help(error.help)
            };
            Diagnostics(errors.into_iter().map(mistake).collect())
        })?),
        None if declared.is_some() || MEASURED.contains(&name) || measured.contains(&name) => {
            declared.and_then(|metric| metric.formula.clone())
        }
        None => {
            let known = measured.iter().copied().chain(kernel.metrics.iter().map(|metric| metric.name.as_str()));
            let mistake = unknown("metric", name, known.clone());
            let help = mistake
                .help
                .clone()
                .unwrap_or_else(|| format!("`{}` has: {}", kernel.name, known.collect::<Vec<_>>().join(", ")));
            return Err(mistake.help(help).into());
        }
    };
    let is_maximised = direction.or(declared.map(|metric| metric.is_maximised)).unwrap_or(false);
    Ok(Metric { name: name.to_owned(), is_maximised, formula })
}

/// Whether it says to maximise, if it says, and the rest of it.
fn directed(spec: &str) -> (Option<bool>, &str) {
    match spec.trim().split_once(':') {
        Some((direction @ ("max" | "min"), rest)) => (Some(direction == "max"), rest),
        _ => (None, spec),
    }
}

/// With `shift` added to each measured metric.
fn value(metric: &Metric, space: &Space, trial: &Trial, shift: &dyn Fn(&str) -> f64) -> Option<f64> {
    let Trial { configuration, measurement } = trial;
    let measured = |name: &str| Some(measured(measurement, name)? + shift(name));
    let Some(term) = &metric.formula else { return measured(&metric.name) };
    let lookup = |variable| match variable {
        Variable::Parameter(at) => Some(space.parameters[at].values[configuration.0[at] as usize]),
        Variable::Metric(at) => measured(MEASURED[at]).map(Value::Float),
        _ => None,
    };
    term.evaluate(&lookup).ok()?.as_float().filter(|value| value.is_finite())
}

fn measured(measurement: &Measurement, name: &str) -> Option<f64> {
    if name == metric::TIME {
        measurement.time().map(|time| time as f64)
    } else {
        measurement.metrics.get(name).copied()
    }
}

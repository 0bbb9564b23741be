//! What "better" means for one task on one device: named metrics, each with a direction, and a rule to pick by.

mod wording;

use cutset_model::device::Device;
use cutset_model::diagnostic::Diagnostics;
use cutset_model::expr::{Value, Variable};
use cutset_model::kernel::Kernel;
use cutset_model::metric::{self, MEASURED, Metric};
use cutset_model::space::Space;
use cutset_model::units::Nanos;
use cutset_store::Measurement;
use indexmap::IndexMap;

pub use self::wording::ObjectiveOptions;
use crate::front::Pick;
use crate::trial::Trial;

/// The objectives of one search, and how to work them out from a trial.
#[derive(Debug, Clone)]
pub struct Goals {
    /// The front's axes. The best configuration is the best in the first.
    pub objectives: Vec<Metric>,
    /// How many of the objectives the search aims at.
    pub aimed: usize,
    /// The model's own metrics, which are reported also when they are no objective.
    declared: Vec<Metric>,
    pub(crate) pick: Option<Pick>,
}

/// An amount that is added to one measured metric, to see how far an objective follows it.
#[derive(Clone, Copy)]
struct Shift<'a> {
    metric: &'a str,
    amount: f64,
}

impl Goals {
    /// `measured` names the metrics that the device or the recording has, or might have.
    pub(crate) fn new(
        options: &ObjectiveOptions,
        kernel: &Kernel,
        device: &Device,
        measured: &[&str],
    ) -> Result<Self, Diagnostics> {
        let for_device = |metric: Metric| {
            let formula = metric.formula.map(|term| device.specialise(&term));
            Metric { formula, ..metric }
        };
        let objectives: Vec<_> = options.objectives(kernel, measured)?.into_iter().map(for_device).collect();
        Ok(Self {
            aimed: if options.is_default() { 1 } else { objectives.len() },
            declared: kernel.metrics.iter().cloned().map(for_device).collect(),
            pick: options.pick_among(&objectives)?,
            objectives,
        })
    }

    /// The search aims at the least of each of these metrics.
    pub(crate) fn least_of(names: &[String]) -> Self {
        let metric = |name: &String| Metric { name: name.clone(), is_maximised: false, formula: None };
        Self { objectives: names.iter().map(metric).collect(), aimed: names.len(), declared: Vec::new(), pick: None }
    }

    /// Whether an objective is this measured metric, or is worked out from it.
    pub(crate) fn needs(&self, name: &str) -> bool {
        let variable = MEASURED.iter().position(|known| *known == name).map(Variable::Metric);
        self.objectives.iter().any(|metric| match &metric.formula {
            Some(term) => variable.is_some_and(|variable| term.reads(variable)),
            None => metric.name == name,
        })
    }

    /// Returns every metric that has a value in a trial. A failure has none.
    pub fn metrics(&self, space: &Space, trial: &Trial) -> IndexMap<String, f64> {
        let mut metrics = IndexMap::new();
        let Some(time) = trial.measurement.time() else { return metrics };
        metrics.insert(metric::TIME.to_owned(), time as f64);
        metrics.extend(trial.measurement.metrics.clone());
        for metric in self.declared.iter().chain(&self.objectives) {
            if metric.formula.is_some()
                && let Some(value) = evaluate(metric, space, trial, None)
            {
                metrics.insert(metric.name.clone(), value);
            }
        }
        metrics
    }

    /// Returns a cost for each objective, of which lower is better, unless the trial cannot compete.
    pub(crate) fn costs(&self, space: &Space, trial: &Trial) -> Option<Vec<f64>> {
        trial.measurement.competing_time()?;
        let cost = |metric: &Metric| {
            let value = evaluate(metric, space, trial, None)?;
            Some(if metric.is_maximised { -value } else { value })
        };
        self.objectives.iter().map(cost).collect()
    }

    /// Returns those of the costs that the search aims at.
    pub(crate) fn aimed_costs(&self, space: &Space, trial: &Trial) -> Option<Vec<f64>> {
        let mut costs = self.costs(space, trial)?;
        costs.truncate(self.aimed);
        Some(costs)
    }

    /// Returns how far each objective moves if one measured metric is off by its noise.
    pub(crate) fn noise(&self, space: &Space, trial: &Trial, timer_resolution: Nanos) -> Vec<f64> {
        let shifts = MEASURED.map(|name| {
            let amount = match name {
                metric::TIME => trial.measurement.spread().max(timer_resolution) as f64,
                _ => trial.measurement.noise.get(name).copied().unwrap_or(0.0),
            };
            Shift { metric: name, amount }
        });
        let movement = |objective: &Metric, shift: Shift| {
            let shifted = evaluate(objective, space, trial, Some(shift))?;
            let unshifted = evaluate(objective, space, trial, None)?;
            Some((shifted - unshifted).abs())
        };
        let largest_movement =
            |objective: &Metric| shifts.iter().filter_map(|shift| movement(objective, *shift)).fold(0.0, f64::max);
        self.objectives.iter().map(largest_movement).collect()
    }
}

/// Returns a metric's value in a trial, if it has a finite one.
fn evaluate(metric: &Metric, space: &Space, trial: &Trial, shift: Option<Shift>) -> Option<f64> {
    let Trial { configuration, measurement } = trial;
    let Some(term) = &metric.formula else { return measured(measurement, &metric.name, shift) };
    let lookup = |variable| match variable {
        Variable::Parameter(at) => Some(space.parameters[at].values[configuration.0[at] as usize]),
        Variable::Metric(at) => measured(measurement, MEASURED[at], shift).map(Value::Float),
        _ => None,
    };
    term.evaluate(&lookup).ok()?.as_float().filter(|value| value.is_finite())
}

fn measured(measurement: &Measurement, name: &str, shift: Option<Shift>) -> Option<f64> {
    let value = if name == metric::TIME { measurement.time()? as f64 } else { *measurement.metrics.get(name)? };
    let added = shift.filter(|shift| shift.metric == name).map_or(0.0, |shift| shift.amount);
    Some(value + added)
}

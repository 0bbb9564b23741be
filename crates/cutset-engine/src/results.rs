//! What a session returns. Each result displays as the command's text, and serialises as its JSON.
//!
//! The methods give what programs need most. They wrap the report crate's types, so that those can change.

use std::fmt;
use std::time::Duration;

use cutset_report as report;
use serde::Serialize;

/// The feasible configurations of each task on each device.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Pruning(pub(crate) report::prune::Pruning);

/// Every trial of each task on each device, and the best ones.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Tuning(pub(crate) report::tune::Tuning);

/// The Pareto-best configurations of one task on one device.
#[derive(Debug, Clone, Copy)]
pub struct Front<'a>(&'a report::tune::TaskTuning);

/// A measured configuration. It displays as `NAME=VALUE` for each parameter.
#[derive(Debug, Clone, Copy)]
pub struct FrontPoint<'a>(&'a report::tune::Point);

/// A placement of tasks on devices, and what is proved about it.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Mapping(pub(crate) report::map::Mapping);

/// What a pipeline took, beside its prediction.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Run(pub(crate) report::run::Run);

/// The results of all steps.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exploration {
    /// The feasible configurations.
    pub pruning: Pruning,
    /// The trials and the fronts.
    pub tuning: Tuning,
    /// `None` after a replay, which has no devices.
    pub mapping: Option<Mapping>,
    /// `None` if a task has no kernel, or a device is not present.
    pub run: Option<Run>,
}

impl Pruning {
    /// How many configurations of a task can run on a device, in decimal, since a count can pass 2^64.
    pub fn feasible(&self, task: &str, device: &str) -> Option<&str> {
        let space = self.0.spaces.iter().find(|space| space.task == task && space.device == device)?;
        Some(&space.findings.feasible)
    }

    /// The counts alone, as text.
    pub fn brief(&self) -> String {
        self.0.brief()
    }
}

impl Tuning {
    /// One front for each task and device that was tuned.
    pub fn fronts(&self) -> impl Iterator<Item = Front<'_>> {
        self.0.results.iter().map(Front)
    }
}

impl<'a> Front<'a> {
    /// The task's name.
    pub fn task(&self) -> &'a str {
        &self.0.task
    }

    /// The device's name.
    pub fn device(&self) -> &'a str {
        &self.0.device
    }

    /// The configurations that no other beats in every objective.
    pub fn points(&self) -> impl Iterator<Item = FrontPoint<'a>> + use<'a> {
        self.0.front.iter().map(FrontPoint)
    }

    /// The best configuration in the first objective. `None` if none ran correctly.
    pub fn best(&self) -> Option<FrontPoint<'a>> {
        self.0.best.as_ref().map(FrontPoint)
    }
}

impl<'a> FrontPoint<'a> {
    /// Each parameter's name and value.
    pub fn parameters(&self) -> impl Iterator<Item = (&'a str, String)> + use<'a> {
        self.0.config.iter().map(|(name, value)| (name.as_str(), value.to_string()))
    }

    /// The measured time of the task's kernels.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.0.time_ns)
    }

    /// The value of a metric, such as `local_memory`.
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.0.metrics.get(name).copied()
    }
}

impl Mapping {
    /// Whether it is proved that no placement has a lower value.
    pub fn is_optimal(&self) -> bool {
        self.0.status == report::map::Status::Optimal
    }

    /// The period, latency or makespan: in nanoseconds for a model, and in its own unit for a cost graph.
    pub fn value(&self) -> u64 {
        self.0.value
    }

    /// Each task's name, with the name of its device, or of the first of them.
    pub fn placement(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.placement.iter().map(|(task, device)| (task.as_str(), device.as_str()))
    }

    /// The devices that share a task's frames. There are several if its stage is replicated.
    pub fn devices_of(&self, task: &str) -> impl Iterator<Item = &str> + use<'_> {
        let stage = self.0.stages.iter().find(|stage| stage.tasks.iter().any(|own| own == task));
        stage.into_iter().flat_map(|stage| &stage.devices).map(String::as_str)
    }

    /// How many frames a device works on at once. `None` if the mapping has no such device.
    pub fn lanes_of(&self, device: &str) -> Option<usize> {
        self.0.loads.iter().find(|load| load.device == device).map(|load| load.lanes)
    }
}

impl Run {
    /// Whether every frame was compared with a reference run, and matched it.
    pub fn is_verified(&self) -> bool {
        self.0.verified
    }

    /// The measured time from one frame to the next.
    pub fn period(&self) -> Duration {
        Duration::from_nanos(self.0.measured_period_ns)
    }
}

impl fmt::Display for Pruning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.spaces.is_empty() { f.write_str("No task has a kernel.") } else { self.0.fmt(f) }
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.results.is_empty() { f.write_str("  Nothing was tuned.") } else { self.0.fmt(f) }
    }
}

impl fmt::Display for FrontPoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&cutset_model::space::describe(&self.0.config))
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

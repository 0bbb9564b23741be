//! A tuning as plain data, which serialised is its JSON.

use cutset_model::space::Settings;
use cutset_model::units::Nanos;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::metrics::told_apart;
use super::steering::Steering;
use crate::text::abridged;

#[derive(Debug, Clone, Serialize)]
pub struct Tuning {
    pub results: Vec<TaskTuning>,
    pub interrupted: bool,
    pub spent: TimeSpent,
    /// The costs of each device that is present.
    pub devices: Vec<DeviceCosts>,
    /// It is there if the searches have shared one budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steering: Option<Steering>,
    /// Whether the text has every failure's whole log.
    #[serde(skip)]
    pub with_logs: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct TaskTuning {
    pub task: String,
    pub device: String,
    /// The trials that were not in the store.
    pub measured: usize,
    /// The task and the device that these trials were made for, if not this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_with: Option<[String; 2]>,
    /// Whether the shared trials came out differently when the winners were verified for this task.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_own_verdicts: bool,
    /// What the outputs were compared with, as a word and as a sentence.
    pub reference: &'static str,
    pub verification: String,
    /// Why that comparison says little.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// The front's axes.
    pub objectives: Vec<ObjectiveSummary>,
    /// What the search reached in the first of them.
    pub objective: ObjectiveResult,
    /// The best in the first objective.
    pub best: Option<Point>,
    /// What the user's rule takes from the front.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picked: Option<Point>,
    /// What is mapped and run.
    #[serde(skip)]
    pub chosen: Option<Chosen>,
    pub baseline: Option<Point>,
    /// How many times as fast as the baseline the best is, whatever the objective.
    pub gain_over_baseline: Option<f64>,
    /// Whether the timer is too coarse to rank the trials well.
    #[serde(skip)]
    pub is_ranking_rough: bool,
    pub front: Vec<Point>,
    /// The trials are in the order tried.
    pub trials: Vec<TrialSummary>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ObjectiveSummary {
    pub name: String,
    pub maximize: bool,
    /// Whether the search aimed at it. Any other is only an axis of the front.
    #[serde(skip)]
    pub is_searched: bool,
}

/// The values are in the metric's own unit.
#[derive(Debug, Clone, Serialize)]
pub struct ObjectiveResult {
    pub name: String,
    pub maximize: bool,
    pub best: Option<f64>,
    pub baseline: Option<f64>,
    /// How many times as good as the baseline the best is, if both values are positive.
    pub gain_over_baseline: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct Chosen {
    pub point: Point,
    /// How many times as good as the baseline it is in the first objective.
    pub gain: Option<f64>,
}

/// A configuration that ran correctly.
#[derive(Debug, Clone, Serialize)]
pub struct Point {
    pub config: Settings,
    pub time_ns: Nanos,
    pub spread_ns: Nanos,
    pub samples: usize,
    pub near_timer_resolution: bool,
    pub metrics: IndexMap<String, f64>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct TrialSummary {
    pub config: Settings,
    pub outcome: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ns: Option<Nanos>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples_ns: Vec<Nanos>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub metrics: IndexMap<String, f64>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub log: String,
}

/// All but the first two are summed over workers that run at once.
#[derive(Debug, Clone, Default, Serialize)]
pub struct TimeSpent {
    pub wall_ns: Nanos,
    pub references_ns: Nanos,
    pub building_ns: Nanos,
    pub verifying_ns: Nanos,
    pub timing_ns: Nanos,
}

#[derive(Debug, Clone, Serialize)]
pub struct DeviceCosts {
    pub device: String,
    pub launch_overhead_ns: Nanos,
    pub h2d: LinkCost,
    pub d2h: LinkCost,
    pub copies: Vec<CopyCost>,
}

#[derive(Debug, Clone, Serialize)]
pub struct LinkCost {
    pub latency_ns: Nanos,
    pub bytes_per_second: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct CopyCost {
    pub bytes: u64,
    pub h2d_ns: Nanos,
    pub d2h_ns: Nanos,
}

/// The tasks and the devices that have one result, as short lists.
pub(crate) struct Sharers {
    pub tasks: String,
    pub devices: String,
}

impl Tuning {
    /// One for each search, and for each task with its own verdicts on one. The other results equal one of these.
    pub fn own_results(&self) -> impl Iterator<Item = &TaskTuning> {
        self.results.iter().filter(|result| result.shared_with.is_none() || result.has_own_verdicts)
    }

    pub(crate) fn sharers(&self, result: &TaskTuning) -> Sharers {
        let mut tasks = IndexSet::from([&result.task]);
        let mut devices = IndexSet::from([&result.device]);
        for other in self.results.iter().filter(|other| other.repeats(result)) {
            tasks.insert(&other.task);
            devices.insert(&other.device);
        }
        Sharers { tasks: abridged(tasks, 2), devices: abridged(devices, 2) }
    }
}

impl TaskTuning {
    pub(crate) fn is_a_replay(&self) -> bool {
        self.reference == "recording"
    }

    /// Whether it is a replay for which no platform names a device.
    pub(crate) fn has_no_device(&self) -> bool {
        self.is_a_replay() && self.device == "none"
    }

    pub(crate) fn title(&self) -> String {
        let place = if self.has_no_device() { self.task.clone() } else { format!("{} on {}", self.task, self.device) };
        if self.is_a_replay() { format!("{place} (replay)") } else { place }
    }

    /// For each objective, its value at each point of the front.
    pub(crate) fn front_columns(&self) -> Vec<Vec<String>> {
        let column = |name: &String| told_apart(name, self.front.iter().map(|point| point.metrics[name]));
        self.objectives.iter().map(|objective| column(&objective.name)).collect()
    }

    fn repeats(&self, original: &Self) -> bool {
        let is_original = |[task, device]: &[String; 2]| *task == original.task && *device == original.device;
        !self.has_own_verdicts && self.shared_with.as_ref().is_some_and(is_original)
    }
}

//! What trying a configuration showed. The store holds a [`Measurement`] as JSON, so fields may only be added.

use std::fmt;
use std::ops::AddAssign;

use cutset_model::metric;
use cutset_model::units::Nanos;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::statistics;

/// The outcome of one trial, with its samples or its log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub outcome: Outcome,
    /// The times that the search took.
    pub samples: Vec<Nanos>,
    /// The times that were taken in turns with the other finalists. They replace `samples`.
    pub final_samples: Vec<Nanos>,
    /// Every metric but the time, by the names of [`cutset_model::metric`] or of a recording.
    pub metrics: IndexMap<String, f64>,
    /// The uncertainty of those metrics that have one and no samples.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub noise: IndexMap<String, f64>,
    /// The build log, and what went wrong.
    pub log: String,
    /// The deadlines of the trial, if one of them ended it. A run with a longer one tries it again.
    pub deadlines: Option<TrialDeadlines>,
    /// The limit on the worker's memory in bytes, if the trial failed under one. A run with a higher one tries it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_limit: Option<u64>,
    /// The limit on a stack in bytes, if the trial crashed under one. A run with a higher one tries it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_limit: Option<u64>,
    pub spent: WorkerTime,
    /// Which outputs were compared under the default tolerance. A key spells that as the `rel` that bounds it, so
    /// this is empty if that `rel` is all that was checked.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rule: String,
}

impl Measurement {
    /// Makes the measurement of a trial that failed.
    pub fn failed(outcome: Outcome, log: String) -> Self {
        Self { outcome, log, ..Self::default() }
    }

    /// Returns the samples that the time is worked out from.
    pub fn counted_samples(&self) -> &[Nanos] {
        if self.final_samples.is_empty() { &self.samples } else { &self.final_samples }
    }

    /// Returns the median of the samples. A failure has none.
    pub fn time(&self) -> Option<Nanos> {
        statistics::median(self.counted_samples()).filter(|_| self.outcome == Outcome::Ok)
    }

    /// Returns the time, if it may win: zero says only that the timer is too coarse.
    pub fn competing_time(&self) -> Option<Nanos> {
        self.time().filter(|time| *time > 0)
    }

    /// Returns the standard deviation of the samples, estimated so that outliers do not count.
    pub fn spread(&self) -> Nanos {
        match self.noise.get(metric::TIME) {
            Some(stated) => *stated as Nanos,
            None => statistics::spread(self.counted_samples()),
        }
    }
}

/// How a trial ended. `docs/tuning.md` describes each case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Ok,
    /// The build revealed that the device cannot run it. What pruning removes is never a trial.
    Infeasible,
    BuildFailed,
    LaunchFailed,
    Crashed,
    TimedOut,
    WrongOutput,
    OutOfBounds,
}

impl Outcome {
    /// Whether a machine's failure can look like this. The others are what a comparison or a limit showed.
    pub fn could_be_the_machines(self) -> bool {
        match self {
            Self::BuildFailed | Self::LaunchFailed | Self::Crashed | Self::TimedOut => true,
            Self::Ok | Self::Infeasible | Self::WrongOutput | Self::OutOfBounds => false,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        serde_json::json!(self).as_str().unwrap_or_default().fmt(f)
    }
}

/// How long a build and a launch may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[Nanos; 2]", into = "[Nanos; 2]")]
pub struct TrialDeadlines {
    pub build: Nanos,
    pub launch: Nanos,
}

impl TrialDeadlines {
    /// Whether either deadline is shorter than its counterpart in `other`.
    pub fn allows_less_than(self, other: Self) -> bool {
        self.build < other.build || self.launch < other.launch
    }
}

impl From<[Nanos; 2]> for TrialDeadlines {
    fn from([build, launch]: [Nanos; 2]) -> Self {
        Self { build, launch }
    }
}

impl From<TrialDeadlines> for [Nanos; 2] {
    fn from(deadlines: TrialDeadlines) -> Self {
        [deadlines.build, deadlines.launch]
    }
}

/// Where a worker's time went. A driver that compiles at the first launch does so under `verifying`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkerTime {
    pub building: Nanos,
    pub verifying: Nanos,
    pub timing: Nanos,
}

impl WorkerTime {
    pub fn total(self) -> Nanos {
        self.building + self.verifying + self.timing
    }
}

impl AddAssign for WorkerTime {
    fn add_assign(&mut self, other: Self) {
        self.building += other.building;
        self.verifying += other.verifying;
        self.timing += other.timing;
    }
}

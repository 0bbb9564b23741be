//! What trying a configuration showed. The store holds a [`Measurement`] as JSON, so fields may only be added.

use std::fmt;
use std::ops::AddAssign;

use cutset_model::metric;
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::timing;

#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    pub configuration: Configuration,
    pub measurement: Measurement,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub outcome: Outcome,
    pub samples: Vec<Nanos>,
    /// Taken in turns with the other finalists. They replace `samples`.
    pub final_samples: Vec<Nanos>,
    /// All but the time, by the names of [`cutset_model::metric`] or of a recording.
    pub metrics: IndexMap<String, f64>,
    /// The uncertainty of those metrics that have one and no samples.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub noise: IndexMap<String, f64>,
    /// The build log, and what went wrong.
    pub log: String,
    /// The build's and the launch's deadline, if one of them ended it. A longer one tries it again.
    pub deadlines: Option<[Nanos; 2]>,
    pub spent: Spent,
    /// Which outputs were compared under the default tolerance. A key spells that as the `rel` that bounds it, so
    /// this is empty if that `rel` is all that was checked.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rule: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Ok,
    /// Only the build revealed it. What pruning removes is never a trial.
    Infeasible,
    BuildFailed,
    LaunchFailed,
    Crashed,
    TimedOut,
    WrongOutput,
    OutOfBounds,
}

/// Where a worker's time went. A driver that compiles at the first launch does so under `verifying`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub building: Nanos,
    pub verifying: Nanos,
    pub timing: Nanos,
}

impl Measurement {
    pub fn failed(outcome: Outcome, log: String) -> Self {
        Self { outcome, log, ..Self::default() }
    }

    pub fn counted_samples(&self) -> &[Nanos] {
        if self.final_samples.is_empty() { &self.samples } else { &self.final_samples }
    }

    /// The median. A failure has none.
    pub fn time(&self) -> Option<Nanos> {
        timing::median(self.counted_samples()).filter(|_| self.outcome == Outcome::Ok)
    }

    /// The time, if it may win: zero says only that the timer is too coarse.
    pub fn competing_time(&self) -> Option<Nanos> {
        self.time().filter(|time| *time > 0)
    }

    /// The standard deviation of the samples, estimated so that outliers do not count.
    pub fn spread(&self) -> Nanos {
        self.noise.get(metric::TIME).map_or_else(|| timing::spread(self.counted_samples()), |noise| *noise as Nanos)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        serde_json::json!(self).as_str().unwrap_or_default().fmt(f)
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.building += other.building;
        self.verifying += other.verifying;
        self.timing += other.timing;
    }
}

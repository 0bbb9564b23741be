use std::fmt;
use std::sync::Arc;

use cutset_model::space::{Configuration, Settings, describe};
use cutset_model::units::Nanos;
use cutset_space::Index;
use serde::{Deserialize, Serialize};

use crate::measurement::Trial;

/// A time within this many ticks of the timer says little.
const COARSE_TICKS: u64 = 10;

/// All that is known of one kernel, at one size, on one kind of device.
#[derive(Debug, Clone)]
pub struct Study {
    pub index: Arc<Index>,
    /// In the order tried.
    pub trials: Vec<Trial>,
    pub baseline: Option<Configuration>,
    pub reference: Reference,
    pub timer_resolution: Nanos,
}

/// What candidates' outputs are compared with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Reference {
    /// The model states every output.
    Expected,
    Kernel {
        name: String,
        config: Settings,
    },
    Baseline {
        config: Settings,
    },
    FirstToRun {
        config: Settings,
    },
    /// Times come from a recording, so nothing is compared.
    Recording,
    /// No configuration ran, or the task cannot run there.
    None,
}

impl Study {
    /// The fastest correct trial.
    pub fn best(&self) -> Option<&Trial> {
        self.front().into_iter().next()
    }

    pub fn front(&self) -> Vec<&Trial> {
        crate::front::front(&self.trials, self.timer_resolution).into_iter().map(|at| &self.trials[at]).collect()
    }

    pub fn baseline_trial(&self) -> Option<&Trial> {
        self.trials.iter().find(|trial| Some(&trial.configuration) == self.baseline.as_ref())
    }

    pub fn is_near_resolution(&self, trial: &Trial) -> bool {
        trial.measurement.time().is_some_and(|time| time < COARSE_TICKS * self.timer_resolution)
    }

    pub fn settings(&self, trial: &Trial) -> Settings {
        self.index.space().settings(&trial.configuration)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Expected => write!(f, "verified against the expected output"),
            Self::Kernel { name, .. } => write!(f, "verified against the reference kernel `{name}`"),
            Self::Baseline { .. } => write!(f, "verified against the baseline"),
            Self::FirstToRun { config } => {
                write!(f, "verified only against the first configuration that ran ({})", describe(config))
            }
            Self::Recording => write!(f, "replayed from a recording, not verified"),
            Self::None => write!(f, "nothing ran"),
        }
    }
}

//! What a study's outputs were verified against. The store holds it as JSON.

use std::fmt;

use cutset_model::space::{Settings, describe};
use serde::{Deserialize, Serialize};

/// What candidates' outputs are compared with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Reference {
    /// The model states every output.
    Expected,
    /// The kernel's `reference` computes them.
    Kernel { name: String, config: Settings },
    /// The kernel's `baseline` computes them.
    Baseline { config: Settings },
    /// The first configuration that ran computes them, which shows only that the candidates agree.
    FirstToRun { config: Settings },
    /// Times come from a recording, so nothing is compared.
    Recording,
    /// No configuration ran, or the task cannot run there.
    None,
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

//! What the devices did during some frames of a run.

use cutset_model::units::Nanos;
use serde::{Deserialize, Serialize};

/// One copy, or the kernels of one task, in one frame.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TimelineSpan {
    pub device: String,
    /// Stages count from 0. In one lane of one device, a stage's spans of one activity never overlap.
    pub stage: usize,
    /// Which of the device's lanes it was in, from 0.
    #[serde(default)]
    pub lane: usize,
    pub activity: Activity,
    /// The task, or the buffer that is copied.
    pub name: String,
    pub frame: u64,
    pub start_ns: Nanos,
    pub end_ns: Nanos,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Upload,
    Run,
    Download,
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Upload => "copies in",
            Self::Run => "kernels",
            Self::Download => "copies out",
        }
    }
}

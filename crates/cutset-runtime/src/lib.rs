//! Executes a placement as a pipeline over a stream of frames.
//!
//! It is given a plan's stages, and does not know how they were chosen.

mod foreign_load;
mod inputs;
mod job;
mod outputs;
mod pipeline;
mod progress;
mod reference;
mod remote;
mod station;
mod stream;
mod trial;
mod verifier;

pub use job::Job;
pub use outputs::Destination;
pub use pipeline::{Deadlines, PipelineOptions, RunningPipeline};
pub use reference::ReferenceRun;
pub use remote::{ROLE, RunEvent, Runner, serve};
use serde::{Deserialize, Serialize};
pub use stream::{Measured, PeriodRange};
pub use trial::{Findings, RunRequest};

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum RunError {
    /// The model, the plan, or a file that is named, is at fault.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Machine(String),
    /// A task failed, hung, or gave a wrong frame.
    #[error("{0}")]
    Failed(String),
    #[error("interrupted")]
    Interrupted,
}

impl From<cutset_device::DeviceError> for RunError {
    fn from(error: cutset_device::DeviceError) -> Self {
        Self::Machine(error.to_string())
    }
}

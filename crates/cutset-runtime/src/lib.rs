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
pub use pipeline::{Deadlines, Options, Pipeline};
pub use reference::ReferenceRun;
pub use remote::{Event, ROLE, Runner, serve};
use serde::{Deserialize, Serialize};
pub use stream::Measured;
pub use trial::{Findings, Trial};

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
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

impl From<cutset_device::opencl::Error> for Error {
    fn from(error: cutset_device::opencl::Error) -> Self {
        Self::Machine(error.to_string())
    }
}

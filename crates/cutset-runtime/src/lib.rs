//! Executes a placement as a pipeline over a stream of frames.
//!
//! It is given stages and launches, and does not know how they were chosen.

mod job;
mod layout;
mod pipeline;
mod progress;
mod remote;
mod trial;

pub use job::{Flow, Job, JobStage};
pub use pipeline::Pipeline;
pub use remote::{ROLE, run_isolated, serve};
use serde::{Deserialize, Serialize};
pub use trial::{Measured, Trial};

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The model, or a file that it names, is at fault.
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

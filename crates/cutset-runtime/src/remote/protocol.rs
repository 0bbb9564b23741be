//! The messages between a [`crate::Runner`] and its worker.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::error::RunError;
use crate::request::{Findings, RunRequest};
use crate::task_in_frame::TaskInFrame;

/// What follows [`cutset_device::process::SUBCOMMAND`] to start this worker.
pub const ROLE: &str = "pipeline";

#[derive(Serialize, Deserialize)]
pub(super) struct Order<'a> {
    pub request: Cow<'a, RunRequest>,
    pub manner: Manner,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Manner {
    Normal,
    /// The worker reports each task before it starts, to find the one that crashes.
    TaskByTask,
}

#[derive(Serialize, Deserialize)]
pub(super) enum WorkerMessage {
    /// The number of frames done.
    Frames(u64),
    Notice(String),
    /// A task of the reference run is at work, or none is.
    Reference(Option<TaskInFrame>),
    /// A task starts, in [`Manner::TaskByTask`].
    Starting(TaskInFrame),
    /// This is the last report on an order.
    Ended(Result<Findings, RunError>),
}

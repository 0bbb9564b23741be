//! How a run can fail.

use cutset_device::DeviceError;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum RunError {
    /// The model, the plan, or a file that is named, is at fault.
    #[error("{0}")]
    Input(String),
    /// The machine lacks a device, memory or room on a disk.
    #[error("{0}")]
    Machine(String),
    /// A task failed, hung, or gave a wrong frame.
    #[error("{0}")]
    Failed(String),
    #[error("interrupted")]
    Interrupted,
}

impl RunError {
    pub(crate) fn does_not_build(task: &str, cause: &DeviceError) -> Self {
        let message = format!("task `{task}` does not build: {cause}");
        if let DeviceError::NotInstalled(_) = cause { Self::Machine(message) } else { Self::Failed(message) }
    }

    pub(crate) fn stopped_loop(name: &str, frame: u64, cause: &str) -> Self {
        Self::Failed(format!("loop `{name}` was stopped in frame {frame}: {cause}"))
    }

    pub(crate) fn bad_data(buffer: &str, cause: &str) -> Self {
        Self::Input(format!("buffer `{buffer}`: {cause}"))
    }
}

/// A device's failure is the machine's, unless the caller blames a task for it.
impl From<DeviceError> for RunError {
    fn from(error: DeviceError) -> Self {
        Self::Machine(error.to_string())
    }
}

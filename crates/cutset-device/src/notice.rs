//! What a user should know about how a device is being timed.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// Another process has the device.
    Waiting { device: String },
    /// The work goes on without the device's lock.
    Unlocked { path: PathBuf, cause: String },
    /// The device's clock does not work, so the host's is used.
    TimedOnHost { device: String },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Waiting { device } => write!(f, "waiting for another cutset run, to take turns on `{device}`"),
            Self::Unlocked { path, cause } => write!(
                f,
                "cannot lock {} ({cause}), so another cutset run could disturb the times; \
                 CUTSET_LOCK_DIR names another folder",
                path.display()
            ),
            Self::TimedOnHost { device } => write!(
                f,
                "the profiling clock of `{device}` does not work, so its kernels are timed on the host's clock, \
                 which adds the cost of launching and waiting"
            ),
        }
    }
}

//! How long a command may run before its task is said to hang.

use std::time::Duration;

use cutset_model::units::{Nanos, format_time};
use serde::{Deserialize, Serialize};

/// The time that one command may take.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Deadlines {
    /// A driver may still compile in the first frame.
    pub first_frame: Duration,
    pub later: Duration,
}

impl Deadlines {
    pub const DEFAULT_BUILD: Duration = Duration::from_secs(60);
    pub const DEFAULT_LAUNCH: Duration = Duration::from_secs(10);

    pub fn new(build: Duration, launch: Duration) -> Self {
        Self { first_frame: build.saturating_add(launch), later: launch }
    }

    /// Fails, with the cause in words, if a command has run for too long.
    pub(crate) fn check(&self, is_first_frame: bool, running_for: Duration) -> Result<(), String> {
        let deadline = if is_first_frame { self.first_frame } else { self.later };
        if running_for > deadline {
            return Err(format!("it ran for more than {}", format_time(deadline.as_nanos() as Nanos)));
        }
        Ok(())
    }
}

impl Default for Deadlines {
    fn default() -> Self {
        Self::new(Self::DEFAULT_BUILD, Self::DEFAULT_LAUNCH)
    }
}

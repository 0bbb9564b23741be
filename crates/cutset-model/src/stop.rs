//! When long work must end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A deadline, and flags that another thread or a signal handler can raise. The default never fires.
#[derive(Debug, Clone, Default)]
pub struct Stop {
    deadline: Option<Instant>,
    flags: Vec<Arc<AtomicBool>>,
}

impl Stop {
    /// Also fires when `flag` is raised.
    pub fn or_on(&self, flag: &Arc<AtomicBool>) -> Self {
        Self { deadline: self.deadline, flags: self.flags.iter().chain([flag]).cloned().collect() }
    }

    /// Also fires once `time` has passed.
    pub fn or_after(&self, time: Duration) -> Self {
        let deadline = [self.deadline, Instant::now().checked_add(time)].into_iter().flatten().min();
        Self { deadline, flags: self.flags.clone() }
    }

    /// Also fires once `share` of the remaining time has passed.
    pub fn or_after_share(&self, share: f64) -> Self {
        self.remaining().map_or_else(|| self.clone(), |time| self.or_after(time.mul_f64(share)))
    }

    pub fn remaining(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn is_due(&self) -> bool {
        self.flags.iter().any(|flag| flag.load(Ordering::Relaxed)) || self.remaining() == Some(Duration::ZERO)
    }
}

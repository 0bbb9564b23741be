//! Asks a [`Stop`] from an inner loop, without reading the clock at every step.

use cutset_model::stop::Stop;

/// About how many elementary operations may pass between two readings of the clock.
const WORK_BETWEEN_POLLS: usize = 16_000_000;
const MAX_STEPS_BETWEEN_POLLS: usize = 256;

pub(crate) struct Poller {
    stop: Stop,
    interval: usize,
    steps_left: usize,
}

impl Poller {
    /// One step of the loop may take up to `work_per_step` operations.
    pub fn new(stop: &Stop, work_per_step: usize) -> Self {
        let interval = (WORK_BETWEEN_POLLS / work_per_step.max(1)).min(MAX_STEPS_BETWEEN_POLLS);
        Self { stop: stop.clone(), interval, steps_left: 0 }
    }

    /// Counts one step. The first call reads the clock, and once a call is true all later ones are.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        if self.steps_left > 0 {
            self.steps_left -= 1;
            return false;
        }
        if self.stop.is_due() {
            return true;
        }
        self.steps_left = self.interval;
        false
    }
}

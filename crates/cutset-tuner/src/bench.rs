//! Where a search's measurements come from: workers on a device, or a recording.

use std::time::Duration;

use cutset_model::space::Configuration;
use cutset_model::units::Nanos;

use cutset_store::WorkerTime;

use crate::error::TuneError;
use crate::trial::Trial;

/// Measures the configurations that it is given, in any order.
pub(crate) trait Bench {
    fn capacity(&self) -> Capacity;

    /// Starts work on a configuration, without waiting for it.
    fn submit(&mut self, configuration: Configuration) -> Result<(), TuneError>;

    /// Waits for one submitted configuration. It may cut short the timing of one that is clearly slower than `best`.
    fn next(&mut self, best: Option<Nanos>) -> Result<BenchResult, TuneError>;

    /// Lets the bench abandon the configurations that it has not started.
    fn wind_down(&mut self) {}

    /// The time that its trials would have taken, if they were not real.
    fn skipped_time(&self) -> Duration {
        Duration::ZERO
    }
}

/// How many configurations keep a bench busy.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    /// It works on this many at once.
    pub at_once: usize,
    /// This many more are worth queueing, so that no worker waits.
    pub queued: usize,
}

impl Capacity {
    pub const ONE: Self = Self { at_once: 1, queued: 0 };

    /// Returns how long a trial has held the bench up. Only its timing had the device alone.
    pub fn share_of_time(self, spent: WorkerTime) -> f64 {
        (spent.building + spent.verifying) as f64 / self.at_once as f64 + spent.timing as f64
    }
}

/// What became of a submitted configuration.
pub(crate) enum BenchResult {
    Measured(Box<Trial>),
    /// The search ended before it was measured.
    Abandoned(Configuration),
}

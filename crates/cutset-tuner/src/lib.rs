//! Finds each task's best configurations on each device, and keeps every result.
//!
//! A search asks one trait for its measurements, so a device and a recording drive the same code. This crate knows
//! nothing of mapping.

mod candidates;
mod front;
mod goals;
mod live;
mod measurement;
mod recording;
mod replay;
mod search;
mod strategy;
mod study;
mod timing;

use std::sync::Arc;
use std::time::Duration;

pub use candidates::{MAX_SHARDS, Shard};
use cutset_device::process::Launcher;
use cutset_model::device::DeviceId;
use cutset_model::diagnostic::Diagnostics;
use cutset_model::model::TaskId;
use cutset_model::stop::Stop;
use cutset_space::Index;
use cutset_store as store;
use cutset_store::StoreError;
pub use goals::{Goals, ObjectiveOptions};
pub use live::{Calibration, Tuner, discover};
pub use measurement::{Measurement, Outcome, Trial, WorkerTime};
pub use recording::Recording;
pub use search::Budget;
pub use strategy::StrategyKind;
pub use study::{Reference, Study};

#[derive(Debug, Clone)]
pub struct TunerOptions {
    pub strategy: StrategyKind,
    pub budget: Budget,
    /// For each task and device.
    pub time: Option<Duration>,
    pub seed: u64,
    pub objectives: ObjectiveOptions,
    pub shard: Shard,
    /// Whether a search starts from the store's other results for its kernel.
    pub uses_stored_precedents: bool,
    /// It starts from these too.
    pub precedents: Arc<[Recording]>,
    pub build_timeout: Duration,
    pub launch_timeout: Duration,
    /// The most builds at once.
    pub jobs: usize,
    /// Take a finished search from the store as it is, whatever its budget was.
    pub accept_finished: bool,
    pub retry_failed: bool,
    /// Measure everything again, whatever the store has.
    pub is_fresh: bool,
    pub stop: Stop,
    pub launcher: Launcher,
}

/// For each task, for each device, its feasible configurations. A task without a kernel has none.
pub type Indexes = [Vec<Arc<Index>>];

/// One task on one device.
#[derive(Debug, Clone)]
pub struct TaskTuning {
    pub task: TaskId,
    pub device: DeviceId,
    pub study: Arc<Study>,
    /// The trials that were not in the store. Tasks and devices that share a study count them once.
    pub measured: usize,
    /// The task and the device that it was measured for, if not these.
    pub shared_with: Option<TaskOnDevice>,
    /// Whether verifying the shared winners for this task gave another result than for the task that was measured.
    pub has_own_verdicts: bool,
    /// Why its winners cannot be called verified, if they cannot.
    pub unverified: Option<&'static str>,
    /// Why their verification says little.
    pub caveats: Vec<String>,
}

/// A task, and a device that it is tuned for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TaskOnDevice {
    pub task: TaskId,
    pub device: DeviceId,
}

impl TaskTuning {
    pub fn new(task: TaskId, device: DeviceId, study: Arc<Study>) -> Self {
        let caveats = Vec::new();
        Self { task, device, study, measured: 0, shared_with: None, has_own_verdicts: false, unverified: None, caveats }
    }
}

/// Hears how tuning goes. Searches on different devices report at once.
pub trait Progress: Sync {
    fn started(&self, _task: &str, _device: &str, _done: u64, _total: u64) {}
    fn measured(&self, _device: &str, _trial: &Trial) {}
    fn finished(&self, _device: &str) {}
    fn warn(&self, _message: &str) {}
}

impl Progress for () {}

#[derive(Debug, thiserror::Error)]
pub enum TuneError {
    #[error("{0}")]
    Input(Diagnostics),
    /// Nothing can be verified, as when a reference kernel fails.
    #[error("{0}")]
    NoReference(String),
    /// The machine lacks something. No candidate is to blame, so nothing is stored.
    #[error("{0}")]
    Machine(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("interrupted")]
    Interrupted,
}

impl From<Diagnostics> for TuneError {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Input(diagnostics)
    }
}

//! What a caller can choose about tuning.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cutset_device::process::Launcher;
use cutset_model::stop::Stop;
use cutset_model::units::Nanos;
use cutset_space::BigUint;
use cutset_store::TrialDeadlines;

use crate::budget::Budget;
use crate::goals::ObjectiveOptions;
use crate::recording::Recording;
use crate::shard::Shard;
use crate::strategy::StrategyKind;

/// The options of every search in a run.
#[derive(Debug, Clone)]
pub struct TunerOptions {
    pub strategy: StrategyKind,
    pub budget: Budget,
    /// The time after which a search starts no more trials. Each task has it anew on each device.
    pub time: Option<Duration>,
    pub seed: u64,
    pub objectives: ObjectiveOptions,
    pub shard: Shard,
    /// Whether a search starts from the store's other results for its kernel.
    pub uses_stored_precedents: bool,
    /// The recordings that every search starts from.
    pub precedents: Arc<[Recording]>,
    pub build_timeout: Duration,
    pub launch_timeout: Duration,
    /// The most builds that run at once.
    pub jobs: usize,
    /// Whether a finished search is taken from the store as it is, whatever its budget was.
    pub accept_finished: bool,
    /// Whether stored failures are tried again.
    pub retry_failed: bool,
    /// Whether everything is measured again, whatever the store has.
    pub is_fresh: bool,
    /// The folder in which builds outlive the run.
    pub build_cache: Option<PathBuf>,
    pub stop: Stop,
    pub launcher: Launcher,
}

impl TunerOptions {
    /// For work that has no model's tasks, and no store.
    pub fn without_a_model(launcher: Launcher, stop: Stop, build_timeout: Duration, launch_timeout: Duration) -> Self {
        Self {
            strategy: StrategyKind::Exhaustive,
            budget: Budget::DEFAULT,
            time: None,
            seed: 0,
            objectives: ObjectiveOptions::default(),
            shard: Shard::WHOLE,
            uses_stored_precedents: false,
            precedents: Arc::default(),
            build_timeout,
            launch_timeout,
            jobs: 1,
            accept_finished: false,
            retry_failed: false,
            is_fresh: false,
            build_cache: None,
            stop,
            launcher,
        }
    }

    /// Returns how many trials this shard makes in a space of `count` configurations.
    pub(crate) fn trials_among(&self, count: &BigUint) -> u64 {
        self.shard.share_of(self.budget.of(count))
    }

    pub(crate) fn deadlines(&self) -> TrialDeadlines {
        TrialDeadlines {
            build: self.build_timeout.as_nanos() as Nanos,
            launch: self.launch_timeout.as_nanos() as Nanos,
        }
    }
}

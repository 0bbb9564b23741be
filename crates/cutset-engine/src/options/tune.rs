//! The options of tuning.

use std::path::PathBuf;
use std::time::Duration;

use cutset_runtime::Deadlines;
use cutset_tuner::MAX_SHARDS;
pub use cutset_tuner::{Budget, Shard, StrategyKind as Strategy};

use crate::failure::Failure;

const MAX_JOBS: usize = 256;
pub(super) const NOT_FOR_A_PART: &str = "--total-budget and --total-time are for all tasks and devices together; for a \
                                         shard, one recording, --task or --device, use --budget or --tune-time";

/// How to search each space, and what for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TuneOptions {
    /// The configurations to try for each task and device. The default is the model's own, or else 100.
    pub budget: Option<Budget>,
    /// Start no more trials for a task and device after this long.
    pub tune_time: Option<Duration>,
    /// The trials for the whole model. They go to the tasks and devices where they can shorten the period.
    pub total_budget: Option<u64>,
    /// As `total_budget`, but no more trials start after this long.
    pub total_time: Option<Duration>,
    /// How to choose configurations. An exhaustive search tries all, unless there is a budget.
    pub strategy: Strategy,
    /// The seed of the strategy.
    pub seed: u64,
    /// The objectives: `time`, `energy`, `local_memory`, `error`, a model's own, or `[max:]NAME=EXPRESSION`.
    pub metrics: Vec<String>,
    /// Map and run with the configuration of the front that is best in this metric.
    pub pick: Option<String>,
    /// Pick only among those within a share of the best in a metric, such as 0.1 in `time`.
    pub within: Vec<(String, f64)>,
    /// Recordings of the same kernel on another device or at another size, to start from.
    pub warm_start: Vec<PathBuf>,
    /// Do not start from what the store knows of the same kernel elsewhere.
    pub cold: bool,
    /// Take times from this recording, with no device and no store. A folder has one for each task and device.
    pub replay: Option<PathBuf>,
    /// Tune only this part of each space and budget. The later steps take no notice of it.
    pub shard: Option<Shard>,
    /// The deadline of one launch.
    pub timeout: Duration,
    /// The deadline of one build.
    pub build_timeout: Duration,
    /// The most worker processes, and solver threads, at once. The default is the number of cores.
    pub jobs: Option<usize>,
    /// Try again the configurations that the store has as failures.
    pub retry_failed: bool,
    /// Measure everything again, whatever the store has.
    pub fresh: bool,
    /// Show every failure's whole log in the result's text.
    pub logs: bool,
}

impl Default for TuneOptions {
    fn default() -> Self {
        Self {
            budget: None,
            tune_time: None,
            total_budget: None,
            total_time: None,
            strategy: Strategy::default(),
            seed: 0,
            metrics: Vec::new(),
            pick: None,
            within: Vec::new(),
            warm_start: Vec::new(),
            cold: false,
            replay: None,
            shard: None,
            timeout: Deadlines::DEFAULT_LAUNCH,
            build_timeout: Deadlines::DEFAULT_BUILD,
            jobs: None,
            retry_failed: false,
            fresh: false,
            logs: false,
        }
    }
}

impl TuneOptions {
    pub(crate) fn validate(&self) -> Result<(), Failure> {
        if !self.budget.is_none_or(Budget::is_valid) {
            return Err("--budget: expected a count above 0, or a share above 0 and up to the whole".into());
        }
        if self.total_budget == Some(0) {
            return Err("--total-budget: expected a count above 0".into());
        }
        if self.is_steered() && (self.shard.is_some() || self.replays_one_search()) {
            return Err(NOT_FOR_A_PART.into());
        }
        if self.jobs.is_some_and(|jobs| !(1..=MAX_JOBS).contains(&jobs)) {
            return Err(format!("--jobs: expected 1 to {MAX_JOBS}").into());
        }
        if self.shard.is_some_and(|shard| shard.index >= shard.count || shard.count > MAX_SHARDS) {
            return Err(format!("--shard: expected an index below the count, and up to {MAX_SHARDS} shards").into());
        }
        if !self.within.is_empty() && self.pick.is_none() {
            return Err("--within needs --pick".into());
        }
        if self.within.iter().any(|(_, share)| share.is_nan() || *share < 0.0) {
            return Err("--within: expected a share from 0 up".into());
        }
        if self.timeout.is_zero() || self.build_timeout.is_zero() {
            return Err("--timeout and --build-timeout must be above 0".into());
        }
        Ok(())
    }

    /// Whether the mapper decides where the trials go.
    pub(crate) fn is_steered(&self) -> bool {
        self.total_budget.is_some() || self.total_time.is_some()
    }

    /// Whether it replays one task on one device, of which there is nothing to map.
    pub(crate) fn replays_one_search(&self) -> bool {
        self.replay.as_ref().is_some_and(|path| !path.is_dir())
    }

    pub(crate) fn deadlines(&self) -> Deadlines {
        Deadlines::new(self.build_timeout, self.timeout)
    }

    pub(crate) fn job_count(&self) -> usize {
        self.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }
}

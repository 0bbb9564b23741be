//! Finds each task's best configurations on each device.
//!
//! A search (`search.rs`) asks a strategy (`strategy/`) what to try, and a bench (`bench.rs`) how it did. The bench is
//! a pool of workers on real devices (`live/`) or a recording (`replay.rs`), so both drive the same code.
//!
//! This crate knows nothing of mapping or of SQL.

mod bench;
mod budget;
mod candidates;
mod configuration_list;
mod error;
mod front;
mod goals;
mod live;
mod options;
mod precedent;
mod progress;
mod recording;
mod replay;
mod search;
mod shard;
mod steering;
mod strategy;
mod study;
mod task_tuning;
mod timing;
mod trial;
mod verification;

pub use budget::Budget;
pub use cutset_store::{Measurement, Outcome, Reference, WorkerTime};
pub use error::TuneError;
pub use goals::{Goals, ObjectiveOptions};
pub use live::{Calibration, Indexes, LaunchFailure, LoopTime, SingleLaunches, Tuner, calls, discover};
pub use options::TunerOptions;
pub use progress::Progress;
pub use recording::Recording;
pub use replay::Replays;
pub use shard::{MAX_SHARDS, Shard};
pub use steering::{Prospect, Quota, Searches};
pub use strategy::StrategyKind;
pub use study::Study;
pub use task_tuning::{TaskOnDevice, TaskTuning};
pub use trial::Trial;

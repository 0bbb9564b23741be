//! The steps of cutset and their order, from plain options to plain results. Every front end calls [`Session`].
//!
//! The engine parses no flags, though its messages name each option by its flag. It prints nothing, has no default path,
//! and is told how to start a worker.
//! Each step calls the crate that does its work, and turns what comes back into a report.

mod auto;
pub mod calls;
mod check;
mod context;
mod costs;
mod event;
mod execute;
mod export;
mod failure;
mod files;
mod fronts;
mod gathered;
mod given;
mod init;
mod map;
mod merge;
mod names;
mod options;
mod other_programs;
mod pipes;
mod place;
mod placed;
mod plan;
mod project;
mod prune;
mod records;
mod rehearse;
mod results;
mod run;
mod schemas;
mod session;
mod shard_stores;
mod source;
mod splits;
mod time_limit;
mod tune;
mod workers;
mod workflows;

pub use event::{Event, Progress, Step, Warning};
pub use failure::{Failure, FailureKind};
pub use options::{
    Ban, Budget, Extreme, GivenPlacement, MapOptions, Objective, Options, Platform, PruneOptions, RunOptions, Shard,
    Solver, Stages, Strategy, TuneOptions,
};
pub use results::{Exploration, Front, FrontPoint, Mapping, Pruning, Run, Tuning};
pub use session::Session;
pub use source::ModelSource;
pub use workers::Workers;
pub use workflows::Format;

/// What the project's own front ends need beside a session's steps. The library `cutset` does not pass these on.
pub mod tools {
    pub use cutset_tuner::MAX_SHARDS;

    pub use crate::check::{Checked, as_warnings};
    pub use crate::failure::{as_a_warning, machine_failure, no_answer, write_failure};
    pub use crate::files::write;
    pub use crate::gathered::Gathered;
    pub use crate::init::{EXAMPLES, Example, FirstModel, InitOptions, init};
    pub use crate::merge::{Merged, merge};
    pub use crate::options::pass_energy_to_the_mapper;
    pub use crate::other_programs::{Capture, CaptureOptions, TunedLaunch};
    pub use crate::project::devices::{ListedDevice, find_hardware, list_devices};
    pub use crate::schemas::{MODEL_SCHEMA, PLATFORM_SCHEMA};
    pub use crate::session::{check, check_files, write_configurations};
    pub use crate::shard_stores::ShardStores;
    pub use crate::source::{load_model, with_reference};
    pub use crate::workers::serve_if_asked;
}

//! Tunes kernels, places their tasks and runs the pipeline, inside your own program.
//!
//! A `Session` does what the commands do: it prunes, tunes, maps, runs, reports and exports. `examples/tune.rs` is a
//! whole program. It needs the feature `engine`, which the default features include.
//!
//! A [`Pipeline`] runs what a session or `cutset export model.toml --plan plan.json` has decided. It needs that plan and
//! the model, and with `default-features = false` it compiles no solver and no database. `examples/embed.rs` is a
//! whole program.
//!
//! ```no_run
//! # fn main() -> Result<(), cutset::Error> {
//! let mut pipeline = cutset::Pipeline::load("model.toml", "plan.json")?;
//! let frame = vec![0; pipeline.inputs()[0].bytes()];
//! for _ in 0..1000 {
//!     if pipeline.is_full() {
//!         pipeline.take(|output, bytes| println!("{}: {} bytes", output.name(), bytes.len()))?;
//!     }
//!     pipeline.push(|_, bytes| bytes.copy_from_slice(&frame))?;
//! }
//! while pipeline.take(|output, bytes| println!("{}: {} bytes", output.name(), bytes.len()))? {}
//! # Ok(())
//! # }
//! ```
#![warn(missing_docs)]

mod pipeline;
#[cfg(feature = "engine")]
mod workers;

#[cfg(feature = "engine")]
pub use cutset_engine::{
    Ban, Budget, Event, Exploration, Extreme, Failure, FailureKind, Format, Front, FrontPoint, GivenPlacement,
    MapOptions, Mapping, ModelSource, Objective, Options, Platform, Progress, PruneOptions, Pruning, Run, RunOptions,
    Session, Shard, Solver, Stages, Step, Strategy, TuneOptions, Tuning, Warning, Workers,
};
pub use pipeline::{Error, Pipeline, Port, Task};
#[cfg(feature = "engine")]
pub use workers::this_program_as_workers;

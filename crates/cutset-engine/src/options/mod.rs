//! What a session is asked for, as plain structs. Each field does what the flag of the same name does.

mod map;
mod prune;
mod run;
mod tune;

use std::path::PathBuf;

pub use map::{Ban, GivenPlacement, MapOptions, Objective, Solver, Stages};
pub use prune::{Extreme, PruneOptions};
pub use run::RunOptions;
pub use tune::{Budget, Shard, Strategy, TuneOptions};

use crate::failure::Failure;

/// The options of every step. Start from the default, and set the fields that differ.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The devices.
    pub platform: Platform,
    /// Constants of the model to replace, each with an expression.
    pub set: Vec<(String, String)>,
    /// Input buffers, each with a PNG, `.npy` or raw file, a folder of them, or a pipe. A run takes all their frames,
    /// and tuning a few.
    pub inputs: Vec<(String, PathBuf)>,
    /// The results database. Without one, results are kept until the session is dropped.
    pub store: Option<PathBuf>,
    /// Prune, tune and export only these tasks. Empty means all. A placement is always of all.
    pub tasks: Vec<String>,
    /// Prune, tune and export only on these devices. Empty means all. A placement always has all to choose from.
    pub devices: Vec<String>,
    /// Constants, each with several values. Every combination is run, or is exported in a header or as options.
    pub sweep: Vec<(String, Vec<String>)>,
    /// Questions about the spaces.
    pub prune: PruneOptions,
    /// How to search, and what for.
    pub tune: TuneOptions,
    /// What a placement must achieve.
    pub map: MapOptions,
    /// The frames of a run.
    pub run: RunOptions,
}

/// Where the list of devices comes from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Platform {
    /// Every device that is found.
    #[default]
    Found,
    /// One imaginary device without limits, named `none`.
    Imaginary,
    /// A platform file.
    File(PathBuf),
    /// The text of a platform file.
    Text(String),
}

impl Options {
    /// Refuses values that no step can act on, before any work is done.
    pub(crate) fn validate(&self) -> Result<(), Failure> {
        if !self.sweep.is_empty() && !self.run.outputs.is_empty() {
            return Err("--output cannot be used with --sweep".into());
        }
        if self.tune.is_steered() && self.selects_a_part() {
            return Err(tune::NOT_FOR_A_PART.into());
        }
        self.tune.validate()?;
        self.map.validate()?;
        self.run.validate()
    }

    pub(crate) fn selects_a_part(&self) -> bool {
        !self.tasks.is_empty() || !self.devices.is_empty()
    }
}

/// Front ends have one word, `minimize`, for an expression over a space and for a placement's energy.
///
/// Returns whether it was the energy.
pub fn pass_energy_to_the_mapper(options: &mut Options) -> bool {
    let is_energy =
        |extreme: &mut Extreme| matches!(extreme, Extreme::Minimum(text) if text == cutset_model::metric::ENERGY);
    let is_passed = options.prune.extreme.take_if(is_energy).is_some();
    options.map.minimize_energy |= is_passed;
    is_passed
}

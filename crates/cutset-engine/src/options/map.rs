//! The options of mapping.

use std::path::PathBuf;
use std::time::Duration;

use cutset_mapper::Mode;
pub use cutset_model::model::Stages;

use crate::failure::Failure;

const MAX_TRANSFER_SCALE: f64 = 1e9;

/// What a placement must achieve, and how it is found. A task's name also stands for each of its instances.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MapOptions {
    /// What to minimise.
    pub objective: Objective,
    /// How stages are laid over the devices, for throughput. The default is the model's, or else one on each.
    pub stages: Option<Stages>,
    /// Copies run beside kernels, for throughput.
    pub overlap: bool,
    /// The time for all solves of one call, and for its rehearsals if it is given. The default is 10 seconds.
    pub time_limit: Option<Duration>,
    /// Which solvers work on the problem.
    pub solver: Solver,
    /// Tasks, each with the device that it must go on.
    pub pin: Vec<(String, String)>,
    /// The devices that tasks must stay off.
    pub forbid: Vec<Ban>,
    /// Groups of tasks that must share a device.
    pub together: Vec<Vec<String>>,
    /// Use no more devices than this.
    pub max_devices: Option<usize>,
    /// Fail unless the value is at most this: a time such as `2 ms`, or a number in a cost graph's unit.
    pub max_period: Option<String>,
    /// Pick configurations and devices for the least energy in a frame, within `max_period`.
    pub minimize_energy: bool,
    /// The most mean power of all devices together: such as `150 W`, or a number in a cost graph's units.
    pub max_power: Option<String>,
    /// The most memory on each device. Configurations with less scratch are picked as needed.
    pub max_memory: Option<u64>,
    /// Score and use this placement, in place of the solver's.
    pub placement: Option<GivenPlacement>,
    /// Map again with the cost of every copy multiplied by each of these.
    pub transfer_scale: Vec<f64>,
    /// Run a model's placement briefly and map again with the costs that it shows, up to this many times.
    pub rehearsals: u8,
    /// Write the mapping's integer program to this LP file.
    pub mapping_lp: Option<PathBuf>,
}

/// Keeps one task, or all, off a device.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ban {
    /// The task's name. `None` stands for every task.
    pub task: Option<String>,
    /// The device's name.
    pub device: String,
}

/// What a mapping minimises.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// The period of a pipeline over many frames.
    #[default]
    Throughput,
    /// The time of one frame, with one kernel at a time.
    Latency,
    /// The time of one frame, with all devices at once.
    Makespan,
}

/// Which solvers work on a mapping.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Solver {
    /// All that suit the graph, side by side.
    #[default]
    Auto,
    /// The exact search: over cut-sets, or else branch and bound.
    Search,
    /// The integer programs.
    Ilp,
    /// Local search, which proves nothing.
    Local,
}

/// A placement that the user has chosen.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum GivenPlacement {
    /// Every task, each with its device.
    Pairs(Vec<(String, String)>),
    /// A JSON file with an object from tasks to devices, bare or as a mapping's JSON has it.
    File(PathBuf),
}

impl Default for MapOptions {
    fn default() -> Self {
        Self {
            objective: Objective::default(),
            stages: None,
            overlap: false,
            time_limit: None,
            solver: Solver::default(),
            pin: Vec::new(),
            forbid: Vec::new(),
            together: Vec::new(),
            max_devices: None,
            max_period: None,
            minimize_energy: false,
            max_power: None,
            max_memory: None,
            placement: None,
            transfer_scale: Vec::new(),
            rehearsals: 3,
            mapping_lp: None,
        }
    }
}

impl MapOptions {
    pub(super) fn validate(&self) -> Result<(), Failure> {
        let shapes_a_pipeline = self.overlap || self.stages.is_some_and(|stages| stages != Stages::One);
        if shapes_a_pipeline && self.objective != Objective::Throughput {
            return Err("--stages and --overlap are for --objective throughput".into());
        }
        if self.overlap && self.stages == Some(Stages::Replicated) {
            return Err("--overlap cannot be used with --stages replicated; give the devices `lanes` instead".into());
        }
        if let (Some(Stages::Auto), Some(flag)) = (self.stages, self.flag_for_one_shape()) {
            return Err(format!("{flag} is for one shape of pipeline, so it cannot be used with --stages auto").into());
        }
        if let Some(flag) = self.flag_for_a_trade_off() {
            let others = [
                ("an --objective but throughput", self.objective != Objective::Throughput),
                ("--stages replicated", self.stages == Some(Stages::Replicated)),
                ("--placement", self.placement.is_some()),
                ("--transfer-scale", !self.transfer_scale.is_empty()),
            ];
            if let Some(other) = first_given(others) {
                return Err(format!("{flag} cannot be used with {other}").into());
            }
        }
        if self.max_devices == Some(0) {
            return Err("--max-devices must be at least 1".into());
        }
        if self.transfer_scale.iter().any(|scale| !(0.0..=MAX_TRANSFER_SCALE).contains(scale)) {
            return Err(format!("--transfer-scale: expected factors from 0 to {MAX_TRANSFER_SCALE}").into());
        }
        if self.placement.is_some() && !self.transfer_scale.is_empty() {
            return Err("--placement cannot be used with --transfer-scale".into());
        }
        Ok(())
    }

    /// The flags come before the model's own default, also where they only imply another shape.
    pub(crate) fn stages_given(&self, default: Option<Stages>) -> Option<Stages> {
        self.stages.or(match default.filter(|_| self.objective == Objective::Throughput) {
            Some(Stages::Auto) if self.placement.is_some() => Some(Stages::Many),
            Some(Stages::Auto) if self.flag_for_one_shape().is_some() => Some(Stages::One),
            Some(Stages::Replicated) if self.overlap || self.trades_off() => Some(Stages::One),
            default => default,
        })
    }

    fn flag_for_one_shape(&self) -> Option<&'static str> {
        let flags = [
            ("--overlap", self.overlap),
            ("--placement", self.placement.is_some()),
            ("--transfer-scale", !self.transfer_scale.is_empty()),
            ("--mapping-lp", self.mapping_lp.is_some()),
        ];
        first_given(flags).or(self.flag_for_a_trade_off())
    }

    fn flag_for_a_trade_off(&self) -> Option<&'static str> {
        let flags = [
            ("--minimize energy", self.minimize_energy),
            ("--max-power", self.max_power.is_some()),
            ("--max-memory", self.max_memory.is_some()),
        ];
        first_given(flags)
    }

    /// Whether the mapper is to pick configurations too.
    pub(crate) fn trades_off(&self) -> bool {
        self.flag_for_a_trade_off().is_some()
    }

    pub(crate) fn needs_energy(&self) -> bool {
        self.minimize_energy || self.max_power.is_some()
    }

    /// With `auto`, it is the mode that a choice starts from.
    pub(crate) fn mode(&self, default: Option<Stages>) -> Mode {
        match (self.objective, self.stages_given(default)) {
            (Objective::Throughput, Some(Stages::Replicated)) => Mode::Replicated,
            (Objective::Throughput, stages) => {
                Mode::Throughput { one_stage_each: stages != Some(Stages::Many), overlap: self.overlap }
            }
            (Objective::Latency, _) => Mode::Latency,
            (Objective::Makespan, _) => Mode::Makespan,
        }
    }

    pub(crate) fn mappers_solver(&self) -> cutset_mapper::SolverChoice {
        match self.solver {
            Solver::Auto => cutset_mapper::SolverChoice::Auto,
            Solver::Search => cutset_mapper::SolverChoice::Search,
            Solver::Ilp => cutset_mapper::SolverChoice::IntegerProgram,
            Solver::Local => cutset_mapper::SolverChoice::Local,
        }
    }
}

fn first_given(flags: impl IntoIterator<Item = (&'static str, bool)>) -> Option<&'static str> {
    flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
}

//! The commands and their flags. `explore` takes every step's flags, so no two steps use one name.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use cutset_model::Override;
use cutset_tuner::{Budget, StrategyKind};

/// Prunes, tunes, maps and runs OpenCL kernels and pipelines.
#[derive(Parser)]
#[command(name = "cutset", version)]
#[command(
    after_help = "Exit status: 0 done, 1 no answer exists, 2 bad input, 3 the machine lacks something, 130 interrupted."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Prune, tune, map and run
    #[command(after_help = "Example: cutset explore model.toml --platform cpu-split.toml")]
    Explore {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        prune: PruneFlags,
        #[command(flatten)]
        tune: TuneFlags,
        #[command(flatten)]
        map: MapFlags,
        #[command(flatten)]
        run: RunFlags,
    },
    /// Count the configurations that can run, and explain the rest
    #[command(after_help = "Example: cutset prune model.toml --why WG_X=32,WG_Y=64")]
    Prune {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        only: Only,
        #[command(flatten)]
        prune: PruneFlags,
        /// Print the feasible configurations as CSV, and nothing else
        #[arg(long, conflicts_with_all = ["json", "maximize", "minimize", "why", "space_lp"])]
        list: bool,
    },
    /// Find each task's best configurations on each device
    #[command(after_help = "Example: cutset tune model.toml --budget 200 --set n=1024")]
    Tune {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        only: Only,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Find the best placement of a model's tasks, or of a cost graph's
    #[command(after_help = "Example: cutset map costs.json --objective latency --transfer-scale 0.1,1,10")]
    Map {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        map: MapFlags,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Execute the placement, verify it, and compare it with the prediction
    #[command(after_help = "Example: cutset run model.toml --frames 1000 --pin blur=gpu")]
    Run {
        #[command(flatten)]
        input: Input,
        /// Run this plan from `cutset export`, with no store
        #[arg(long, value_name = "FILE", conflicts_with_all = ["MapFlags", "baselines", "sweeps"])]
        plan: Option<PathBuf>,
        #[command(flatten)]
        run: RunFlags,
        #[command(flatten)]
        map: MapFlags,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Write results as files
    Export {
        #[command(flatten)]
        input: Input,
        #[arg(long, value_name = "FILE")]
        plan: PathBuf,
        #[command(flatten)]
        map: MapFlags,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Report every mistake in a model, a platform or a cost graph
    Check {
        #[command(flatten)]
        input: Input,
    },
    /// List the OpenCL devices
    Devices {
        /// Print them as a platform file
        #[arg(long, conflicts_with_all = ["json", "platform"])]
        toml: bool,
        /// List what this platform file makes of them
        #[arg(long, value_name = "FILE")]
        platform: Option<PathBuf>,
    },
    /// Convert a T1 file to a TOML model, beside it
    Init {
        /// A T1 file, as Kernel Tuner, KTT and BAT have them
        file: PathBuf,
    },
}

#[derive(Args, Clone)]
pub struct Input {
    /// A TOML model or a T1 file; `map` and `check` also take a cost graph
    pub model: PathBuf,
    /// A platform file, or `none` for one imaginary device without limits [default: every device found]
    #[arg(long, value_name = "FILE|none")]
    pub platform: Option<PathBuf>,
    /// Replace one of the model's constants
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub overrides: Vec<Override>,
    /// The results database
    #[arg(long, value_name = "FILE", default_value = ".cutset/results.db")]
    pub store: PathBuf,
}

#[derive(Args, Default)]
pub struct Only {
    /// Only this task; may be repeated
    #[arg(long = "task", value_name = "NAME")]
    pub tasks: Vec<String>,
    /// Only this device; may be repeated
    #[arg(long = "device", value_name = "NAME")]
    pub devices: Vec<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Pruning")]
pub struct PruneFlags {
    /// Find the feasible configuration with the largest value of this expression
    #[arg(long, value_name = "EXPR", conflicts_with = "minimize", allow_hyphen_values = true)]
    pub maximize: Option<String>,
    /// Find the feasible configuration with the smallest value of this expression
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub minimize: Option<String>,
    /// Say which rules a configuration breaks, and give the nearest feasible one
    #[arg(long, value_name = "NAME=VALUE,...")]
    pub why: Option<String>,
    /// Write the space's integer program as an LP file
    #[arg(long, value_name = "FILE")]
    pub space_lp: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Tuning")]
pub struct TuneFlags {
    /// Configurations to try for each task and device, or a share such as 50% [default: 100, or the model's own]
    #[arg(long, value_name = "N|SHARE")]
    pub budget: Option<Budget>,
    /// Start no more trials for a task and device after this long
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub tune_time: Option<Duration>,
    /// How to choose configurations: random, or exhaustive, which tries all unless --budget is given [default: random]
    #[arg(long, value_name = "NAME")]
    pub strategy: Option<StrategyKind>,
    /// Seeds the strategy
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Take times from a CSV recording; it needs no device and writes no store
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
    /// The deadline of one launch, from when it starts to run
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = duration)]
    pub timeout: Duration,
    /// The deadline of one build
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = duration)]
    pub build_timeout: Duration,
    /// The most worker processes, and solver threads, at once [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub jobs: Option<u16>,
    /// Try again the configurations that the store has as failures
    #[arg(long)]
    pub retry_failed: bool,
    /// Print every failure with its whole log
    #[arg(long)]
    pub logs: bool,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Mapping")]
pub struct MapFlags {
    /// What to optimise
    #[arg(long, value_enum, default_value_t = Objective::Throughput)]
    pub objective: Objective,
    /// How many pipeline stages a device may hold, for throughput [default: one]
    #[arg(long, value_enum)]
    pub stages: Option<Stages>,
    /// Copies run beside kernels, for throughput
    #[arg(long)]
    pub overlap: bool,
    /// Return the best placement so far after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = duration)]
    pub time_limit: Duration,
    /// Use only one solver
    #[arg(long, value_enum, default_value_t = Solver::Auto)]
    pub solver: Solver,
    /// Put a task on a device; may be repeated
    #[arg(long, value_name = "TASK=DEVICE,...", value_delimiter = ',')]
    pub pin: Vec<String>,
    /// Keep all tasks, or one, off a device; may be repeated
    #[arg(long, value_name = "[TASK=]DEVICE,...", value_delimiter = ',')]
    pub forbid: Vec<String>,
    /// Keep tasks on one device; may be repeated
    #[arg(long, value_name = "TASK,TASK,...")]
    pub together: Vec<String>,
    /// Use no more devices than this
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_devices: Option<u16>,
    /// Fail unless the period (or latency, or makespan) is at most this: a time, or a number in a cost graph's unit
    #[arg(long, value_name = "TIME")]
    pub max_period: Option<String>,
    /// Score and use this placement: TASK=DEVICE,... or a JSON file such as `map --json` prints
    #[arg(long, value_name = "PAIRS|FILE", conflicts_with = "transfer_scale")]
    pub placement: Option<String>,
    /// Map again with the cost of every copy multiplied by each of these
    #[arg(long, value_name = "X,...", value_delimiter = ',', value_parser = scale)]
    pub transfer_scale: Vec<f64>,
    /// Run up to this many of a model's placements briefly, and map again with the costs that they show
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub rehearsals: u8,
    /// Write the mapping's integer program as an LP file
    #[arg(long, value_name = "FILE")]
    pub mapping_lp: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct RunFlags {
    /// How many frames to stream [default: those of --input, or else 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 40))]
    pub frames: Option<u64>,
    /// Take an input's frames from a PNG, .npy or raw file, or from a folder of them; may be repeated
    #[arg(long = "input", value_name = "BUFFER=PATH")]
    pub inputs: Vec<Binding>,
    /// Write an output as PNG, .npy or raw; {} in the path is the frame's number; may be repeated
    #[arg(long = "output", value_name = "BUFFER=PATH", conflicts_with = "sweeps")]
    pub outputs: Vec<Binding>,
    /// The truth about an output, for the model's [quality]; may be repeated
    #[arg(long = "expected", value_name = "BUFFER=PATH")]
    pub truths: Vec<Binding>,
    /// Also run each single device, an equal split, and the placement without tuning
    #[arg(long)]
    pub baselines: bool,
    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub timeline: Option<PathBuf>,
    /// Tune, map and run at each value of a constant, and give the front of period and quality; may be repeated
    #[arg(long = "sweep", value_name = "NAME=VALUE,...")]
    pub sweeps: Vec<Binding>,
}

#[derive(Clone)]
pub struct Binding {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Objective {
    /// The period of a pipeline over many frames
    Throughput,
    /// One frame, one kernel at a time
    Latency,
    /// One frame, with all devices at once
    Makespan,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stages {
    One,
    Many,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Solver {
    /// All that suit the graph, side by side
    Auto,
    /// The exact search: over cut-sets, or else branch and bound
    Search,
    /// The integer programs
    Ilp,
    /// Local search, which proves nothing
    Local,
}

impl TuneFlags {
    pub fn deadlines(&self) -> cutset_runtime::Deadlines {
        cutset_runtime::Deadlines { first_frame: self.build_timeout + self.timeout, later: self.timeout }
    }

    pub fn jobs(&self) -> usize {
        self.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
    }
}

impl std::str::FromStr for Binding {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').filter(|(_, value)| !value.is_empty()).ok_or("expected NAME=VALUE")?;
        Ok(Self { name: name.trim().to_owned(), value: value.to_owned() })
    }
}

/// At the commas that are outside brackets, so that an item can be an expression.
pub fn split_list(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
        character == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect()
}

/// A bare number is in seconds.
fn duration(text: &str) -> Result<Duration, String> {
    let nanos =
        cutset_model::units::parse_time(text).or_else(|_| cutset_model::units::parse_time(&format!("{text} s")));
    nanos
        .ok()
        .filter(|nanos| *nanos > 0)
        .map(Duration::from_nanos)
        .ok_or_else(|| "expected seconds above 0, or a time such as 500ms".into())
}

fn scale(text: &str) -> Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|scale| (0.0..=1e9).contains(scale))
        .ok_or_else(|| "expected a factor from 0 up".into())
}

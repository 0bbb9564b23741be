//! The flags of each step. `explore` takes them all, so no two steps use one name.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use cutset::{Budget, Strategy};
use cutset_engine::tools::MAX_SHARDS;
use cutset_model::Override;
use cutset_model::metric::ENERGY;

use super::values::{Binding, duration, margin, readable, scale, writable};

pub const DEFAULT_STORE: &str = ".cutset/results.db";

#[derive(Args)]
pub struct Input {
    /// A TOML model or a T1 file; `map`, `report`, `export` and `check` also take a cost graph; - is standard input
    pub model: PathBuf,
    /// A platform file, or `none` for one imaginary device without limits [default: every device found]
    #[arg(long, value_name = "FILE|none", value_parser = readable())]
    pub platform: Option<PathBuf>,
    /// Replace one of the model's constants
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub overrides: Vec<Override>,
    /// The results database
    #[arg(long, value_name = "FILE", default_value = DEFAULT_STORE, value_parser = writable())]
    pub store: PathBuf,
}

#[derive(Args)]
pub struct Only {
    /// Only this task; may be repeated
    #[arg(long = "task", value_name = "NAME")]
    pub tasks: Vec<String>,
    /// Only this device; may be repeated
    #[arg(long = "device", value_name = "NAME")]
    pub devices: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Pruning")]
pub struct PruneFlags {
    /// Find the feasible configuration with the largest value of this expression
    #[arg(long, value_name = "EXPR", conflicts_with = "minimize", allow_hyphen_values = true)]
    pub maximize: Option<String>,
    /// Find the feasible configuration with the smallest value of this expression; in `explore`, `energy` is for the placement
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub minimize: Option<String>,
    /// Say which rules a configuration breaks, and give the nearest feasible one
    #[arg(long, value_name = "NAME=VALUE,...")]
    pub why: Option<String>,
    /// Write the space's integer program as an LP file
    #[arg(long, value_name = "FILE", value_parser = writable())]
    pub space_lp: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Tuning")]
pub struct TuneFlags {
    /// Tune and run on an input's frames from a PNG, .npy or raw file, a folder of them or a pipe; may be repeated
    #[arg(long = "input", value_name = "BUFFER=PATH")]
    pub inputs: Vec<Binding>,
    /// Configurations to try for each task and device, or a share such as 50% [default: 100, or the model's own]
    #[arg(long, value_name = "N|SHARE")]
    pub budget: Option<Budget>,
    /// Start no more trials for a task and device after this long
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub tune_time: Option<Duration>,
    /// Trials for the whole model, spent on the tasks and devices where they can shorten the period
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub total_budget: Option<u64>,
    /// As --total-budget, but start no more trials after this long
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub total_time: Option<Duration>,
    /// How to choose configurations: surrogate, evolution, random, or exhaustive, which tries all unless --budget is given [default: surrogate]
    #[arg(long, value_name = "NAME")]
    pub strategy: Option<Strategy>,
    /// Seeds the strategy
    #[arg(long, value_name = "S", default_value_t = cutset::TuneOptions::default().seed)]
    pub seed: u64,
    /// What to search for: time, energy, local_memory, error, a model's own, or [max:]NAME=EXPRESSION
    /// [default: time, with local memory as the front's second axis]
    #[arg(long, value_name = "METRIC,...")]
    pub metrics: Vec<String>,
    /// Map and run with the configuration of the front that is best in this metric
    #[arg(long, value_name = "METRIC")]
    pub pick: Option<String>,
    /// Pick only among those that are this close to the best in a metric, as in time=10%; may be repeated
    #[arg(long, value_name = "METRIC=PERCENT", requires = "pick", value_parser = margin)]
    pub within: Vec<(String, f64)>,
    /// Start from a recording of the same kernel on another device or at another size; may be repeated
    #[arg(long, value_name = "FILE", value_parser = readable())]
    pub warm_start: Vec<PathBuf>,
    /// Do not start from what the store knows of the same kernel on other devices and at other sizes
    #[arg(long)]
    pub cold: bool,
    /// Take times from a recording: CSV, T4, or a Kernel Tuner cache, or a folder with KERNEL__DEVICE.csv for each; it needs no device and writes no store
    #[arg(long, value_name = "FILE", value_parser = readable())]
    pub replay: Option<PathBuf>,
    /// The deadline of one launch, from when it starts to run [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// The deadline of one build [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub build_timeout: Option<Duration>,
    /// The most worker processes, and solver threads, at once [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub jobs: Option<u16>,
    /// Try again the configurations that the store has as failures
    #[arg(long)]
    pub retry_failed: bool,
    /// Measure everything again, whatever the store has
    #[arg(long)]
    pub fresh: bool,
    /// Print every failure with its whole log
    #[arg(long)]
    pub logs: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Mapping")]
pub struct MapFlags {
    /// What to optimise
    #[arg(long, value_enum, default_value_t = Objective::Throughput)]
    pub objective: Objective,
    /// How stages are laid over the devices, for throughput [default: the model's, or one]
    #[arg(long, value_enum)]
    pub stages: Option<Stages>,
    /// Copies run beside kernels, for throughput
    #[arg(long)]
    pub overlap: bool,
    /// The time for all solves together, after which the best placement so far is used; if given, it covers rehearsals too [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    pub time_limit: Option<Duration>,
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
    /// The most mean power of all devices, such as 150W: picks configurations too, and holds frames back if it must
    #[arg(long, value_name = "POWER")]
    pub max_power: Option<String>,
    /// The most memory on each device: picks configurations with less scratch if it must
    #[arg(long, value_name = "SIZE", value_parser = cutset_model::units::parse_bytes)]
    pub max_memory: Option<u64>,
    /// Score and use this placement: TASK=DEVICE,... or a JSON file such as `map --json` prints
    #[arg(long, value_name = "PAIRS|FILE", conflicts_with = "transfer_scale")]
    pub placement: Option<String>,
    /// Map again with the cost of every copy multiplied by each of these
    #[arg(long, value_name = "X,...", value_delimiter = ',', value_parser = scale)]
    pub transfer_scale: Vec<f64>,
    /// Run a model's placement briefly and map again with the costs that it shows, up to this many times
    #[arg(long, value_name = "N", default_value_t = cutset::MapOptions::default().rehearsals)]
    pub rehearsals: u8,
    /// Write the mapping's integer program as an LP file
    #[arg(long, value_name = "FILE", value_parser = writable())]
    pub mapping_lp: Option<PathBuf>,
}

/// `explore` has this name among the flags of pruning.
#[derive(Args)]
#[command(next_help_heading = "Mapping")]
pub struct GoalFlag {
    /// Pick configurations and devices for the least energy in a frame, within --max-period
    #[arg(long, value_name = "WHAT", value_parser = [ENERGY])]
    pub minimize: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct RunFlags {
    /// How many frames to stream [default: those of --input, or else 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 40))]
    pub frames: Option<u64>,
    /// Write an output as PNG, .npy or raw; {} in the path is the frame's number; may be repeated
    #[arg(long = "output", value_name = "BUFFER=PATH", conflicts_with_all = ["sweeps", "baselines"])]
    pub outputs: Vec<Binding>,
    /// The right frames of an output: the truth for its [quality], or else what it must match; may be repeated
    #[arg(long = "expected", value_name = "BUFFER=PATH")]
    pub expected: Vec<Binding>,
    /// Also run each single device, an equal split, and the placement without tuning
    #[arg(long)]
    pub baselines: bool,
    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE", value_parser = writable())]
    pub timeline: Option<PathBuf>,
    /// Tune, map and run at each value of a constant, and give the front of period and quality; may be repeated
    #[arg(long = "sweep", value_name = "NAME=VALUE,...")]
    pub sweeps: Vec<Binding>,
}

#[derive(Args)]
pub struct ReportFlags {
    /// Where the HTML report goes
    #[arg(long, value_name = "FILE", default_value = "cutset-report.html", value_parser = writable())]
    pub report: PathBuf,
}

#[derive(Args)]
#[command(next_help_heading = "Files (- is standard output)")]
#[command(group = clap::ArgGroup::new("files").required(true).multiple(true))]
pub struct ExportFlags {
    /// Configurations, launch sizes and placement, for `run --plan` and the library
    #[arg(long, value_name = "FILE", group = "files")]
    pub plan: Option<PathBuf>,
    /// A C header of each task's configuration, source and launches on each device, and the placement
    #[arg(long, value_name = "FILE", group = "files")]
    pub header: Option<PathBuf>,
    /// The same configurations as compiler options
    #[arg(long, value_name = "FILE", group = "files")]
    pub options: Option<PathBuf>,
    /// One task's trials on one device, as T4 results
    #[arg(long, value_name = "FILE", group = "files")]
    pub t4: Option<PathBuf>,
    /// Every trial
    #[arg(long, value_name = "FILE", group = "files")]
    pub csv: Option<PathBuf>,
    /// The cost graph, which `map` takes
    #[arg(long, value_name = "FILE", group = "files")]
    pub costs: Option<PathBuf>,
    /// The placed task graph, for Graphviz
    #[arg(long, value_name = "FILE", group = "files")]
    pub dot: Option<PathBuf>,
    /// The placed task graph, drawn
    #[arg(long, value_name = "FILE", group = "files")]
    pub svg: Option<PathBuf>,
    /// The front of period against energy, as CSV
    #[arg(long, value_name = "FILE", group = "files")]
    pub front: Option<PathBuf>,
    /// Tune at each value of a constant, for --header and --options; may be repeated
    #[arg(long, value_name = "NAME=VALUE,...", conflicts_with_all = ["plan", "t4", "csv", "costs", "dot", "svg", "front"])]
    pub sizes: Vec<Binding>,
}

#[derive(Args)]
pub struct SubmitFlags {
    /// How many jobs share each space and each budget
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_SHARDS))]
    pub shards: u64,
    /// Print the script instead of running it
    #[arg(long)]
    pub print: bool,
    /// For sbatch
    #[arg(last = true, value_name = "SBATCH_OPTIONS")]
    pub sbatch: Vec<String>,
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
    /// One stage on each device
    One,
    /// A device may hold several stages
    Many,
    /// A stage may have several devices, which share its frames
    Replicated,
    /// The fastest of all ways to run, found by rehearsal
    Auto,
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

#[derive(Args)]
pub struct CaptureFlags {
    /// The folder for the model, its sources and its data. It must be new or empty
    #[arg(long, value_name = "FOLDER", default_value = "captured", value_parser = writable())]
    pub into: PathBuf,
    /// Take only the launches of these kernels
    #[arg(long = "kernel", value_name = "NAME", value_delimiter = ',')]
    pub kernels: Vec<String>,
    /// Pass over so many of them first
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: u64,
    /// Take no more than so many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub launches: Option<u64>,
    /// The most data to keep on the disk
    #[arg(long, value_name = "SIZE", default_value = "2 GiB", value_parser = cutset_model::units::parse_bytes)]
    pub max_data: u64,
}

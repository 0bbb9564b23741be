//! The commands and their flags, as clap reads them.

mod flags;
mod options;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use cutset::Shard;
pub use flags::*;
pub use options::Flags;
pub use values::STANDARD_STREAM;
use values::{readable, writable};

/// Prunes, tunes, maps and runs OpenCL kernels and pipelines.
#[derive(Parser)]
#[command(name = "cutset", version)]
#[command(after_help = "Start with:\n  cutset init matmul\n  cutset explore matmul/model.toml\n\n\
    Exit status: 0 done, 1 no answer exists, 2 bad input, 3 the machine lacks something, 130 interrupted.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run an OpenCL program as it is, and write a model of its kernels, data and graph
    #[command(after_help = "Example: cutset capture --into blur -- ./app input.png")]
    Capture {
        #[command(flatten)]
        flags: CaptureFlags,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        program: Vec<OsString>,
    },
    /// Run an OpenCL program as it is, with the work-group sizes of a plan
    #[command(after_help = "Example: cutset launch --plan blur.json -- ./app input.png")]
    Launch {
        /// A plan from `cutset export`; repeat it for several
        #[arg(long = "plan", value_name = "FILE", required = true)]
        plans: Vec<PathBuf>,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        program: Vec<OsString>,
    },
    /// Prune, tune, map, run, and write the report
    #[command(after_help = "Example: cutset explore model.toml --platform cpu-split.toml")]
    Explore {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        report: ReportFlags,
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
        /// Take only part I, from 0, of N disjoint parts of each space and budget, in a store of its own
        #[arg(long, value_name = "I/N")]
        shard: Option<Shard>,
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
        goal: GoalFlag,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Execute the placement, verify it, and compare it with the prediction
    #[command(after_help = "Example: cutset run model.toml --frames 1000 --pin blur=gpu")]
    Run {
        #[command(flatten)]
        input: Input,
        /// Run this plan from `cutset export`, with no store
        #[arg(long, value_name = "FILE", conflicts_with_all = ["MapFlags", "GoalFlag", "baselines", "sweeps"], value_parser = readable())]
        plan: Option<PathBuf>,
        #[command(flatten)]
        run: RunFlags,
        #[command(flatten)]
        map: MapFlags,
        #[command(flatten)]
        goal: GoalFlag,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Write the HTML report from what the store has
    #[command(after_help = "Example: cutset report model.toml --report out.html")]
    Report {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        report: ReportFlags,
        #[command(flatten)]
        map: MapFlags,
        #[command(flatten)]
        goal: GoalFlag,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Write a plan, a C header, trials or graphs for other programs
    #[command(after_help = "Example: cutset export model.toml --header tuned.h --sizes n=512,1024")]
    Export {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        only: Only,
        #[command(flatten)]
        export: ExportFlags,
        #[command(flatten)]
        map: MapFlags,
        #[command(flatten)]
        goal: GoalFlag,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Tune in shards as a Slurm job array, and merge them when it ends
    #[command(after_help = "Example: cutset submit model.toml --shards 8 --budget 2000 -- --partition=gpu --gpus=1")]
    Submit {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        only: Only,
        #[command(flatten)]
        submit: SubmitFlags,
        #[command(flatten)]
        tune: TuneFlags,
    },
    /// Take the results of shards, or of other machines, into one store
    #[command(after_help = "Example: cutset merge --store all.db node1.db node2.db")]
    Merge {
        /// The store that takes them in
        #[arg(long, value_name = "FILE", default_value = DEFAULT_STORE, value_parser = writable())]
        store: PathBuf,
        /// The stores to read
        #[arg(required = true)]
        parts: Vec<PathBuf>,
    },
    /// Report every mistake in a model, a platform or a cost graph
    #[command(after_help = "Example: cutset check model.toml")]
    Check {
        #[command(flatten)]
        input: Input,
    },
    /// List the OpenCL devices
    #[command(after_help = "Example: cutset devices --toml > platform.toml")]
    Devices {
        /// Print them as a platform file
        #[arg(long, conflicts_with_all = ["json", "platform"])]
        toml: bool,
        /// List what this platform file makes of them
        #[arg(long, value_name = "FILE", value_parser = readable())]
        platform: Option<PathBuf>,
        /// List those that this store has results for instead
        #[arg(long, value_name = "FILE")]
        store: Option<PathBuf>,
    },
    /// Write an example, or draft a model from an OpenCL C or T1 file
    #[command(
        after_help = "Examples:\n  cutset init\n  cutset init stereo my-folder\n  cutset init blur.cl -I include -D real=float"
    )]
    Init {
        /// An example's name, a .cl or .cu file, or a T1 .json file [default: list the examples]
        source: Option<PathBuf>,
        /// Where an example goes [default: a folder of its name]
        #[arg(value_parser = writable())]
        folder: Option<PathBuf>,
        /// Look for the source's includes in this folder too
        #[arg(short = 'I', value_name = "FOLDER", requires = "source")]
        include_folders: Vec<PathBuf>,
        /// Build the source with this macro, which is then not tuned
        #[arg(short = 'D', value_name = "NAME[=BODY]", requires = "source")]
        macros: Vec<String>,
    },
    /// Print the JSON Schema of models or platforms, for editors
    #[command(after_help = "Example: cutset schema model > model.schema.json")]
    Schema {
        #[arg(value_enum, default_value_t = Schema::Model)]
        of: Schema,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example: cutset completions bash > ~/.local/share/bash-completion/completions/cutset")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Schema {
    Model,
    Platform,
}

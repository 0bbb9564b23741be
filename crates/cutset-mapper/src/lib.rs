//! Places a cost graph's tasks on its devices, and proves how good the placement is.
//!
//! The mapper sees costs, never kernels or OpenCL. Its solvers work side by side and share a board, where
//! an evaluator that has no code in common with them scores everything that they offer.

mod annealing;
mod baselines;
mod board;
mod bounds;
mod branching;
mod cuts;
mod evaluate;
mod footprint;
mod forest;
mod loads;
mod makespan;
mod obstacles;
mod polish;
mod problem;
mod programs;
mod solve;
mod stages;
mod threads;

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::Cost;

pub use baselines::{Baseline, baselines, baselines_within};
pub use evaluate::{Illegal, Load, Score, evaluate, evaluate_within};
pub use footprint::Footprint;
pub use programs::integer_program;
pub use solve::{better_with_many_stages, complete, reschedule, solve, solve_within};
pub use stages::{Stage, cut_sets, latency, stage_loads, stages};
pub use threads::SolverThreads;

/// What to minimise. `docs/mapping.md` defines each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Throughput { one_stage_each: bool, overlap: bool },
    Latency,
    Makespan,
}

impl Mode {
    pub fn is_feed_forward(self) -> bool {
        matches!(self, Self::Throughput { one_stage_each: true, .. })
    }

    pub fn overlaps(self) -> bool {
        matches!(self, Self::Throughput { overlap: true, .. })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Solver {
    /// All that suit the graph, side by side.
    #[default]
    Auto,
    /// The exact search of the mode: over cut-sets, or else branch and bound.
    Search,
    IntegerProgram,
    /// Simulated annealing, which proves nothing beyond the simple bounds.
    Local,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub mode: Mode,
    pub solver: Solver,
    pub max_devices: Option<usize>,
    /// No placement above this value is an answer.
    pub max_value: Option<Cost>,
    pub threads: usize,
    /// It takes over the threads that have not yet ended when the answer is ready.
    pub leftovers: SolverThreads,
    pub stop: Stop,
    /// For tidying the answer, also once `stop` has fired.
    pub grace: std::time::Duration,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    /// For each task.
    pub devices: Vec<usize>,
    /// For each task, under the makespan. Else empty.
    pub starts: Vec<Cost>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub placement: Placement,
    pub score: Score,
    /// No placement has a lower value.
    pub bound: Cost,
    /// What gave the bound.
    pub method: &'static str,
    /// Until the proof, or until the time ran out.
    pub elapsed: std::time::Duration,
}

impl Answer {
    pub fn is_optimal(&self) -> bool {
        self.bound == self.score.value
    }

    /// The share of the value that might still be saved.
    pub fn gap(&self) -> f64 {
        (self.score.value - self.bound) as f64 / self.score.value.max(1) as f64
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum NoPlacement {
    #[error("no placement fits: {0}")]
    Impossible(String),
    /// Against [`Request::max_value`].
    #[error("no placement is fast enough")]
    TooSlow { best: Cost, bound: Cost },
    #[error("no placement that fits was found in the time allowed")]
    NotFound,
    #[error("this graph's integer program is past the limit of {0} coefficients; let --solver be auto")]
    TooLarge(usize),
}

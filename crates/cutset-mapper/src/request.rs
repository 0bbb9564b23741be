//! What a caller asks of a solve.

use std::time::Duration;

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::Cost;

use crate::mode::Mode;
use crate::threads::SolverThreads;

#[derive(Debug, Clone)]
pub struct MappingRequest {
    pub mode: Mode,
    pub solver: SolverChoice,
    pub max_devices: Option<usize>,
    /// No placement above this value is an answer.
    pub max_value: Option<Cost>,
    pub threads: usize,
    /// The owner of the threads that have not yet ended when the answer is ready.
    pub leftovers: SolverThreads,
    pub stop: Stop,
    /// The time for tidying the answer. Only a large graph loses it once `stop` has fired.
    pub grace: Duration,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SolverChoice {
    /// All the solvers that suit the graph, side by side.
    #[default]
    Auto,
    /// The exact search of the mode: over cut-sets, or else branch and bound.
    Search,
    IntegerProgram,
    /// Simulated annealing, which proves nothing beyond the simple bounds.
    Local,
}

//! Ways to ask the solvers.

use std::time::Duration;

use cutset_mapper::{Answer, MappingRequest, Mode, NoPlacement, SolverChoice, SolverThreads, evaluate, solve};
use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostGraph};

pub const ONE: Mode = Mode::Throughput { one_stage_each: true, overlap: false };
pub const MANY: Mode = Mode::Throughput { one_stage_each: false, overlap: false };
pub const MODES: [Mode; 6] = [
    ONE,
    MANY,
    Mode::Throughput { one_stage_each: true, overlap: true },
    Mode::Throughput { one_stage_each: false, overlap: true },
    Mode::Latency,
    Mode::Makespan,
];

pub fn request(mode: Mode, solver: SolverChoice, max_devices: Option<usize>, limit: Duration) -> MappingRequest {
    MappingRequest {
        mode,
        solver,
        max_devices,
        max_value: None,
        threads: 1,
        leftovers: SolverThreads::default(),
        stop: Stop::default().or_after(limit),
        grace: Duration::from_secs(120),
    }
}

/// With no baseline to start from, so that the solver does all the work.
pub fn solved(
    graph: &CostGraph,
    mode: Mode,
    solver: SolverChoice,
    max_devices: Option<usize>,
    limit: Duration,
) -> Result<Answer, NoPlacement> {
    solve(graph, &request(mode, solver, max_devices, limit), &[])
}

pub fn optimum(graph: &CostGraph, mode: Mode, solver: SolverChoice, max_devices: Option<usize>) -> Option<Cost> {
    match solved(graph, mode, solver, max_devices, Duration::from_secs(120)) {
        Ok(answer) if answer.proof.is_optimal() => Some(evaluate(graph, mode, &answer.placement).unwrap().value),
        Err(NoPlacement::Impossible(_)) => None,
        other => panic!("no proof from {solver:?} under {mode:?}: {other:?}"),
    }
}

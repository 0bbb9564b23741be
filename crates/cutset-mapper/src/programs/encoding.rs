//! States a problem as a question for the encoder, and says how large the program will be.

use cutset_ilp::IntegerProgram;
use cutset_ilp::mapping::{MappingObjective, MappingProgram, MappingQuestion, StageOrder};
use cutset_ilp::replication::{ReplicationProgram, ReplicationQuestion};
use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostGraph};

use crate::baselines::baselines;
use crate::mode::Mode;
use crate::problem::Problem;

const MAX_WRITTEN_SIZE: usize = 10_000_000;
/// The estimate of a program's size allows for contexts of up to this many devices. Larger ones multiply it.
const USUAL_CONTEXT: usize = 16;

/// The whole problem as one program, in the graph's own unit. Returns `None` if it would take gigabytes.
pub fn integer_program(graph: &CostGraph, mode: Mode, max_devices: Option<usize>) -> Option<IntegerProgram> {
    let problem = Problem::new(graph, mode, max_devices);
    let mut stages = StageOrder::Given(&[]);
    let mut size = size(&problem);
    if let Mode::Throughput { one_stage_each: true, .. } = mode {
        stages = StageOrder::Free;
        size += 3 * problem.graph.edges().count() * problem.device_count().pow(2);
    }
    if size > MAX_WRITTEN_SIZE {
        return None;
    }
    // A lower cutoff is a smaller big M. The baselines take no notice of a limit on the devices.
    let baselines = if max_devices.is_none() { baselines(graph, mode, &Stop::default()) } else { Vec::new() };
    let cutoff = baselines.into_iter().filter_map(|baseline| baseline.value.ok()).min().unwrap_or(problem.ceiling);
    if mode == Mode::Replicated {
        let question = ReplicationQuestion { unscaled: true, ..replication_question(&problem, cutoff) };
        return Some(ReplicationProgram::encode(&question).program);
    }
    let question = MappingQuestion { unscaled: true, ..question(&problem, stages, cutoff) };
    Some(MappingProgram::encode(&question).program)
}

/// About how many coefficients a program has.
pub(crate) fn size(problem: &Problem) -> usize {
    let tasks = problem.task_count();
    let devices = problem.device_count();
    let edges = problem.graph.edges().count();
    // Copies from and to the host have rows too, which count only where they outnumber the edges.
    let inputs = problem.graph.buffers.iter().filter(|buffer| buffer.producer.is_none());
    let input_reads: usize = inputs.map(|buffer| buffer.consumers.len()).sum();
    let outputs: usize = problem.outputs.iter().map(Vec::len).sum();
    let links = edges.max(input_reads + outputs);
    let allocation_uses: usize = problem.allocations.iter().map(Vec::len).sum();
    if problem.mode == Mode::Makespan {
        return (tasks * tasks + links * devices) * devices * (devices + 5) + allocation_uses * devices * 3;
    }
    if problem.mode == Mode::Replicated {
        return (tasks * devices * 3 + 4 * links + allocation_uses) * devices * 3;
    }
    let largest_context = problem.peers.iter().map(|peers| peers.len()).max().unwrap_or(1);
    (tasks + 4 * links * largest_context.div_ceil(USUAL_CONTEXT) + allocation_uses) * devices * 3
}

pub(super) fn question<'a>(problem: &'a Problem, stages: StageOrder<'a>, cutoff: Cost) -> MappingQuestion<'a> {
    let objective = match problem.mode {
        Mode::Throughput { overlap, .. } => MappingObjective::Period { overlap, stages },
        Mode::Replicated => unreachable!("replicated stages have a program of their own"),
        Mode::Latency => MappingObjective::Latency,
        Mode::Makespan => MappingObjective::Makespan,
    };
    MappingQuestion {
        graph: &problem.graph,
        objective,
        max_devices: problem.max_devices,
        cutoff,
        unscaled: false,
        trade_off: None,
    }
}

pub(super) fn replication_question(problem: &Problem, cutoff: Cost) -> ReplicationQuestion<'_> {
    let Problem { graph, twins, max_devices, .. } = problem;
    ReplicationQuestion { graph, twins, max_devices: *max_devices, cutoff, unscaled: false }
}

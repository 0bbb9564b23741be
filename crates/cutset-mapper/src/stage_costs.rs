//! What a pipeline's stages pass to each other, and how long they take.

use std::ops::Range;

use cutset_plan::cost_graph::{Cost, CostBuffer, CostGraph, Load};
use cutset_plan::ids::{BufferId, PerDevice, PerTask, filled};
use cutset_plan::{DeviceSet, PlacedStage};

/// The limit on the entries of all cut-sets together, which can be as many as the stages times the buffers.
const MAX_CUT_SET_ENTRIES: usize = 1_000_000;

/// For each boundary between two stages, the buffers that cross it. Returns `None` if they are too many to list.
pub fn cut_sets(graph: &CostGraph, stages: &[PlacedStage]) -> Option<Vec<Vec<BufferId>>> {
    let stage_of = stage_of(graph, stages);
    let boundaries_crossed = |buffer: &CostBuffer| -> Range<usize> {
        let last_reader = buffer.consumers.iter().map(|task| stage_of[*task]).max();
        match (buffer.producer, last_reader) {
            (Some(producer), Some(last_reader)) => stage_of[producer]..last_reader,
            _ => 0..0,
        }
    };
    let entries: usize = graph.buffers.iter().map(|buffer| boundaries_crossed(buffer).len()).sum();
    if entries > MAX_CUT_SET_ENTRIES {
        return None;
    }
    let mut cuts = vec![Vec::new(); stages.len().saturating_sub(1)];
    for (id, buffer) in graph.buffers.iter_enumerated() {
        for boundary in boundaries_crossed(buffer) {
            cuts[boundary].push(id);
        }
    }
    Some(cuts)
}

/// For each stage, the load of a frame on each of its devices. Where a device has several stages, a copy in belongs to
/// the first of them that needs it.
pub fn stage_loads(graph: &CostGraph, stages: &[PlacedStage]) -> Vec<Vec<Load>> {
    let kernels = |stage: &PlacedStage| {
        let run = |device| stage.tasks.iter().filter_map(|task| graph.tasks[*task].time[device]).sum();
        stage.devices().map(|device| Load { run: run(device), ..Load::default() }).collect::<Vec<_>>()
    };
    let mut loads: Vec<_> = stages.iter().map(kernels).collect();
    let stage_of = stage_of(graph, stages);
    let peers = graph.peers();
    let needs_a_copy = |from: usize, to: usize| {
        let context = peers[stages[from].device];
        from != to && !stages[from].devices().chain(stages[to].devices()).all(|device| context.contains(device))
    };
    for buffer in &graph.buffers {
        let source = buffer.producer.map(|producer| stage_of[producer]);
        let mut readers: Vec<_> = buffer.consumers.iter().map(|task| stage_of[*task]).collect();
        readers.retain(|reader| source.is_none_or(|source| needs_a_copy(source, *reader)));
        readers.sort_unstable();
        let mut holders = DeviceSet::EMPTY;
        for reader in readers {
            for (load, device) in loads[reader].iter_mut().zip(stages[reader].devices()) {
                if !holders.contains(device) {
                    holders.insert(device);
                    load.copy_in += buffer.h2d[device];
                }
            }
        }
        if let Some(source) = source
            && (buffer.output || !holders.is_empty())
        {
            for (load, device) in loads[source].iter_mut().zip(stages[source].devices()) {
                load.copy_out += buffer.d2h[device];
            }
        }
    }
    loads
}

/// The time of one frame in an empty pipeline. A stage starts once those that feed it are done and its device is free.
/// Of a replicated stage it takes the mean load.
pub fn latency(graph: &CostGraph, stages: &[PlacedStage]) -> Cost {
    let stage_of = stage_of(graph, stages);
    let mut feeders = vec![Vec::new(); stages.len()];
    for edge in graph.edges() {
        feeders[stage_of[edge.to]].push(stage_of[edge.from]);
    }
    let mut ends = vec![0; stages.len()];
    let mut free_from: PerDevice<Cost> = filled(0, graph.devices.len());
    for (at, loads) in stage_loads(graph, stages).into_iter().enumerate() {
        let device = stages[at].device;
        let start = feeders[at].iter().map(|feeder| ends[*feeder]).fold(free_from[device], Cost::max);
        ends[at] = start + loads.iter().map(|load| load.sum()).sum::<Cost>() / loads.len() as Cost;
        free_from[device] = ends[at];
    }
    ends.into_iter().max().unwrap_or(0)
}

/// The position of each task's stage.
fn stage_of(graph: &CostGraph, stages: &[PlacedStage]) -> PerTask<usize> {
    let mut stage_of: PerTask<usize> = filled(0, graph.tasks.len());
    for (at, stage) in stages.iter().enumerate() {
        for &task in &stage.tasks {
            stage_of[task] = at;
        }
    }
    stage_of
}

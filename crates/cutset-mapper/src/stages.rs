//! The pipeline that a placement implies.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use cutset_model::order::topological;
use cutset_plan::cost_graph::{Cost, CostGraph};

use crate::{Load, Placement};

/// Tasks that one device runs in a row, in this order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stage {
    pub device: usize,
    pub tasks: Vec<usize>,
}

/// Every stage reads only from earlier ones. A feed-forward placement has one for each device, and a schedule has
/// one for each task, in the order of their starts.
pub fn stages(graph: &CostGraph, placement: &Placement) -> Vec<Stage> {
    let (on, mut order) = (&placement.devices, graph.topological_order().expect("a cost graph is acyclic"));
    if !placement.starts.is_empty() {
        order.sort_by_key(|task| (placement.starts[*task], graph.tasks[*task].time[on[*task]] != Some(0)));
        return order.into_iter().map(|task| Stage { device: on[task], tasks: vec![task] }).collect();
    }
    let Some(devices) = device_order(graph, on) else { return interleaved(graph, on) };
    devices
        .into_iter()
        .map(|device| Stage { device, tasks: order.iter().copied().filter(|task| on[*task] == device).collect() })
        .collect()
}

/// For each boundary between two stages, the buffers that cross it.
pub fn cut_sets(graph: &CostGraph, stages: &[Stage]) -> Vec<Vec<usize>> {
    let stage_of = stage_of(graph, stages);
    let mut cuts = vec![Vec::new(); stages.len().saturating_sub(1)];
    for (at, buffer) in graph.buffers.iter().enumerate() {
        if let Some((producer, last)) = buffer.producer.zip(buffer.consumers.iter().map(|task| stage_of[*task]).max()) {
            cuts[stage_of[producer]..last].iter_mut().for_each(|cut| cut.push(at));
        }
    }
    cuts
}

/// Each device's load, divided between its stages. A copy in belongs to the first of them that needs it.
pub fn stage_loads(graph: &CostGraph, stages: &[Stage]) -> Vec<Load> {
    let run = |stage: &Stage| stage.tasks.iter().filter_map(|task| graph.tasks[*task].time[stage.device]).sum();
    let mut loads: Vec<_> = stages.iter().map(|stage| Load { run: run(stage), ..Load::default() }).collect();
    let stage_of = stage_of(graph, stages);
    for buffer in &graph.buffers {
        let source = buffer.producer.map(|producer| stage_of[producer]);
        let mut readers: Vec<_> =
            buffer.consumers.iter().map(|task| (stages[stage_of[*task]].device, stage_of[*task])).collect();
        readers.sort_unstable();
        readers.dedup_by_key(|(device, _)| *device);
        readers.retain(|(device, _)| source.is_none_or(|source| !graph.share_context(stages[source].device, *device)));
        readers.iter().for_each(|(device, stage)| loads[*stage].h2d += buffer.h2d[*device]);
        if let Some(source) = source.filter(|_| buffer.output || !readers.is_empty()) {
            loads[source].d2h += buffer.d2h[stages[source].device];
        }
    }
    loads
}

/// Of one frame in an empty pipeline: a stage starts once those that feed it are done and its device is free.
pub fn latency(graph: &CostGraph, stages: &[Stage]) -> Cost {
    let (stage_of, mut feeders) = (stage_of(graph, stages), vec![Vec::new(); stages.len()]);
    graph.edges().for_each(|(from, to)| feeders[stage_of[to]].push(stage_of[from]));
    let (mut ends, mut free) = (vec![0; stages.len()], vec![0; graph.devices.len()]);
    for (at, load) in stage_loads(graph, stages).iter().enumerate() {
        let start = feeders[at].iter().map(|feeder| ends[*feeder]).fold(free[stages[at].device], Cost::max);
        ends[at] = start + load.h2d + load.run + load.d2h;
        free[stages[at].device] = ends[at];
    }
    ends.into_iter().max().unwrap_or(0)
}

fn stage_of(graph: &CostGraph, stages: &[Stage]) -> Vec<usize> {
    let mut stage_of = vec![0; graph.tasks.len()];
    stages.iter().enumerate().for_each(|(at, stage)| stage.tasks.iter().for_each(|task| stage_of[*task] = at));
    stage_of
}

/// The devices in use, in the order of their stages if each has one.
pub(crate) fn of_devices(graph: &CostGraph, on: &[usize]) -> Vec<usize> {
    device_order(graph, on).unwrap_or_else(|| (0..graph.devices.len()).filter(|device| on.contains(device)).collect())
}

fn device_order(graph: &CostGraph, on: &[usize]) -> Option<Vec<usize>> {
    let feeds = graph.edges().map(|(from, to)| (on[from], on[to])).filter(|(from, to)| from != to);
    Some(topological(graph.devices.len(), feeds).ok()?.into_iter().filter(|device| on.contains(device)).collect())
}

/// Tasks that stay together make one stage if none starts before the inputs of all are ready. That cannot be had
/// for a group that data leaves and enters again.
fn edges_keeping_groups_whole(graph: &CostGraph) -> Vec<(usize, usize)> {
    let mut edges: Vec<_> = graph.edges().collect();
    for group in &graph.together {
        let (count, members) = (edges.len(), BTreeSet::from_iter(group));
        let feeders: BTreeSet<_> = graph
            .edges()
            .filter(|(from, to)| !members.contains(from) && members.contains(to))
            .map(|(from, _)| from)
            .collect();
        edges.extend(feeders.into_iter().flat_map(|feeder| group.iter().map(move |member| (feeder, *member))));
        if topological(graph.tasks.len(), edges.iter().copied()).is_err() {
            edges.truncate(count);
        }
    }
    edges
}

/// Stays on a device for as long as it has a task that is ready.
fn interleaved(graph: &CostGraph, on: &[usize]) -> Vec<Stage> {
    let (mut successors, mut waiting) = (vec![Vec::new(); on.len()], vec![0; on.len()]);
    for (from, to) in edges_keeping_groups_whole(graph) {
        successors[from].push(to);
        waiting[to] += 1;
    }
    let (mut ready, mut stages) = (vec![BinaryHeap::new(); graph.devices.len()], Vec::new());
    (0..on.len()).filter(|task| waiting[*task] == 0).for_each(|task| ready[on[task]].push(Reverse(task)));
    while let Some(&Reverse(first)) = ready.iter().filter_map(BinaryHeap::peek).max() {
        let mut stage = Stage { device: on[first], tasks: Vec::new() };
        while let Some(Reverse(task)) = ready[stage.device].pop() {
            stage.tasks.push(task);
            for &next in &successors[task] {
                waiting[next] -= 1;
                ready[on[next]].extend((waiting[next] == 0).then_some(Reverse(next)));
            }
        }
        stages.push(stage);
    }
    stages
}

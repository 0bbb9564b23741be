//! Merges the tasks that must share a device, and numbers the result in topological order.

use std::collections::BTreeMap;

use cutset_plan::cost_graph::{CostAllocation, CostBuffer, CostGraph, CostTask, Edge, topological_order};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::unionfind::UnionFind;

use crate::mode::Mode;

pub(super) struct Merged {
    pub graph: CostGraph,
    /// For each original task, its task in `graph`.
    pub merged_into: PerTask<TaskId>,
}

/// Under the makespan each task needs its own start, so groups stay groups, though ones that overlap are joined.
pub(super) fn merge(original: &CostGraph, mode: Mode) -> Merged {
    let leaders = group_leaders(original, mode);
    let merged_into = if mode == Mode::Makespan {
        numbered(original, &original.task_ids().collect())
    } else {
        numbered(original, &leaders)
    };

    let tasks = merged_tasks(original, &merged_into);
    let buffers = original.buffers.iter().map(|buffer| merged_buffer(buffer, &merged_into)).collect();
    let mut graph = CostGraph::new(&original.name, &original.unit, original.devices.clone(), tasks, buffers);
    graph.allocations = binding_allocations(original, &merged_into);
    if mode == Mode::Makespan {
        graph.together = disjoint_groups(original, &leaders, &merged_into);
    }
    Merged { graph, merged_into }
}

/// For each task, one task that stands for all those that it must stay with.
fn group_leaders(graph: &CostGraph, mode: Mode) -> PerTask<TaskId> {
    let pairs = || graph.together.iter().flat_map(|group| group.windows(2)).map(|pair| (pair[0].0, pair[1].0));
    let mut groups = UnionFind::<usize>::new(graph.tasks.len());
    for (a, b) in pairs() {
        groups.union(a, b);
    }
    if mode.is_feed_forward() && !graph.together.is_empty() {
        // A task on a path between two tasks of one stage is in that stage too.
        let edges = graph.edges().map(|edge| (edge.from.0, edge.to.0));
        let ties = pairs().flat_map(|(a, b)| [(a, b), (b, a)]);
        for component in kosaraju_scc(&DiGraph::<(), (), usize>::from_edges(edges.chain(ties))) {
            for pair in component.windows(2) {
                groups.union(pair[0].index(), pair[1].index());
            }
        }
    }
    groups.into_labeling().into_iter().map(TaskId).collect()
}

/// For each task, the position of its leader in a topological order of the leaders.
fn numbered(graph: &CostGraph, leaders: &PerTask<TaskId>) -> PerTask<TaskId> {
    let between_leaders = graph.edges().map(|edge| Edge { from: leaders[edge.from], to: leaders[edge.to] });
    let order = topological_order(graph.tasks.len(), between_leaders.filter(|edge| edge.from != edge.to))
        .or_else(|_| graph.topological_order())
        .expect("a cost graph is acyclic");
    let mut numbers: PerTask<TaskId> = filled(TaskId(0), graph.tasks.len());
    for (number, leader) in order.into_iter().filter(|task| leaders[*task] == *task).enumerate() {
        numbers[leader] = TaskId(number);
    }
    leaders.iter().map(|leader| numbers[*leader]).collect()
}

fn merged_tasks(graph: &CostGraph, merged_into: &PerTask<TaskId>) -> PerTask<CostTask> {
    let blank = CostTask { time: filled(Some(0), graph.devices.len()), ..CostTask::default() };
    let count = merged_into.iter().max().map_or(0, |last| last.0 + 1);
    let mut tasks: PerTask<CostTask> = filled(blank, count);
    for (task, into) in graph.tasks.iter().zip(merged_into) {
        let whole = &mut tasks[*into];
        if !whole.name.is_empty() {
            whole.name += " + ";
        }
        whole.name += &task.name;
        whole.memory += task.memory;
        whole.stateful |= task.stateful;
        for ((sum, time), device) in whole.time.iter_mut().zip(&task.time).zip(&graph.devices) {
            let is_allowed = task.pin.as_ref().is_none_or(|pin| *pin == device.name);
            *sum = match (*sum, *time) {
                (Some(sum), Some(time)) if is_allowed => Some(sum + time),
                _ => None,
            };
        }
    }
    tasks
}

fn merged_buffer(buffer: &CostBuffer, merged_into: &PerTask<TaskId>) -> CostBuffer {
    let producer = buffer.producer.map(|task| merged_into[task]);
    let mut consumers = merged_set(&buffer.consumers, merged_into);
    consumers.retain(|task| Some(*task) != producer);
    CostBuffer {
        name: buffer.name.clone(),
        producer,
        consumers,
        h2d: buffer.h2d.clone(),
        d2h: buffer.d2h.clone(),
        ..*buffer
    }
}

/// The merged tasks that hold these original ones, sorted and each once.
fn merged_set(tasks: &[TaskId], merged_into: &PerTask<TaskId>) -> Vec<TaskId> {
    let mut merged: Vec<_> = tasks.iter().map(|task| merged_into[*task]).collect();
    merged.sort_unstable();
    merged.dedup();
    merged
}

fn disjoint_groups(graph: &CostGraph, leaders: &PerTask<TaskId>, merged_into: &PerTask<TaskId>) -> Vec<Vec<TaskId>> {
    let mut groups = BTreeMap::<TaskId, Vec<TaskId>>::new();
    for &task in graph.together.iter().flatten() {
        groups.entry(leaders[task]).or_default();
    }
    for task in graph.task_ids() {
        if let Some(group) = groups.get_mut(&leaders[task]) {
            group.push(merged_into[task]);
        }
    }
    groups.into_values().collect()
}

/// The allocations, in terms of merged tasks. They count for nothing on a device that has room for the whole graph,
/// so that the solvers spend no time on them where they cannot matter.
fn binding_allocations(graph: &CostGraph, merged_into: &PerTask<TaskId>) -> Vec<CostAllocation> {
    let of_tasks: u64 = graph.tasks.iter().map(|task| task.memory).sum();
    let of_buffers: u64 = graph.buffers.iter().map(|buffer| buffer.bytes).sum();
    let can_overflow = |device: DeviceId| {
        let of_allocations: u64 = graph.allocations.iter().map(|allocation| allocation.bytes[device]).sum();
        graph.devices[device].memory.is_some_and(|capacity| of_tasks + of_buffers + of_allocations > capacity)
    };
    let can_overflow: PerDevice<bool> = graph.device_ids().map(can_overflow).collect();

    let mut binding = Vec::new();
    for allocation in &graph.allocations {
        let counted = |device: DeviceId| if can_overflow[device] { allocation.bytes[device] } else { 0 };
        let bytes: PerDevice<u64> = graph.device_ids().map(counted).collect();
        let tasks = merged_set(&allocation.tasks, merged_into);
        if !tasks.is_empty() && bytes.iter().any(|bytes| *bytes > 0) {
            binding.push(CostAllocation { name: allocation.name.clone(), tasks, bytes });
        }
    }
    binding
}

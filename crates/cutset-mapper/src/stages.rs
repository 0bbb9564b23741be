//! Divides a placement into the stages of a pipeline.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use cutset_model::order::topological;
use cutset_plan::cost_graph::{CostGraph, Edge, topological_order};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};
use cutset_plan::plan::spread;
use cutset_plan::{DeviceSet, PlacedStage};

use crate::placement::Placement;

/// About how many edges may be looked at to keep groups in one stage each. Further groups may have several stages.
const GROUPING_EFFORT: usize = 5_000_000;

/// Every stage reads only from earlier ones. A feed-forward placement has one for each device, and a schedule has
/// one for each task, in the order of their starts.
pub fn stages(graph: &CostGraph, placement: &Placement) -> Vec<PlacedStage> {
    let on = &placement.devices;
    let topological_tasks = || graph.topological_order().expect("a cost graph is acyclic");
    if placement.is_scheduled() {
        let mut tasks = topological_tasks();
        let takes_time = |task: TaskId| graph.tasks[task].time[on[task]] != Some(0);
        tasks.sort_by_cached_key(|task| (placement.starts[*task], takes_time(*task)));
        return tasks.into_iter().map(|task| PlacedStage::on(on[task], vec![task])).collect();
    }
    let Some(devices) = feed_forward_order(graph, on) else { return interleaved(graph, on) };
    let tasks = topological_tasks();
    let stage = |device| {
        let own: Vec<_> = tasks.iter().copied().filter(|task| on[*task] == device).collect();
        let team = placement.team(device);
        let time_on = |replica| own.iter().filter_map(|task| graph.tasks[*task].time[replica]).sum();
        PlacedStage { device, replicas: team.without(device), spread: spread(team.iter().map(time_on)), tasks: own }
    };
    devices.into_iter().map(stage).collect()
}

/// The devices in use, in the order of their stages if each has one.
pub(crate) fn devices_in_use(graph: &CostGraph, placement: &Placement) -> Vec<DeviceId> {
    let used: DeviceSet = placement.devices.iter().copied().collect();
    feed_forward_order(graph, &placement.devices).unwrap_or_else(|| used.iter().collect())
}

/// Returns `None` if data comes back to a device that it has left.
fn feed_forward_order(graph: &CostGraph, on: &PerTask<DeviceId>) -> Option<Vec<DeviceId>> {
    let mut feeds: PerDevice<DeviceSet> = filled(DeviceSet::EMPTY, graph.devices.len());
    for edge in graph.edges() {
        feeds[on[edge.from]].insert(on[edge.to]);
    }
    let pairs = graph.device_ids().flat_map(|from| feeds[from].without(from).iter().map(move |to| (from.0, to.0)));
    let order = topological(graph.devices.len(), pairs).ok()?;
    let used: DeviceSet = on.iter().copied().collect();
    Some(order.into_iter().map(DeviceId).filter(|device| used.contains(*device)).collect())
}

/// Stays on a device for as long as it has a task that is ready.
fn interleaved(graph: &CostGraph, on: &PerTask<DeviceId>) -> Vec<PlacedStage> {
    let mut successors: PerTask<Vec<TaskId>> = filled(Vec::new(), on.len());
    let mut waiting: PerTask<usize> = filled(0, on.len());
    for edge in graph.edges().chain(edges_keeping_groups_whole(graph)) {
        successors[edge.from].push(edge.to);
        waiting[edge.to] += 1;
    }
    let mut ready: PerDevice<BinaryHeap<Reverse<TaskId>>> = filled(BinaryHeap::new(), graph.devices.len());
    for task in graph.task_ids().filter(|task| waiting[*task] == 0) {
        ready[on[task]].push(Reverse(task));
    }

    let mut stages = Vec::new();
    while let Some(&Reverse(first)) = ready.iter().filter_map(BinaryHeap::peek).max() {
        let mut stage = PlacedStage::on(on[first], Vec::new());
        while let Some(Reverse(task)) = ready[stage.device].pop() {
            stage.tasks.push(task);
            for &next in &successors[task] {
                waiting[next] -= 1;
                if waiting[next] == 0 {
                    ready[on[next]].push(Reverse(next));
                }
            }
        }
        stages.push(stage);
    }
    stages
}

/// Tasks that stay together make one stage if none starts before the inputs of all are ready, and these further edges
/// see to that. It cannot be had for a group that data leaves and enters again.
fn edges_keeping_groups_whole(graph: &CostGraph) -> Vec<Edge> {
    if graph.together.is_empty() {
        return Vec::new();
    }
    let is_acyclic =
        |added: &[Edge]| topological_order(graph.tasks.len(), graph.edges().chain(added.iter().copied())).is_ok();
    let by_group = edges_from_feeders(graph);
    let all = by_group.concat();
    if is_acyclic(&all) {
        return all;
    }

    let cost_of_a_check = graph.tasks.len() + graph.edges().count() + all.len();
    let mut added = Vec::new();
    for edges in by_group.into_iter().take(GROUPING_EFFORT / cost_of_a_check) {
        let before = added.len();
        added.extend(edges);
        if !is_acyclic(&added) {
            added.truncate(before);
        }
    }
    added
}

/// For each group, the edges from every task that feeds it to every member.
fn edges_from_feeders(graph: &CostGraph) -> Vec<Vec<Edge>> {
    let mut predecessors: PerTask<Vec<TaskId>> = filled(Vec::new(), graph.tasks.len());
    for edge in graph.edges() {
        predecessors[edge.to].push(edge.from);
    }
    let mut effort = 0;
    let mut by_group = Vec::new();
    for group in &graph.together {
        let members: BTreeSet<TaskId> = group.iter().copied().collect();
        effort += members.iter().map(|member| predecessors[*member].len()).sum::<usize>();
        let sources = members.iter().flat_map(|member| &predecessors[*member]);
        let feeders: BTreeSet<TaskId> = sources.copied().filter(|source| !members.contains(source)).collect();
        effort += feeders.len() * members.len();
        if effort > GROUPING_EFFORT {
            break;
        }
        by_group.push(feeders.iter().flat_map(|&from| members.iter().map(move |&to| Edge { from, to })).collect());
    }
    by_group
}

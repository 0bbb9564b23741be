//! When a task can start and when its results arrive, and the schedule that follows from an order of the tasks.

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{BufferId, DeviceId, PerTask, TaskId, filled};

use crate::placement::Placement;
use crate::problem::Problem;

/// Starts each task as early as it can, taking them in a topological `order`.
pub(crate) fn in_order(problem: &Problem, order: &[TaskId], devices: PerTask<DeviceId>) -> Placement {
    let mut ends = filled(0, devices.len());
    run_in_order(problem, order, &devices, &mut ends, Cost::MAX);
    from_ends(problem, devices, &ends)
}

/// A topological order in which each device's tasks come as they do in the schedule.
pub(crate) fn order_of_starts(problem: &Problem, schedule: &Placement) -> Vec<TaskId> {
    let mut order: Vec<_> = problem.task_ids().collect();
    let takes_time = |task: TaskId| problem.time(task, schedule.devices[task]) > 0;
    order.sort_by_cached_key(|task| (schedule.starts[*task], takes_time(*task)));
    order
}

/// Fills in the ends, and returns the makespan. It stops early once that passes `give_up`.
pub(super) fn run_in_order(
    problem: &Problem,
    order: &[TaskId],
    on: &PerTask<DeviceId>,
    ends: &mut PerTask<Cost>,
    give_up: Cost,
) -> Cost {
    let mut free_from = [0; DeviceSet::CAPACITY];
    let mut length = 0;
    for &task in order {
        let device = on[task];
        let start = ready_time(problem, task, device, on, ends).max(free_from[device.0]);
        ends[task] = start + problem.time(task, device);
        free_from[device.0] = ends[task];
        length = length.max(ends[task] + delivery(problem, task, device));
        if length > give_up {
            break;
        }
    }
    length
}

pub(super) fn from_ends(problem: &Problem, devices: PerTask<DeviceId>, ends: &PerTask<Cost>) -> Placement {
    let starts = ends.iter_enumerated().map(|(task, end)| end - problem.time(task, devices[task])).collect();
    Placement::scheduled(devices, starts)
}

/// When a task's inputs are all on `device`, given the devices and the ends of its predecessors.
#[inline]
pub(super) fn ready_time(
    problem: &Problem,
    task: TaskId,
    device: DeviceId,
    on: &PerTask<DeviceId>,
    ends: &PerTask<Cost>,
) -> Cost {
    let arrival = |&buffer: &BufferId| match problem.graph.buffers[buffer].producer {
        Some(producer) => ends[producer] + delay(problem, buffer, on[producer], device),
        None => problem.graph.buffers[buffer].h2d[device],
    };
    problem.reads[task].iter().map(arrival).max().unwrap_or(0)
}

/// The time that a buffer takes from one device to another.
#[inline]
pub(super) fn delay(problem: &Problem, buffer: BufferId, from: DeviceId, to: DeviceId) -> Cost {
    let buffer = &problem.graph.buffers[buffer];
    if problem.peers[from].contains(to) { 0 } else { buffer.d2h[from] + buffer.h2d[to] }
}

/// The time from a task's end until its outputs are on the host.
#[inline]
pub(super) fn delivery(problem: &Problem, task: TaskId, device: DeviceId) -> Cost {
    problem.outputs[task].iter().map(|output| problem.graph.buffers[*output].d2h[device]).max().unwrap_or(0)
}

/// For each task, the group that it must share a device with. The group has the task itself, or is empty.
pub(super) fn groups(problem: &Problem) -> PerTask<&[TaskId]> {
    let mut groups: PerTask<&[TaskId]> = filled(&[][..], problem.task_count());
    for group in &problem.graph.together {
        for &task in group {
            groups[task] = group;
        }
    }
    groups
}

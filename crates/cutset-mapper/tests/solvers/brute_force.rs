//! The best value of all placements, with one device for each task.

use cutset_mapper::{Footprint, Mode, Placement, evaluate_within};
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::{DeviceId, PerTask, TaskId, filled};

/// Every way to finish a schedule by starting one more task as early as it can.
fn schedules(
    graph: &CostGraph,
    on: &PerTask<DeviceId>,
    starts: &mut PerTask<Option<Cost>>,
    visit: &mut dyn FnMut(PerTask<Cost>),
) {
    if let Some(complete) = starts.iter().copied().collect() {
        return visit(complete);
    }
    for task in graph.task_ids() {
        if starts[task].is_none()
            && let Some(start) = earliest_start(graph, on, starts, task)
        {
            starts[task] = Some(start);
            schedules(graph, on, starts, visit);
            starts[task] = None;
        }
    }
}

/// Returns `None` if a task that it reads from has no start yet.
fn earliest_start(
    graph: &CostGraph,
    on: &PerTask<DeviceId>,
    starts: &PerTask<Option<Cost>>,
    task: TaskId,
) -> Option<Cost> {
    let device = on[task];
    let context = &graph.devices[device].context;
    let is_near = |other: DeviceId| other == device || (context.is_some() && graph.devices[other].context == *context);
    let end = |other: TaskId| Some(starts[other]? + graph.tasks[other].time[on[other]]?);
    let mut start = graph.task_ids().filter(|other| on[*other] == device).filter_map(end).max().unwrap_or(0);
    for buffer in graph.buffers.iter().filter(|buffer| buffer.consumers.contains(&task)) {
        start = start.max(match buffer.producer {
            None => buffer.h2d[device],
            Some(from) if is_near(on[from]) => end(from)?,
            Some(from) => end(from)? + buffer.d2h[on[from]] + buffer.h2d[device],
        });
    }
    Some(start)
}

pub fn brute_force(graph: &CostGraph, mode: Mode, max_devices: Option<usize>) -> Option<Cost> {
    brute_force_within(graph, mode, max_devices, None)
}

pub fn brute_force_within(
    graph: &CostGraph,
    mode: Mode,
    max_devices: Option<usize>,
    footprint: Option<&Footprint>,
) -> Option<Cost> {
    let tasks = graph.tasks.len();
    let devices = graph.devices.len();
    let mut values = Vec::new();
    for code in 0..devices.pow(tasks as u32) {
        let on: PerTask<_> = (0..tasks).map(|task| DeviceId(code / devices.pow(task as u32) % devices)).collect();
        let mut visit = |starts| {
            if let Ok(score) = evaluate_within(graph, mode, &Placement::scheduled(on.clone(), starts), footprint)
                && max_devices.is_none_or(|most| score.devices_used <= most)
            {
                values.push(score.value);
            }
        };
        if mode == Mode::Makespan {
            schedules(graph, &on, &mut filled(None, tasks), &mut visit)
        } else {
            visit(PerTask::new())
        }
    }
    values.into_iter().min()
}

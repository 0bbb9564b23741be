//! Schedules of one frame, with all devices at work at once.

mod annealing;
mod branching;
mod heft;

pub(crate) use annealing::search as anneal;
pub(crate) use branching::search;
use cutset_plan::cost_graph::Cost;
pub(crate) use heft::heft;

use crate::Placement;
use crate::problem::{Problem, members};

/// When a task's inputs are all on `device`, given the devices and the ends of its predecessors.
#[inline]
fn ready_time(problem: &Problem, task: usize, device: usize, on: &[usize], ends: &[Cost]) -> Cost {
    let arrival = |at: &usize| match problem.graph.buffers[*at].producer {
        Some(producer) => ends[producer] + delay(problem, *at, on[producer], device),
        None => problem.graph.buffers[*at].h2d[device],
    };
    problem.reads[task].iter().map(arrival).max().unwrap_or(0)
}

#[inline]
fn delay(problem: &Problem, buffer: usize, from: usize, to: usize) -> Cost {
    let buffer = &problem.graph.buffers[buffer];
    if problem.peers[from] >> to & 1 == 1 { 0 } else { buffer.d2h[from] + buffer.h2d[to] }
}

/// From a task's end until its outputs are on the host.
#[inline]
fn delivery(problem: &Problem, task: usize, device: usize) -> Cost {
    let outputs = problem.writes[task].iter().map(|at| &problem.graph.buffers[*at]).filter(|buffer| buffer.output);
    outputs.map(|buffer| buffer.d2h[device]).max().unwrap_or(0)
}

/// For each task and device, the least time from its start there to the end, if no task ever waited for a device.
fn tails(problem: &Problem) -> Vec<Vec<Cost>> {
    let mut tails = vec![Vec::<Cost>::new(); problem.tasks()];
    for task in (0..problem.tasks()).rev() {
        let tail = |device: usize| {
            let readers = problem.writes[task]
                .iter()
                .flat_map(|at| problem.graph.buffers[*at].consumers.iter().map(move |reader| (*at, *reader)));
            let onward = readers.filter_map(|(at, reader)| {
                members(problem.able[reader]).map(|to| delay(problem, at, device, to) + tails[reader][to]).min()
            });
            problem.time(task, device) + onward.fold(delivery(problem, task, device), Cost::max)
        };
        tails[task] = (0..problem.devices()).map(tail).collect();
    }
    tails
}

/// The longest path, with each task on the device that suits it best.
pub(crate) fn critical_path(problem: &Problem) -> Cost {
    let (tails, nowhere, no_ends) = (tails(problem), vec![0; problem.tasks()], vec![0; problem.tasks()]);
    let first = |task: usize, device: usize| {
        if problem.predecessors[task].is_empty() { ready_time(problem, task, device, &nowhere, &no_ends) } else { 0 }
    };
    (0..problem.tasks())
        .filter_map(|task| members(problem.able[task]).map(|device| first(task, device) + tails[task][device]).min())
        .max()
        .unwrap_or(0)
}

/// Starts each task as early as it can, taking them in a topological `order`.
pub(crate) fn in_order(problem: &Problem, order: &[usize], devices: Vec<usize>) -> Placement {
    let mut ends = vec![0; devices.len()];
    run_in_order(problem, order, &devices, &mut ends, Cost::MAX);
    Placement {
        starts: ends.iter().enumerate().map(|(task, end)| end - problem.time(task, devices[task])).collect(),
        devices,
    }
}

/// Fills in the ends, and returns the makespan. It stops early once that passes `give_up`.
fn run_in_order(problem: &Problem, order: &[usize], on: &[usize], ends: &mut [Cost], give_up: Cost) -> Cost {
    let (mut free, mut length) = ([0; 64], 0);
    for &task in order {
        let device = on[task];
        ends[task] = ready_time(problem, task, device, on, ends).max(free[device]) + problem.time(task, device);
        free[device] = ends[task];
        length = length.max(ends[task] + delivery(problem, task, device));
        if length > give_up {
            break;
        }
    }
    length
}

/// For each task, its group in the problem's `together`, if any.
fn groups(problem: &Problem) -> Vec<&[usize]> {
    let mut groups = vec![&[][..]; problem.tasks()];
    problem.graph.together.iter().for_each(|group| group.iter().for_each(|task| groups[*task] = group));
    groups
}

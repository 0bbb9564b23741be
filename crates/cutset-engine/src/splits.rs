//! The costs of a model whose kernels may be split between devices, for the time of one frame.
//!
//! A task is split only while no other runs, so its helpers are idle. The split is then just a shorter time for the task
//! on the device that owns it, and the mapper needs to know no more.

use std::sync::Arc;

use cutset_mapper::{Sharer, divide};
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::{DeviceId, PerTask, TaskId, filled};
use cutset_plan::launch::Launch;
use cutset_plan::plan::Flow;

use crate::costs::{Costs, Part, measured_launch};
use crate::failure::Failure;
use crate::tune::TunedProject;

/// Finer shares than these are lost in the noise of any time.
const MAX_SLICES: usize = 128;

/// A device that can run a part of a task.
#[derive(Clone)]
struct Candidate {
    device: DeviceId,
    launch: Launch,
}

/// Returns `None` if no split would gain. `allowed` is the graph with the user's pins and bans.
pub fn add_to(costs: &Costs, tuned: &TunedProject, allowed: &CostGraph) -> Result<Option<Costs>, Failure> {
    let model = &tuned.project.model;
    let runs_alone =
        if costs.flow == Flow::Scheduled { tasks_that_run_alone(allowed) } else { filled(true, model.tasks.len()) };
    let mut split = costs.clone();
    for task in model.task_ids().filter(|task| runs_alone[*task] && model[*task].in_loop.is_none()) {
        let Some(dimension) = model[task].kernel.as_ref().and_then(|kernel| kernel.split) else { continue };
        let candidates = candidates(tuned, allowed, task)?;
        for owner in 0..candidates.len() {
            let mut team = candidates.clone();
            team[..=owner].rotate_right(1);
            let slices = team[0].launch.groups_along(dimension).min(MAX_SLICES);
            let division = divide(&sharers(tuned, &costs.isolated, task, &team), slices);
            if division.slices[0] < slices {
                let owner = team[0].device;
                let parts = parts(&team, &division.slices, dimension);
                Arc::make_mut(&mut split.memory).split(
                    task,
                    owner,
                    parts[1..].iter().map(|part| part.device).collect(),
                );
                split.isolated.tasks[task].time[owner] = Some(division.time);
                split.splits.insert((task, owner), parts);
            }
        }
    }
    Ok((!split.splits.is_empty()).then_some(split))
}

/// Parts must be verified, so their devices must be here.
fn candidates(tuned: &TunedProject, allowed: &CostGraph, task: TaskId) -> Result<Vec<Candidate>, Failure> {
    let own = &allowed.tasks[task];
    let is_open =
        |device: &DeviceId| own.pin.is_none() && own.time[*device].is_some() && tuned.project.is_present(*device);
    let mut candidates = Vec::new();
    for device in allowed.device_ids().filter(is_open) {
        let launch = measured_launch(tuned, task, device)?.filter(Launch::can_be_split);
        candidates.extend(launch.map(|launch| Candidate { device, launch }));
    }
    Ok(candidates)
}

/// The owner copies the inputs out. A helper copies them in and the outputs out, and the owner joins those to its own.
fn sharers(tuned: &TunedProject, graph: &CostGraph, task: TaskId, team: &[Candidate]) -> Vec<Sharer> {
    let ports = &tuned.project.model[task].ports;
    let inputs = || ports.iter().filter_map(|port| port.from).map(|buffer| &graph.buffers[buffer]);
    let outputs = || ports.iter().filter_map(|port| port.to).map(|buffer| &graph.buffers[buffer]);
    let owner = team[0].device;
    let joining: Cost = outputs().map(|buffer| buffer.d2h[owner] + buffer.h2d[owner]).sum();
    let sharer = |&Candidate { device, .. }: &Candidate| {
        let overhead = if device == owner {
            inputs().map(|buffer| buffer.d2h[owner]).sum()
        } else {
            inputs().map(|buffer| buffer.h2d[device]).chain(outputs().map(|buffer| buffer.d2h[device])).sum::<Cost>()
                + joining
        };
        Sharer { time: graph.tasks[task].time[device].expect("a candidate can run the task"), overhead }
    };
    team.iter().map(sharer).collect()
}

fn parts(team: &[Candidate], slices: &[usize], dimension: usize) -> Vec<Part> {
    let count: usize = slices.iter().sum();
    let at_work = || team.iter().zip(slices).filter(|(_, own)| **own > 0);
    let sizes = |launch: &Launch| [launch.groups_along(dimension), launch.group_size(dimension)];
    let may_overlap = at_work().any(|(candidate, _)| sizes(&candidate.launch) != sizes(&team[0].launch));
    let mut parts = Vec::new();
    let mut first = 0;
    for (Candidate { device, launch }, own) in at_work() {
        let items = launch.items_of(dimension, first..first + own, count, may_overlap);
        parts.push(Part { device: *device, share: *own as f64 / count as f64, items });
        first += own;
    }
    parts
}

/// Whether every other task comes before a task or after it. In a topological order that holds if each earlier task has
/// a reader no later than it, and each later task a writer no earlier.
fn tasks_that_run_alone(graph: &CostGraph) -> PerTask<bool> {
    let count = graph.tasks.len();
    // A model's tasks are in such an order.
    let mut first_reader = vec![count; count];
    let mut last_writer = vec![None; count];
    for edge in graph.edges() {
        first_reader[edge.from.0] = first_reader[edge.from.0].min(edge.to.0);
        last_writer[edge.to.0] = last_writer[edge.to.0].max(Some(edge.from.0));
    }
    let mut runs_alone = vec![true; count];
    let mut latest_reader = 0;
    for task in 0..count {
        runs_alone[task] &= latest_reader <= task;
        latest_reader = latest_reader.max(first_reader[task]);
    }
    let mut earliest_writer = Some(count);
    for task in (0..count).rev() {
        runs_alone[task] &= earliest_writer >= Some(task);
        earliest_writer = earliest_writer.min(last_writer[task]);
    }
    runs_alone.into()
}

#[cfg(test)]
mod tests {
    use cutset_plan::cost_graph::{CostBuffer, CostTask};

    use super::*;

    #[test]
    fn only_a_task_that_all_others_come_before_or_after_runs_alone() {
        let edge = |(from, to)| CostBuffer {
            producer: Some(TaskId(from)),
            consumers: vec![TaskId(to)],
            ..CostBuffer::default()
        };
        let edges = [(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (3, 5), (0, 5)];
        let graph =
            CostGraph::new("", "", Vec::new().into(), filled(CostTask::default(), 6), edges.map(edge).to_vec().into());
        assert_eq!(tasks_that_run_alone(&graph).raw, [true, false, false, true, false, false]);
    }
}

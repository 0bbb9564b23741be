//! The longest paths of a graph, if no task ever waited for a device. They bound the makespan.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};

use super::timing::delivery;
use crate::problem::Problem;

/// The longest path, with each task on the device that suits it best. Returns `None` if `stop` fires.
pub(crate) fn critical_path(problem: &Problem, stop: &Stop) -> Option<Cost> {
    let tails = tails(problem, stop)?;
    let first_start = |task: TaskId, device: DeviceId| {
        if !problem.predecessors[task].is_empty() {
            return 0;
        }
        problem.reads[task].iter().map(|input| problem.graph.buffers[*input].h2d[device]).max().unwrap_or(0)
    };
    let through =
        |task: TaskId| problem.able[task].iter().map(|device| first_start(task, device) + tails[task][device]).min();
    Some(problem.task_ids().filter_map(through).max().unwrap_or(0))
}

/// The least time from a task's start on a device to the end of the frame. Returns `None` if `stop` fires.
pub(super) fn tails(problem: &Problem, stop: &Stop) -> Option<PerTask<PerDevice<Cost>>> {
    let mut poller = problem.poller(stop);
    let mut tails: PerTask<PerDevice<Cost>> = filled(PerDevice::new(), problem.task_count());
    // A task's least tail within a device's context, which it can reach without a copy.
    let mut near_tails = tails.clone();
    for task in problem.task_ids().rev() {
        if poller.is_due() {
            return None;
        }
        let mut after_end: PerDevice<Cost> =
            problem.device_ids().map(|device| delivery(problem, task, device)).collect();
        for buffer in problem.writes[task].iter().map(|id| &problem.graph.buffers[*id]) {
            for &reader in &buffer.consumers {
                let by_copy = problem.able[reader].iter().map(|to| buffer.h2d[to] + tails[reader][to]).min();
                let Some(from_host) = by_copy else { continue };
                for (device, after_end) in after_end.iter_mut_enumerated() {
                    let onward = (buffer.d2h[device] + from_host).min(near_tails[reader][device]);
                    *after_end = onward.max(*after_end);
                }
            }
        }
        tails[task] = after_end.iter_enumerated().map(|(device, rest)| problem.time(task, device) + rest).collect();
        near_tails[task] = least_in_each_context(problem, task, &tails[task]);
    }
    Some(tails)
}

/// The entry is `Cost::MAX` for a device in whose context the task cannot run.
fn least_in_each_context(problem: &Problem, task: TaskId, tails: &PerDevice<Cost>) -> PerDevice<Cost> {
    let mut least = PerDevice::with_capacity(tails.len());
    for (device, peers) in problem.peers.iter_enumerated() {
        least.push(match peers.first() {
            Some(first) if first < device => least[first],
            _ => (*peers & problem.able[task]).iter().map(|peer| tails[peer]).min().unwrap_or(Cost::MAX),
        });
    }
    least
}

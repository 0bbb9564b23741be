//! Branch and bound over devices, task by task, for latency and for throughput.
//!
//! With one stage for each device the search over cut-sets is far faster, but it cannot pass over single placements.

use crate::Placement;
use crate::board::Board;
use crate::bounds::Weighted;
use crate::loads::{Loads, UNPLACED};
use crate::problem::{Devices, Problem, members};

/// Searches until it has a proof, or has tried `effort` devices.
pub(crate) fn search(board: &Board, effort: u64) {
    let problem = &board.problem;
    let weighted = Weighted::new(problem);
    let mut loads = Loads::new(problem);
    let bound = |loads: &Loads, next: usize| {
        let load = |device| if problem.mode.overlaps() { loads.running(device) } else { loads.load(device) };
        weighted.bound_after(next, load).max(loads.value())
    };
    // The choices still open for each task so far, the most promising last.
    let mut open = Vec::new();
    for step in 0..effort {
        let task = open.len();
        if step % 256 == 0 && board.stop.is_due() {
            return;
        } else if task == problem.tasks() {
            board.claim(Placement { devices: loads.on.clone(), starts: Vec::new() }, loads.value());
        } else {
            let mut worth_trying = problem.able[task] & (loads.used() | problem.fresh(loads.used()));
            if problem.mode.is_feed_forward() {
                worth_trying &= !feeding_back(problem, &loads.on, task);
            }
            let mut choices = Vec::new();
            for device in members(worth_trying) {
                loads.place(task, device);
                choices.extend(loads.fits().then(|| (bound(&loads, task + 1), device)));
            }
            choices.sort_unstable_by(|a, b| b.cmp(a));
            open.push(choices);
        }
        loop {
            let Some(choices) = open.last_mut() else { return board.raise(board.to_beat(), "branch and bound") };
            let choice = choices.pop().filter(|(bound, _)| *bound < board.to_beat());
            loads.place(open.len() - 1, choice.map_or(UNPLACED, |(_, device)| device));
            if choice.is_some() {
                break;
            }
            open.pop();
        }
    }
}

/// The devices on which `task` would close a cycle of devices, given where the tasks before it are.
fn feeding_back(problem: &Problem, on: &[usize], task: usize) -> Devices {
    let sources = |task: usize| problem.predecessors[task].iter().fold(0, |set: Devices, from| set | 1 << on[*from]);
    let mut feeders = vec![0; problem.devices()];
    for (earlier, &device) in on[..task].iter().enumerate() {
        feeders[device] |= sources(earlier) & !(1 << device);
    }
    let feeders_of = |devices: Devices| members(devices).fold(0, |set, device| set | feeders[device]);
    let mut upstream = feeders_of(sources(task));
    while feeders_of(upstream) & !upstream != 0 {
        upstream |= feeders_of(upstream);
    }
    upstream
}

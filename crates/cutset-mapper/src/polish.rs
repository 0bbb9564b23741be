//! Of equally good placements, prefers one with few devices and few copies.

use cutset_model::stop::Stop;

use crate::board::Board;
use crate::loads::Loads;
use crate::problem::{Problem, members};
use crate::{Mode, baselines, solve};

/// States or nodes, for each attempt to do with one device fewer.
const EFFORT: u64 = 1500;

/// The board keeps whichever offer is best by value, then devices, then copies.
pub(crate) fn polish(board: &Board, stop: &Stop) {
    while !stop.is_due() && drop_a_device(board, stop) {}
    let (problem, Some(best)) = (&board.problem, board.best()) else { return };
    let mut loads = Loads::of(problem, &best.devices);
    for task in (0..problem.tasks()).take_while(|_| !stop.is_due()) {
        let neighbours = problem.predecessors[task]
            .iter()
            .chain(&problem.successors[task])
            .fold(0, |set, other| set | 1 << loads.on[*other]);
        for device in members(neighbours & !(1 << loads.on[task])) {
            let (old, copies) = (loads.on[task], loads.copies);
            loads.place(task, device);
            let is_promising = loads.copies < copies
                && loads.fits()
                && (problem.mode == Mode::Makespan || loads.value() <= board.to_beat());
            let score = is_promising.then(|| board.offer(baselines::timed(problem, loads.on.clone()))).flatten();
            if score.is_none_or(|score| score.value > board.to_beat()) {
                loads.place(task, old);
            }
        }
    }
}

fn drop_a_device(board: &Board, stop: &Stop) -> bool {
    let Some(used) = board.state().best.as_ref().map(|(_, score)| score.devices_used).filter(|used| *used > 1) else {
        return false;
    };
    let problem = Problem { max_devices: used - 1, ..board.problem.clone() };
    let fewer = Board::new(problem, board.to_beat() + 1, stop).within(board.footprint.as_ref());
    // Matching the value is enough, and nothing is below the bound.
    fewer.raise(board.state().bound, "the bound for all devices");
    solve::start(&fewer, false);
    // Moving all of one device's tasks to another is the likeliest way.
    let (best, all) = (board.best().unwrap_or_default().devices, members(board.problem.all_devices()));
    for (from, to) in
        all.clone().filter(|from| best.contains(from)).flat_map(|from| all.clone().map(move |to| (from, to)))
    {
        if from != to && !fewer.stop.is_due() {
            fewer.offer(baselines::timed(
                &fewer.problem,
                best.iter().map(|device| if *device == from { to } else { *device }).collect(),
            ));
        }
    }
    if !fewer.stop.is_due() {
        solve::search_exactly(&fewer, EFFORT, &fewer.stop);
    }
    fewer.best().and_then(|placement| board.offer(placement)).is_some()
}

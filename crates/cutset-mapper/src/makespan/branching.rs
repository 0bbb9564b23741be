//! Branch and bound over schedules.
//!
//! Some optimal schedule starts every task as early as its device and its inputs allow. The search builds those in
//! the order of (start, end, task), so it meets each once, and nothing that is left can start before the last did.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::Cost;

use super::{delay, delivery, groups, ready_time, tails};
use crate::Placement;
use crate::board::Board;
use crate::bounds::Weighted;
use crate::loads::{Loads, UNPLACED};
use crate::problem::{Problem, members};

/// It recurses once for each task, and bounds each node in time that grows with the graph.
const MAX_TASKS: usize = 1000;

/// Searches until it has a proof, has visited `effort` nodes, or `stop` fires.
pub(crate) fn search(board: &Board, effort: u64, stop: &Stop) {
    let problem = &board.problem;
    if problem.tasks() > MAX_TASKS {
        return;
    }
    let weights = Weighted::new(problem);
    let (ends, earliest) = (vec![0; problem.tasks()], vec![vec![0; problem.devices()]; problem.tasks()]);
    let (loads, free) = (Loads::new(problem), vec![0; problem.devices()]);
    let mut search = Search {
        board,
        problem,
        stop,
        effort,
        weights,
        tails: tails(problem),
        groups: groups(problem),
        loads,
        ends,
        free,
        earliest,
    };
    if search.visit(None, 0).is_some() {
        board.raise(board.to_beat(), "branch and bound");
    }
}

struct Search<'a> {
    board: &'a Board,
    problem: &'a Problem,
    stop: &'a Stop,
    effort: u64,
    weights: Weighted,
    tails: Vec<Vec<Cost>>,
    groups: Vec<&'a [usize]>,
    loads: Loads<'a>,
    ends: Vec<Cost>,
    /// For each device, the end of its last task.
    free: Vec<Cost>,
    /// Scratch for `could_win`: the earliest end of each open task on each device, or `Cost::MAX`.
    earliest: Vec<Vec<Cost>>,
}

/// A task's start, its end, and its number.
type Slot = (Cost, Cost, usize);

impl Search<'_> {
    /// `None` if it gave up. `length` is the makespan of the tasks so far.
    fn visit(&mut self, last: Option<Slot>, length: Cost) -> Option<()> {
        self.effort = self.effort.checked_sub(1).filter(|left| left % 16 != 0 || !self.stop.is_due())?;
        let problem = self.problem;
        if !self.loads.on.contains(&UNPLACED) {
            let starts =
                self.ends.iter().enumerate().map(|(task, end)| end - problem.time(task, self.loads.on[task])).collect();
            self.board.claim(Placement { devices: self.loads.on.clone(), starts }, length);
        } else if self.could_win(last.map_or(0, |(start, ..)| start)) {
            for (promise, slot @ (_, end, task), device) in self.choices(last) {
                self.loads.place(task, device);
                if promise.max(length) < self.board.to_beat() && self.loads.fits() {
                    let was_free = std::mem::replace(&mut self.free[device], end);
                    self.ends[task] = end;
                    self.visit(Some(slot), length.max(end + delivery(problem, task, device)))?;
                    self.free[device] = was_free;
                }
                self.loads.place(task, UNPLACED);
            }
        }
        Some(())
    }

    /// Each task and device that may come next, with a bound on the makespan. Those that start first come first.
    fn choices(&self, last: Option<Slot>) -> Vec<(Cost, Slot, usize)> {
        let (problem, on, used) = (self.problem, &self.loads.on, self.loads.used());
        let is_ready = |task: &usize| {
            on[*task] == UNPLACED && problem.predecessors[*task].iter().all(|earlier| on[*earlier] != UNPLACED)
        };
        let mut choices = Vec::new();
        for task in (0..problem.tasks()).filter(is_ready) {
            let with_group = self.groups[task]
                .iter()
                .find(|other| on[**other] != UNPLACED)
                .map_or(used | problem.fresh(used), |other| 1 << on[*other]);
            for device in members(problem.able[task] & with_group) {
                let start = ready_time(problem, task, device, on, &self.ends).max(self.free[device]);
                let slot = (start, start + problem.time(task, device), task);
                choices.extend((Some(slot) > last).then(|| (start + self.tails[task][device], slot, device)));
            }
        }
        choices.sort_unstable_by_key(|(promise, (start, ..), _)| (*start, *promise));
        choices
    }

    /// Bounds the rest by its paths, leaving out each device on which a task would already be too late, and by its work.
    fn could_win(&mut self, now: Cost) -> bool {
        let (problem, on, to_beat) = (self.problem, &self.loads.on, self.board.to_beat());
        let weights = &self.weights.weights;
        let mut work: u128 =
            self.free.iter().zip(weights).map(|(free, weight)| u128::from(now.max(*free)) * weight).sum();
        for task in (0..problem.tasks()).filter(|task| on[*task] == UNPLACED) {
            let mut cheapest = None::<u128>;
            for (device, weight) in weights.iter().enumerate() {
                let arrival = |at: &usize| match problem.graph.buffers[*at].producer {
                    None => problem.graph.buffers[*at].h2d[device],
                    Some(producer) if on[producer] != UNPLACED => {
                        self.ends[producer] + delay(problem, *at, on[producer], device)
                    }
                    Some(producer) => {
                        let from_each = self.earliest[producer]
                            .iter()
                            .enumerate()
                            .map(|(from, end)| end.saturating_add(delay(problem, *at, from, device)));
                        from_each.min().unwrap_or(0)
                    }
                };
                let start = problem.reads[task].iter().map(arrival).fold(now.max(self.free[device]), Cost::max);
                let is_in_time = problem.able[task] >> device & 1 == 1 && start + self.tails[task][device] < to_beat;
                self.earliest[task][device] = if is_in_time { start + problem.time(task, device) } else { Cost::MAX };
                cheapest = cheapest
                    .into_iter()
                    .chain(is_in_time.then(|| weight * u128::from(problem.time(task, device))))
                    .min();
            }
            let Some(cheapest) = cheapest else { return false };
            work += cheapest;
        }
        work <= u128::from(to_beat.saturating_sub(1)) * weights.iter().sum::<u128>()
    }
}

//! Simulated annealing over a device for each task and a topological order.

use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{DeviceId, PerTask, TaskId, filled};
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

use super::heft::heft;
use super::timing::{groups, in_order, order_of_starts, run_in_order};
use crate::annealing::Cooling;
use crate::loads::Loads;
use crate::placement::Placement;
use crate::problem::Problem;
use crate::state::SearchState;

/// The most tasks that one round may schedule, over all its moves.
const MAX_ROUND_EFFORT: u64 = 100_000_000;

/// Anneals again and again from the best schedule, for longer each time, until the state's stop fires.
pub(crate) fn anneal(state: &SearchState, seed: u64) {
    let problem = &state.problem;
    let mut random = Random::seed_from_u64(seed);
    for round in (0u64..).take_while(|_| !state.stop.is_due()) {
        let Some(start) = state.best().or_else(|| heft(problem, &state.stop)) else { return };
        let moves = (20_000 << round.min(6)).min(MAX_ROUND_EFFORT / problem.task_count() as u64);
        Walk::new(state, &start, &mut random).anneal(moves);
    }
}

/// One round of the annealing.
struct Walk<'a> {
    state: &'a SearchState,
    problem: &'a Problem,
    random: &'a mut Random,
    groups: PerTask<&'a [TaskId]>,
    order: Vec<TaskId>,
    loads: Loads<'a>,
    /// Working space for [`run_in_order`].
    ends: PerTask<Cost>,
    /// What undoes the current move's changes of device, if it is applied from the last entry to the first.
    undo: Vec<Reassignment>,
}

struct Reassignment {
    task: TaskId,
    device: DeviceId,
}

impl<'a> Walk<'a> {
    fn new(state: &'a SearchState, start: &Placement, random: &'a mut Random) -> Self {
        let problem = &state.problem;
        Self {
            state,
            problem,
            random,
            groups: groups(problem),
            order: order_of_starts(problem, start),
            loads: Loads::of(problem, &start.devices),
            ends: filled(0, problem.task_count()),
            undo: Vec::new(),
        }
    }

    fn anneal(&mut self, moves: u64) {
        let first_length = self.length(Cost::MAX) as f64;
        let cooling = self.draw_cooling(first_length);
        let mut poller = self.problem.poller(&self.state.stop);
        let mut current = first_length + first_length * self.violations();
        for step in 0..moves {
            if poller.is_due() {
                return;
            }
            let position = self.random.random_range(0..self.order.len());
            let target = self.make_a_move(position);

            // Drawing the threshold first lets a schedule be given up as soon as it passes it.
            let temperature = cooling.temperature(step as f64 / moves as f64);
            let penalty = first_length * self.violations();
            let threshold = current - temperature * self.random.random::<f64>().ln() - penalty;
            let length = self.length(threshold as Cost);
            if length as f64 > threshold {
                self.undo_the_move(position, target);
                continue;
            }
            current = length as f64 + penalty;
            if length < self.state.to_beat() && self.loads.fits() {
                self.state.claim(in_order(self.problem, &self.order, self.loads.devices().clone()), length);
            }
        }
    }

    fn draw_cooling(&mut self, length: f64) -> Cooling {
        let tasks = self.problem.task_count() as f64;
        let grain = length / tasks;
        let first = grain * self.random.random_range(0.1..1.0) / (tasks / 50.0).max(1.0);
        Cooling { first, last: first.min(grain * 0.003) }
    }

    /// The makespan, or some length past `give_up`.
    fn length(&mut self, give_up: Cost) -> Cost {
        run_in_order(self.problem, &self.order, self.loads.devices(), &mut self.ends, give_up)
    }

    /// How far the placement is from keeping its limits. Each unit costs as much as a whole schedule.
    fn violations(&self) -> f64 {
        let extra_devices = self.loads.used().len().saturating_sub(self.problem.max_devices);
        (self.loads.misplaced + extra_devices) as f64 + 10.0 * self.loads.overflow()
    }

    /// Gives the task at `position` another device, another position, or both. Returns its new position.
    fn make_a_move(&mut self, position: usize) -> usize {
        self.undo.clear();
        let changes_device = self.random.random_bool(0.7);
        if changes_device {
            self.change_device(position);
        }
        let changes_position = !changes_device || self.random.random_bool(0.3);
        let target = if changes_position { self.other_position(position) } else { position };
        shift(&mut self.order, position, target);
        target
    }

    fn undo_the_move(&mut self, position: usize, target: usize) {
        shift(&mut self.order, target, position);
        for old in self.undo.iter().rev() {
            self.loads.place(old.task, old.device);
        }
    }

    /// Often a task that runs at about the same time takes the place that is left.
    fn change_device(&mut self, position: usize) {
        let task = self.order[position];
        let old_device = self.loads.devices()[task];
        let device = self.problem.able[task].iter().choose(self.random).unwrap_or(old_device);
        let nearby = (position + self.random.random_range(0..8)).saturating_sub(4).min(self.order.len() - 1);
        let other = self.order[nearby];
        let is_an_exchange = self.loads.devices()[other] == device && self.random.random_bool(0.6);
        self.move_with_its_group(task, device);
        if is_an_exchange {
            self.move_with_its_group(other, old_device);
        }
    }

    fn move_with_its_group(&mut self, task: TaskId, device: DeviceId) {
        for &member in self.groups[task].iter().chain([&task]) {
            self.undo.push(Reassignment { task: member, device: self.loads.devices()[member] });
            self.loads.place(member, device);
        }
    }

    /// Draws a position after the task's last predecessor and before its first successor.
    fn other_position(&mut self, position: usize) -> usize {
        let task = self.order[position];
        let predecessors = &self.problem.predecessors[task];
        let successors = &self.problem.successors[task];
        let before = self.order[..position].iter().rev();
        let earlier = before.take_while(|other| predecessors.binary_search(other).is_err()).count();
        let after = self.order[position + 1..].iter();
        let later = after.take_while(|other| successors.binary_search(other).is_err()).count();
        self.random.random_range(position - earlier..=position + later)
    }
}

fn shift(order: &mut [TaskId], from: usize, to: usize) {
    if from < to { order[from..=to].rotate_left(1) } else { order[to..=from].rotate_right(1) }
}

//! Finds replicated stages for a graph that has too many cuts, along one order of its tasks after another.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cutset_plan::ids::{DeviceId, PerTask, TaskId};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::bisection::search_along;
use crate::problem::Problem;
use crate::state::SearchState;

/// After so many orders in a row that gain nothing, the thread goes to another solver.
const PATIENCE: usize = 60;

pub(crate) fn try_orders(state: &SearchState, seed: u64) {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut failures = 0;
    while failures < PATIENCE && !state.stop.is_due() {
        let before = state.to_beat();
        search_along(state, &order_by(&state.problem, &ranks(state, &mut random)), &state.stop);
        failures = if state.to_beat() < before { 0 } else { failures + 1 };
    }
}

/// Stages gain where they gather the tasks that one kind of device is good at, or those that are stateful. Half of the
/// orders keep the best placement's stages, and change only which tasks are near their borders.
fn ranks(state: &SearchState, random: &mut Pcg64Mcg) -> PerTask<u64> {
    let problem = &state.problem;
    let [one, other] = [(); 2].map(|()| DeviceId(random.random_range(0..problem.device_count())));
    let weight_of_state = random.random_range(-1.0..1.0);
    let noise = random.random_range(0.0..0.5);
    let best = state.best().filter(|_| random.random_bool(0.5));
    let stages = best.as_ref().map(|best| crate::stages::devices_in_use(&problem.graph, best));

    let rank = |task: TaskId| {
        let on_one = problem.time(task, one) as f64 + 1.0;
        let preference = on_one / (on_one + problem.time(task, other) as f64 + 1.0);
        let state = if problem.graph.tasks[task].stateful { weight_of_state } else { 0.0 };
        let stage = best.as_ref().zip(stages.as_ref());
        let stage = stage.and_then(|(best, stages)| stages.iter().position(|first| *first == best.devices[task]));
        let position = 4.0 * stage.unwrap_or(0) as f64 + 1.0 + state + preference + noise * random.random::<f64>();
        (position * 1e9) as u64
    };
    problem.task_ids().map(rank).collect()
}

/// Of the tasks that are ready, the one with the lowest rank comes next.
fn order_by(problem: &Problem, ranks: &PerTask<u64>) -> Vec<TaskId> {
    let mut waiting: PerTask<usize> = problem.predecessors.iter().map(Vec::len).collect();
    let sources = problem.task_ids().filter(|task| waiting[*task] == 0);
    let mut ready: BinaryHeap<_> = sources.map(|task| Reverse((ranks[task], task))).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, task))) = ready.pop() {
        order.push(task);
        for &next in &problem.successors[task] {
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready.push(Reverse((ranks[next], next)));
            }
        }
    }
    order
}

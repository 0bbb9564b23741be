//! Simulated annealing over a device for each task and a topological order.

use cutset_plan::cost_graph::Cost;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

use super::{groups, heft, in_order, run_in_order};
use crate::board::Board;
use crate::loads::Loads;
use crate::problem::{Problem, members};

pub(crate) fn search(board: &Board, seed: u64) {
    let (problem, random) = (&board.problem, &mut Random::seed_from_u64(seed));
    let (groups, mut ends) = (groups(problem), vec![0; problem.tasks()]);
    for round in 0u64.. {
        let start = board.best().unwrap_or_else(|| heft(problem, None));
        let mut order: Vec<_> = (0..problem.tasks()).collect();
        order.sort_by_key(|task| (start.starts[*task], problem.time(*task, start.devices[*task]) > 0));
        let mut loads = Loads::of(problem, &start.devices);
        let length = run_in_order(problem, &order, &loads.on, &mut ends, Cost::MAX) as f64;
        let penalty = |loads: &Loads| {
            let extra_devices = (loads.used().count_ones() as usize).saturating_sub(problem.max_devices);
            length * ((loads.misplaced + extra_devices) as f64 + 10.0 * loads.overflow())
        };
        let (mut current, grain) = (length + penalty(&loads), length / problem.tasks() as f64);
        let (first, last) =
            (grain * random.random_range(0.1..1.0) / (problem.tasks() as f64 / 50.0).max(1.0), grain * 0.003);
        let moves = (20_000 << round.min(6)).min(100_000_000 / problem.tasks() as u64);
        for step in 0..moves {
            if step % 32 == 0 && board.stop.is_due() {
                return;
            }
            let position = random.random_range(0..order.len());
            let (task, old_device) = (order[position], loads.on[order[position]]);
            let mut moved = Vec::new();
            if random.random_bool(0.7) {
                let device = members(problem.able[task]).choose(random).unwrap_or(old_device);
                // A task that runs at about the same time takes its place.
                let other = order[(position + random.random_range(0..8)).saturating_sub(4).min(order.len() - 1)];
                let exchange = (loads.on[other] == device && random.random_bool(0.6)).then_some((other, old_device));
                for (task, device) in [(task, device)].into_iter().chain(exchange) {
                    for &member in groups[task].iter().chain([&task]) {
                        moved.push((member, loads.on[member]));
                        loads.place(member, device);
                    }
                }
            }
            let target = if moved.is_empty() || random.random_bool(0.3) {
                other_position(problem, &order, position, random)
            } else {
                position
            };
            shift(&mut order, position, target);

            let temperature = first * (last.min(first) / first).powf(step as f64 / moves as f64);
            let room = current - temperature * random.random::<f64>().ln() - penalty(&loads);
            let length = run_in_order(problem, &order, &loads.on, &mut ends, room as Cost);
            if length as f64 <= room {
                current = length as f64 + penalty(&loads);
                if length < board.to_beat() && loads.fits() {
                    board.claim(in_order(problem, &order, loads.on.clone()), length);
                }
            } else {
                shift(&mut order, target, position);
                moved.into_iter().rev().for_each(|(task, device)| loads.place(task, device));
            }
        }
    }
}

/// Anywhere after the task's last predecessor and before its first successor.
fn other_position(problem: &Problem, order: &[usize], position: usize, random: &mut Random) -> usize {
    let task = order[position];
    let earlier =
        order[..position].iter().rev().take_while(|other| !problem.predecessors[task].contains(other)).count();
    let later = order[position + 1..].iter().take_while(|other| !problem.successors[task].contains(other)).count();
    random.random_range(position - earlier..=position + later)
}

fn shift(order: &mut [usize], from: usize, to: usize) {
    if from < to { order[from..=to].rotate_left(1) } else { order[to..=from].rotate_right(1) }
}

//! The bound that some weights and prices prove.
//!
//! If the prices of a copy's rows add up to no more than its weighted cost, a placement pays at most that cost by
//! paying each row's price for the holder, and getting it back for the other. What a task pays then depends on its own
//! device alone, so the least sum is that of each task's cheapest device.

use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId};

use super::copies::{Copies, Row};
use super::iterate::Iterate;
use crate::mode::Mode;
use crate::problem::Problem;

/// A weight of 1 is this whole number.
const SCALE: f64 = (1 << 24) as f64;

pub(super) fn bound(problem: &Problem, copies: &Copies, iterate: &Iterate) -> Cost {
    let whole = |number: f32| i128::from((f64::from(number) * SCALE) as u64);
    let weights: PerDevice<i128> = iterate.weights().iter().map(|weight| whole(*weight)).collect();
    let own = |task, device: DeviceId| weights[device] * i128::from(problem.own_load(task, device).sum());
    let mut paid: PerTask<PerDevice<i128>> =
        problem.task_ids().map(|task| problem.device_ids().map(|device| own(task, device)).collect()).collect();

    for copy in &copies.copies {
        for device in problem.device_ids() {
            let mut left = weights[device] * i128::from(copy.costs[device]);
            for row in copy.rows.clone() {
                let price = whole(iterate.price(row, device)).min(left);
                left -= price;
                let Row { holder, other } = copies.rows[row];
                paid[holder][device] += price;
                let Some(other) = other else { continue };
                for peer in problem.peers[device].iter() {
                    paid[other][peer] -= price;
                }
            }
        }
    }
    let cheapest = |task: TaskId| problem.able[task].iter().map(|device| paid[task][device]).min();
    let total: i128 = problem.task_ids().filter_map(cheapest).sum();
    let weights = weights.iter().copied();
    let divisor = if problem.mode == Mode::Latency { weights.max().unwrap_or(0) } else { weights.sum() };
    (total.max(0) as u128).div_ceil(divisor.max(1) as u128) as Cost
}

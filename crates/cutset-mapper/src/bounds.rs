//! The bound from the work that the devices must share.
//!
//! For any weights, the weighted mean of the loads is at most the largest load, and each task adds at least its
//! cheapest weighted cost to that mean. Any weights give a true bound, and a few rounds of adjustment find good ones.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};

use crate::mode::Mode;
use crate::problem::Problem;

/// Weights are whole numbers up to this, so that the bound is computed exactly.
const WEIGHT_SCALE: f64 = (1u64 << 30) as f64;
const ROUNDS: i32 = 60;
/// With no more tasks times devices than this, all the rounds take a few milliseconds, and no stop cuts them short.
const FEW_OPTIONS: usize = 100_000;

pub(crate) struct WorkBound {
    pub weights: PerDevice<u128>,
    /// For each task, the sum of the cheapest weighted costs from it on. There is one more entry, 0.
    work_from: PerTask<u128>,
    /// The cost of the dearest task that only one device runs, on its cheapest device.
    longest: Cost,
    divisor: u128,
}

/// A device that can run a task, and what the task costs there.
struct DeviceOption {
    device: DeviceId,
    cost: Cost,
}

impl WorkBound {
    /// If `stop` fires, the bound of a large problem may be weaker.
    pub fn new(problem: &Problem, stop: &Stop) -> Self {
        let choices: PerTask<Vec<DeviceOption>> = problem.task_ids().map(|task| choices(problem, task)).collect();
        let is_latency = problem.mode == Mode::Latency;
        let weights = if is_latency { filled(1, problem.device_count()) } else { balance(problem, &choices, stop) };

        let mut work_from: PerTask<u128> = filled(0, choices.len() + 1);
        for (task, choices) in choices.iter_enumerated().rev() {
            let cheapest = choices.iter().map(|choice| weights[choice.device] * u128::from(choice.cost)).min();
            work_from[task] = work_from[TaskId(task.0 + 1)] + cheapest.unwrap_or(0);
        }
        let is_on_one_device = |task: &TaskId| problem.mode != Mode::Replicated || problem.graph.tasks[*task].stateful;
        let cheapest_cost = |task: TaskId| choices[task].iter().map(|choice| choice.cost).min();
        let cheapest_costs = problem.task_ids().filter(is_on_one_device).filter_map(cheapest_cost);
        Self {
            divisor: if is_latency { 1 } else { sum_of_heaviest(&weights, problem.max_devices) },
            longest: cheapest_costs.max().unwrap_or(0),
            weights,
            work_from,
        }
    }

    pub fn bound(&self) -> Cost {
        self.bound_after(TaskId(0), |_| 0).max(self.longest)
    }

    /// The bound once the tasks before `next` have caused these loads.
    pub fn bound_after(&self, next: TaskId, load: impl Fn(DeviceId) -> Cost) -> Cost {
        let placed: u128 =
            self.weights.iter_enumerated().map(|(device, weight)| weight * u128::from(load(device))).sum();
        (placed + self.work_from[next]).div_ceil(self.divisor) as Cost
    }
}

/// A weight for each device, which rounds of adjustment move towards those that balance the loads.
#[derive(Clone)]
pub(crate) struct Weights(PerDevice<f64>);

impl Weights {
    pub fn equal(devices: usize) -> Self {
        Self(filled(1.0, devices))
    }

    /// Raises the weight of each device whose load is above the weighted mean, by less in each round.
    pub fn adjust(&mut self, loads: &PerDevice<f64>, round: i32) {
        let mean = self.mean(loads).max(1.0);
        let step = 0.5 * 0.92f64.powi(round);
        for (weight, load) in self.0.iter_mut().zip(loads) {
            let excess = (load / mean - 1.0).min(1.0);
            *weight *= (step * excess).exp();
        }
    }

    pub fn whole(&self) -> PerDevice<u128> {
        let heaviest = self.0.iter().copied().fold(0.0, f64::max);
        self.0.iter().map(|weight| (weight / heaviest * WEIGHT_SCALE) as u128).collect()
    }

    fn mean(&self, loads: &PerDevice<f64>) -> f64 {
        let weighted: f64 = loads.iter().zip(&self.0).map(|(load, weight)| load * weight).sum();
        weighted / self.0.iter().sum::<f64>()
    }
}

fn choices(problem: &Problem, task: TaskId) -> Vec<DeviceOption> {
    let counts_copies = problem.mode != Mode::Makespan && !problem.mode.overlaps();
    let cost = |device| if counts_copies { problem.own_load(task, device).sum() } else { problem.time(task, device) };
    problem.able[task].iter().map(|device| DeviceOption { device, cost: cost(device) }).collect()
}

/// The weights of the round that gave the best bound.
fn balance(problem: &Problem, choices: &PerTask<Vec<DeviceOption>>, stop: &Stop) -> PerDevice<u128> {
    let is_quick = problem.task_count() * problem.device_count() <= FEW_OPTIONS;
    let mut weights = Weights::equal(problem.device_count());
    let mut best_weights = weights.clone();
    let mut best_mean = 0.0;
    for round in (0..ROUNDS).take_while(|_| is_quick || !stop.is_due()) {
        let price = |choice: &DeviceOption| weights.0[choice.device] * choice.cost as f64;
        let mut loads: PerDevice<f64> = filled(0.0, problem.device_count());
        for choices in choices {
            if let Some(cheapest) = choices.iter().min_by(|a, b| price(a).total_cmp(&price(b))) {
                loads[cheapest.device] += cheapest.cost as f64;
            }
        }
        let mean = weights.mean(&loads);
        if mean > best_mean {
            best_mean = mean;
            best_weights = weights.clone();
        }
        weights.adjust(&loads, round);
    }
    best_weights.whole()
}

fn sum_of_heaviest(weights: &PerDevice<u128>, count: usize) -> u128 {
    let mut falling = weights.raw.clone();
    falling.sort_unstable_by(|a, b| b.cmp(a));
    falling[..count].iter().sum()
}

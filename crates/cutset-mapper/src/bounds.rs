//! Bounds that need no search.

use cutset_plan::cost_graph::Cost;

use crate::Mode;
use crate::problem::{Problem, members};

/// Weights are whole numbers up to this, so that the bound is computed exactly.
const WEIGHT_SCALE: f64 = (1u64 << 30) as f64;

/// What a task adds to a device's load wherever the others go: its time, and its own inputs and outputs.
pub(crate) fn own_costs(problem: &Problem, task: usize, device: usize) -> [Cost; 3] {
    let outputs = problem.writes[task].iter().map(|at| &problem.graph.buffers[*at]).filter(|buffer| buffer.output);
    [
        problem.time(task, device),
        problem.own_inputs(task).map(|buffer| buffer.h2d[device]).sum(),
        outputs.map(|buffer| buffer.d2h[device]).sum(),
    ]
}

/// A weighted mean of the loads is at most the largest, and each task adds at least its cheapest weighted cost to it.
pub(crate) struct Weighted {
    pub weights: Vec<u128>,
    /// For each task, the sum of the cheapest weighted costs from it on. There is one more entry, 0.
    from: Vec<u128>,
    /// The dearest task on its cheapest device.
    longest: Cost,
    divisor: u128,
}

impl Weighted {
    pub fn new(problem: &Problem) -> Self {
        let counts_copies = problem.mode != Mode::Makespan && !problem.mode.overlaps();
        let cost = |task, device| {
            if counts_copies { own_costs(problem, task, device).iter().sum() } else { problem.time(task, device) }
        };
        let options = |task: usize| members(problem.able[task]).map(|device| (device, cost(task, device))).collect();
        let costs: Vec<Vec<(usize, Cost)>> = (0..problem.tasks()).map(options).collect();
        let weights =
            if problem.mode == Mode::Latency { vec![1; problem.devices()] } else { balance(&costs, problem.devices()) };
        let mut from = vec![0; costs.len() + 1];
        for (task, options) in costs.iter().enumerate().rev() {
            from[task] = from[task + 1]
                + options.iter().map(|(device, cost)| weights[*device] * u128::from(*cost)).min().unwrap_or(0);
        }
        let longest = costs.iter().filter_map(|options| options.iter().map(|(_, cost)| *cost).min()).max().unwrap_or(0);
        let mut heaviest = weights.clone();
        heaviest.sort_unstable_by(|a, b| b.cmp(a));
        let divisor = if problem.mode == Mode::Latency { 1 } else { heaviest[..problem.max_devices].iter().sum() };
        Self { weights, from, longest, divisor }
    }

    pub fn bound(&self) -> Cost {
        self.bound_after(0, |_| 0).max(self.longest)
    }

    /// Once the tasks before `next` have caused these loads.
    pub fn bound_after(&self, next: usize, load: impl Fn(usize) -> Cost) -> Cost {
        let placed: u128 =
            self.weights.iter().enumerate().map(|(device, weight)| weight * u128::from(load(device))).sum();
        (placed + self.from[next]).div_ceil(self.divisor) as Cost
    }
}

/// Any weights give a true bound. These give a good one.
fn balance(costs: &[Vec<(usize, Cost)>], devices: usize) -> Vec<u128> {
    let (mut weights, mut best) = (vec![1.0; devices], (0.0, vec![1.0; devices]));
    for round in 0..60 {
        let mut loads = vec![0.0; devices];
        for options in costs {
            let price = |(device, cost): &&(usize, Cost)| weights[*device] * *cost as f64;
            options
                .iter()
                .min_by(|a, b| price(a).total_cmp(&price(b)))
                .into_iter()
                .for_each(|(device, cost)| loads[*device] += *cost as f64);
        }
        let (tried, mean) = (weights.clone(), reweigh(&mut weights, &loads, round));
        if mean > best.0 {
            best = (mean, tried);
        }
    }
    whole(&best.1)
}

/// Raises the weight of each device whose load is above the weighted mean, by less in each round. Returns that mean.
pub(crate) fn reweigh(weights: &mut [f64], loads: &[f64], round: i32) -> f64 {
    let mean =
        loads.iter().zip(&*weights).map(|(load, weight)| load * weight).sum::<f64>() / weights.iter().sum::<f64>();
    let step = 0.5 * 0.92f64.powi(round);
    weights
        .iter_mut()
        .zip(loads)
        .for_each(|(weight, load)| *weight *= (step * (load / mean.max(1.0) - 1.0).min(1.0)).exp());
    mean
}

pub(crate) fn whole(weights: &[f64]) -> Vec<u128> {
    let heaviest = weights.iter().copied().fold(0.0, f64::max);
    weights.iter().map(|weight| (weight / heaviest * WEIGHT_SCALE) as u128).collect()
}

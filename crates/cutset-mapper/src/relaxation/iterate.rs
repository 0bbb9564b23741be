//! The fractions, prices and weights, and one step of the primal-dual method.
//!
//! Each table has a line for each task or row, with an entry for each device.

use cutset_plan::ids::{DeviceId, PerTask, TaskId};

use super::copies::{Copies, Row};
use crate::mode::Mode;
use crate::problem::Problem;

/// How fast a weight follows its device's load. The fractions follow the weights with a lag, so more would oscillate.
const WEIGHT_STEP: f32 = 0.02;
/// The share of a typical copy's cost by which a price moves in one step.
const PRICE_STEP: f32 = 0.25;

pub(super) struct Iterate<'a> {
    problem: &'a Problem,
    copies: &'a Copies<'a>,
    devices: usize,
    own_loads: Vec<f32>,
    /// By task, how far its fractions move for a difference of 1 in what it pays.
    fraction_steps: Vec<f32>,
    price_step: f32,
    fractions: Vec<f32>,
    prices: Vec<f32>,
    /// Their mean is 1.
    weights: Vec<f32>,
}

impl<'a> Iterate<'a> {
    pub fn new(problem: &'a Problem, copies: &'a Copies) -> Self {
        let devices = problem.device_count();
        let total_cost: f64 = copies.copies.iter().flat_map(|copy| copy.costs).map(|cost| *cost as f64).sum();
        let typical_cost = total_cost / (copies.copies.len() * devices).max(1) as f64;
        let price_step = PRICE_STEP * typical_cost.max(1.0) as f32;

        // The method converges if the two steps multiply to at most 1 over the entries of a row and of a column.
        let context = problem.peers.iter().map(|peers| peers.len()).max().unwrap_or(1);
        let mut entries = vec![1; problem.task_count()];
        for &Row { holder, other } in &copies.rows {
            entries[holder.0] += 1;
            if let Some(other) = other {
                entries[other.0] += context;
            }
        }
        let own_loads = |task| problem.device_ids().map(move |device| problem.own_load(task, device).sum() as f32);
        Self {
            problem,
            copies,
            devices,
            own_loads: problem.task_ids().flat_map(own_loads).collect(),
            fraction_steps: entries.iter().map(|own| 1.0 / (price_step * (own * (1 + context)) as f32)).collect(),
            price_step,
            fractions: vec![0.0; problem.task_count() * devices],
            prices: vec![0.0; copies.rows.len() * devices],
            weights: vec![1.0; devices],
        }
    }

    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    pub fn price(&self, row: usize, device: DeviceId) -> f32 {
        self.prices[row * self.devices + device.0]
    }

    /// Each task goes where most of it is.
    pub fn rounded(&self) -> PerTask<DeviceId> {
        let device_of = |task: TaskId| {
            let fractions = self.line(&self.fractions, task.0);
            let able = self.problem.able[task].iter();
            able.max_by(|a, b| fractions[a.0].total_cmp(&fractions[b.0])).expect("every task can run somewhere")
        };
        self.problem.task_ids().map(device_of).collect()
    }

    pub fn step(&mut self) {
        let moved = self.moved_fractions();
        let extrapolated: Vec<_> = moved.iter().zip(&self.fractions).map(|(new, old)| 2.0 * new - old).collect();
        self.fractions = moved;
        // The latency is the plain sum of the loads, so its weights stay equal.
        if self.problem.mode != Mode::Latency {
            self.move_weights(&extrapolated);
        }
        self.move_prices(&extrapolated);
    }

    /// Each task moves towards the devices on which it pays least.
    fn moved_fractions(&self) -> Vec<f32> {
        let mut paid = vec![0.0; self.fractions.len()];
        let mut refunds = paid.clone();
        for (row, prices) in self.copies.rows.iter().zip(self.prices.chunks_exact(self.devices)) {
            add(&mut paid[row.holder.0 * self.devices..], prices);
            if let Some(other) = row.other {
                add(&mut refunds[other.0 * self.devices..], prices);
            }
        }
        let refunds = self.summed_over_contexts(&refunds);

        let mut moved = self.fractions.clone();
        for (task, line) in self.problem.task_ids().zip(moved.chunks_exact_mut(self.devices)) {
            for (device, fraction) in self.problem.device_ids().zip(line.iter_mut()) {
                let at = task.0 * self.devices + device.0;
                let cost = self.weights[device.0] * self.own_loads[at] + paid[at] - refunds[at];
                let is_able = self.problem.able[task].contains(device);
                *fraction = if is_able { *fraction - self.fraction_steps[task.0] * cost } else { f32::NEG_INFINITY };
            }
            project(line, 1.0);
        }
        moved
    }

    fn move_weights(&mut self, fractions: &[f32]) {
        let mut loads = vec![0.0; self.devices];
        for (own_loads, fractions) in
            self.own_loads.chunks_exact(self.devices).zip(fractions.chunks_exact(self.devices))
        {
            for ((load, own), fraction) in loads.iter_mut().zip(own_loads).zip(fractions) {
                *load += own * fraction;
            }
        }
        let near = self.summed_over_contexts(fractions);
        let mut made = vec![0.0_f32; self.devices];
        for copy in &self.copies.copies {
            made.fill(0.0);
            for row in &self.copies.rows[copy.rows.clone()] {
                for (made, need) in made.iter_mut().zip(self.needs(*row, fractions, &near)) {
                    *made = made.max(need);
                }
            }
            for ((load, made), cost) in loads.iter_mut().zip(&made).zip(copy.costs) {
                *load += made * *cost as f32;
            }
        }

        let count = self.devices as f32;
        let mean = loads.iter().zip(&self.weights).map(|(load, weight)| load * weight).sum::<f32>() / count;
        for (weight, load) in self.weights.iter_mut().zip(loads) {
            *weight *= (WEIGHT_STEP * (load / mean.max(1.0) - 1.0).clamp(-1.0, 1.0)).exp();
        }
        let mean_weight = self.weights.iter().sum::<f32>() / count;
        for weight in &mut self.weights {
            *weight /= mean_weight;
        }
    }

    /// A price rises where its copy is needed, as far as the copy's weighted cost allows.
    fn move_prices(&mut self, fractions: &[f32]) {
        let near = self.summed_over_contexts(fractions);
        let mut prices = std::mem::take(&mut self.prices);
        for (row, line) in self.copies.rows.iter().zip(prices.chunks_exact_mut(self.devices)) {
            for (price, need) in line.iter_mut().zip(self.needs(*row, fractions, &near)) {
                *price = (*price + self.price_step * need).max(0.0);
            }
        }
        let mut of_rows = Vec::new();
        for copy in &self.copies.copies {
            for (device, (cost, weight)) in copy.costs.iter().zip(&self.weights).enumerate() {
                let places = copy.rows.clone().map(|row| row * self.devices + device);
                let most = weight * *cost as f32;
                if places.clone().map(|at| prices[at]).sum::<f32>() <= most {
                    continue;
                }
                of_rows.clear();
                of_rows.extend(places.clone().map(|at| prices[at]));
                project(&mut of_rows, most);
                for (at, price) in places.zip(&of_rows) {
                    prices[at] = *price;
                }
            }
        }
        self.prices = prices;
    }

    /// By device, how much more it has of a row's holder than its context has of the other.
    fn needs<'t>(&self, row: Row, fractions: &'t [f32], near: &'t [f32]) -> impl Iterator<Item = f32> + use<'t> {
        let held = self.line(fractions, row.holder.0);
        let other = self.line(near, row.other.unwrap_or(row.holder).0);
        let counts = f32::from(row.other.is_some());
        held.iter().zip(other).map(move |(held, other)| held - counts * other)
    }

    fn summed_over_contexts(&self, table: &[f32]) -> Vec<f32> {
        let mut sums = table.to_vec();
        for (device, peers) in self.problem.peers.iter_enumerated().filter(|(_, peers)| peers.len() > 1) {
            for (sums, line) in sums.chunks_exact_mut(self.devices).zip(table.chunks_exact(self.devices)) {
                sums[device.0] = peers.iter().map(|peer| line[peer.0]).sum();
            }
        }
        sums
    }

    fn line<'t>(&self, table: &'t [f32], number: usize) -> &'t [f32] {
        &table[number * self.devices..][..self.devices]
    }
}

fn add(sums: &mut [f32], terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += term;
    }
}

/// Moves the values to the nearest that are not negative and add up to `total`, by Michelot's method.
fn project(values: &mut [f32], total: f32) {
    let mut threshold = values.iter().copied().fold(f32::NEG_INFINITY, f32::max) - total;
    loop {
        let above = values.iter().filter(|value| **value > threshold);
        let next = (above.clone().sum::<f32>() - total) / above.count() as f32;
        if !(next > threshold && next.is_finite()) {
            break;
        }
        threshold = next;
    }
    for value in values {
        *value = (*value - threshold).max(0.0);
    }
}

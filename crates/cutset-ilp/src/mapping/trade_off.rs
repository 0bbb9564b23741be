//! Alternatives and energy. `picks[t, k]` is 1 if task t runs as its alternative k, which is for one device d.
//!
//! ```text
//! own[t, d] = on[t, d] - sum of picks[t, k] over d's alternatives >= 0
//! work      = sum of energy[t, d] own[t, d] + sum of energy[t, k] picks[t, k]
//! energy   >= work + idle value
//! work     <= (max power - idle) value
//! ```
//!
//! Times and memory are summed like the work. The period `value` may pass every load: frames are then held back.

use cutset_plan::cost_graph::Choice;
use cutset_plan::ids::{DeviceId, TaskId};

use super::encoder::{Encoder, LARGEST_SCALED_VALUE, MARGIN, unless_negligible};
use super::question::TradeOffQuestion;
use crate::linear::Linear;

/// A choice for a task on a device, and the expression that is 1 if it is made.
#[derive(Debug, Clone)]
pub(super) struct Way {
    pub choice: Choice,
    pub is_taken: Linear,
}

impl Encoder<'_> {
    /// Without a trade-off, a task has only its own entry.
    pub(super) fn choices(&self, task: TaskId, device: DeviceId) -> Vec<Choice> {
        let mut choices = self.graph.choices(task, device);
        if self.question.trade_off.is_none() {
            choices.truncate(1);
        }
        choices
    }

    pub(super) fn pick_one_way_for_each_task(&mut self) {
        for task in self.graph.task_ids() {
            let ways = self.graph.device_ids().map(|device| self.add_ways(task, device)).collect();
            self.ways.push(ways);
        }
    }

    fn add_ways(&mut self, task: TaskId, device: DeviceId) -> Vec<Way> {
        let choices = self.choices(task, device);
        let Some((&own, alternatives)) = choices.split_first() else { return Vec::new() };
        if alternatives.is_empty() {
            return vec![Way { choice: own, is_taken: self.on[task][device].clone() }];
        }
        let name = format!("{}_{}", self.task_name(task), self.device_name(device));
        let mut ways = Vec::new();
        for (number, &choice) in alternatives.iter().enumerate() {
            ways.push(Way { choice, is_taken: self.program.binary(format!("picks_{name}_{number}")) });
        }
        let picked: Linear = ways.iter().map(|way| &way.is_taken).sum();
        self.program.at_most(format!("one_way_{name}"), &picked, &self.on[task][device]);
        ways.push(Way { choice: own, is_taken: &self.on[task][device] - picked });
        ways
    }

    /// The sum of an amount over the choices that are made on a device.
    pub(super) fn total_on(&self, device: DeviceId, amount: impl Fn(Choice) -> f64) -> Linear {
        self.ways.iter().flat_map(|ways| &ways[device]).map(|way| &way.is_taken * amount(way.choice)).sum()
    }

    /// Returns the scale of the objective.
    pub(super) fn account_for_energy(&mut self, question: TradeOffQuestion) -> f64 {
        let cutoff = question.energy_cutoff as f64;
        let scale = if self.question.unscaled { 1.0 } else { (LARGEST_SCALED_VALUE / cutoff).min(1.0) };
        let limit = cutoff * scale + if self.question.unscaled { 0.0 } else { MARGIN };
        let scaled =
            |choice: Choice| unless_negligible((choice.energy.unwrap_or(0) as f64 * scale).min(2.0 * limit + 1.0));
        let work: Linear = self.graph.device_ids().map(|device| self.total_on(device, scaled)).sum();
        // The scaled energy that a power takes in one scaled unit of time.
        let rate = |power: f64| power * scale / self.scale;

        let idle_power = self.graph.idle_power();
        let idling = &self.value * unless_negligible(rate(idle_power).min(MAX_RATE));
        let allowed = question.max_power.map(|most| rate(most - idle_power)).filter(|rate| *rate <= MAX_RATE);
        let energy = self.program.continuous("energy".into(), 0.0, limit);
        self.program.at_most("energy".into(), &work + idling, &energy);
        if let Some(allowed) = allowed {
            self.program.at_most("power".into(), work, &self.value * allowed.max(MARGIN) + MARGIN);
        }
        if !question.minimises_energy {
            return self.scale;
        }
        self.program.objective = energy;
        scale
    }
}

/// HiGHS deems larger coefficients excessive. Lowering one, or leaving its row out, only loosens the program.
const MAX_RATE: f64 = 1e6;

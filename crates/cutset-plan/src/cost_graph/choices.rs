//! The ways to run a task on a device, and what each takes.

use super::{Cost, CostGraph, CostTask};
use crate::ids::{DeviceId, PerTask, TaskId};

/// An amount in the graph's unit of energy.
pub type Energy = u64;
/// A position among a task's alternatives, or `None` for its own entry.
pub type Pick = Option<usize>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Choice {
    pub pick: Pick,
    pub time: Cost,
    /// Beyond the device's idle power. It is `None` if neither the task nor the device says.
    pub energy: Option<Energy>,
    /// Whether the energy is the device's power times the time.
    pub is_modelled: bool,
    pub memory: u64,
}

impl CostGraph {
    /// There are none if the task cannot go on the device. Else its own entry is the first.
    pub fn choices(&self, task: TaskId, device: DeviceId) -> Vec<Choice> {
        let own = &self.tasks[task];
        let host = &self.devices[device];
        let is_allowed = own.pin.as_ref().is_none_or(|pin| *pin == host.name);
        let Some(time) = own.time[device].filter(|_| is_allowed) else { return Vec::new() };
        let choice = |pick, time: Cost, stated: Option<Energy>, memory| {
            let modelled = host.power.map(|power| ((power - host.idle_power) * time as f64).round() as Energy);
            Choice { pick, time, energy: stated.or(modelled), is_modelled: stated.is_none(), memory }
        };
        let mut choices = vec![choice(None, time, own.energy.get(device).copied().flatten(), own.memory)];
        for (position, other) in own.alternatives.iter().enumerate().filter(|(_, other)| other.device == host.name) {
            choices.push(choice(Some(position), other.time, other.energy, other.memory.unwrap_or(own.memory)));
        }
        choices
    }

    /// The graph in which each picked alternative has replaced its task's own entry, and no other is left.
    pub fn with_picks(&self, picks: &PerTask<Pick>) -> Self {
        let picked = |(task, pick): (&CostTask, &Pick)| {
            let mut picked = CostTask { alternatives: Vec::new(), ..task.clone() };
            if let Some(alternative) = pick.map(|position| &task.alternatives[position]) {
                let device =
                    self.device_named(&alternative.device).expect("a sound graph has its alternatives' devices");
                picked.time[device] = picked.time[device].and(Some(alternative.time));
                picked.energy.resize(self.devices.len(), None);
                picked.energy[device] = alternative.energy;
                picked.memory = alternative.memory.unwrap_or(task.memory);
            }
            picked
        };
        Self { tasks: self.tasks.iter().zip(picks).map(picked).collect(), ..self.clone() }
    }

    /// Returns a task and a device for which some choice has no energy.
    pub fn lack_of_energy(&self) -> Option<(TaskId, DeviceId)> {
        let mut pairs = self.task_ids().flat_map(|task| self.device_ids().map(move |device| (task, device)));
        pairs.find(|(task, device)| self.choices(*task, *device).iter().any(|choice| choice.energy.is_none()))
    }

    /// Of all devices together.
    pub fn idle_power(&self) -> f64 {
        self.devices.iter().map(|device| device.idle_power).sum()
    }

    /// What all devices take by idling for one period.
    pub fn idle_energy(&self, period: Cost) -> Energy {
        (self.idle_power() * period as f64).ceil() as Energy
    }

    /// The oldest version of the format that can hold it.
    pub fn needed_version(&self) -> u64 {
        if self.has_trade_offs() { 2 } else { 1 }
    }

    /// Whether it has any energy, power or alternative.
    pub fn has_trade_offs(&self) -> bool {
        self.devices.iter().any(|device| device.power.is_some() || device.idle_power > 0.0)
            || self.tasks.iter().any(|task| !task.energy.is_empty() || !task.alternatives.is_empty())
    }
}

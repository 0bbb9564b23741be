//! The constraints of every mode:
//!
//! ```text
//! sum over d of on[t, d] = 1                                    each task is placed once
//! on[a, d] = on[b, d]                                           for a and b in one group
//! sum of memory[t] on[t, d] + sum of bytes[b] holds[b, d] <= capacity[d]
//! sum over d of uses[d] <= the most devices
//! ```
//!
//! `holds[b, d]` is at least `on[t, d]` for each task that writes or reads b, and `uses[d]` for every task.

use cutset_plan::DeviceSet;
use cutset_plan::ids::{DeviceId, PerDevice, TaskId, filled};

use super::encoder::{Encoder, MARGIN, label, unless_negligible};
use super::question::{MappingObjective, StageOrder};
use crate::linear::Linear;

/// Memory is counted in thousandths of a device's capacity, since bytes are too large a number for the solver.
pub(crate) const CAPACITY: f64 = 1000.0;

impl Encoder<'_> {
    pub(super) fn place_each_task_once(&mut self) {
        let order = match self.question.objective {
            MappingObjective::Period { stages: StageOrder::Given(order), .. } => order,
            _ => &[],
        };
        for task in self.graph.task_ids() {
            self.add_variables(task, order);
            let placements: Linear = self.on[task].iter().sum();
            self.program.equal(format!("once_{}", self.task_name(task)), placements, 1.0);
        }
    }

    /// The ordered stages have `by` as their variables, because branching on one cuts the graph in two. There `on` is
    /// the difference between two of them. A task's last possible device needs no variable.
    fn add_variables(&mut self, task: TaskId, order: &[DeviceId]) {
        let devices = self.graph.devices.len();
        let is_in_time = |device| self.choices(task, device).iter().any(|choice| choice.time <= self.question.cutoff);
        let mut open = DeviceSet::all(devices).filter(is_in_time);
        let mut on: PerDevice<Linear> = filled(Linear::ZERO, devices);
        let mut by = Vec::new();
        let mut so_far = Linear::ZERO;
        for &device in order {
            if open.contains(device) {
                open = open.without(device);
                let reached =
                    if open.is_empty() { Linear::ONE } else { self.add_stage_variable(task, device, &so_far) };
                on[device] = &reached - so_far;
                so_far = reached;
            }
            by.push(so_far.clone());
        }
        for device in open.iter() {
            let name = format!("on_{}_{}", self.task_name(task), self.device_name(device));
            on[device] = if open.len() == 1 { Linear::ONE - &so_far } else { self.program.binary(name) };
        }
        self.on.push(on);
        self.by.push(by);
    }

    /// Adds `by` for a device's stage, which is at least that of the stage before.
    fn add_stage_variable(&mut self, task: TaskId, device: DeviceId, before: &Linear) -> Linear {
        let name = format!("by_{}_{}", self.task_name(task), self.device_name(device));
        let reached = self.program.binary(name.clone());
        if !before.is_constant() {
            self.program.at_most(format!("rising_{name}"), before, &reached);
        }
        reached
    }

    pub(super) fn keep_groups_together(&mut self) {
        for pair in self.graph.together.iter().flat_map(|group| group.windows(2)) {
            let name = format!("together_{}", self.task_name(pair[1]));
            for (a, b) in self.on[pair[0]].iter().zip(&self.on[pair[1]]) {
                self.program.equal(name.clone(), a, b);
            }
        }
    }

    pub(super) fn fit_device_memory(&mut self) {
        for device in self.graph.device_ids() {
            if let Some(capacity) = self.graph.devices[device].memory {
                let used = self.memory_used(device, capacity);
                self.program.at_most(format!("memory_{}", self.device_name(device)), used, CAPACITY + MARGIN);
            }
        }
    }

    fn memory_used(&mut self, device: DeviceId, capacity: u64) -> Linear {
        let graph = self.graph;
        let device_name = self.device_name(device);
        let share = |bytes| share_of_capacity(bytes, capacity);
        let mut used = self.total_on(device, |choice| share(choice.memory));
        for buffer in graph.buffers.iter().filter(|buffer| share(buffer.bytes) > 0.0) {
            let holds = self.any_on(format!("holds_{device_name}_{}", label(&buffer.name)), buffer.users(), device);
            used += holds * share(buffer.bytes);
        }
        for allocation in graph.allocations.iter().filter(|allocation| share(allocation.bytes[device]) > 0.0) {
            let name = format!("allocates_{device_name}_{}", label(&allocation.name));
            let allocates = self.any_on(name, allocation.tasks.iter().copied(), device);
            used += allocates * share(allocation.bytes[device]);
        }
        used
    }

    pub(super) fn limit_the_devices_used(&mut self) {
        if self.question.max_devices >= self.graph.devices.len() {
            return;
        }
        let mut used = Linear::ZERO;
        for device in self.graph.device_ids() {
            used += self.any_on(format!("uses_{}", self.device_name(device)), self.graph.task_ids(), device);
        }
        self.program.at_most("max_devices".into(), used, self.question.max_devices as f64);
    }
}

pub(crate) fn share_of_capacity(bytes: u64, capacity: u64) -> f64 {
    unless_negligible((bytes as f64 / (capacity as f64).max(0.5) * CAPACITY).min(2.0 * CAPACITY))
}

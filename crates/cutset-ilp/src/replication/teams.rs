//! The stages and their devices. With `in[t, s] = by[t, s] - by[t, s - 1]`:
//!
//! ```text
//! by[t, s - 1] <= by[t, s]       by[c, s] <= by[p, s]       for each edge from task p to task c
//! sum over s of member[d, s] <= 1
//! runs[t, d] >= in[t, s] + member[d, s] - 1                 and it is 0 where d cannot run t
//! sum over d of runs[t, d] <= 1                             for a stateful task
//! ```
//!
//! A device holds what the tasks that it runs need.

use std::collections::BTreeSet;

use cutset_plan::cost_graph::Edge;
use cutset_plan::ids::{DeviceId, TaskId};

use super::encoder::Encoder;
use crate::linear::Linear;
use crate::mapping::{CAPACITY, MARGIN, label, share_of_capacity};

impl Encoder<'_> {
    pub(super) fn keep_stages_feed_forward(&mut self) {
        for task in self.graph.task_ids() {
            for stage in 1..self.stages {
                self.program.at_most(format!("rising_{}", self.task_name(task)), 0.0, self.is_in(task, stage));
            }
        }
        for Edge { from, to } in self.graph.edges().collect::<BTreeSet<_>>() {
            let name = format!("forward_{}_{}", self.task_name(from), self.task_name(to));
            for (reader_is_by, writer_is_by) in self.by[to].iter().zip(&self.by[from]) {
                self.program.at_most(name.clone(), reader_is_by, writer_is_by);
            }
        }
    }

    pub(super) fn give_each_device_one_stage_at_most(&mut self) {
        for device in self.graph.device_ids() {
            let stages: Linear = self.member[device].iter().sum();
            self.program.at_most(format!("once_{}", self.device_name(device)), stages, 1.0);
        }
        let used: Linear = self.member.iter().flatten().sum();
        self.program.at_most("max_devices".into(), used, self.question.max_devices as f64);
    }

    pub(super) fn give_stages_only_devices_that_suit_them(&mut self) {
        for task in self.graph.task_ids() {
            for device in self.graph.device_ids() {
                let name = format!("set_runs_{}_{}", self.task_name(task), self.device_name(device));
                for stage in 0..self.stages {
                    let both = self.is_in(task, stage) + &self.member[device][stage] - 1.0;
                    self.program.at_most(name.clone(), both, &self.runs[task][device]);
                }
            }
            if self.graph.tasks[task].stateful {
                let devices: Linear = self.runs[task].iter().sum();
                self.program.at_most(format!("stateful_{}", self.task_name(task)), devices, 1.0);
            }
        }
    }

    pub(super) fn fit_device_memory(&mut self) {
        let graph = self.graph;
        for device in graph.device_ids() {
            let Some(capacity) = graph.devices[device].memory else { continue };
            let share = |bytes| share_of_capacity(bytes, capacity);
            let mut used: Linear =
                graph.task_ids().map(|task| &self.runs[task][device] * share(graph.tasks[task].memory)).sum();
            for buffer in graph.buffers.iter().filter(|buffer| share(buffer.bytes) > 0.0) {
                used += self.holds(device, &buffer.name, buffer.users()) * share(buffer.bytes);
            }
            for allocation in &graph.allocations {
                let holds = self.holds(device, &allocation.name, allocation.tasks.iter().copied());
                used += holds * share(allocation.bytes[device]);
            }
            self.program.at_most(format!("memory_{}", self.device_name(device)), used, CAPACITY + MARGIN);
        }
    }

    fn holds(&mut self, device: DeviceId, name: &str, users: impl Iterator<Item = TaskId>) -> Linear {
        let runs = users.map(|task| self.runs[task][device].clone()).collect();
        self.at_least_each(format!("holds_{}_{}", self.device_name(device), label(name)), runs)
    }

    /// The stages with tasks come first, only those have devices, and twins are taken in their order.
    pub(super) fn break_symmetries(&mut self) {
        for stage in 0..self.stages {
            let tasks: Linear = self.graph.task_ids().map(|task| self.is_in(task, stage)).sum();
            for device in self.graph.device_ids() {
                for later in &self.member[device][stage..] {
                    self.program.at_most(format!("filled_{}", stage + 1), later, &tasks);
                }
            }
        }
        for device in self.graph.device_ids() {
            let Some(next) = self.question.twins[device].iter().find(|twin| *twin > device) else { continue };
            for stage in 0..self.stages {
                let is_by = |twin: DeviceId| self.member[twin][..=stage].iter().sum::<Linear>();
                self.program.at_most(format!("twins_{}", self.device_name(next)), is_by(next), is_by(device));
            }
        }
    }
}

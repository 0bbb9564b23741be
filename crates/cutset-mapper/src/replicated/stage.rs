//! The tasks between two cuts, and what they ask of a device wherever the other tasks go.

use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{DeviceId, TaskId};

use crate::cuts::{Cut, Family};
use crate::problem::Problem;

#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    pub problem: &'a Problem,
    /// In it, a task costs more than the problem's ceiling where it cannot run.
    pub family: &'a Family,
    pub from: Cut,
    pub to: Cut,
}

impl Stage<'_> {
    #[inline]
    pub fn has(self, task: TaskId) -> bool {
        self.family.has(self.to, task) && !self.family.has(self.from, task)
    }

    pub fn tasks(self) -> impl Iterator<Item = TaskId> {
        self.family.between(self.from, self.to)
    }

    /// The load without the buffers that cross the two cuts. It is `None` if the device cannot run the stage.
    #[inline]
    pub fn own_load(self, device: DeviceId) -> Option<Cost> {
        Some(self.family.own_load(self.from, self.to, device).sum()).filter(|load| *load <= self.problem.ceiling)
    }

    pub fn fits(self, device: DeviceId) -> bool {
        let graph = &self.problem.graph;
        let Some(capacity) = graph.devices[device].memory else { return true };
        let own = self.family.memory[self.to] - self.family.memory[self.from];
        let crossing = self.family.crossing(self.from).map(|buffer| &graph.buffers[buffer]);
        let read = crossing.filter(|buffer| buffer.consumers.iter().any(|reader| self.has(*reader)));
        let used = graph.allocations.iter().filter(|allocation| allocation.tasks.iter().any(|task| self.has(*task)));
        let shared: u64 = read.map(|buffer| buffer.bytes).chain(used.map(|allocation| allocation.bytes[device])).sum();
        own + shared <= capacity
    }
}

//! The part of a footprint that a cost graph can express: what a device needs because it holds certain tasks.
//!
//! That leaves out the frames that wait between stages, so it is never above the footprint. It equals the footprint
//! for a single stage, and, without overlap, for one stage on each of several devices that share no context.

use std::collections::BTreeMap;

use crate::account::MemoryAccount;
use crate::cost_graph::{CostAllocation, CostGraph};
use crate::flow::Flow;
use crate::ids::{BufferId, DeviceId, PerBuffer, PerDevice, TaskId, filled};
use crate::private::{PoolSlot, pool_slot};
use crate::rounds::Cell;

impl MemoryAccount {
    /// Sets every size in `graph`, whose tasks, buffers and devices must be the model's.
    pub fn write_lower_bound(&self, graph: &mut CostGraph) {
        graph.allocations.clear();
        for (task, stated) in graph.tasks.iter_mut().zip(&self.stated) {
            task.memory = *stated;
        }
        for buffer in &mut graph.buffers {
            buffer.bytes = 0;
        }
        self.charge_rings(graph);
        self.charge_outputs_in_transit(graph);
        self.charge_spares(graph);
        self.charge_scratch(graph);
        self.charge_spares_of_loops(graph);
    }

    fn charge_spares_of_loops(&self, graph: &mut CostGraph) {
        for rounds in self.dataflow.loops() {
            let task = &mut graph.tasks[rounds.tasks[0].id];
            for cell in &rounds.cells {
                if let Cell::SpareOf(buffer) = cell {
                    task.memory = task.memory.saturating_add(self.dataflow.buffer(*buffer).bytes);
                }
            }
        }
    }

    /// The versions of a buffer share a ring. A state counts as a buffer of its own: the first adds a copy to the
    /// ring that it follows, and each further one has a copy for its initial value.
    fn charge_rings(&self, graph: &mut CostGraph) {
        let mut versions_of = BTreeMap::<BufferId, Vec<BufferId>>::new();
        for id in self.dataflow.buffer_ids() {
            versions_of.entry(self.dataflow.buffer(id).root).or_default().push(id);
        }
        for (root, versions) in versions_of {
            let buffer = self.dataflow.buffer(root);
            // With overlap, the next frame's input arrives while this one's is in use.
            let copies = if self.flow == Flow::Overlapped && buffer.is_streamed { 2 } else { 1 };
            let bytes = buffer.bytes.saturating_mul(copies);
            if versions.len() == 1 {
                graph.buffers[root].bytes = bytes;
                continue;
            }
            let tasks = versions.iter().flat_map(|version| graph.buffers[*version].users()).collect();
            let name = graph.buffers[root].name.clone();
            charge(graph, CostAllocation { name, tasks, bytes: filled(bytes, self.devices.len()) });
        }
    }

    /// With overlap, the last frame's output leaves while this one's is written. The copy that a state adds serves
    /// for that too.
    fn charge_outputs_in_transit(&self, graph: &mut CostGraph) {
        if self.flow != Flow::Overlapped {
            return;
        }
        let mut has_a_state: PerBuffer<bool> = filled(false, graph.buffers.len());
        for state in self.dataflow.buffer_ids().filter_map(|id| self.dataflow.buffer(id).state) {
            has_a_state[state.follows] = true;
        }
        for id in self.dataflow.buffer_ids().filter(|id| self.dataflow.buffer(*id).is_output && !has_a_state[*id]) {
            let writer = graph.buffers[id].producer.expect("an output has a writer");
            let task = &mut graph.tasks[writer];
            task.memory = task.memory.saturating_add(self.dataflow.buffer(id).bytes);
        }
    }

    /// A task has the spares of its swaps to itself. They differ between devices, as its configuration does.
    fn charge_spares(&self, graph: &mut CostGraph) {
        for task in graph.task_ids() {
            let spares_on = |device: DeviceId| {
                let spares = self.private_buffers(task, device).iter().filter(|buffer| !buffer.is_scratch);
                spares.fold(0, |sum: u64, spare| sum.saturating_add(spare.bytes))
            };
            let bytes = graph.device_ids().map(spares_on).collect();
            let name = format!("spares of {}", graph.tasks[task].name);
            charge(graph, CostAllocation { name, tasks: vec![task], bytes });
        }
    }

    /// Devices on which the same tasks use a slot of the scratch pool share an allocation.
    fn charge_scratch(&self, graph: &mut CostGraph) {
        let mut pools = BTreeMap::<(Vec<TaskId>, PoolSlot), PerDevice<u64>>::new();
        for device in graph.device_ids() {
            for (slot, tasks) in self.scratch_users(device) {
                let bytes = pools.entry((tasks, slot)).or_insert_with(|| filled(0, self.devices.len()));
                bytes[device] = slot.bytes;
            }
        }
        for ((tasks, _), bytes) in pools {
            let name = format!("scratch of {}", graph.tasks[tasks[0]].name);
            charge(graph, CostAllocation { name, tasks, bytes });
        }
    }

    /// The tasks that would use each slot of a device's scratch pool.
    fn scratch_users(&self, device: DeviceId) -> BTreeMap<PoolSlot, Vec<TaskId>> {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for task in self.dataflow.task_ids() {
            let private = self.private_buffers(task, device);
            for slot in (0..private.len()).filter_map(|position| pool_slot(private, position)) {
                users.entry(slot).or_default().push(task);
            }
        }
        users
    }
}

/// What one task takes on every device alike is simply that task's memory.
fn charge(graph: &mut CostGraph, mut allocation: CostAllocation) {
    allocation.tasks.sort_unstable();
    allocation.tasks.dedup();
    let is_uniform = allocation.bytes.iter().all(|bytes| Some(bytes) == allocation.bytes.first());
    match (&allocation.tasks[..], allocation.bytes.first()) {
        (&[task], Some(&bytes)) if is_uniform => {
            graph.tasks[task].memory = graph.tasks[task].memory.saturating_add(bytes);
        }
        _ => graph.allocations.push(allocation),
    }
}

//! The part of a footprint that a cost graph can express: what a device needs because it holds certain tasks.
//!
//! That leaves out the frames that wait between stages, so it is never above the footprint. It equals the footprint
//! for a single stage, and, without overlap, for one stage on each of several devices that share no context.

use std::collections::BTreeMap;

use crate::cost_graph::{CostAllocation, CostGraph};
use crate::plan::Flow;
use cutset_model::model::BufferId;

use crate::MemoryAccount;
use crate::private::{PoolSlot, pool_slot};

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
        self.charge_private_buffers(graph);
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
                graph.buffers[root.0].bytes = bytes;
                continue;
            }
            let edges = versions.iter().map(|version| &graph.buffers[version.0]);
            let tasks = edges.flat_map(|edge| edge.producer.iter().chain(&edge.consumers)).copied().collect();
            let name = graph.buffers[root.0].name.clone();
            charge(graph, CostAllocation { name, tasks, bytes: vec![bytes; self.devices.len()] });
        }
    }

    /// With overlap, the last frame's output leaves while this one's is written. The copy that a state adds serves
    /// for that too.
    fn charge_outputs_in_transit(&self, graph: &mut CostGraph) {
        if self.flow != Flow::Overlapped {
            return;
        }
        let mut has_a_state = vec![false; graph.buffers.len()];
        for state in self.dataflow.buffer_ids().filter_map(|id| self.dataflow.buffer(id).state) {
            has_a_state[state.follows.0] = true;
        }
        for id in self.dataflow.buffer_ids().filter(|id| self.dataflow.buffer(*id).is_output && !has_a_state[id.0]) {
            let writer = graph.buffers[id.0].producer.expect("an output has a writer");
            let task = &mut graph.tasks[writer];
            task.memory = task.memory.saturating_add(self.dataflow.buffer(id).bytes);
        }
    }

    /// A task's configuration differs from one device to another, and so may its private buffers.
    fn charge_private_buffers(&self, graph: &mut CostGraph) {
        let devices = self.devices.len();
        let mut users = BTreeMap::<(PoolSlot, usize), Vec<usize>>::new();
        for task in self.dataflow.task_ids() {
            let mut unshared = vec![0u64; devices];
            for (device, unshared) in unshared.iter_mut().enumerate() {
                let private = self.private_buffers(task, device);
                for (position, buffer) in private.iter().enumerate() {
                    match pool_slot(private, position) {
                        Some(slot) => users.entry((slot, device)).or_default().push(task.0),
                        None => *unshared = unshared.saturating_add(buffer.bytes),
                    }
                }
            }
            let name = format!("spares of {}", graph.tasks[task.0].name);
            charge(graph, CostAllocation { name, tasks: vec![task.0], bytes: unshared });
        }

        // Devices on which the same tasks use a slot share an allocation.
        let mut pools = BTreeMap::<(Vec<usize>, PoolSlot), Vec<u64>>::new();
        for ((slot, device), tasks) in users {
            pools.entry((tasks, slot)).or_insert_with(|| vec![0; devices])[device] = slot.bytes;
        }
        for ((tasks, _), bytes) in pools {
            let name = format!("scratch of {}", graph.tasks[tasks[0]].name);
            charge(graph, CostAllocation { name, tasks, bytes });
        }
    }
}

/// What one task takes on every device alike is simply that task's memory.
fn charge(graph: &mut CostGraph, mut allocation: CostAllocation) {
    allocation.tasks.sort_unstable();
    allocation.tasks.dedup();
    let is_uniform = allocation.bytes.iter().all(|bytes| *bytes == allocation.bytes[0]);
    match (&allocation.tasks[..], allocation.bytes.first()) {
        (&[task], Some(&bytes)) if is_uniform => {
            graph.tasks[task].memory = graph.tasks[task].memory.saturating_add(bytes);
        }
        _ => graph.allocations.push(allocation),
    }
}

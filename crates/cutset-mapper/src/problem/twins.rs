//! Finds the devices that can take each other's place, so that a search need try only one of them.

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::{DeviceId, PerDevice};

/// For each device, its twins and itself. Twins have the same costs and sizes throughout, and either share a context
/// or have one each to themselves.
pub(super) fn twins(graph: &CostGraph, peers: &PerDevice<DeviceSet>) -> PerDevice<DeviceSet> {
    let mut classes = Classes(vec![DeviceSet::all(graph.devices.len())]);
    classes.split_by(|device| Some(peers[device]).filter(|peers| peers.len() > 1));
    classes.split_by(|device| graph.devices[device].memory);
    for task in &graph.tasks {
        classes.split_by(|device| task.time[device]);
    }
    for buffer in &graph.buffers {
        classes.split_by(|device| buffer.h2d[device]);
        classes.split_by(|device| buffer.d2h[device]);
    }
    for allocation in &graph.allocations {
        classes.split_by(|device| allocation.bytes[device]);
    }
    graph.device_ids().map(|device| classes.of(device)).collect()
}

/// The sets of two or more devices that nothing has told apart so far.
struct Classes(Vec<DeviceSet>);

impl Classes {
    fn split_by<T: PartialEq>(&mut self, property: impl Fn(DeviceId) -> T) {
        let mut at = 0;
        while let Some(&class) = self.0.get(at) {
            let of_first = class.first().map(&property);
            let alike = class.filter(|device| Some(property(device)) == of_first);
            if alike != class {
                self.0[at] = alike;
                self.0.push(class - alike);
            }
            at += 1;
        }
        self.0.retain(|class| class.len() > 1);
    }

    fn of(&self, device: DeviceId) -> DeviceSet {
        self.0.iter().copied().find(|class| class.contains(device)).unwrap_or(DeviceSet::only(device))
    }
}

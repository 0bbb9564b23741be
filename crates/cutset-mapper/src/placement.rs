//! Where each task runs, and under the makespan also when.

use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{DeviceId, PerTask};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    pub devices: PerTask<DeviceId>,
    /// The list is empty in every mode but the makespan.
    pub starts: PerTask<Cost>,
}

impl Placement {
    pub fn unscheduled(devices: PerTask<DeviceId>) -> Self {
        Self { devices, starts: PerTask::new() }
    }

    pub fn is_scheduled(&self) -> bool {
        !self.starts.is_empty()
    }
}

//! The memory that a tuned model takes, under any placement.

use crate::plan::Flow;
use cutset_model::device::Device;
use cutset_model::model::{Model, TaskId};

use crate::layout::Stage;
use crate::{Dataflow, Layout, PrivateBuffer};

#[derive(Debug, Clone)]
pub struct MemoryAccount {
    pub(crate) dataflow: Dataflow,
    pub(crate) devices: Vec<Device>,
    pub(crate) flow: Flow,
    /// For each task and device, those of the configuration that it would run with there.
    private: Vec<Vec<Vec<PrivateBuffer>>>,
    /// For each task, what the model says that it takes beside its buffers.
    pub(crate) stated: Vec<u64>,
}

impl MemoryAccount {
    /// `private` has an entry for each task and device.
    pub fn new(model: &Model, devices: &[Device], flow: Flow, private: Vec<Vec<Vec<PrivateBuffer>>>) -> Self {
        Self {
            dataflow: Dataflow::of(model),
            devices: devices.to_vec(),
            flow,
            private,
            stated: model.tasks.iter().map(|task| task.memory).collect(),
        }
    }

    pub fn private_buffers(&self, task: TaskId, device: usize) -> &[PrivateBuffer] {
        &self.private[task.0][device]
    }

    /// For each device, what the runtime allocates for these stages, and what their tasks are said to take beside
    /// that. A stage is a device and its tasks, and must suit [`Layout::new`].
    pub fn footprint<'a>(&self, stages: impl IntoIterator<Item = (usize, &'a [usize])>) -> Vec<u64> {
        let stage = |(device, tasks): (usize, &[usize])| Stage {
            device,
            tasks: tasks.iter().map(|task| (TaskId(*task), self.private[*task][device].clone())).collect(),
        };
        let stages: Vec<_> = stages.into_iter().map(stage).collect();
        let layout = Layout::new(&self.dataflow, &self.devices, &stages, self.flow, 0);
        let mut bytes = layout.footprint(self.devices.len());
        for stage in &stages {
            for (task, _) in &stage.tasks {
                bytes[stage.device] = bytes[stage.device].saturating_add(self.stated[task.0]);
            }
        }
        bytes
    }
}

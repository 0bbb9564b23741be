//! The memory that a tuned model takes, under any placement.

use cutset_model::device::Device;
use cutset_model::model::Model;

use crate::dataflow::Dataflow;
use crate::flow::Flow;
use crate::ids::{DeviceId, PerDevice, PerTask, TaskId};
use crate::layout::{LayoutStage, LayoutTask, PipelineLayout};
use crate::private::PrivateMemory;

#[derive(Debug, Clone)]
pub struct MemoryAccount {
    pub(crate) dataflow: Dataflow,
    pub(crate) devices: Vec<Device>,
    pub(crate) flow: Flow,
    /// The private buffers of the configuration that a task would run with on a device.
    private: PerTask<PerDevice<Vec<PrivateMemory>>>,
    /// What the model says that a task takes beside its buffers.
    pub(crate) stated: PerTask<u64>,
}

/// Tasks that a placement has one device run in a row, in this order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlacedStage {
    pub device: DeviceId,
    pub tasks: Vec<TaskId>,
}

impl MemoryAccount {
    pub fn new(model: &Model, devices: &[Device], flow: Flow, private: PerTask<PerDevice<Vec<PrivateMemory>>>) -> Self {
        Self {
            dataflow: Dataflow::of(model),
            devices: devices.to_vec(),
            flow,
            private,
            stated: model.tasks.iter().map(|task| task.memory).collect(),
        }
    }

    pub fn private_buffers(&self, task: TaskId, device: DeviceId) -> &[PrivateMemory] {
        &self.private[task][device]
    }

    /// What the runtime allocates for these stages, and what their tasks are said to take beside that. The stages
    /// must suit [`PipelineLayout::new`].
    pub fn footprint(&self, stages: &[PlacedStage]) -> PerDevice<u64> {
        let layout_stages: Vec<_> = stages.iter().map(|stage| self.layout_stage(stage)).collect();
        let layout = PipelineLayout::new(&self.dataflow, &self.devices, &layout_stages, self.flow, 0);
        let mut bytes = layout.footprint(self.devices.len());
        for stage in stages {
            for &task in &stage.tasks {
                bytes[stage.device] = bytes[stage.device].saturating_add(self.stated[task]);
            }
        }
        bytes
    }

    fn layout_stage(&self, stage: &PlacedStage) -> LayoutStage {
        let task = |&id: &TaskId| LayoutTask { id, private: self.private[id][stage.device].clone() };
        LayoutStage { device: stage.device, tasks: stage.tasks.iter().map(task).collect() }
    }
}

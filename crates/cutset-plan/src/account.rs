//! The memory that a tuned model takes, under any placement.

use std::collections::BTreeMap;

use cutset_model::device::Device;
use cutset_model::model::Model;

use crate::dataflow::Dataflow;
use crate::device_set::DeviceSet;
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
    /// The other devices that do parts of a task, if it is placed on a device.
    helpers: BTreeMap<(TaskId, DeviceId), Vec<DeviceId>>,
}

/// Tasks that a placement has one device run in a row, in this order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlacedStage {
    pub device: DeviceId,
    pub tasks: Vec<TaskId>,
    /// Further devices, which run the same tasks on other frames.
    pub replicas: DeviceSet,
    /// The [`crate::plan::spread`] of its devices' times for its kernels.
    pub spread: usize,
}

impl PlacedStage {
    pub fn on(device: DeviceId, tasks: Vec<TaskId>) -> Self {
        Self { device, tasks, replicas: DeviceSet::EMPTY, spread: 1 }
    }

    /// Its own device comes first.
    pub fn devices(&self) -> impl Iterator<Item = DeviceId> + Clone + use<> {
        std::iter::once(self.device).chain(self.replicas.iter())
    }
}

impl MemoryAccount {
    pub fn new(model: &Model, devices: &[Device], flow: Flow, private: PerTask<PerDevice<Vec<PrivateMemory>>>) -> Self {
        Self {
            dataflow: Dataflow::of(model),
            devices: devices.to_vec(),
            flow,
            private,
            stated: model.tasks.iter().map(|task| task.memory).collect(),
            helpers: BTreeMap::new(),
        }
    }

    pub fn split(&mut self, task: TaskId, device: DeviceId, helpers: Vec<DeviceId>) {
        self.helpers.insert((task, device), helpers);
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
            let stated = stage.tasks.iter().fold(0, |sum: u64, task| sum.saturating_add(self.stated[*task]));
            for device in stage.devices() {
                let lanes = if self.flow.is_pipelined() { self.devices[device.0].lane_count() } else { 1 };
                bytes[device] = bytes[device].saturating_add(stated.saturating_mul(lanes as u64));
            }
        }
        bytes
    }

    fn layout_stage(&self, stage: &PlacedStage) -> LayoutStage {
        let private_of = |id: TaskId| stage.devices().map(|device| self.private[id][device].clone()).collect();
        let helpers_of = |id: TaskId| self.helpers.get(&(id, stage.device)).cloned().unwrap_or_default();
        let task = |&id: &TaskId| LayoutTask { id, private: private_of(id), helpers: helpers_of(id) };
        let tasks = stage.tasks.iter().map(task).collect();
        LayoutStage { devices: stage.devices().collect(), spread: stage.spread, tasks }
    }
}

//! All that a pipeline needs, in a form that can go to another process.

mod resolve;

use std::fmt::Display;

use cutset_model::data::{Data, Layout};
use cutset_model::device::{Device, DeviceId};
use cutset_model::model::{Buffer, BufferId, Model, TaskId};
use cutset_plan::layout::{LayoutStage, LayoutTask, PipelineLayout};
use cutset_plan::plan::{Flow, PlanStage};
use cutset_plan::rounds::Rounds;
use cutset_plan::{Dataflow, PrivateMemory};
use resolve::{JobStage, Resolved};
use serde::{Deserialize, Serialize};

use crate::error::RunError;
use crate::launches::Launches;
use crate::task_in_frame::TaskInFrame;

/// A model's tasks and buffers, placed in stages.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    /// Only the devices that have a stage.
    pub(crate) devices: Vec<Device>,
    pub(crate) stages: Vec<JobStage>,
    pub(crate) launches: Launches,
    pub(crate) flow: Flow,
    task_names: Vec<String>,
    buffers: Vec<JobBuffer>,
    dataflow: Dataflow,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobBuffer {
    pub name: String,
    pub layout: Layout,
    /// The contents of a buffer that no task writes.
    data: Option<Data>,
    is_streamed: bool,
    is_output: bool,
}

impl Job {
    /// Fails if the stages were not made for this model.
    pub fn new(model: &Model, devices: &[Device], stages: &[PlanStage], flow: Flow) -> Result<Self, RunError> {
        Self::with_supplied(model, devices, stages, flow, &[])
    }

    /// As [`Self::new`], but the pipeline's options must have a closure for each of the `supplied` tasks.
    pub fn with_supplied(
        model: &Model,
        devices: &[Device],
        stages: &[PlanStage],
        flow: Flow,
        supplied: &[TaskId],
    ) -> Result<Self, RunError> {
        resolve::check_supplied(model, devices, stages, supplied).map_err(RunError::Input)?;
        let Resolved { devices, stages, launches } = resolve::resolve(model, devices, stages, supplied)
            .map_err(|cause| RunError::Input(format!("the plan does not fit the model: {cause}; export it again")))?;
        Ok(Self {
            devices,
            stages,
            launches,
            flow,
            task_names: model.tasks.iter().map(|task| task.name.clone()).collect(),
            buffers: model.buffers.iter().map(JobBuffer::of).collect(),
            dataflow: Dataflow::of(model),
        })
    }

    /// Gives a buffer that no task writes other contents than the model's.
    pub fn feed(&mut self, buffer: BufferId, data: Data) {
        self.buffers[buffer.0].data = Some(data);
    }

    /// The threads and rings of its pipeline. The host's rings of the inputs get at least `input_depth` copies.
    pub(crate) fn layout(&self, input_depth: usize) -> PipelineLayout {
        let with_private_buffers = |&id: &TaskId| LayoutTask {
            id,
            private: PrivateMemory::of(&self.launches[id], self.dataflow.port_count(id)),
        };
        let stage = |stage: &JobStage| LayoutStage {
            device: stage.device,
            tasks: stage.tasks.iter().map(with_private_buffers).collect(),
        };
        let stages: Vec<_> = self.stages.iter().map(stage).collect();
        PipelineLayout::new(&self.dataflow, &self.devices, &stages, self.flow, input_depth)
    }

    pub(crate) fn device(&self, device: DeviceId) -> &Device {
        &self.devices[device.0]
    }

    /// The loop at this position among the model's.
    pub(crate) fn rounds(&self, position: usize) -> &Rounds {
        &self.dataflow.loops()[position]
    }

    pub(crate) fn task_count(&self) -> usize {
        self.task_names.len()
    }

    pub(crate) fn task_name(&self, task: TaskId) -> &str {
        &self.task_names[task.0]
    }

    pub(crate) fn buffer(&self, buffer: BufferId) -> &JobBuffer {
        &self.buffers[buffer.0]
    }

    /// The buffers that the host sends in each frame, in the order of their numbers.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &JobBuffer> {
        self.buffers.iter().filter(|buffer| buffer.is_streamed)
    }

    /// The buffers that the host takes in each frame, in the order of their numbers.
    pub(crate) fn outputs(&self) -> Vec<BufferId> {
        (0..self.buffers.len()).map(BufferId).filter(|id| self.buffer(*id).is_output).collect()
    }

    pub(crate) fn failure(&self, TaskInFrame { task, frame }: TaskInFrame, cause: &dyn Display) -> RunError {
        RunError::Failed(format!("task `{}` failed in frame {frame}: {cause}", self.task_name(task)))
    }
}

impl JobBuffer {
    fn of(buffer: &Buffer) -> Self {
        Self {
            name: buffer.name.clone(),
            layout: buffer.layout_or_bytes(),
            data: buffer.data.clone(),
            is_streamed: buffer.is_streamed(),
            is_output: buffer.is_output,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.layout.bytes()
    }

    /// How many frames its files hold. `None` if its contents are generated.
    pub fn given_frames(&self) -> Option<u64> {
        self.data.as_ref()?.frames()
    }

    pub fn contents(&self, frame: u64) -> Result<Vec<u8>, RunError> {
        let data = self.data.as_ref().expect("a buffer that no task writes has data");
        data.generate(&self.name, &self.layout, frame).map_err(|cause| RunError::bad_data(&self.name, &cause))
    }
}

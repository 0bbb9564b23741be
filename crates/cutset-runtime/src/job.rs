//! All that a pipeline needs, in a form that can go to another process.

use cutset_model::data::{Data, Layout};
use cutset_model::device::{Device, DeviceId};
use cutset_model::model::{BufferId, Model, TaskId};
use cutset_plan::launch::Launch;
use cutset_plan::layout::{LayoutStage, LayoutTask};
use cutset_plan::plan::{Flow, PlanStage};
use cutset_plan::{Dataflow, PipelineLayout, PrivateMemory};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::RunError;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub(crate) devices: Vec<Device>,
    pub(crate) stages: Vec<JobStage>,
    pub(crate) tasks: Vec<JobTask>,
    pub(crate) buffers: Vec<JobBuffer>,
    pub(crate) dataflow: Dataflow,
    pub(crate) flow: Flow,
}

/// Tasks that one device runs in a row. A stage reads only from earlier ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobStage {
    pub device: usize,
    pub tasks: Vec<(TaskId, Launch)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobTask {
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobBuffer {
    pub name: String,
    pub layout: Layout,
    pub data: Option<Data>,
    pub is_streamed: bool,
    pub is_output: bool,
    pub previous: Option<BufferId>,
}

impl Job {
    /// Fails if the stages were not made for this model. Devices without a stage are left out.
    pub fn new(model: &Model, devices: &[Device], stages: &[PlanStage], flow: Flow) -> Result<Self, RunError> {
        let mut stages = resolve(model, devices, stages)
            .map_err(|cause| RunError::Input(format!("the plan does not fit the model: {cause}; export it again")))?;
        let mut used: Vec<_> = stages.iter().map(|stage| stage.device).collect();
        used.sort_unstable();
        used.dedup();
        stages.iter_mut().for_each(|stage| stage.device = used.partition_point(|device| *device < stage.device));
        let tasks = model.tasks.iter().map(|task| JobTask { name: task.name.clone() }).collect();
        let buffer = |id: BufferId| {
            let buffer = &model[id];
            JobBuffer {
                name: buffer.name.clone(),
                layout: buffer.kernel_layout().clone(),
                data: buffer.data.clone(),
                is_streamed: buffer.is_streamed(),
                is_output: buffer.is_output,
                previous: buffer.previous,
            }
        };
        Ok(Self {
            devices: used.iter().map(|at| devices[*at].clone()).collect(),
            stages,
            tasks,
            buffers: model.buffer_ids().map(buffer).collect(),
            dataflow: Dataflow::of(model),
            flow,
        })
    }

    /// Gives a buffer that no task writes other contents than the model's.
    pub fn feed(&mut self, buffer: BufferId, data: Data) {
        self.buffers[buffer.0].data = Some(data);
    }

    /// The host's rings of the inputs get at least `input_depth` copies.
    pub(crate) fn layout(&self, input_depth: usize) -> PipelineLayout {
        let task = |(id, launch): &(TaskId, Launch)| LayoutTask {
            id: *id,
            private: PrivateMemory::of(launch, self.dataflow.port_count(*id)),
        };
        let stage = |stage: &JobStage| LayoutStage {
            device: DeviceId(stage.device),
            tasks: stage.tasks.iter().map(task).collect(),
        };
        let stages: Vec<_> = self.stages.iter().map(stage).collect();
        PipelineLayout::new(&self.dataflow, &self.devices, &stages, self.flow, input_depth)
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = BufferId> {
        (0..self.buffers.len()).filter(|at| self.buffers[*at].is_streamed).map(BufferId)
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = BufferId> {
        (0..self.buffers.len()).filter(|at| self.buffers[*at].is_output).map(BufferId)
    }

    pub(crate) fn failure(&self, task: TaskId, frame: u64, cause: &dyn std::fmt::Display) -> RunError {
        RunError::Failed(format!("task `{}` failed in frame {frame}: {cause}", self.tasks[task.0].name))
    }
}

impl JobBuffer {
    pub fn generate(&self, frame: u64) -> Result<Vec<u8>, RunError> {
        let data = self.data.as_ref().expect("a buffer that no task writes has data");
        data.generate(&self.name, &self.layout, frame)
            .map_err(|cause| RunError::Input(format!("buffer `{}`: {cause}", self.name)))
    }
}

/// A plan is a file, which may be old or edited, so nothing in it is taken on trust.
fn resolve(model: &Model, devices: &[Device], stages: &[PlanStage]) -> Result<Vec<JobStage>, String> {
    let ids: FxHashMap<_, _> = model.task_ids().map(|id| (&model[id].name, id)).collect();
    let (mut device_of, mut resolved) = (vec![None; model.tasks.len()], Vec::new());
    for stage in stages.iter().filter(|stage| !stage.tasks.is_empty()) {
        let device = devices.iter().position(|device| device.name == stage.device);
        let device = device.ok_or_else(|| format!("there is no device `{}`", stage.device))?;
        let mut tasks = Vec::new();
        for planned in &stage.tasks {
            let name = &planned.task;
            let id = *ids.get(name).ok_or_else(|| format!("the model has no task `{name}`"))?;
            let mut writers = model[id].ports.iter().filter_map(|port| model[port.from?].writer);
            if let Some(writer) = writers.find(|writer| device_of[writer.0].is_none()) {
                return Err(format!("`{name}` needs `{}`, which does not come before it", model[writer].name));
            }
            if device_of[id.0].replace(device).is_some() {
                return Err(format!("`{name}` is in it twice"));
            }
            let launch =
                planned.launch(model, id, &devices[device]).map_err(|cause| format!("task `{name}`: {cause}"))?;
            tasks.push((id, launch));
        }
        resolved.push(JobStage { device, tasks });
    }
    if let Some(missing) = device_of.iter().position(Option::is_none) {
        return Err(format!("it lacks the task `{}`", model.tasks[missing].name));
    }
    let mut pairs = model.together.iter().flat_map(|group| group.windows(2));
    match pairs.find(|pair| device_of[pair[0].0] != device_of[pair[1].0]) {
        Some(pair) => Err(format!("`{}` and `{}` must stay together", model[pair[0]].name, model[pair[1]].name)),
        None => Ok(resolved),
    }
}

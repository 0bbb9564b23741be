//! Matches a plan's stages with a model. A plan is a file, which may be old or edited, so nothing is taken on trust.

use cutset_model::device::{Device, DeviceId};
use cutset_model::model::{Model, TaskId};
use cutset_plan::launch::Launch;
use cutset_plan::plan::{PlanStage, PlannedTask};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::launches::Launches;

pub(super) struct Resolved {
    /// The devices that have a stage, in the platform's order.
    pub devices: Vec<Device>,
    pub stages: Vec<JobStage>,
    pub launches: Launches,
}

/// Tasks that one device runs in a row. A stage reads only from earlier ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobStage {
    pub device: DeviceId,
    pub tasks: Vec<TaskId>,
}

/// The tasks that the stages have placed so far.
struct Placements<'a> {
    model: &'a Model,
    supplied: &'a [TaskId],
    ids: FxHashMap<&'a str, TaskId>,
    /// An entry for each of the model's tasks.
    placed: Vec<Option<PlacedTask>>,
}

#[derive(Clone)]
struct PlacedTask {
    device: DeviceId,
    launch: Launch,
}

/// A task without a kernel needs a closure, and a closure needs a CPU and buffers of a known size.
pub(super) fn check_supplied(
    model: &Model,
    devices: &[Device],
    stages: &[PlanStage],
    supplied: &[TaskId],
) -> Result<(), String> {
    if let Some(task) = model.task_ids().find(|task| model[*task].kernel.is_none() && !supplied.contains(task)) {
        return Err(format!("task `{}` has no kernel, so the program that runs it must supply it", model[task].name));
    }
    for task in supplied.iter().map(|task| &model[*task]) {
        let name = &task.name;
        let stage = stages.iter().find(|stage| stage.tasks.iter().any(|planned| planned.task == *name));
        let device = stage.and_then(|stage| devices.iter().find(|device| device.name == stage.device));
        if let Some(device) = device.filter(|device| !device.is_cpu()) {
            return Err(format!(
                "a closure runs on a CPU, and the plan has `{name}` on `{}`; pin it to one",
                device.name
            ));
        }
        for buffer in task.ports.iter().flat_map(|port| port.from.into_iter().chain(port.to)).map(|id| &model[id]) {
            if buffer.bytes == 0 {
                return Err(format!("buffer `{}` has no size; give it `bytes`", buffer.name));
            } else if buffer.writer.is_none() && !buffer.is_streamed() && buffer.layout.is_none() {
                return Err(format!("no kernel gives `{}` a type, so it cannot be a constant or a state", buffer.name));
            }
        }
    }
    Ok(())
}

/// The error says what does not fit.
pub(super) fn resolve(
    model: &Model,
    platform: &[Device],
    stages: &[PlanStage],
    supplied: &[TaskId],
) -> Result<Resolved, String> {
    let stages: Vec<_> = stages.iter().filter(|stage| !stage.tasks.is_empty()).collect();
    let has_a_stage = |device: &&Device| stages.iter().any(|stage| stage.device == device.name);
    let devices: Vec<_> = platform.iter().filter(has_a_stage).cloned().collect();

    let mut placements = Placements::new(model, supplied);
    let mut resolved = Vec::new();
    for stage in stages {
        let Some(device) = devices.iter().position(|device| device.name == stage.device).map(DeviceId) else {
            return Err(format!("there is no device `{}`", stage.device));
        };
        let mut tasks = Vec::new();
        for planned in &stage.tasks {
            tasks.push(placements.place(planned, device, &devices[device.0])?);
        }
        resolved.push(JobStage { device, tasks });
    }
    Ok(Resolved { launches: placements.into_launches()?, devices, stages: resolved })
}

impl<'a> Placements<'a> {
    fn new(model: &'a Model, supplied: &'a [TaskId]) -> Self {
        let ids = model.task_ids().map(|id| (model[id].name.as_str(), id)).collect();
        Self { model, supplied, ids, placed: vec![None; model.tasks.len()] }
    }

    fn place(&mut self, planned: &PlannedTask, id: DeviceId, device: &Device) -> Result<TaskId, String> {
        let model = self.model;
        let name = planned.task.as_str();
        let task = *self.ids.get(name).ok_or_else(|| format!("the model has no task `{name}`"))?;
        // What a loop writes is there only when all its tasks have run.
        let with_its_loop = |writer: TaskId| match model.loop_of(writer) {
            Some(own) if !own.tasks.contains(&task) => own.tasks.clone(),
            _ => vec![writer],
        };
        let mut writers = model[task].ports.iter().filter_map(|port| model[port.from?].writer).flat_map(with_its_loop);
        if let Some(writer) = writers.find(|writer| self.device_of(*writer).is_none()) {
            return Err(format!("`{name}` needs `{}`, which does not come before it", model[writer].name));
        }
        if self.device_of(task).is_some() {
            return Err(format!("`{name}` is in it twice"));
        }
        let is_supplied = self.supplied.contains(&task);
        let launch = if is_supplied {
            Launch::supplied(model, &model[task], device)
        } else {
            planned.launch(model, task, device)
        };
        let launch = launch.map_err(|cause| format!("task `{name}`: {cause}"))?;
        self.placed[task.0] = Some(PlacedTask { device: id, launch });
        Ok(task)
    }

    /// Fails if a task is missing, or is apart from one that it must stay with.
    fn into_launches(self) -> Result<Launches, String> {
        let model = self.model;
        if let Some(missing) = model.task_ids().find(|task| self.device_of(*task).is_none()) {
            return Err(format!("it lacks the task `{}`", model[missing].name));
        }
        let mut pairs = model.together.iter().flat_map(|group| group.windows(2));
        if let Some(&[one, other]) = pairs.find(|pair| self.device_of(pair[0]) != self.device_of(pair[1])) {
            return Err(format!("`{}` and `{}` must stay together", model[one].name, model[other].name));
        }
        Ok(Launches(self.placed.into_iter().flatten().map(|task| task.launch).collect()))
    }

    fn device_of(&self, task: TaskId) -> Option<DeviceId> {
        self.placed[task.0].as_ref().map(|placed| placed.device)
    }
}

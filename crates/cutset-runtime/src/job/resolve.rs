//! Matches a plan's stages with a model. A plan is a file, which may be old or edited, so nothing is taken on trust.

use cutset_model::device::{Device, DeviceId};
use cutset_model::model::{Model, TaskId};
use cutset_plan::launch::Launch;
use cutset_plan::plan::{PlanStage, PlannedPart, PlannedTask, spread};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::launches::Launches;

pub(super) struct Resolved {
    /// The devices that have a stage, in the platform's order.
    pub devices: Vec<Device>,
    pub stages: Vec<JobStage>,
    pub tasks: Vec<JobTask>,
    pub launches: Launches,
}

/// Tasks that each of some devices runs in a row. A stage reads only from earlier ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobStage {
    pub devices: Vec<DeviceId>,
    pub spread: usize,
    pub tasks: Vec<TaskId>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct JobTask {
    /// One for each device of its stage.
    pub launches: Vec<DeviceLaunch>,
    /// The other parts, if it is split. Its own launch is then only the first part.
    pub helpers: Vec<DeviceLaunch>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct DeviceLaunch {
    pub device: DeviceId,
    /// A position among the job's launches.
    pub launch: usize,
}

/// The tasks that the stages have placed so far.
struct Placements<'a> {
    model: &'a Model,
    devices: &'a [Device],
    supplied: &'a [TaskId],
    ids: FxHashMap<&'a str, TaskId>,
    /// An entry for each of the model's tasks.
    placed: Vec<JobTask>,
    launches: Vec<Launch>,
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
    let has_work = |device: &&Device| stages.iter().any(|stage| stage.uses(&device.name));
    let devices: Vec<_> = platform.iter().filter(has_work).cloned().collect();

    let mut placements = Placements::new(model, &devices, supplied);
    let stages = stages.into_iter().map(|stage| placements.add_stage(stage)).collect::<Result<_, _>>()?;
    placements.check_whole()?;
    let Placements { placed, launches, .. } = placements;
    Ok(Resolved { stages, tasks: placed, launches: Launches(launches), devices })
}

impl<'a> Placements<'a> {
    fn new(model: &'a Model, devices: &'a [Device], supplied: &'a [TaskId]) -> Self {
        let ids = model.task_ids().map(|id| (model[id].name.as_str(), id)).collect();
        Self {
            model,
            devices,
            supplied,
            ids,
            placed: vec![JobTask::default(); model.tasks.len()],
            launches: Vec::new(),
        }
    }

    fn add_stage(&mut self, stage: &PlanStage) -> Result<JobStage, String> {
        let devices = self.distinct_devices(stage.on_each_device().map(|own| &own.device))?;
        let mut tasks = Vec::new();
        for planned in &stage.tasks {
            let task = self.next_task(&planned.task)?;
            match &planned.parts[..] {
                [] => self.place(task, planned, devices[0])?,
                parts if devices.len() == 1 && parts[0].device == stage.device => self.place_parts(task, planned)?,
                _ => return Err(format!("the first part of `{}` is not on its stage's only device", planned.task)),
            }
            tasks.push(task);
        }
        for (replica, &device) in stage.replicas.iter().zip(&devices[1..]) {
            if !replica.tasks.iter().map(|own| &own.task).eq(stage.tasks.iter().map(|first| &first.task)) {
                return Err(format!(
                    "`{}` has other tasks than `{}`, whose replica it is",
                    replica.device, stage.device
                ));
            }
            for (&task, planned) in tasks.iter().zip(&replica.tasks) {
                self.place(task, planned, device)?;
            }
        }
        Ok(JobStage { devices, spread: spread(stage.on_each_device().map(|own| own.predicted.run_ns)), tasks })
    }

    fn distinct_devices<'b>(&self, names: impl Iterator<Item = &'b String>) -> Result<Vec<DeviceId>, String> {
        let mut ids = Vec::new();
        for name in names {
            match self.devices.iter().position(|device| device.name == *name).map(DeviceId) {
                None => return Err(format!("there is no device `{name}`")),
                Some(id) if ids.contains(&id) => return Err(format!("`{name}` is twice in one stage or task")),
                Some(id) => ids.push(id),
            }
        }
        Ok(ids)
    }

    /// The task of this name, if it can come next.
    fn next_task(&self, name: &str) -> Result<TaskId, String> {
        let model = self.model;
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
        Ok(task)
    }

    fn place(&mut self, task: TaskId, planned: &PlannedTask, device: DeviceId) -> Result<(), String> {
        let model = self.model;
        let launch = if self.supplied.contains(&task) {
            Launch::supplied(model, &model[task], &self.devices[device.0])
        } else {
            planned.launch(model, task, &self.devices[device.0])
        };
        let launch = self.add_launch(device, launch.map_err(|cause| format!("task `{}`: {cause}", planned.task))?);
        self.placed[task.0].launches.push(launch);
        Ok(())
    }

    /// A closure does the whole task, whatever parts the plan has.
    fn place_parts(&mut self, task: TaskId, planned: &PlannedTask) -> Result<(), String> {
        let model = self.model;
        let name = &planned.task;
        let devices = self.distinct_devices(planned.parts.iter().map(|part| &part.device))?;
        if self.supplied.contains(&task) {
            return self.place(task, planned, devices[0]);
        }
        let dimension = model[task].kernel.as_ref().and_then(|kernel| kernel.split);
        let Some(dimension) = dimension.filter(|_| model[task].in_loop.is_none()) else {
            return Err(format!("`{name}` is in parts, but cannot be split"));
        };
        let mut parts = Vec::new();
        for (PlannedPart { config, launches, items, .. }, device) in planned.parts.iter().cloned().zip(devices) {
            let whole =
                PlannedTask { config, launches, ..PlannedTask::default() }.launch(model, task, &self.devices[device.0]);
            let part = whole.and_then(|whole| whole.part(dimension, items));
            parts.push(self.add_launch(device, part.map_err(|cause| format!("task `{name}`: {cause}"))?));
        }
        self.placed[task.0] = JobTask { helpers: parts.split_off(1), launches: parts };
        Ok(())
    }

    fn add_launch(&mut self, device: DeviceId, launch: Launch) -> DeviceLaunch {
        self.launches.push(launch);
        DeviceLaunch { device, launch: self.launches.len() - 1 }
    }

    /// Fails if a task is missing, or is apart from one that it must stay with.
    fn check_whole(&self) -> Result<(), String> {
        let model = self.model;
        if let Some(missing) = model.task_ids().find(|task| self.device_of(*task).is_none()) {
            return Err(format!("it lacks the task `{}`", model[missing].name));
        }
        let mut pairs = model.together.iter().flat_map(|group| group.windows(2));
        if let Some(&[one, other]) = pairs.find(|pair| self.device_of(pair[0]) != self.device_of(pair[1])) {
            return Err(format!("`{}` and `{}` must stay together", model[one].name, model[other].name));
        }
        Ok(())
    }

    /// The first device of its stage.
    fn device_of(&self, task: TaskId) -> Option<DeviceId> {
        self.placed[task.0].launches.first().map(|first| first.device)
    }
}

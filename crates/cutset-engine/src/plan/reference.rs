//! Plans the run that a pipeline's frames are verified against.
//!
//! Each task runs what its candidates were compared with in tuning. As much as possible runs on one device, so that
//! the two runs have little in common.

use cutset_expr::Value;
use cutset_model::device::Device;
use cutset_model::kernel::Kernel;
use cutset_model::model::{Model, Task};
use cutset_model::units::Nanos;
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_plan::plan::{PlanStage, PlannedTask};
use cutset_space::Index;
use cutset_tuner::{Outcome, Reference};

use super::tasks::{self, ConfigurationSource};
use crate::failure::Failure;
use crate::project::Project;
use crate::tune::TunedProject;

/// `placement` has the pipeline's device for each task.
pub fn stages(tuned: &TunedProject, placement: &[DeviceId]) -> Result<Vec<PlanStage>, Failure> {
    let project = &tuned.project;
    let open = open_devices(project, placement);
    let alone = fastest_alone(tuned, &open);
    let mut stages: Vec<PlanStage> = Vec::new();
    for task in project.model.task_ids() {
        let mut candidates = vec![alone.unwrap_or(placement[task.0])];
        candidates.extend(open.iter().filter(|device| project.may_use(task, **device)));
        let (device, planned) = plan_task(tuned, task, &candidates)?;

        let name = &project.device(device).name;
        if stages.last().is_none_or(|stage| stage.device != *name) {
            stages.push(PlanStage { device: name.clone(), ..PlanStage::default() });
        }
        let stage = stages.last_mut().expect("the task's device has a stage");
        stage.predicted.run_ns += isolated_time(tuned, task, device).unwrap_or(0);
        stage.tasks.push(planned);
    }
    Ok(stages)
}

/// A reference kernel's baseline, or else its first configuration, if that is feasible on the device.
pub fn reference_values(model: &Model, kernel: &Kernel, device: &Device) -> Option<Vec<Value>> {
    let space = model.space(kernel, device);
    let first = || Some(space.values(&Index::new(&space).ok()?.first()?));
    kernel.baseline.clone().or_else(first).filter(|values| space.is_feasible(values) == Ok(true))
}

/// The devices in use, and those that are present unless the plan is for another machine.
fn open_devices(project: &Project, placement: &[DeviceId]) -> Vec<DeviceId> {
    let is_for_this_machine = placement.iter().any(|device| project.is_present(*device));
    let is_open =
        |device: &DeviceId| placement.contains(device) || (is_for_this_machine && project.is_present(*device));
    project.device_ids().filter(is_open).collect()
}

/// The fastest of `devices` that can run every task.
fn fastest_alone(tuned: &TunedProject, devices: &[DeviceId]) -> Option<DeviceId> {
    let project = &tuned.project;
    let model = &project.model;
    let bytes_of = |task: &Task| task.ports.iter().map(|port| model[port.buffer()].bytes).sum::<u64>();
    let needed_memory = model.tasks.iter().map(bytes_of).max().unwrap_or(0);
    let has_room = |device: &DeviceId| needed_memory <= project.device(*device).hardware.limits.global_memory;
    let total_time = |device| model.task_ids().map(|task| isolated_time(tuned, task, device)).sum::<Option<Nanos>>();

    let able = devices.iter().copied().filter(has_room).filter_map(|device| Some((total_time(device)?, device)));
    able.min().map(|(_, device)| device)
}

/// `None` if the task cannot run on the device.
fn isolated_time(tuned: &TunedProject, task: TaskId, device: DeviceId) -> Option<Nanos> {
    if tuned.chosen(task, device).is_none() || !tuned.project.may_use(task, device) {
        return None;
    }
    tuned.project.written_time(task, device).or_else(|| tuned.measured_time(task, device))
}

/// The first of `devices` on which the task's reference runs. If there is none, the first, with what does run there.
fn plan_task(tuned: &TunedProject, task: TaskId, devices: &[DeviceId]) -> Result<(DeviceId, PlannedTask), Failure> {
    let project = &tuned.project;
    let stand_in = || tasks::plan_task(tuned, task, devices[0], ConfigurationSource::Baseline);
    if let Some(kernel) = &project.kernel(task).reference {
        let is_able = |device: &DeviceId| reference_values(&project.model, kernel, project.device(*device)).is_some();
        return Ok((devices.iter().copied().find(is_able).unwrap_or(devices[0]), stand_in()?));
    }
    for &device in devices {
        if let Some(values) = tuning_reference(tuned, task, device) {
            return Ok((device, tasks::with_values(project, task, device, &values)?));
        }
    }
    Ok((devices[0], stand_in()?))
}

/// The configuration that the task's candidates were compared with, unless it cannot run on this device.
fn tuning_reference(tuned: &TunedProject, task: TaskId, device: DeviceId) -> Option<Vec<Value>> {
    let project = &tuned.project;
    let study = tuned.study(task, device)?;
    let (Reference::Baseline { config } | Reference::FirstToRun { config }) = &study.reference else { return None };
    let values: Vec<_> = config.values().copied().collect();

    let space = project.model.space(project.kernel(task), project.device(device));
    let is_feasible = space.is_feasible(&values) == Ok(true);
    let configuration = study.index.space().locate(&values);
    let mut own_trials = study.trials.iter().filter(|trial| Some(&trial.configuration) == configuration.as_ref());
    let has_failed = own_trials.any(|trial| trial.measurement.outcome != Outcome::Ok);
    (is_feasible && !has_failed).then_some(values)
}

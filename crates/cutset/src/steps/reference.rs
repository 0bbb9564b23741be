//! The run that a plan's frames are verified against. Each task runs what its candidates were compared with in tuning.

use cutset_model::data::Data;
use cutset_model::device::Device;
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::{BufferId, Model, TaskId};
use cutset_plan::launch::Launch;
use cutset_plan::plan::{Plan, PlanStage, PlannedTask, Work};
use cutset_report::run::{ReferenceKind, TaskReference};
use cutset_runtime::ReferenceRun;
use cutset_space::Index;
use cutset_tuner::{Outcome, Reference};

use super::plan::{self, Choice};
use super::tune::Tuned;
use crate::failure::{Failure, Kind};
use crate::project::Project;

/// A plan's reference run, with what a report says of it.
pub struct Resolved {
    pub run: ReferenceRun,
    pub tasks: Vec<TaskReference>,
    pub devices: Vec<String>,
}

/// For a plan. As much as possible runs on one device, so that the two runs have little in common.
pub fn stages(project: &Project, tuned: &Tuned, placement: &[usize]) -> Result<Vec<PlanStage>, Failure> {
    let open = open_devices(project, placement);
    let alone = fastest_alone(project, tuned, &open);
    let mut stages: Vec<PlanStage> = Vec::new();
    for task in project.model.task_ids() {
        let preferred = alone.unwrap_or(placement[task.0]);
        let may_use = |device: &usize| project.model[task].may_use(&project.devices[*device].name);
        let devices: Vec<_> = std::iter::once(preferred).chain(open.iter().copied().filter(may_use)).collect();
        let (device, planned) = plan_task(project, tuned, task, &devices)?;
        let name = &project.devices[device].name;
        if stages.last().is_none_or(|stage| stage.device != *name) {
            stages.push(PlanStage { device: name.clone(), predicted: Work::default(), tasks: Vec::new() });
        }
        let stage = stages.last_mut().expect("the task's device has a stage");
        stage.predicted.run_ns += isolated_time(project, tuned, task, device).unwrap_or(0);
        stage.tasks.push(planned);
    }
    Ok(stages)
}

/// Those in use, and those that are present unless the plan is for another machine.
fn open_devices(project: &Project, placement: &[usize]) -> Vec<usize> {
    let is_present = |device: &usize| project.devices[*device].address.is_some();
    let is_for_this_machine = placement.iter().any(is_present);
    let is_open = |device: &usize| placement.contains(device) || (is_for_this_machine && is_present(device));
    (0..project.devices.len()).filter(is_open).collect()
}

/// The fastest of `devices` that can run every task.
fn fastest_alone(project: &Project, tuned: &Tuned, devices: &[usize]) -> Option<usize> {
    let model = &project.model;
    let largest_task = model.tasks.iter().map(|task| task.ports.iter().map(|port| model[port.buffer()].bytes).sum());
    let needed_memory: u64 = largest_task.max().unwrap_or(0);
    let total = |device: &usize| {
        let has_room = needed_memory <= project.devices[*device].hardware.limits.global_memory;
        let time: u64 = model.task_ids().map(|task| isolated_time(project, tuned, task, *device)).sum::<Option<_>>()?;
        has_room.then_some((time, *device))
    };
    devices.iter().filter_map(total).min().map(|(_, device)| device)
}

fn isolated_time(project: &Project, tuned: &Tuned, task: TaskId, device: usize) -> Option<u64> {
    let name = &project.devices[device].name;
    tuned.chosen(project, task, device).filter(|_| project.model[task].may_use(name))?;
    project.model[task].written_time(name).or_else(|| tuned.study(task, device)?.chosen()?.measurement.time())
}

/// The first of `devices` on which the task's reference runs. If there is none, the first, with what does run there.
fn plan_task(
    project: &Project,
    tuned: &Tuned,
    task: TaskId,
    devices: &[usize],
) -> Result<(usize, PlannedTask), Failure> {
    let stand_in = || plan::task(project, tuned, task, devices[0], Choice::Baseline);
    if let Some(other) = &kernel_of(&project.model, task).reference {
        let is_able = |device: &&usize| first_values(&project.model, other, &project.devices[**device]).is_some();
        return Ok((*devices.iter().find(is_able).unwrap_or(&devices[0]), stand_in()?));
    }
    for &device in devices {
        if let Some(values) = tuning_reference(project, tuned, task, device) {
            return Ok((device, plan::configured(project, task, device, &values)?));
        }
    }
    Ok((devices[0], stand_in()?))
}

/// The configuration that the task's candidates were compared with, unless it cannot run on this device.
fn tuning_reference(project: &Project, tuned: &Tuned, task: TaskId, device: usize) -> Option<Vec<Value>> {
    let study = tuned.study(task, device)?;
    let (Reference::Baseline { config } | Reference::FirstToRun { config }) = &study.reference else { return None };
    let values: Vec<_> = config.values().copied().collect();
    let space = project.model.space(kernel_of(&project.model, task), &project.devices[device]);
    let configuration = study.index.space().locate(&values);
    let mut own_trials = study.trials.iter().filter(|trial| Some(&trial.configuration) == configuration.as_ref());
    let has_failed = own_trials.any(|trial| trial.measurement.outcome != Outcome::Ok);
    (space.is_feasible(&values) == Ok(true) && !has_failed).then_some(values)
}

/// A reference kernel's baseline, or else its first configuration, if that is feasible on the device.
fn first_values(model: &Model, kernel: &Kernel, device: &Device) -> Option<Vec<Value>> {
    let space = model.space(kernel, device);
    let first = || Some(space.values(&Index::new(&space).ok()?.first()?));
    kernel.baseline.clone().or_else(first).filter(|values| space.is_feasible(values) == Ok(true))
}

/// A kernel's `reference` comes from the model, so it is used whatever the plan says of that task.
pub fn resolve(
    model: &Model,
    devices: &[Device],
    plan: &Plan,
    inputs: &[(BufferId, Data)],
) -> Result<Resolved, Failure> {
    let misfit = |cause| Failure::from(format!("the plan does not fit the model: {cause}; export it again"));
    let mut launches = Vec::new();
    let mut tasks = Vec::new();
    for id in model.task_ids() {
        let name = &model[id].name;
        let (stage, planned) =
            find(&plan.reference, name).ok_or_else(|| misfit(format!("it lacks the task `{name}`")))?;
        let device = devices.iter().find(|device| device.name == stage.device);
        let device = device.ok_or_else(|| misfit(format!("there is no device `{}`", stage.device)))?;
        let kernel = kernel_of(model, id);
        let (reference, kernel) = match &kernel.reference {
            Some(other) => {
                launches.push(launch_reference_kernel(model, id, other, std::iter::once(device).chain(devices))?);
                (ReferenceKind::Kernel, &**other)
            }
            None => {
                let launch =
                    planned.launch(model, id, device).map_err(|cause| misfit(format!("task `{name}`: {cause}")))?;
                launches.push((device, launch));
                (kind_of(planned, kernel, plan), kernel)
            }
        };
        tasks.push(TaskReference { task: name.clone(), reference, kernel: kernel.name.clone() });
    }
    let used: indexmap::IndexSet<_> = launches.iter().map(|(device, _)| device.name.clone()).collect();
    Ok(Resolved { run: ReferenceRun::new(model, launches, inputs), tasks, devices: used.into_iter().collect() })
}

/// On the first of `devices` where it is feasible.
fn launch_reference_kernel<'a>(
    model: &Model,
    task: TaskId,
    kernel: &Kernel,
    devices: impl Iterator<Item = &'a Device>,
) -> Result<(&'a Device, Launch), Failure> {
    let name = &model[task].name;
    let mut present = devices.filter(|device| device.address.is_some());
    let Some((device, values)) = present.find_map(|device| Some((device, first_values(model, kernel, device)?))) else {
        let cause =
            format!("the reference of task `{name}`, kernel `{}`, is feasible on none of the devices", kernel.name);
        return Err(Kind::NoAnswer.because(cause));
    };
    let launch = Launch::new(model, &model[task], kernel, &values, device);
    Ok((device, launch.map_err(|cause| format!("the reference of task `{name}`: {cause}"))?))
}

fn kind_of(planned: &PlannedTask, kernel: &Kernel, plan: &Plan) -> ReferenceKind {
    if kernel.baseline.as_ref().is_some_and(|baseline| kernel.settings(baseline) == planned.config) {
        ReferenceKind::Baseline
    } else if find(&plan.stages, &planned.task).is_some_and(|(_, timed)| timed.config == planned.config) {
        ReferenceKind::Itself
    } else {
        ReferenceKind::OtherConfiguration
    }
}

fn find<'a>(stages: &'a [PlanStage], task: &str) -> Option<(&'a PlanStage, &'a PlannedTask)> {
    stages.iter().find_map(|stage| Some((stage, stage.tasks.iter().find(|planned| planned.task == task)?)))
}

fn kernel_of(model: &Model, task: TaskId) -> &Kernel {
    model[task].kernel.as_deref().expect("every task of a plan has a kernel")
}

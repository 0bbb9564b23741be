//! Turns a plan's reference stages into the run that the runtime verifies frames against.

use cutset_model::device::Device;
use cutset_model::kernel::Kernel;
use cutset_model::model::Model;
use cutset_plan::ids::TaskId;
use cutset_plan::launch::Launch;
use cutset_plan::plan::{Plan, PlanStage, PlannedTask};
use cutset_report::run::{ReferenceKind, TaskReference};
use cutset_runtime::ReferenceRun;
use indexmap::IndexSet;

use super::frames::RunFrames;
use crate::failure::Failure;
use crate::plan::reference_values;

/// A plan's reference run, with what a report says of it.
pub struct ResolvedReference {
    pub run: ReferenceRun,
    pub tasks: Vec<TaskReference>,
    pub devices: Vec<String>,
}

/// A kernel's `reference` comes from the model, so it is used whatever the plan says of that task.
pub fn resolve(
    model: &Model,
    devices: &[Device],
    plan: &Plan,
    frames: &RunFrames,
) -> Result<ResolvedReference, Failure> {
    let mut launches = Vec::new();
    let mut tasks = Vec::new();
    for task in model.task_ids() {
        let name = &model[task].name;
        let Some((stage, planned)) = find(&plan.reference, name) else {
            return Err(misfit(format!("it lacks the task `{name}`")));
        };
        let Some(device) = devices.iter().find(|device| device.name == stage.device) else {
            return Err(misfit(format!("there is no device `{}`", stage.device)));
        };
        let kernel = model[task].kernel.as_deref().expect("every task of a plan has a kernel");

        if let Some(other) = &kernel.reference {
            launches.push(launch_reference_kernel(model, task, other, std::iter::once(device).chain(devices))?);
            tasks.push(TaskReference {
                task: name.clone(),
                reference: ReferenceKind::Kernel,
                kernel: other.name.clone(),
            });
        } else {
            let launch =
                planned.launch(model, task, device).map_err(|cause| misfit(format!("task `{name}`: {cause}")))?;
            launches.push((device, launch));
            let reference = kind_of(planned, kernel, plan);
            tasks.push(TaskReference { task: name.clone(), reference, kernel: kernel.name.clone() });
        }
    }
    let used: IndexSet<_> = launches.iter().map(|(device, _)| device.name.clone()).collect();
    let run = ReferenceRun::new(model, launches, &frames.inputs, &frames.expected);
    Ok(ResolvedReference { run, tasks, devices: used.into_iter().collect() })
}

/// The kernel runs on the first of `devices` where it is feasible.
fn launch_reference_kernel<'a>(
    model: &Model,
    task: TaskId,
    kernel: &Kernel,
    devices: impl Iterator<Item = &'a Device>,
) -> Result<(&'a Device, Launch), Failure> {
    let name = &model[task].name;
    for device in devices.filter(|device| device.address.is_some()) {
        if let Some(values) = reference_values(model, kernel, device) {
            let launch = Launch::new(model, &model[task], kernel, &values, device);
            return Ok((device, launch.map_err(|cause| format!("the reference of task `{name}`: {cause}"))?));
        }
    }
    let kernel = &kernel.name;
    Err(Failure::no_answer(format!(
        "the reference of task `{name}`, kernel `{kernel}`, is feasible on none of the devices"
    )))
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

fn misfit(cause: String) -> Failure {
    format!("the plan does not fit the model: {cause}; export it again").into()
}

//! One task of a plan: its configuration on a device, with the sizes of its launches.

use cutset_expr::Value;
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_plan::plan::{PlannedTask, Sizes};

use crate::failure::Failure;
use crate::project::Project;
use crate::tune::TunedProject;

/// Which configuration each task gets.
#[derive(Clone, Copy, PartialEq)]
pub enum ConfigurationSource {
    Tuned,
    /// The baseline where it ran correctly, and else the tuned one.
    Baseline,
}

pub fn plan_task(
    tuned: &TunedProject,
    task: TaskId,
    device: DeviceId,
    choice: ConfigurationSource,
) -> Result<PlannedTask, Failure> {
    let project = &tuned.project;
    if project.model[task].kernel.is_none() {
        return Ok(PlannedTask { task: project.model[task].name.clone(), ..PlannedTask::default() });
    }
    let baseline = if choice == ConfigurationSource::Baseline { working_baseline(tuned, task, device) } else { None };
    let Some(values) = baseline.or_else(|| tuned.chosen(task, device)) else {
        let task = &project.model[task].name;
        let device = &project.device(device).name;
        return Err(Failure::no_answer(format!("task `{task}` has no feasible configuration on `{device}`")));
    };
    with_values(project, task, device, &values)
}

pub fn with_values(
    project: &Project,
    task: TaskId,
    device: DeviceId,
    values: &[Value],
) -> Result<PlannedTask, Failure> {
    Ok(PlannedTask {
        task: project.model[task].name.clone(),
        config: project.index(task, device).space().named(values),
        launches: Sizes::of(&project.launch(task, device, values)?),
        parts: Vec::new(),
    })
}

pub(super) fn working_baseline(tuned: &TunedProject, task: TaskId, device: DeviceId) -> Option<Vec<Value>> {
    let study = tuned.study(task, device)?;
    Some(study.index.space().values(&study.working_baseline()?.configuration))
}

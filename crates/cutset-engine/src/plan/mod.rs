//! From a placement to a plan: the same decisions, with nothing left that needs the store.

mod reference;
mod resizings;
mod tasks;

use cutset_mapper::Placement;
use cutset_model::device::Device;
use cutset_model::model::Task;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::DeviceId;
use cutset_plan::plan::{Plan, PlanStage, PlannedDevice, Work};
pub use reference::reference_values;
pub use tasks::ConfigurationSource;

use crate::costs::Costs;
use crate::failure::Failure;
use crate::map::{Mapped, value_of};
use crate::project::Project;
use crate::tune::TunedProject;

pub fn plan(tuned: &TunedProject, costs: &Costs, mapped: &Mapped) -> Result<Plan, Failure> {
    let project = &tuned.project;
    require_sources(project)?;
    let stages = stages(tuned, &mapped.graph, mapped.placement(), ConfigurationSource::Tuned)?;
    // Only the program that supplies a task can run it, and that verifies nothing.
    let has_all_kernels = project.model.tasks.iter().all(|task| task.kernel.is_some());
    let reference = if has_all_kernels { reference::stages(tuned, mapped.devices())? } else { Vec::new() };
    let is_used = |name: &str| stages.iter().chain(&reference).any(|stage| stage.device == name);
    let used = project.devices.iter().filter(|device| is_used(&device.name));
    let devices = used.map(|device| PlannedDevice::new(device, &project.model)).collect();

    let is_corrected = mapped.graph.tasks != costs.isolated.tasks;
    let isolated_period = if is_corrected { value_of(&costs.isolated, mapped.mode, mapped.devices()) } else { None };
    let latency = if costs.flow.is_pipelined() {
        cutset_mapper::latency(&costs.isolated, &mapped.stages)
    } else {
        mapped.value()
    };
    let plan = Plan {
        version: 0,
        model: project.model.name.clone(),
        set: project.overrides.clone(),
        flow: costs.flow,
        predicted_period_ns: mapped.value(),
        isolated_period_ns: isolated_period.unwrap_or(mapped.value()),
        predicted_latency_ns: latency,
        devices,
        stages,
        reference,
        resizings: resizings::of(tuned),
    };
    Ok(Plan { version: plan.needed_version(), ..plan })
}

/// The placement's stages, each with its tasks' configurations and the work that `graph` predicts for it.
pub fn stages(
    tuned: &TunedProject,
    graph: &CostGraph,
    placement: &Placement,
    choice: ConfigurationSource,
) -> Result<Vec<PlanStage>, Failure> {
    let stages = cutset_mapper::stages(graph, placement);
    let mut planned = Vec::new();
    for (stage, load) in stages.iter().zip(cutset_mapper::stage_loads(graph, &stages)) {
        let tasks = stage.tasks.iter().map(|task| tasks::plan_task(tuned, *task, stage.device, choice));
        planned.push(PlanStage {
            device: tuned.project.device(stage.device).name.clone(),
            predicted: Work::from(load),
            tasks: tasks.collect::<Result<_, _>>()?,
        });
    }
    Ok(planned)
}

/// Fails unless the tasks can be executed here, each on its one of `devices`.
pub fn require_runnable(project: &Project, devices: &[DeviceId]) -> Result<(), Failure> {
    require_kernels(project)?;
    let Some(absent) = devices.iter().find(|device| !project.is_present(**device)) else { return Ok(()) };
    Err(Failure::machine(format!("the placement uses `{}`, which is not present", project.device(*absent).name)))
}

/// A task without a kernel can be planned on a CPU, where a program may supply it.
fn require_sources(project: &Project) -> Result<(), Failure> {
    let has_a_cpu = project.devices.iter().any(Device::is_cpu);
    let mut kernels = project.model.tasks.iter().filter_map(|task| task.kernel.as_ref());
    if has_a_cpu && kernels.all(|kernel| !kernel.sources.is_empty()) { Ok(()) } else { require_kernels(project) }
}

fn require_kernels(project: &Project) -> Result<(), Failure> {
    let has_no_source = |task: &&Task| task.kernel.as_ref().is_none_or(|kernel| kernel.sources.is_empty());
    let Some(task) = project.model.tasks.iter().find(has_no_source) else { return Ok(()) };
    Err(format!("task `{}` has no kernel to run", task.name).into())
}

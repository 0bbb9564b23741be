//! From a placement to a plan: the same decisions, with nothing left that needs the store.

mod reference;
mod resizings;
mod tasks;

use cutset_mapper::Placement;
use cutset_model::device::Device;
use cutset_model::model::Task;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::DeviceId;
use cutset_plan::plan::{Plan, PlanStage, PlannedDevice, PlannedPart, PlannedTask, Work};
pub use reference::reference_values;
pub use tasks::ConfigurationSource;

use crate::costs::Costs;
use crate::failure::Failure;
use crate::map::{Mapped, value_of};
use crate::project::Project;
use crate::tune::TunedProject;

/// `given` is the project on the platform's own devices, and `origins` has the one of those that each of `tuned`'s is.
pub fn plan(
    tuned: &TunedProject,
    costs: &Costs,
    mapped: &Mapped,
    given: &TunedProject,
    origins: &[DeviceId],
) -> Result<Plan, Failure> {
    let project = &tuned.project;
    require_sources(project)?;
    let stages = tuned_stages(tuned, costs, mapped)?;
    // Only the program that supplies a task can run it, and that verifies nothing.
    let has_all_kernels = project.model.tasks.iter().all(|task| task.kernel.is_some());
    let on_given_devices: Vec<_> = mapped.devices().iter().map(|device| origins[device.0]).collect();
    let reference = if has_all_kernels { reference::stages(given, &on_given_devices)? } else { Vec::new() };
    let mut devices = all_devices(project, &given.project);
    devices.retain(|device| stages.iter().chain(&reference).any(|stage| stage.uses(&device.name)));
    let devices = devices.iter().map(|device| PlannedDevice::new(device, &project.model)).collect();

    let is_corrected = mapped.graph.tasks != costs.isolated.tasks;
    let isolated_period = if is_corrected { value_of(&costs.isolated, mapped) } else { None };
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
        least_period_ns: mapped.traded.as_ref().filter(|own| own.chosen.is_held_back).map(|_| mapped.value()),
        devices,
        stages,
        reference,
        resizings: resizings::of(given),
    };
    Ok(Plan { version: plan.needed_version(), ..plan })
}

/// A project's devices, and those of the platform that it has divided.
pub fn all_devices(arranged: &Project, given: &Project) -> Vec<Device> {
    let is_divided = |whole: &&Device| arranged.devices.iter().all(|device| device.name != whole.name);
    arranged.devices.iter().chain(given.devices.iter().filter(is_divided)).cloned().collect()
}

/// The stages that a mapping runs as, with the parts of its split tasks.
pub fn tuned_stages(tuned: &TunedProject, costs: &Costs, mapped: &Mapped) -> Result<Vec<PlanStage>, Failure> {
    let mut planned = stages(tuned, &mapped.graph, mapped.placement(), ConfigurationSource::Tuned)?;
    for (stage, planned) in mapped.stages.iter().zip(&mut planned) {
        for (&task, planned) in stage.tasks.iter().zip(&mut planned.tasks) {
            for part in costs.splits.get(&(task, stage.device)).into_iter().flatten() {
                let PlannedTask { config, launches, .. } =
                    tasks::plan_task(tuned, task, part.device, ConfigurationSource::Tuned)?;
                let device = tuned.project.device(part.device).name.clone();
                planned.parts.push(PlannedPart { device, config, launches, items: part.items.clone() });
            }
        }
    }
    Ok(planned)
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
    for (stage, loads) in stages.iter().zip(cutset_mapper::stage_loads(graph, &stages)) {
        let mut on_each_device = Vec::new();
        for (device, load) in stage.devices().zip(loads) {
            let tasks = stage.tasks.iter().map(|task| tasks::plan_task(tuned, *task, device, choice));
            on_each_device.push(PlanStage {
                device: tuned.project.device(device).name.clone(),
                predicted: Work::from(load),
                tasks: tasks.collect::<Result<_, _>>()?,
                replicas: Vec::new(),
            });
        }
        let first = on_each_device.remove(0);
        planned.push(PlanStage { replicas: on_each_device, ..first });
    }
    Ok(planned)
}

/// Fails unless the placement can be executed here.
pub fn require_runnable(project: &Project, placement: &Placement) -> Result<(), Failure> {
    require_kernels(project)?;
    let Some(absent) = placement.used().iter().find(|device| !project.is_present(*device)) else { return Ok(()) };
    Err(Failure::machine(format!("the placement uses `{}`, which is not present", project.device(absent).name)))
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

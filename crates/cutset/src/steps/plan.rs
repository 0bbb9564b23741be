//! From a placement to a plan: the same decisions, with nothing left that needs the store.

use cutset_mapper::{Mode, Placement};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::Value;
use cutset_model::model::TaskId;
use cutset_plan::PlacedStage;
use cutset_plan::cost_graph::{CostGraph, Load};
use cutset_plan::ids::{DeviceId, PerTask};
use cutset_plan::plan::{FORMAT_VERSION, Flow, Plan, PlanStage, PlannedTask, Sizes};

use super::costs::launch;
use super::map::Mapped;
use super::tune::Tuned;
use crate::failure::{Failure, Kind};
use crate::project::Project;

/// Which configuration each task gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Tuned,
    /// The baseline, where it ran correctly.
    Baseline,
}

/// `isolated` is the cost graph before any rehearsal.
pub fn plan(project: &Project, tuned: &Tuned, mapped: &Mapped, isolated: &CostGraph) -> Result<Plan, Failure> {
    require_kernels(project)?;
    let (devices, mode) = (&mapped.placement.devices, mapped.mode);
    let stages = self::stages(project, tuned, &mapped.graph, &mapped.placement, Choice::Tuned)?;
    let reference =
        super::reference::stages(project, tuned, &devices.iter().map(|device| device.0).collect::<Vec<_>>())?;
    let is_used = |name: &String| stages.iter().chain(&reference).any(|stage| stage.device == *name);
    Ok(Plan {
        version: FORMAT_VERSION,
        model: project.model.name.clone(),
        set: project.overrides.clone(),
        flow: flow(mode),
        predicted_period_ns: mapped.score.value,
        isolated_period_ns: if mapped.graph.tasks == isolated.tasks { None } else { value(isolated, mode, devices) }
            .unwrap_or(mapped.score.value),
        predicted_latency_ns: if flow(mode).is_pipelined() {
            cutset_mapper::latency(isolated, &mapped.stages)
        } else {
            mapped.score.value
        },
        devices: project.devices.iter().filter(|device| is_used(&device.name)).map(Into::into).collect(),
        stages,
        reference,
    })
}

pub fn require_kernels(project: &Project) -> Result<(), Failure> {
    let lacking =
        project.model.tasks.iter().find(|task| task.kernel.as_ref().is_none_or(|kernel| kernel.sources.is_empty()));
    lacking.map_or(Ok(()), |task| Err(Diagnostic::error(format!("task `{}` has no kernel to run", task.name)).into()))
}

/// Why tasks cannot be executed here on these devices, if they cannot.
pub fn obstacle(project: &Project, devices: &PerTask<DeviceId>) -> Option<Failure> {
    let absent = devices.iter().map(|at| &project.devices[at.0]).find(|device| device.address.is_none());
    let absent = absent
        .map(|device| Kind::Machine.because(format!("the placement uses `{}`, which is not present", device.name)));
    require_kernels(project).err().or(absent)
}

pub fn flow(mode: Mode) -> Flow {
    match mode {
        Mode::Throughput { overlap: false, .. } => Flow::Pipelined,
        Mode::Throughput { overlap: true, .. } => Flow::Overlapped,
        Mode::Latency => Flow::Sequential,
        Mode::Makespan => Flow::Scheduled,
    }
}

/// Of these devices for the tasks. Under the makespan, with a schedule made for this graph's times.
pub fn value(graph: &CostGraph, mode: Mode, devices: &PerTask<DeviceId>) -> Option<u64> {
    let placement = cutset_mapper::complete(graph, mode, devices.clone()).ok()?;
    cutset_mapper::evaluate(graph, mode, &placement).ok().map(|score| score.value)
}

pub fn stages(
    project: &Project,
    tuned: &Tuned,
    graph: &CostGraph,
    placement: &Placement,
    choice: Choice,
) -> Result<Vec<PlanStage>, Failure> {
    let stages = cutset_mapper::stages(graph, placement);
    let stage = |(stage, load): (&PlacedStage, Load)| {
        let device = &project.devices[stage.device.0].name;
        let task = |id: TaskId| task(project, tuned, id, stage.device.0, choice);
        Ok(PlanStage {
            device: device.clone(),
            predicted: load.into(),
            tasks: stage.tasks.iter().copied().map(task).collect::<Result<_, Failure>>()?,
        })
    };
    stages.iter().zip(cutset_mapper::stage_loads(graph, &stages)).map(stage).collect()
}

pub fn task(
    project: &Project,
    tuned: &Tuned,
    id: TaskId,
    device: usize,
    choice: Choice,
) -> Result<PlannedTask, Failure> {
    let Some(values) = values(project, tuned, id, device, choice) else {
        let task = &project.model[id].name;
        let device = &project.devices[device].name;
        return Err(Kind::NoAnswer.because(format!("task `{task}` has no feasible configuration on `{device}`")));
    };
    configured(project, id, device, &values)
}

pub fn configured(project: &Project, id: TaskId, device: usize, values: &[Value]) -> Result<PlannedTask, Failure> {
    Ok(PlannedTask {
        task: project.model[id].name.clone(),
        config: project.indexes[id.0][device].space().named(values),
        launches: Sizes::of(&launch(project, id, device, values)?),
    })
}

fn values(project: &Project, tuned: &Tuned, task: TaskId, device: usize, choice: Choice) -> Option<Vec<Value>> {
    let baseline = tuned.study(task, device).filter(|_| choice == Choice::Baseline).and_then(|study| {
        let trial = study.working_baseline()?;
        Some(study.index.space().values(&trial.configuration))
    });
    baseline.or_else(|| tuned.chosen(project, task, device))
}

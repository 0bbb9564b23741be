//! From a tuned model to its cost graph, the only thing that the mapper sees.

use std::sync::Arc;

use cutset_mapper::{Footprint, Mode};
use cutset_model::device::{Device, Limits};
use cutset_model::expr::Value;
use cutset_model::model::{Buffer, TaskId};
use cutset_model::units::Nanos;
use cutset_plan::cost_graph::{Cost, CostBuffer, CostDevice, CostGraph, CostTask};
use cutset_plan::launch::Launch;
use cutset_plan::{MemoryAccount, PrivateMemory};

use super::tune::Tuned;
use crate::failure::Failure;
use crate::project::Project;

/// Its sizes are the part of `memory` that a cost graph can express.
pub fn cost_graph(project: &Project, tuned: &Tuned, memory: &MemoryAccount) -> Result<CostGraph, Failure> {
    let Project { model, devices, .. } = project;
    let device = |device: &Device| CostDevice {
        name: device.name.clone(),
        context: Some(device.context.clone()),
        memory: Some(device.hardware.limits.global_memory).filter(|memory| *memory != Limits::UNLIMITED),
    };
    let buffer = |buffer: &Buffer| {
        let [h2d, d2h] =
            [0, 1].map(|way| (0..devices.len()).map(|device| copy_time(project, tuned, buffer, device, way)).collect());
        CostBuffer {
            name: buffer.name.clone(),
            producer: buffer.writer,
            consumers: buffer.readers.clone(),
            h2d,
            d2h,
            output: buffer.is_output,
            bytes: 0,
        }
    };
    let tasks = model.task_ids().map(|id| task(project, tuned, id)).collect::<Result<_, _>>()?;
    let buffers = model.buffers.iter().map(buffer).collect();
    let mut graph = CostGraph::new(&model.name, "ns", devices.iter().map(device).collect(), tasks, buffers);
    graph.together = model.together.clone();
    memory.write_lower_bound(&mut graph);
    Ok(graph)
}

pub fn memory_account(project: &Project, tuned: &Tuned, mode: Mode) -> Result<MemoryAccount, Failure> {
    let Project { model, devices, .. } = project;
    let private = |task: TaskId, device: usize| {
        let chosen = chosen_launch(project, tuned, task, device)?;
        Ok(chosen.map_or_else(Vec::new, |(_, launch)| PrivateMemory::of(&launch, model[task].ports.len())))
    };
    let on_each_device = |task| (0..devices.len()).map(|device| private(task, device)).collect();
    let private = model.task_ids().map(on_each_device).collect::<Result<_, Failure>>()?;
    Ok(MemoryAccount::new(model, devices, super::plan::flow(mode), private))
}

/// The account in the form that the mapper takes.
pub fn footprint(memory: &Arc<MemoryAccount>) -> Footprint {
    let memory = memory.clone();
    Arc::new(move |stages| memory.footprint(stages))
}

pub fn launch(project: &Project, task: TaskId, device: usize, values: &[Value]) -> Result<Launch, Failure> {
    let own = &project.model[task];
    let kernel = own.kernel.as_ref().expect("a task with a configuration has a kernel");
    Launch::new(&project.model, own, kernel, values, &project.devices[device])
        .map_err(|cause| format!("task `{}`: {cause}", own.name).into())
}

fn task(project: &Project, tuned: &Tuned, id: TaskId) -> Result<CostTask, Failure> {
    let own = &project.model[id];
    let mut time = Vec::new();
    for (at, device) in project.devices.iter().enumerate() {
        let chosen = chosen_launch(project, tuned, id, at)?;
        let measured = chosen.map(|(time, launch)| time + overheads(project, tuned, id, at, &launch));
        time.push(own.written_time(&device.name).or(measured).filter(|_| own.may_use(&device.name)));
    }
    Ok(CostTask { name: own.name.clone(), time: time.into(), ..CostTask::default() })
}

/// The configuration that tuning chose for a task on a device, with its time.
fn chosen_launch(
    project: &Project,
    tuned: &Tuned,
    id: TaskId,
    device: usize,
) -> Result<Option<(Nanos, Launch)>, Failure> {
    let time = tuned.study(id, device).and_then(|study| study.chosen()?.measurement.time());
    let Some((time, values)) = time.zip(tuned.chosen(project, id, device)) else { return Ok(None) };
    Ok(Some((time, launch(project, id, device, &values)?)))
}

/// What a task takes beside its kernels: the driver's time for each command, and the copies before updates in place.
fn overheads(project: &Project, tuned: &Tuned, id: TaskId, device: usize, launch: &Launch) -> Nanos {
    let Some(costs) = tuned.calibrations.get(&device) else { return 0 };
    let duplicates = project.model.duplicated_by(id).filter_map(|buffer| costs.duplicates.get(&buffer.bytes));
    launch.commands() * costs.launch_overhead + duplicates.map(|time| time + costs.launch_overhead).sum::<Nanos>()
}

/// `way` is 0 to the device and 1 from it. The model's figure comes first, then the platform's, then the measured one.
fn copy_time(project: &Project, tuned: &Tuned, buffer: &Buffer, at: usize, way: usize) -> Cost {
    let device = &project.devices[at];
    let written = if way == 0 { &buffer.copy_times.h2d } else { &buffer.copy_times.d2h };
    let written = written.iter().find(|written| written.device == device.name).map(|written| written.time);
    let link = if way == 0 { device.links.h2d } else { device.links.d2h };
    let measured = || Some(tuned.calibrations.get(&at)?.copies.get(&buffer.bytes)?[way]);
    let is_copied = buffer.writer.is_some() || buffer.is_streamed();
    written.or_else(|| link.map(|link| link.time(buffer.bytes))).or_else(measured).filter(|_| is_copied).unwrap_or(0)
}

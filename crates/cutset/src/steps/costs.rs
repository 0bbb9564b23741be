//! From a tuned model to its cost graph, the only thing that the mapper sees.

use cutset_mapper::Mode;
use cutset_model::cost_graph::{Cost, CostBuffer, CostDevice, CostGraph, CostTask};
use cutset_model::device::Limits;
use cutset_model::expr::Value;
use cutset_model::launch::Launch;
use cutset_model::model::{Buffer, TaskId};

use super::tune::Tuned;
use crate::failure::Failure;
use crate::project::Project;

pub fn cost_graph(project: &Project, tuned: &Tuned, mode: Mode) -> Result<CostGraph, Failure> {
    let (model, devices) = (&project.model, &project.devices);
    let device = |device: &cutset_model::device::Device| CostDevice {
        name: device.name.clone(),
        context: Some(device.context.clone()),
        memory: Some(device.hardware.limits.global_memory).filter(|memory| *memory != Limits::UNLIMITED),
    };
    let buffer = |id| {
        let buffer: &Buffer = &model[id];
        let [h2d, d2h] =
            [0, 1].map(|way| (0..devices.len()).map(|device| copy_time(project, tuned, buffer, device, way)).collect());
        CostBuffer {
            name: buffer.name.clone(),
            producer: buffer.writer.map(|writer| writer.0),
            consumers: buffer.readers.iter().map(|reader| reader.0).collect(),
            h2d,
            d2h,
            output: buffer.is_output,
            bytes: buffer.bytes.saturating_mul(least_copies(mode, buffer)),
        }
    };
    let tasks = model.task_ids().map(|id| task(project, tuned, id)).collect::<Result<_, _>>()?;
    let mut graph = CostGraph::new(
        &model.name,
        "ns",
        devices.iter().map(device).collect(),
        tasks,
        model.buffer_ids().map(buffer).collect(),
    );
    graph.together = model.together.iter().map(|group| group.iter().map(|task| task.0).collect()).collect();
    Ok(graph)
}

pub fn launch(project: &Project, task: TaskId, device: usize, values: &[Value]) -> Result<Launch, Failure> {
    let own = &project.model[task];
    let kernel = own.kernel.as_ref().expect("a task with a configuration has a kernel");
    Launch::new(&project.model, own, kernel, values, &project.devices[device])
        .map_err(|cause| format!("task `{}`: {cause}", own.name).into())
}

fn task(project: &Project, tuned: &Tuned, id: TaskId) -> Result<CostTask, Failure> {
    let (own, mut time, mut private) = (&project.model[id], Vec::new(), 0);
    for (at, device) in project.devices.iter().enumerate() {
        let measured = tuned
            .study(id, at)
            .and_then(|study| Some((study.chosen()?.measurement.time()?, tuned.chosen(project, id, at)?)));
        let measured = measured
            .map(|(time, values)| launch(project, id, at, &values).map(|launch| (time, launch)))
            .transpose()?
            .map(|(time, launch)| {
                private = launch.private.iter().map(|buffer| buffer.bytes).sum::<u64>().max(private);
                let overheads = tuned.calibrations.get(&at).map(|costs| {
                    let duplicates =
                        project.model.duplicated_by(id).filter_map(|buffer| costs.duplicates.get(&buffer.bytes));
                    launch.commands() * costs.launch_overhead
                        + duplicates.map(|time| time + costs.launch_overhead).sum::<u64>()
                });
                time + overheads.unwrap_or(0)
            });
        time.push(own.written_time(&device.name).or(measured).filter(|_| own.may_use(&device.name)));
    }
    Ok(CostTask { name: own.name.clone(), time, memory: own.memory.saturating_add(private), ..CostTask::default() })
}

/// `way` is 0 to the device and 1 from it. The model's figure comes first, then the platform's, then the measured one.
fn copy_time(project: &Project, tuned: &Tuned, buffer: &Buffer, at: usize, way: usize) -> Cost {
    let device = &project.devices[at];
    let written = buffer.copy_times[way].iter().find(|time| time.device == device.name).map(|time| time.value);
    let measured = || Some(tuned.calibrations.get(&at)?.copies.get(&buffer.bytes)?[way]);
    let is_copied = buffer.writer.is_some() || buffer.is_streamed();
    written
        .or_else(|| device.links[way].map(|link| link.time(buffer.bytes)))
        .or_else(measured)
        .filter(|_| is_copied)
        .unwrap_or(0)
}

/// With overlap, one copy of a buffer is in transit while another is in use.
pub fn least_copies(mode: Mode, buffer: &Buffer) -> u64 {
    if mode.overlaps() && !buffer.is_constant && buffer.previous.is_none() { 2 } else { 1 }
}

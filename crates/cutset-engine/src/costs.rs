//! From a tuned model to its cost graph and its account of memory, which are all that the mapper sees.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use cutset_mapper::{Footprint, Mode};
use cutset_model::device::{Device, Limits};
use cutset_model::model::{Buffer, Loop, Model};
use cutset_model::units::Nanos;
use cutset_plan::cost_graph::{Cost, CostBuffer, CostDevice, CostGraph, CostTask};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};
use cutset_plan::launch::Launch;
use cutset_plan::plan::Flow;
use cutset_plan::{MemoryAccount, PrivateMemory};
use cutset_tuner::LoopTime;

use crate::failure::Failure;
use crate::tune::TunedProject;

/// What a tuned model's tasks and buffers cost on each device.
#[derive(Clone)]
pub struct Costs {
    /// The times of kernels and copies that ran one at a time. It has none of the user's demands, and its sizes are
    /// the part of `memory` that a cost graph can express.
    pub isolated: CostGraph,
    pub memory: Arc<MemoryAccount>,
    /// How a placement will be executed, on which its memory depends.
    pub flow: Flow,
    /// The parts of each task whose time on a device is that of a split.
    pub splits: BTreeMap<(TaskId, DeviceId), Vec<Part>>,
}

/// What one device does of a split task.
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    pub device: DeviceId,
    pub share: f64,
    /// Along the kernel's `split`, in the configuration that the device has.
    pub items: Range<usize>,
}

#[derive(Clone, Copy)]
enum Direction {
    ToDevice,
    FromDevice,
}

impl Costs {
    pub fn of(tuned: &TunedProject, mode: Mode) -> Result<Self, Failure> {
        Self::with_own_scratch(tuned, mode, &BTreeSet::new())
    }

    /// These tasks share no scratch with others on these devices.
    pub fn with_own_scratch(
        tuned: &TunedProject,
        mode: Mode,
        unshared: &BTreeSet<(TaskId, DeviceId)>,
    ) -> Result<Self, Failure> {
        let flow = flow_of(mode);
        let project = &tuned.project;
        let model = &project.model;
        let mut tasks = PerTask::new();
        let mut private_buffers = PerTask::new();
        for (task, stateful) in model.task_ids().zip(model.stateful_tasks()) {
            let mut times = PerDevice::new();
            let mut own_buffers = PerDevice::new();
            for device in project.device_ids() {
                let launch = measured_launch(tuned, task, device)?;
                times.push(task_time(tuned, task, device, launch.as_ref()));
                let mut private = launch.map_or_else(Vec::new, |own| PrivateMemory::of(&own, model[task].ports.len()));
                for buffer in &mut private {
                    buffer.is_scratch &= !unshared.contains(&(task, device));
                }
                own_buffers.push(private);
            }
            tasks.push(CostTask { name: model[task].name.clone(), time: times, stateful, ..CostTask::default() });
            private_buffers.push(own_buffers);
        }

        for position in 0..model.loops.len() {
            share_time_of_loop(tuned, position, &mut tasks);
        }

        let devices = project.devices.iter().map(cost_device).collect();
        let buffers = model.buffers.iter().map(|buffer| cost_buffer(tuned, buffer)).collect();
        let mut isolated = CostGraph::new(&model.name, "ns", devices, tasks, buffers);
        isolated.together = model.together.clone();
        let memory = MemoryAccount::new(model, &project.devices, flow, private_buffers);
        memory.write_lower_bound(&mut isolated);
        for own in &model.loops {
            isolated.buffers.extend(order_of_loop(model, own, project.devices.len()));
        }
        Ok(Self { isolated, memory: Arc::new(memory), flow, splits: BTreeMap::new() })
    }

    /// The account of memory in the form that the mapper takes.
    pub fn footprint(&self) -> Footprint {
        let memory = self.memory.clone();
        Arc::new(move |stages| memory.footprint(stages))
    }
}

/// How the runtime must execute a placement for the mapper's value to hold.
fn flow_of(mode: Mode) -> Flow {
    match mode {
        Mode::Throughput { overlap: true, .. } => Flow::Overlapped,
        Mode::Throughput { .. } | Mode::Replicated => Flow::Pipelined,
        Mode::Latency => Flow::Sequential,
        Mode::Makespan => Flow::Scheduled,
    }
}

/// Replaces the times of one round with shares of what the whole loop takes.
fn share_time_of_loop(tuned: &TunedProject, position: usize, tasks: &mut PerTask<CostTask>) {
    let members = &tuned.project.model.loops[position].tasks;
    for device in tuned.project.device_ids() {
        let one_round: Cost = members.iter().filter_map(|task| tasks[*task].time[device]).sum();
        let whole = tuned.loop_times.get(&(position, device));
        for &task in members {
            let share =
                |(own, whole): (Cost, &LoopTime)| (own as f64 / one_round.max(1) as f64 * whole.time as f64) as Cost;
            tasks[task].time[device] = tasks[task].time[device].zip(whole).map(share);
        }
    }
}

/// A cost graph has no loops. These free buffers put a loop's tasks in a row, and all that reads from it after them.
fn order_of_loop(model: &Model, own: &Loop, devices: usize) -> Vec<CostBuffer> {
    let readers_of = |task: TaskId| {
        let outputs = model[task].ports.iter().filter_map(|port| port.to);
        outputs.flat_map(|output| model[output].readers.iter().copied()).collect::<BTreeSet<_>>()
    };
    let later: BTreeSet<_> =
        own.tasks.iter().flat_map(|task| readers_of(*task)).filter(|task| !own.tasks.contains(task)).collect();
    let mut buffers = Vec::new();
    for (position, &task) in own.tasks.iter().enumerate() {
        let followers = own.tasks.get(position + 1).map_or_else(|| later.clone(), |next| BTreeSet::from([*next]));
        let consumers: Vec<_> = followers.difference(&readers_of(task)).copied().collect();
        if !consumers.is_empty() {
            let name = format!("after {} in {}", model[task].name, own.name);
            let free = filled(0, devices);
            buffers.push(CostBuffer {
                name,
                producer: Some(task),
                consumers,
                h2d: free.clone(),
                d2h: free,
                output: false,
                bytes: 0,
            });
        }
    }
    buffers
}

/// The launch that tuning chose, if it measured one. Without a source there is none.
pub fn measured_launch(tuned: &TunedProject, task: TaskId, device: DeviceId) -> Result<Option<Launch>, Failure> {
    if tuned.measured_time(task, device).is_none() || !tuned.project.has_a_source(task, device) {
        return Ok(None);
    }
    tuned.chosen(task, device).map(|values| tuned.project.launch(task, device, &values)).transpose()
}

/// `None` if the task cannot go on the device.
fn task_time(tuned: &TunedProject, task: TaskId, device: DeviceId, launch: Option<&Launch>) -> Option<Cost> {
    if !tuned.project.may_use(task, device) {
        return None;
    }
    let overheads = launch.map_or(0, |launch| overheads(tuned, task, device, launch));
    let measured = || Some(tuned.measured_time(task, device)? + overheads);
    tuned.project.written_time(task, device).or_else(measured)
}

/// What a task takes beside its kernels: the driver's time for each command, and the copies before updates in place.
pub fn overheads(tuned: &TunedProject, task: TaskId, device: DeviceId, launch: &Launch) -> Nanos {
    let Some(calibration) = tuned.calibrations.get(&device) else { return 0 };
    let duplicated = tuned.project.model.duplicated_by(task);
    let copy_times = duplicated.filter_map(|buffer| calibration.duplicates.get(&buffer.bytes));
    let copying: Nanos = copy_times.map(|time| time + calibration.launch_overhead).sum();
    launch.commands() * calibration.launch_overhead + copying
}

fn cost_device(device: &Device) -> CostDevice {
    CostDevice {
        name: device.name.clone(),
        context: Some(device.context.clone()),
        memory: Some(device.hardware.limits.global_memory).filter(|memory| *memory != Limits::UNLIMITED),
        ..CostDevice::default()
    }
}

fn cost_buffer(tuned: &TunedProject, buffer: &Buffer) -> CostBuffer {
    let times = |direction| tuned.project.device_ids().map(move |device| copy_time(tuned, buffer, device, direction));
    CostBuffer {
        name: buffer.name.clone(),
        producer: buffer.writer,
        consumers: buffer.readers.clone(),
        h2d: times(Direction::ToDevice).collect(),
        d2h: times(Direction::FromDevice).collect(),
        output: buffer.is_output,
        bytes: 0,
    }
}

/// The model's figure comes first, then the platform's, then the measured one.
fn copy_time(tuned: &TunedProject, buffer: &Buffer, device: DeviceId, direction: Direction) -> Cost {
    let is_copied_each_frame = buffer.writer.is_some() || buffer.is_streamed();
    if !is_copied_each_frame {
        return 0;
    }
    let own = tuned.project.device(device);
    let copies = tuned.calibrations.get(&device).and_then(|calibration| calibration.copies.get(&buffer.bytes));
    let (written, link, measured) = match direction {
        Direction::ToDevice => (&buffer.copy_times.h2d, own.links.h2d, copies.map(|times| times.h2d)),
        Direction::FromDevice => (&buffer.copy_times.d2h, own.links.d2h, copies.map(|times| times.d2h)),
    };
    let from_the_model = written.iter().find(|written| written.device == own.name).map(|written| written.time);
    let from_the_platform = link.map(|link| link.time(buffer.bytes));
    from_the_model.or(from_the_platform).or(measured).unwrap_or(0)
}

//! The tasks and buffers of a reference run, in a form that can go to another process.

use std::fmt::Display;

use cutset_model::data::{Check, Data, Layout, Nudge};
use cutset_model::device::{Device, DeviceId};
use cutset_model::image::Image;
use cutset_model::model::{Buffer, BufferId, Carry, Loop, Model, TaskId};
use cutset_plan::launch::Launch;
use cutset_plan::rounds::End;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::tolerances;
use crate::error::RunError;
use crate::launches::Launches;
use crate::task_in_frame::TaskInFrame;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReferenceRun {
    pub(crate) devices: Vec<Device>,
    /// The tasks are in the model's order, so each comes after those that it reads from.
    pub(super) tasks: Vec<ReferenceTask>,
    pub(super) launches: Launches,
    pub(super) buffers: Vec<ReferenceBuffer>,
    pub(super) loops: Vec<ReferenceLoop>,
    /// The model states outputs for the first so many frames, so the inputs must not start again before that.
    pub(crate) stated_frames: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ReferenceTask {
    pub name: String,
    /// A position among the run's devices.
    pub device: DeviceId,
    pub ports: Vec<ReferencePort>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ReferenceLoop {
    pub name: String,
    pub tasks: Vec<TaskId>,
    pub carries: Vec<Carry>,
    /// The slot of each of its readings is a buffer's id.
    pub end: End,
}

/// A task's use of a buffer. An update in place has both ends.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct ReferencePort {
    pub from: Option<BufferId>,
    pub to: Option<BufferId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ReferenceBuffer {
    pub name: String,
    pub layout: Layout,
    pub(super) image: Option<Image>,
    /// How another run is compared with it. `None` if it is not verified.
    pub check: Option<Check>,
    pub(super) source: Source,
    pub(super) is_output: bool,
    /// Whether a loop hands it from round to round.
    pub is_carried: bool,
    pub(super) expected: Option<ExpectedFrames>,
    /// The last task that reads it, if nothing needs it after that.
    pub(super) last_use: Option<TaskId>,
}

/// In the first `count` frames, these data replace what a buffer's task wrote.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ExpectedFrames {
    pub data: Data,
    pub count: u64,
}

/// Where a buffer's contents come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Source {
    Task,
    /// The host sends it in each frame.
    Stream,
    Constant(Data),
    /// It holds `first`, and then what `previous` held in the last frame.
    State {
        first: Data,
        previous: BufferId,
    },
}

impl ReferenceRun {
    /// `launches` has each task's device and launch. `inputs` and `expected` replace the model's own data.
    pub fn new(
        model: &Model,
        launches: Vec<(&Device, Launch)>,
        inputs: &[(BufferId, Data)],
        expected: &[(BufferId, Data)],
    ) -> Self {
        let stated_frames = stated_frames(model, inputs);
        let mut run = Self {
            devices: Vec::new(),
            tasks: Vec::new(),
            launches: Launches(Vec::new()),
            buffers: describe_buffers(model, inputs, expected, stated_frames),
            loops: model.loops.iter().map(|own| ReferenceLoop::of(model, own)).collect(),
            stated_frames,
        };
        for (task, (device, launch)) in model.tasks.iter().zip(launches) {
            let device = run.add_device(device);
            let ports = task.ports.iter().map(|port| ReferencePort { from: port.from, to: port.to }).collect();
            run.tasks.push(ReferenceTask { name: task.name.clone(), device, ports });
            run.launches.0.push(launch);
        }
        run
    }

    fn add_device(&mut self, device: &Device) -> DeviceId {
        if let Some(known) = self.devices.iter().position(|known| known == device) {
            return DeviceId(known);
        }
        self.devices.push(device.clone());
        DeviceId(self.devices.len() - 1)
    }

    /// In the first so many frames, some buffer has expected contents.
    pub fn expected_frames(&self) -> u64 {
        self.buffers.iter().map(ReferenceBuffer::expected_frames).max().unwrap_or(0)
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &ReferenceBuffer> {
        self.buffers.iter().filter(|buffer| buffer.is_output)
    }

    /// Whether a frame's outputs depend on more than its inputs.
    pub(crate) fn has_memory(&self) -> bool {
        let has_states = self.buffers.iter().any(|buffer| matches!(buffer.source, Source::State { .. }));
        has_states
            || self.loops.iter().any(|own| own.end.reads_the_frame())
            || self.launches.0.iter().any(Launch::reads_the_frame)
    }

    pub(crate) fn nudges(&self) -> Vec<Nudge> {
        let given = self.buffers.iter().filter(|buffer| !matches!(buffer.source, Source::Task));
        Nudge::series(given.flat_map(|buffer| buffer.layout.element.scalars()))
    }

    pub(crate) fn failure(&self, TaskInFrame { task, frame }: TaskInFrame, cause: &dyn Display) -> RunError {
        let task = &self.tasks[task.0].name;
        RunError::Failed(format!("task `{task}` failed in frame {frame}: {cause}\nThat was in the reference run"))
    }

    /// How a device stores what the port writes, or else what it reads.
    pub(super) fn port_image(&self, device: DeviceId, port: ReferencePort) -> Option<Image> {
        self.devices[device.0].storage(self.buffers[port.to.or(port.from)?.0].image)
    }

    pub(super) fn port_bytes(&self, port: ReferencePort) -> u64 {
        let buffer = port.from.or(port.to).expect("a port has at least one end");
        self.buffers[buffer.0].layout.bytes()
    }
}

impl ReferenceLoop {
    fn of(model: &Model, own: &Loop) -> Self {
        let end = End::of(model, own, |BufferId(id)| id);
        Self { name: own.name.clone(), tasks: own.tasks.clone(), carries: own.carries.clone(), end }
    }
}

impl ReferenceBuffer {
    /// In the first so many frames, its contents are the expected ones.
    pub fn expected_frames(&self) -> u64 {
        self.expected.as_ref().map_or(0, |expected| expected.count)
    }

    pub(super) fn generate(&self, data: &Data, frame: u64) -> Result<Vec<u8>, RunError> {
        data.generate(&self.name, &self.layout, frame).map_err(|cause| RunError::bad_data(&self.name, &cause))
    }
}

fn describe_buffers(
    model: &Model,
    inputs: &[(BufferId, Data)],
    expected: &[(BufferId, Data)],
    stated_frames: u64,
) -> Vec<ReferenceBuffer> {
    let tolerances = tolerances::accumulated(model);
    let followed_by_states: FxHashSet<_> = model.buffers.iter().filter_map(|state| state.previous).collect();
    let describe = |id: BufferId| {
        let buffer = &model[id];
        let expected = match given_for(id, expected) {
            Some(data) => data.frames().map(|count| ExpectedFrames { data: data.clone(), count }),
            None => buffer.expected.clone().map(|data| ExpectedFrames { data, count: stated_frames }),
        };
        let outlives_its_readers = buffer.is_output || followed_by_states.contains(&id);
        ReferenceBuffer {
            name: buffer.name.clone(),
            layout: buffer.kernel_layout().clone(),
            image: buffer.image,
            check: buffer.check().zip(tolerances[id.0]).map(|(check, tolerance)| Check { tolerance, ..check }),
            source: source_of(buffer, given_for(id, inputs)),
            is_output: buffer.is_output,
            is_carried: model.loops.iter().flat_map(|own| &own.carries).any(|carry| carry.written == id),
            expected,
            last_use: if outlives_its_readers { None } else { buffer.readers.iter().copied().max() },
        }
    };
    model.buffer_ids().map(describe).collect()
}

fn given_for(buffer: BufferId, given: &[(BufferId, Data)]) -> Option<&Data> {
    given.iter().find(|(id, _)| *id == buffer).map(|(_, data)| data)
}

/// `given` replaces the model's data.
fn source_of(buffer: &Buffer, given: Option<&Data>) -> Source {
    let data = || given.or(buffer.data.as_ref()).expect("a buffer that no task writes has data").clone();
    match buffer.previous {
        Some(previous) => Source::State { first: data(), previous },
        None if buffer.writer.is_some() => Source::Task,
        None if buffer.is_constant => Source::Constant(data()),
        None => Source::Stream,
    }
}

/// Expected outputs are those of the input sets that tuning uses, in each of which a state has its first value.
/// They say nothing about other `inputs`.
fn stated_frames(model: &Model, inputs: &[(BufferId, Data)]) -> u64 {
    if !inputs.is_empty() || model.buffers.iter().all(|buffer| buffer.expected.is_none()) {
        0
    } else if model.buffers.iter().any(|buffer| buffer.previous.is_some()) {
        1
    } else {
        model.input_sets
    }
}

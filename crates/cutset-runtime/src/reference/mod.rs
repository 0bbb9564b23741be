//! The run that a pipeline's frames are verified against.
//!
//! It is described from the model alone, and shares nothing with the layout of a pipeline. So a mistake in rings,
//! aliases or shared buffers shows as a difference.

mod interpreter;

use cutset_model::data::{Data, Layout, Nudge, Tolerance};
use cutset_model::device::Device;
use cutset_model::model::{BufferId, Model, TaskId};
use cutset_plan::launch::Launch;
pub(crate) use interpreter::{History, Interpreter, Watch};
use serde::{Deserialize, Serialize};

use crate::RunError;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReferenceRun {
    pub(crate) devices: Vec<Device>,
    /// In the model's order, so each comes after those that it reads from.
    tasks: Vec<ReferenceTask>,
    buffers: Vec<ReferenceBuffer>,
    /// In the first so many frames, what the model expects of a buffer replaces what its task wrote.
    stated_frames: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct ReferenceTask {
    name: String,
    /// A position in the run's devices.
    device: usize,
    launch: Launch,
    ports: Vec<ReferencePort>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct ReferencePort {
    from: Option<BufferId>,
    to: Option<BufferId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ReferenceBuffer {
    pub name: String,
    pub layout: Layout,
    /// Against another run. `None` if it is not verified.
    pub tolerance: Option<Tolerance>,
    source: Source,
    is_output: bool,
    expected: Option<Data>,
    /// The last task that reads it, if nothing needs it after that.
    last_use: Option<TaskId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Source {
    Task,
    Stream,
    Constant(Data),
    State { first: Data, previous: BufferId },
}

impl ReferenceRun {
    /// `launches` has each task's device and launch. `inputs` replace the model's own data.
    pub fn new(model: &Model, launches: Vec<(&Device, Launch)>, inputs: &[(BufferId, Data)]) -> Self {
        let mut devices = Vec::new();
        let mut tasks = Vec::new();
        for (task, (device, launch)) in model.tasks.iter().zip(launches) {
            if !devices.contains(device) {
                devices.push(device.clone());
            }
            tasks.push(ReferenceTask {
                name: task.name.clone(),
                device: devices.iter().position(|known| known == device).expect("the device was just added"),
                launch,
                ports: task.ports.iter().map(|port| ReferencePort { from: port.from, to: port.to }).collect(),
            });
        }
        let tolerances = accumulated_tolerances(model);
        let buffers = model.buffer_ids().map(|id| ReferenceBuffer::new(model, id, tolerances[id.0], inputs)).collect();
        Self { devices, tasks, buffers, stated_frames: if inputs.is_empty() { stated_frames(model) } else { 0 } }
    }

    pub fn stated_frames(&self) -> u64 {
        self.stated_frames
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &ReferenceBuffer> {
        self.buffers.iter().filter(|buffer| buffer.is_output)
    }

    /// Whether a frame's outputs depend on more than its inputs.
    pub(crate) fn has_memory(&self) -> bool {
        let has_states = self.buffers.iter().any(|buffer| matches!(buffer.source, Source::State { .. }));
        has_states || self.tasks.iter().any(|task| task.launch.reads_the_frame())
    }

    pub(crate) fn nudges(&self) -> Vec<Nudge> {
        let inputs = self.buffers.iter().filter(|buffer| !matches!(buffer.source, Source::Task));
        Nudge::series(inputs.map(|buffer| buffer.layout.element.scalar))
    }

    pub(crate) fn failure(&self, task: TaskId, frame: u64, cause: &dyn std::fmt::Display) -> RunError {
        let task = &self.tasks[task.0].name;
        RunError::Failed(format!("task `{task}` failed in frame {frame}: {cause}\nThat was in the reference run"))
    }
}

impl ReferenceBuffer {
    fn new(model: &Model, id: BufferId, tolerance: Option<Tolerance>, inputs: &[(BufferId, Data)]) -> Self {
        let buffer = &model[id];
        let given = inputs.iter().find(|(input, _)| *input == id).map(|(_, data)| data);
        let data = || given.or(buffer.data.as_ref()).expect("a buffer that no task writes has data").clone();
        let source = match buffer.previous {
            Some(previous) => Source::State { first: data(), previous },
            None if buffer.writer.is_some() => Source::Task,
            None if buffer.is_constant => Source::Constant(data()),
            None => Source::Stream,
        };
        let is_kept = buffer.is_output || model.buffers.iter().any(|state| state.previous == Some(id));
        Self {
            name: buffer.name.clone(),
            layout: buffer.kernel_layout().clone(),
            tolerance,
            source,
            is_output: buffer.is_output,
            expected: buffer.expected.clone(),
            last_use: buffer.readers.iter().copied().max().filter(|_| !is_kept),
        }
    }

    fn generate(&self, data: &Data, frame: u64) -> Result<Vec<u8>, RunError> {
        let generated = data.generate(&self.name, &self.layout, frame);
        generated.map_err(|cause| RunError::Input(format!("buffer `{}`: {cause}", self.name)))
    }
}

/// Expected outputs are those of the input sets that tuning uses, in each of which a state has its first value.
fn stated_frames(model: &Model) -> u64 {
    if model.buffers.iter().all(|buffer| buffer.expected.is_none()) {
        0
    } else if model.buffers.iter().any(|buffer| buffer.previous.is_some()) {
        1
    } else {
        model.input_sets
    }
}

/// Each task may differ from its reference by its tolerance, so along a path the relative tolerances of floats add up.
fn accumulated_tolerances(model: &Model) -> Vec<Option<Tolerance>> {
    let mut tolerances: Vec<_> = model.buffers.iter().map(|buffer| buffer.tolerance).collect();
    let is_float = |id: &BufferId| model[*id].kernel_layout().element.scalar.is_float();
    for task in &model.tasks {
        let inputs = task.ports.iter().filter_map(|port| port.from).filter(is_float);
        let computed = inputs.filter(|id| model[*id].writer.is_some());
        let upstream = computed.filter_map(|id| tolerances[id.0]).fold(Tolerance::default(), Tolerance::union);
        for output in task.ports.iter().filter_map(|port| port.to).filter(is_float) {
            tolerances[output.0] = tolerances[output.0].map(|own| own.after(upstream));
        }
    }
    tolerances
}

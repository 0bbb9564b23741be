//! An application: tasks, and the buffers that join them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::attachments::SuppliedReference;
use crate::data::{Check, Compare, Data, Layout, Tolerance, Type};
use crate::device::{Api, BothWays};
use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile};
use crate::expr::{Scope, Stored, Term, Value};
pub use crate::id::{BufferId, TaskId};
use crate::image::{Image, ImageFormat};
use crate::kernel::Kernel;
use crate::quality::Quality;
use crate::stop::Stop;
use crate::units::Nanos;

/// Tuning takes so many of the user's frames, unless the model has more input sets.
const SAMPLED_FRAMES: u64 = 4;

#[derive(Debug, Clone)]
pub struct Model {
    pub name: String,
    pub file: Arc<SourceFile>,
    pub(crate) source_files: Vec<PathBuf>,
    /// The model's own constants, before any task replaces one.
    pub constants: Scope,
    /// Every task comes after those that it reads from.
    pub tasks: Vec<Task>,
    pub buffers: Vec<Buffer>,
    /// Groups that must share a device: the user's, each loop's tasks, and the readers and writer of each state.
    pub together: Vec<Vec<TaskId>>,
    pub loops: Vec<Loop>,
    pub qualities: Vec<Quality>,
    /// By the name of their task, which has a kernel and is in no loop.
    pub supplied_references: BTreeMap<String, SuppliedReference>,
    /// How many sets of inputs a candidate's time is averaged over.
    pub input_sets: u64,
    /// The model's own default for `--budget`.
    pub budget: Option<u64>,
    /// The model's own default for `--stages`.
    pub stages: Option<Stages>,
    pub is_t1: bool,
    /// Why a T1 file can be pruned and replayed, but not run.
    pub unrunnable: Option<Diagnostics>,
    pub warnings: Diagnostics,
}

#[derive(Debug, Clone)]
pub struct Task {
    pub name: String,
    pub location: Location,
    /// `None` for a task that has only times written by hand.
    pub kernel: Option<Arc<Kernel>>,
    pub ports: Vec<TaskPort>,
    /// By device name. A time written by hand replaces tuning on that device.
    pub times: Vec<WrittenTime>,
    /// Bytes that it takes beside its buffers.
    pub memory: u64,
    pub pin: Option<DeviceMention>,
    pub forbid: Vec<DeviceMention>,
    pub share_tuning: bool,
    /// Whether the model says that it keeps something from one frame to the next.
    pub is_stateful: bool,
    /// A position among the model's loops.
    pub in_loop: Option<usize>,
}

/// How a pipeline's stages are laid over the devices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stages {
    /// A frame visits each device at most once.
    One,
    /// A frame may come back to a device.
    Many,
    /// A stage may have several devices, which share its frames.
    Replicated,
    /// The fastest of all ways to run, found by rehearsal.
    Auto,
}

/// Tasks that run again and again within one frame.
#[derive(Debug, Clone)]
pub struct Loop {
    pub name: String,
    pub location: Location,
    /// They follow each other in the model's order.
    pub tasks: Vec<TaskId>,
    pub carries: Vec<Carry>,
    /// It is tested after each round. Without it, the loop runs all its rounds.
    pub until: Option<Until>,
    pub max_rounds: u64,
    /// Whether only what its last round leaves is compared, since the rounds race.
    pub has_free_rounds: bool,
}

/// A round finds in `read` what the last one left in `written`. The first finds the buffer's own contents.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Carry {
    pub read: BufferId,
    pub written: BufferId,
}

#[derive(Debug, Clone)]
pub struct Until {
    pub text: String,
    /// It reads the frame, the round as the iteration, and these numbers.
    pub term: Term,
    pub numbers: Vec<(Stored, BufferId)>,
}

/// A device's name in a model. Only a platform can confirm that there is such a device.
#[derive(Debug, Clone)]
pub struct DeviceMention {
    pub device: String,
    pub location: Location,
}

/// A time on one device, written by hand.
#[derive(Debug, Clone)]
pub struct WrittenTime {
    pub device: String,
    pub location: Location,
    pub time: Nanos,
}

/// A task's use of a buffer. An update in place has both ends.
#[derive(Debug, Clone)]
pub struct TaskPort {
    /// The kernel's argument, or the name by which a size or a scalar reads the buffer. Without a kernel it is the buffer's name.
    pub argument: String,
    /// The other arguments that get the very same memory.
    pub aliases: Vec<String>,
    pub from: Option<BufferId>,
    pub to: Option<BufferId>,
}

#[derive(Debug, Clone)]
pub struct Buffer {
    pub name: String,
    pub location: Location,
    /// `None` if only tasks without kernels use it.
    pub layout: Option<Layout>,
    /// Its writer has it as this image, or without a writer its first reader. Any other use takes a copy.
    pub image: Option<Image>,
    pub bytes: u64,
    pub writer: Option<TaskId>,
    pub readers: Vec<TaskId>,
    pub is_output: bool,
    /// Uploaded once, not in every frame.
    pub is_constant: bool,
    /// For a state: the buffer whose value in the last frame it holds.
    pub previous: Option<BufferId>,
    /// For a buffer that no task writes. A state holds this in the first frame.
    pub data: Option<Data>,
    pub fill: Option<Value>,
    pub expected: Option<Data>,
    pub compare: Compare,
    /// Whether a loop with free rounds writes it.
    pub is_free_in_rounds: bool,
    /// `None` if it is not verified.
    pub tolerance: Option<Tolerance>,
    /// The times of its copies that are written by hand.
    pub copy_times: BothWays<Vec<WrittenTime>>,
}

impl Model {
    pub fn task_ids(&self) -> impl Iterator<Item = TaskId> + use<> {
        (0..self.tasks.len()).map(TaskId)
    }

    pub fn buffer_ids(&self) -> impl Iterator<Item = BufferId> + use<> {
        (0..self.buffers.len()).map(BufferId)
    }

    /// Its kernels' sources with their includes, and its data.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let of_buffers = self.buffers.iter().flat_map(|buffer| buffer.data.iter().chain(&buffer.expected));
        let data = of_buffers.chain(self.qualities.iter().flat_map(|quality| &quality.truth));
        self.source_files.iter().chain(data.flat_map(Data::paths))
    }

    /// Its tasks' kernels, and their references.
    fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        let tuned = self.tasks.iter().filter_map(|task| task.kernel.as_deref());
        tuned.flat_map(|kernel| std::iter::once(kernel).chain(kernel.reference.as_deref()))
    }

    pub fn image_formats(&self) -> BTreeSet<ImageFormat> {
        let arguments = self.kernels().flat_map(|kernel| &kernel.arguments);
        arguments.filter_map(|argument| Some(argument.image?.format)).collect()
    }

    /// Whether a CPU would run any of its kernels as a native function.
    pub fn has_native_code(&self) -> bool {
        self.kernels().any(|kernel| kernel.is_native_on_a_cpu())
    }

    /// Whether it can run without any driver.
    pub fn is_all_native(&self) -> bool {
        self.has_native_code() && self.kernels().all(|kernel| kernel.is_native_on_a_cpu())
    }

    /// The API for a GPU that both reach. It is CUDA if a kernel has a source for that, unless OpenCL runs all the same
    /// kernels and more.
    pub fn gpu_api(&self) -> Api {
        let is_only_for = |api, other| self.kernels().any(|own| own.runs_on_a_gpu(api) && !own.runs_on_a_gpu(other));
        let opencl_runs_more = is_only_for(Api::OpenCl, Api::Cuda) && !is_only_for(Api::Cuda, Api::OpenCl);
        let has_cuda = self.kernels().any(|kernel| kernel.runs_on_a_gpu(Api::Cuda));
        if has_cuda && !opencl_runs_more { Api::Cuda } else { Api::OpenCl }
    }

    /// Whether a task has only CUDA sources, and no times written by hand.
    pub fn needs_cuda(&self) -> bool {
        let measured = self.tasks.iter().filter(|task| task.times.is_empty());
        let mut sources = measured.filter_map(|task| Some(&task.kernel.as_ref()?.sources));
        sources.any(|own| !own.is_empty() && own.iter().all(|source| source.language.is_cuda()))
    }

    /// Whether `buffer` keeps its value for the next frame.
    pub(crate) fn feeds_a_state(&self, buffer: BufferId) -> bool {
        self.buffers.iter().any(|state| state.previous == Some(buffer))
    }

    /// For each task, whether it must see the frames one after another: it says so, or it reads or feeds a state.
    pub fn stateful_tasks(&self) -> Vec<bool> {
        let mut are_stateful: Vec<_> = self.tasks.iter().map(|task| task.is_stateful).collect();
        for state in &self.buffers {
            let Some(followed) = state.previous else { continue };
            for task in state.readers.iter().chain(&self[followed].writer) {
                are_stateful[task.0] = true;
            }
        }
        are_stateful
    }

    /// Whether an update in place may overwrite it, because nothing else needs it.
    pub fn is_expendable(&self, id: BufferId) -> bool {
        let buffer = &self[id];
        let ports = buffer.readers.iter().flat_map(|reader| &self[*reader].ports);
        let mut reads = ports.filter(|port| port.from == Some(id));
        let is_stored_alike = reads.next().is_some_and(|port| self[port.buffer()].image == buffer.image);
        let is_kept = buffer.is_output || buffer.is_constant || buffer.previous.is_some();
        !is_kept && is_stored_alike && reads.next().is_none() && !self.feeds_a_state(id) && !self.outlasts_a_round(id)
    }

    /// Whether a loop needs `id` again after a task has read it: in the next round, or to test for the end.
    fn outlasts_a_round(&self, id: BufferId) -> bool {
        let buffer = &self[id];
        let own_loop = buffer.writer.and_then(|writer| self[writer].in_loop);
        let is_inside = |reader: &TaskId| self[*reader].in_loop == own_loop;
        let enters_a_loop = buffer.readers.iter().any(|reader| self[*reader].in_loop.is_some() && !is_inside(reader));
        let is_needed_at_the_end = own_loop.is_some_and(|own| self.loops[own].needs_at_the_end(id));
        enters_a_loop || (is_needed_at_the_end && buffer.readers.iter().any(is_inside))
    }

    pub fn loop_of(&self, task: TaskId) -> Option<&Loop> {
        self[task].in_loop.map(|position| &self.loops[position])
    }

    /// The number that an input set has among the user's frames.
    pub fn frame_of_input_set(&self, set: u64) -> u64 {
        let in_a_sample = |buffer: &Buffer| match &buffer.data {
            Some(Data::Sample(_, frames)) => frames.get(set as usize).copied(),
            _ => None,
        };
        self.buffers.iter().find_map(in_a_sample).unwrap_or(set)
    }

    /// Gives some inputs the user's frames. What the model expects of its outputs does not hold for those.
    pub fn replace_inputs(&mut self, inputs: &[(BufferId, Data)]) {
        let most = self.input_sets.max(SAMPLED_FRAMES);
        for (id, data) in inputs {
            let sample = data.clone().sample(most);
            self.input_sets = self.input_sets.max(sample.frames().unwrap_or(1));
            self.buffers[id.0].data = Some(sample);
        }
        if !inputs.is_empty() {
            for buffer in &mut self.buffers {
                buffer.expected = None;
            }
            for quality in &mut self.qualities {
                quality.truth = None;
            }
        }
    }

    /// The buffers that a task copies on its device before it updates them in place.
    pub fn duplicated_by(&self, task: TaskId) -> impl Iterator<Item = &Buffer> {
        let in_place = self[task].ports.iter().filter_map(|port| port.to.and(port.from));
        in_place.filter(|from| !self.is_expendable(*from)).map(|from| &self[from])
    }

    /// Each device name that the model mentions, with the place.
    pub fn device_mentions(&self) -> Vec<(&str, &Location)> {
        let times = self.tasks.iter().flat_map(|task| &task.times);
        let copies = self.buffers.iter().flat_map(|buffer| buffer.copy_times.h2d.iter().chain(&buffer.copy_times.d2h));
        let limits = self.tasks.iter().flat_map(|task| task.pin.iter().chain(&task.forbid));
        let timed = times.chain(copies).map(|named| (&named.device[..], &named.location));
        timed.chain(limits.map(|named| (&named.device[..], &named.location))).collect()
    }
}

impl Task {
    pub fn written_time(&self, device: &str) -> Option<Nanos> {
        self.times.iter().find(|written| written.device == device).map(|written| written.time)
    }

    /// Whether its pin and its forbidden devices leave it this one.
    pub fn may_use(&self, device: &str) -> bool {
        self.pin.as_ref().is_none_or(|pin| pin.device == device)
            && self.forbid.iter().all(|named| named.device != device)
    }
}

impl Loop {
    pub fn last_task(&self) -> TaskId {
        self.tasks[self.tasks.len() - 1]
    }

    /// Whether a round carries `buffer` over, or tests it.
    pub fn needs_at_the_end(&self, buffer: BufferId) -> bool {
        let mut tested = self.until.iter().flat_map(|until| &until.numbers);
        self.carries.iter().any(|carry| carry.written == buffer) || tested.any(|(_, own)| *own == buffer)
    }
}

impl TaskPort {
    pub fn serves(&self, argument: &str) -> bool {
        self.argument == argument || self.aliases.iter().any(|alias| alias == argument)
    }

    /// The buffer that it writes, or else the one that it reads.
    pub fn buffer(&self) -> BufferId {
        self.to.or(self.from).expect("a port has at least one end")
    }
}

impl Buffer {
    /// Whether the host sends it anew in every frame.
    pub fn is_streamed(&self) -> bool {
        self.writer.is_none() && !self.is_constant && self.previous.is_none()
    }

    pub fn is_used_by(&self, task: TaskId) -> bool {
        self.writer == Some(task) || self.readers.contains(&task)
    }

    pub fn kernel_layout(&self) -> &Layout {
        self.layout.as_ref().expect("a buffer that a kernel uses has a layout")
    }

    /// A buffer that only tasks without kernels use is so many bytes.
    pub fn layout_or_bytes(&self) -> Layout {
        self.layout.clone().unwrap_or(Layout::new(Type::BYTE, vec![self.bytes]))
    }

    /// As [`Self::check`], for the result of one launch.
    pub fn check_of_a_launch(&self) -> Option<Check> {
        self.check().filter(|_| !self.is_free_in_rounds)
    }

    /// `None` if it is not verified.
    pub fn check(&self) -> Option<Check> {
        Some(Check { layout: self.layout.clone()?, compare: self.compare, tolerance: self.tolerance? })
    }

    /// What the host puts in it, in one input set.
    pub fn input(&self, frame: u64, stop: &Stop) -> Result<Vec<u8>, Diagnostics> {
        let data = self.data.as_ref().expect("a kernel's input has data");
        // A state with a list of files has one for each input set.
        let differs_by_set = self.is_streamed() || (self.previous.is_some() && data.paths().len() > 1);
        self.generate(data, if differs_by_set { frame } else { 0 }, stop)
    }

    /// A mistake for each of its files that does not hold its layout.
    pub fn unreadable_files(&self) -> Vec<Diagnostic> {
        let mut mistakes = Vec::new();
        for data in self.data.iter().chain(&self.expected).filter(|_| self.layout.is_some()) {
            for frame in 0..data.paths().len() as u64 {
                if let Err(Diagnostics(found)) = self.generate(data, frame, &Stop::default()) {
                    mistakes.extend(found);
                }
            }
        }
        mistakes
    }

    pub fn generate(&self, data: &Data, frame: u64, stop: &Stop) -> Result<Vec<u8>, Diagnostics> {
        data.generate_until(&self.name, self.kernel_layout(), frame, stop).map_err(|cause| {
            Diagnostic::error(format!("buffer `{}`: {cause}", self.name)).at(self.location.clone()).into()
        })
    }
}

/// Whether `family` stands for `name`: `cost` stands for itself and for every `cost[...]`.
pub fn is_instance(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}

/// Every name that stands for `name`: `a[1][2]` has `a`, `a[1]` and itself.
pub(crate) fn families(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('[').map(|(bracket, _)| &name[..bracket]).chain([name])
}

impl Index<TaskId> for Model {
    type Output = Task;
    fn index(&self, id: TaskId) -> &Task {
        &self.tasks[id.0]
    }
}

impl Index<BufferId> for Model {
    type Output = Buffer;
    fn index(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.0]
    }
}

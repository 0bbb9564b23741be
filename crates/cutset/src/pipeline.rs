//! Runs a plan inside the caller's process, with neither a solver nor a store.

use std::path::Path;

use cutset_device::native::SuppliedTask;
use cutset_model::device::Api;
use cutset_model::model::{Buffer, Model};
use cutset_plan::plan::Plan;
use cutset_runtime::{Job, PipelineOptions, RunError, RunningPipeline};

/// A running pipeline. Frames come out in the order in which they went in, and its OpenCL tasks allocate
/// nothing for them.
///
/// Its kernels run in this process, so one that writes out of bounds on a CPU device can crash it. `cutset run` shows
/// that beforehand, in a process of its own.
pub struct Pipeline {
    running: RunningPipeline,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    in_flight: usize,
}

/// One of a pipeline's inputs or outputs. Its bytes are laid out as on the device.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Port {
    name: String,
    element: String,
    shape: Vec<u64>,
    bytes: usize,
}

/// One of a model's tasks, as a closure.
pub struct Task {
    name: String,
    work: SuppliedTask,
}

/// Why a pipeline cannot start or go on. Its text is meant for a person.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model, the plan, or a file that the model names is at fault.
    #[error("{0}")]
    Input(String),
    /// The machine lacks OpenCL, one of the plan's devices, or memory.
    #[error("{0}")]
    Machine(String),
    /// A task failed, or one launch ran for more than 10 seconds. The pipeline has ended.
    #[error("{0}")]
    Failed(String),
    /// A frame must be taken before another can be pushed.
    #[error("the pipeline is full; take a frame first")]
    Full,
}

impl Pipeline {
    /// Builds the plan's kernels, uploads the constants and starts a thread for each stage.
    pub fn load(model: impl AsRef<Path>, plan: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(model, plan, Vec::new())
    }

    /// As [`Self::load`], with some of the tasks done by this program. The plan must have each of them on a CPU.
    pub fn load_with(model: impl AsRef<Path>, plan: impl AsRef<Path>, tasks: Vec<Task>) -> Result<Self, Error> {
        let plan = Plan::load(plan.as_ref()).map_err(|cause| Error::Input(cause.to_string()))?;
        let model = Model::load(model.as_ref(), &plan.set).map_err(|cause| Error::Input(cause.to_string()))?;
        Self::start(&model, &plan, tasks)
    }

    /// For the project's own front ends, which have a model in memory.
    #[doc(hidden)]
    pub fn start(model: &Model, plan: &Plan, tasks: Vec<Task>) -> Result<Self, Error> {
        let mut found = Vec::new();
        for api in [Api::OpenCl, Api::Cuda].into_iter().filter(|api| plan.uses(*api)) {
            found.extend(
                cutset_device::system_driver().discover(api).map_err(|cause| Error::Machine(cause.to_string()))?,
            );
        }
        let devices = plan.devices_among(&found).map_err(|cause| Error::Machine(cause.to_string()))?;

        let mut options = PipelineOptions::default();
        for Task { name, work } in tasks {
            let id = model.task_ids().find(|id| model[*id].name == name);
            options.supplied.insert(id.ok_or_else(|| Error::Input(format!("the model has no task `{name}`")))?, work);
        }
        let supplied: Vec<_> = options.supplied.keys().copied().collect();
        let mut job = Job::with_supplied(model, &devices, &plan.stages, plan.flow, &supplied).map_err(Error::of)?;
        job.least_period = plan.least_period_ns;
        let ports =
            |is_one: fn(&Buffer) -> bool| model.buffers.iter().filter(|buffer| is_one(buffer)).map(Port::of).collect();
        Ok(Self {
            running: RunningPipeline::start(job, options).map_err(Error::of)?,
            inputs: ports(Buffer::is_streamed),
            outputs: ports(|buffer| buffer.is_output),
            in_flight: 0,
        })
    }

    /// What each frame needs.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// What each frame gives.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// Whether a frame must be taken before another is pushed. Keeping it full gives the highest throughput.
    pub fn is_full(&self) -> bool {
        self.in_flight == self.running.capacity()
    }

    /// Sends a frame. `fill` writes each input straight into pinned memory, which holds an older frame until then.
    pub fn push(&mut self, mut fill: impl FnMut(&Port, &mut [u8])) -> Result<(), Error> {
        if self.is_full() {
            return Err(Error::Full);
        }
        let fill = |input: usize, bytes: &mut [u8]| {
            fill(&self.inputs[input], bytes);
            Ok(())
        };
        self.running.push(fill).map_err(Error::of)?;
        self.in_flight += 1;
        Ok(())
    }

    /// Waits for the oldest frame, and shows `read` each of its outputs. Returns false at once if there is none.
    pub fn take(&mut self, mut read: impl FnMut(&Port, &[u8])) -> Result<bool, Error> {
        if self.in_flight == 0 {
            return Ok(false);
        }
        let read = |output: usize, bytes: &[u8]| {
            read(&self.outputs[output], bytes);
            Ok(())
        };
        self.running.take(read).map_err(Error::of)?;
        self.in_flight -= 1;
        Ok(true)
    }
}

impl Task {
    /// `work` is called once for each frame, in order, on its device's cores and in its device's memory.
    ///
    /// It gets the frame's number, the buffers that the task only reads, and those that it writes or updates. Both
    /// are in the order of the kernel's `args`, or of `reads` and `writes`. An error or a panic ends the pipeline.
    pub fn new(
        name: &str,
        work: impl FnMut(u64, &[&[u8]], &mut [&mut [u8]]) -> Result<(), String> + Send + 'static,
    ) -> Self {
        Self { name: name.to_owned(), work: cutset_device::native::supplied_task(work) }
    }
}

impl Port {
    /// The buffer's name in the model.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type as the model has it, such as `f32` or `u8x4`.
    pub fn element(&self) -> &str {
        &self.element
    }

    /// Its extents in elements, the slowest dimension first.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// Its size in one frame.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn of(buffer: &Buffer) -> Self {
        let layout = buffer.layout_or_bytes();
        Self {
            name: buffer.name.clone(),
            element: layout.element.to_string(),
            shape: layout.shape,
            bytes: buffer.bytes as usize,
        }
    }
}

impl Error {
    fn of(error: RunError) -> Self {
        match error {
            RunError::Input(cause) => Self::Input(cause),
            RunError::Machine(cause) => Self::Machine(cause),
            other => Self::Failed(other.to_string()),
        }
    }
}

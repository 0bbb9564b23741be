//! Executes a [`ReferenceRun`] in the plainest way: every value lives on the host, and every launch gets new buffers
//! for all but the constants that it only reads.

use std::rc::Rc;
use std::time::{Duration, Instant};

use cutset_device::backend::DeviceMemory;
use cutset_device::{Backend, DeviceError, Driver, Runnable};
use cutset_model::data::Nudge;
use cutset_model::device::DeviceId;
use cutset_model::model::{BufferId, TaskId};
use rustc_hash::FxHashMap;

use super::constants::DeviceConstants;
use super::description::{ReferencePort, ReferenceRun, Source};
use crate::error::RunError;
use crate::inputs::Inputs;
use crate::launches::Builds;
use crate::task_in_frame::TaskInFrame;

/// A launch's deadline is late by at most this.
const HEARTBEAT: Duration = Duration::from_millis(20);

/// Hears of the task and the frame whenever a launch's deadline starts, and `None` when the task has ended.
pub(crate) type Watch<'a> = &'a dyn Fn(Option<TaskInFrame>);

/// A buffer's bytes on the host.
pub(crate) type Contents = Rc<Vec<u8>>;

type Values = FxHashMap<BufferId, Contents>;

pub(crate) struct Interpreter<'a> {
    run: &'a ReferenceRun,
    inputs: &'a Inputs<'a>,
    watch: Watch<'a>,
    /// One for each device.
    backends: Vec<Box<dyn Backend>>,
    /// One for each task.
    runnables: Vec<Runnable>,
    constants: DeviceConstants,
}

/// One sequence of frames, and what it carries from each to the next.
pub(crate) struct History {
    next_frame: u64,
    /// The change that it makes to every input.
    nudge: Option<Nudge>,
    /// Whether expected contents replace what the kernels wrote.
    follows_expectations: bool,
    /// The constants and the states.
    carried: Values,
}

impl History {
    pub fn as_expected() -> Self {
        Self { follows_expectations: true, ..Self::of_kernels(None) }
    }

    /// A history that only the kernels decide, whatever the model expects.
    pub fn of_kernels(nudge: Option<Nudge>) -> Self {
        Self { next_frame: 0, nudge, follows_expectations: false, carried: Values::default() }
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(
        run: &'a ReferenceRun,
        driver: &dyn Driver,
        inputs: &'a Inputs<'a>,
        watch: Watch<'a>,
    ) -> Result<Self, RunError> {
        let backends = driver.open(&run.devices)?;
        let mut builds = Builds::default();
        let mut runnables = Vec::new();
        for (task, launch) in run.tasks.iter().zip(&run.launches.0) {
            let prepared = builds.prepare(task.device, &*backends[task.device.0], launch);
            runnables.push(prepared.map_err(|cause| RunError::does_not_build(&task.name, &cause))?);
        }
        Ok(Self { run, inputs, watch, backends, runnables, constants: DeviceConstants::new(run) })
    }

    /// Returns the outputs of the history's next frame.
    pub fn next_frame(&mut self, history: &mut History) -> Result<Vec<Contents>, RunError> {
        let run = self.run;
        let mut values = self.given_values(history)?;
        for (id, task) in (0..).map(TaskId).zip(&run.tasks) {
            self.execute(id, history, &mut values)?;
            for input in task.ports.iter().filter_map(|port| port.from) {
                if run.buffers[input.0].last_use == Some(id) {
                    values.remove(&input);
                }
            }
        }

        let mut outputs = Vec::new();
        for (id, buffer) in (0..).map(BufferId).zip(&run.buffers) {
            if let Source::State { previous, .. } = buffer.source {
                history.carried.insert(id, values[&previous].clone());
            }
            if buffer.is_output {
                outputs.push(values[&id].clone());
            }
        }
        history.next_frame += 1;
        Ok(outputs)
    }

    /// Fails if a kernel has written to a constant.
    pub fn finish(self) -> Result<(), RunError> {
        self.constants.check_unchanged(self.run, &self.backends)
    }

    /// The contents of every buffer that no task writes, in the history's next frame.
    fn given_values(&self, history: &mut History) -> Result<Values, RunError> {
        let frame = history.next_frame;
        let mut values = Values::default();
        for (id, buffer) in (0..).map(BufferId).zip(&self.run.buffers) {
            match &buffer.source {
                Source::Stream => {
                    let input = values.len();
                    let mut contents = vec![0; buffer.layout.bytes() as usize];
                    self.inputs.fill(input, frame, &mut contents)?;
                    values.insert(id, self.nudged(history, id, contents));
                }
                Source::Constant(data) | Source::State { first: data, .. } if frame == 0 => {
                    let contents = self.nudged(history, id, buffer.generate(data, 0)?);
                    history.carried.insert(id, contents);
                }
                _ => {}
            }
        }
        values.extend(history.carried.clone());
        Ok(values)
    }

    fn nudged(&self, history: &History, buffer: BufferId, mut contents: Vec<u8>) -> Contents {
        if let Some(nudge) = history.nudge {
            let stream = history.next_frame * self.run.buffers.len() as u64 + buffer.0 as u64;
            nudge.apply_to(&self.run.buffers[buffer.0].layout.element, &mut contents, stream);
        }
        Rc::new(contents)
    }

    /// Runs one task, and adds what it writes to `values`.
    fn execute(&mut self, id: TaskId, history: &History, values: &mut Values) -> Result<(), RunError> {
        let run = self.run;
        let task = &run.tasks[id.0];
        let work = TaskInFrame { task: id, frame: history.next_frame };

        let mut slots = Vec::new();
        for &port in &task.ports {
            slots.push(self.buffer_for(task.device, port, history, values)?);
        }
        for private in &run.launches[id].private {
            slots.push(Rc::new(self.backends[task.device.0].allocate_zeroed(private.bytes as usize)?));
        }
        self.launch(work, &slots).map_err(|cause| run.failure(work, &cause))?;

        for (port, memory) in task.ports.iter().zip(slots) {
            let Some(output) = port.to else { continue };
            let buffer = &run.buffers[output.0];
            let contents = match &buffer.expected {
                Some(expected) if history.follows_expectations && work.frame < expected.count => {
                    buffer.generate(&expected.data, work.frame)?
                }
                _ => download(&*self.backends[task.device.0], &memory)?,
            };
            values.insert(output, Rc::new(contents));
        }
        Ok(())
    }

    /// A buffer with the port's input, or with zeros if it has none.
    fn buffer_for(
        &mut self,
        device: DeviceId,
        port: ReferencePort,
        history: &History,
        values: &Values,
    ) -> Result<Rc<DeviceMemory>, RunError> {
        let backend = &*self.backends[device.0];
        let bytes = self.run.port_bytes(port) as usize;
        let Some(input) = port.from else { return Ok(Rc::new(backend.allocate_zeroed(bytes)?)) };

        let is_constant = matches!(self.run.buffers[input.0].source, Source::Constant(_));
        let stays_as_it_is = is_constant && port.to.is_none() && history.nudge.is_none();
        if stays_as_it_is && let Some(kept) = self.constants.get(device, backend, input, &values[&input])? {
            return Ok(kept);
        }
        let memory = backend.allocate(bytes)?;
        backend.write(&memory, 0, &values[&input])?;
        Ok(Rc::new(memory))
    }

    /// It waits for each command in turn, since the deadline is for one.
    fn launch(&mut self, work: TaskInFrame, slots: &[Rc<DeviceMemory>]) -> Result<(), DeviceError> {
        let watch = self.watch;
        let backend = &*self.backends[self.run.tasks[work.task.0].device.0];
        let mut last_told = Instant::now();
        let wait = |command| {
            backend.wait(command)?;
            backend.forget_commands();
            if last_told.elapsed() > HEARTBEAT {
                watch(Some(work));
                last_told = Instant::now();
            }
            Ok(())
        };
        watch(Some(work));
        let outcome = self.runnables[work.task.0].enqueue(backend, |slot| &slots[slot], work.frame, wait);
        watch(None);
        outcome
    }
}

fn download(backend: &dyn Backend, memory: &DeviceMemory) -> Result<Vec<u8>, DeviceError> {
    let mut contents = vec![0; memory.bytes()];
    backend.read(memory, 0, &mut contents)?;
    Ok(contents)
}

//! Executes a [`ReferenceRun`] in the plainest way: every value lives on the host, and every launch gets new buffers
//! for all but the constants that it only reads.

use std::rc::Rc;
use std::time::{Duration, Instant};

use cutset_device::backend::DeviceMemory;
use cutset_device::{Backend, DeviceError, Driver, Runnable, Turn};
use cutset_model::data::Nudge;
use cutset_model::device::DeviceId;
use cutset_model::model::{BufferId, TaskId};
use cutset_plan::launch::Reading;
use rustc_hash::FxHashMap;

use super::constants::DeviceConstants;
use super::description::{ReferenceLoop, ReferencePort, ReferenceRun, Source};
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
            let prepared = builds.prepare(&run.devices[task.device.0], 0, &*backends[task.device.0], launch);
            runnables.push(prepared.map_err(|cause| RunError::does_not_build(&task.name, &cause))?);
        }
        Ok(Self { run, inputs, watch, backends, runnables, constants: DeviceConstants::new(run) })
    }

    /// Returns the outputs of the history's next frame.
    pub fn next_frame(&mut self, history: &mut History) -> Result<Vec<Contents>, RunError> {
        let run = self.run;
        let mut values = self.given_values(history)?;
        let mut next = 0;
        while next < run.tasks.len() {
            let own_loop = run.loops.iter().find(|own| own.tasks[0] == TaskId(next));
            match own_loop {
                Some(own) => self.execute_loop(own, history, &mut values)?,
                None => self.execute(TaskId(next), 0, history, &mut values)?,
            }
            let done = next..next + own_loop.map_or(1, |own| own.tasks.len());
            next = done.end;
            for id in done.map(TaskId) {
                self.settle(id, history, &mut values)?;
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

    /// What a round carries over replaces the loop's input, which is put back for any later task that reads it.
    fn execute_loop(&mut self, own: &ReferenceLoop, history: &History, values: &mut Values) -> Result<(), RunError> {
        let frame = history.next_frame;
        let entering: Vec<_> = own.carries.iter().map(|carry| (carry.read, values[&carry.read].clone())).collect();
        for round in 0.. {
            for &task in &own.tasks {
                self.execute(task, round, history, values)?;
            }
            let number = |reading: &Reading| {
                let bytes = &values[&BufferId(reading.slot)][reading.offset..][..reading.scalar.bytes()];
                Some(reading.scalar.decode(bytes))
            };
            let numbers: Vec<_> = own.end.readings.iter().map(number).collect();
            let ending = own.end.is_reached(frame, round, &numbers);
            if ending.map_err(|cause| RunError::stopped_loop(&own.name, frame, &cause))? {
                break;
            }
            for carry in &own.carries {
                values.insert(carry.read, values[&carry.written].clone());
            }
        }
        values.extend(entering);
        Ok(())
    }

    /// Runs one task, and adds what it writes to `values`.
    fn execute(&mut self, id: TaskId, round: u64, history: &History, values: &mut Values) -> Result<(), RunError> {
        let run = self.run;
        let task = &run.tasks[id.0];
        let work = TaskInFrame { task: id, frame: history.next_frame };

        let mut slots = Vec::new();
        for &port in &task.ports {
            slots.push(self.buffer_for(task.device, port, history, values)?);
        }
        for private in &run.launches[id].private {
            slots.push(Rc::new(self.backends[task.device.0].allocate_zeroed(private.bytes as usize, private.image)?));
        }
        self.launch(work, round, &slots).map_err(|cause| run.failure(work, &cause))?;

        for (port, memory) in task.ports.iter().zip(slots) {
            let Some(output) = port.to else { continue };
            values.insert(output, Rc::new(self.backends[task.device.0].download(&memory)?));
        }
        Ok(())
    }

    /// After a task's last run in a frame, expected contents replace its outputs, and its inputs may go.
    fn settle(&self, id: TaskId, history: &History, values: &mut Values) -> Result<(), RunError> {
        let frame = history.next_frame;
        let ports = &self.run.tasks[id.0].ports;
        for output in ports.iter().filter_map(|port| port.to).filter(|_| history.follows_expectations) {
            let buffer = &self.run.buffers[output.0];
            if let Some(expected) = buffer.expected.as_ref().filter(|expected| frame < expected.count) {
                values.insert(output, Rc::new(buffer.generate(&expected.data, frame)?));
            }
        }
        for input in ports.iter().filter_map(|port| port.from) {
            if self.run.buffers[input.0].last_use == Some(id) {
                values.remove(&input);
            }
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
        let image = self.run.port_image(device, port);
        let Some(input) = port.from else { return Ok(Rc::new(backend.allocate_zeroed(bytes, image)?)) };

        let is_constant = matches!(self.run.buffers[input.0].source, Source::Constant(_));
        let is_carried = self.run.loops.iter().flat_map(|own| &own.carries).any(|carry| carry.read == input);
        let stays_as_it_is = is_constant && !is_carried && port.to.is_none() && history.nudge.is_none();
        if stays_as_it_is && let Some(kept) = self.constants.get(device, backend, input, image, &values[&input])? {
            return Ok(kept);
        }
        let memory = backend.allocate_as(bytes, image)?;
        backend.write(&memory, 0, &values[&input])?;
        Ok(Rc::new(memory))
    }

    /// It waits for each command in turn, since the deadline is for one.
    fn launch(&mut self, work: TaskInFrame, round: u64, slots: &[Rc<DeviceMemory>]) -> Result<(), DeviceError> {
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
        let outcome =
            self.runnables[work.task.0].enqueue(backend, |slot| &slots[slot], Turn { frame: work.frame, round }, wait);
        watch(None);
        outcome
    }
}

//! Executes a [`ReferenceRun`] in the plainest way: every value lives on the host, and every launch gets new buffers.

use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cutset_device::opencl::{self, Command, Memory, Queue, Runnable};
use cutset_model::data::Nudge;
use cutset_model::model::{BufferId, TaskId};
use rustc_hash::FxHashMap;

use super::{ReferenceRun, ReferenceTask, Source};
use crate::RunError;
use crate::inputs::Inputs;

/// A launch's deadline is late by at most this.
const HEARTBEAT: Duration = Duration::from_millis(20);

/// Hears of the task and the frame whenever a launch's deadline starts, and `None` when the task has ended.
pub(crate) type Watch<'a> = &'a dyn Fn(Option<(TaskId, u64)>);

type Contents = Rc<[u8]>;

pub(crate) struct Interpreter<'a> {
    run: &'a ReferenceRun,
    inputs: &'a Inputs<'a>,
    watch: Watch<'a>,
    /// By device.
    queues: Vec<Queue>,
    /// By task.
    runnables: Vec<Runnable>,
}

/// One sequence of frames, and what it carries from each to the next.
pub(crate) struct History {
    next_frame: u64,
    nudge: Option<Nudge>,
    stated_frames: u64,
    /// The constants and the states.
    carried: FxHashMap<BufferId, Contents>,
}

impl History {
    pub fn of(run: &ReferenceRun) -> Self {
        Self { stated_frames: run.stated_frames, ..Self::of_kernels(None) }
    }

    /// A history that only the kernels decide, whatever the model expects.
    pub fn of_kernels(nudge: Option<Nudge>) -> Self {
        Self { next_frame: 0, nudge, stated_frames: 0, carried: FxHashMap::default() }
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(run: &'a ReferenceRun, inputs: &'a Inputs<'a>, watch: Watch<'a>) -> Result<Self, RunError> {
        let handles = opencl::open(&run.devices)?;
        let mut programs = FxHashMap::default();
        let mut runnables = Vec::new();
        for task in &run.tasks {
            let handle = &handles[task.device];
            let unbuilt = |cause| RunError::Failed(format!("task `{}` does not build: {cause}", task.name));
            let program = match programs.entry((task.device, &task.launch.program)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(handle.build(&task.launch.program).map_err(unbuilt)?),
            };
            runnables.push(program.prepare(handle, task.launch.clone()).map_err(unbuilt)?);
        }
        let queues = handles.iter().map(|handle| handle.queue()).collect::<Result<_, _>>()?;
        Ok(Self { run, inputs, watch, queues, runnables })
    }

    /// The outputs of the history's next frame.
    pub fn next_frame(&mut self, history: &mut History) -> Result<Vec<Contents>, RunError> {
        let run = self.run;
        let frame = history.next_frame;
        let mut values = self.given_values(history)?;
        for (id, task) in (0..).map(TaskId).zip(&run.tasks) {
            for (output, written) in self.execute(id, frame, &values)? {
                let buffer = &run.buffers[output.0];
                let stated = buffer.expected.as_ref().filter(|_| frame < history.stated_frames);
                let contents = stated.map_or(Ok(written), |data| buffer.generate(data, frame))?;
                values.insert(output, contents.into());
            }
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

    /// The contents of every buffer that no task writes.
    fn given_values(&self, history: &mut History) -> Result<FxHashMap<BufferId, Contents>, RunError> {
        let frame = history.next_frame;
        let mut streamed = FxHashMap::default();
        for (id, buffer) in (0..).map(BufferId).zip(&self.run.buffers) {
            let (mut contents, home) = match &buffer.source {
                Source::Stream => {
                    let mut contents = vec![0; buffer.layout.bytes() as usize];
                    self.inputs.fill(streamed.len(), frame, &mut contents)?;
                    (contents, &mut streamed)
                }
                Source::Constant(data) | Source::State { first: data, .. } if frame == 0 => {
                    (buffer.generate(data, 0)?, &mut history.carried)
                }
                _ => continue,
            };
            if let Some(nudge) = history.nudge {
                let stream = frame * self.run.buffers.len() as u64 + id.0 as u64;
                nudge.apply(buffer.layout.element.scalar, &mut contents, stream);
            }
            home.insert(id, Contents::from(contents));
        }
        Ok(streamed.into_iter().chain(history.carried.clone()).collect())
    }

    /// What one task writes.
    fn execute(
        &mut self,
        id: TaskId,
        frame: u64,
        values: &FxHashMap<BufferId, Contents>,
    ) -> Result<Vec<(BufferId, Vec<u8>)>, RunError> {
        let run = self.run;
        let task = &run.tasks[id.0];
        let slots = self.new_buffers(task, values)?;
        self.launch(id, frame, &slots).map_err(|cause| run.failure(id, frame, &cause))?;
        let mut written = Vec::new();
        for (port, memory) in task.ports.iter().zip(&slots) {
            let Some(output) = port.to else { continue };
            let mut contents = vec![0; memory.bytes];
            self.queues[task.device].read(memory, 0, &mut contents)?;
            written.push((output, contents));
        }
        Ok(written)
    }

    /// One for each of the launch's slots. Those that are no input hold zeros.
    fn new_buffers(
        &self,
        task: &ReferenceTask,
        values: &FxHashMap<BufferId, Contents>,
    ) -> Result<Vec<Memory>, RunError> {
        let queue = &self.queues[task.device];
        let zeros = |bytes: u64| {
            let memory = queue.handle().allocate(bytes as usize)?;
            queue.fill(&memory, &[0])?.wait()?;
            Ok::<_, RunError>(memory)
        };
        let mut slots = Vec::new();
        for port in &task.ports {
            let buffer = port.from.or(port.to).expect("a port has at least one end");
            let memory = zeros(self.run.buffers[buffer.0].layout.bytes())?;
            if let Some(input) = port.from {
                queue.write(&memory, 0, &values[&input])?;
            }
            slots.push(memory);
        }
        for private in &task.launch.private {
            slots.push(zeros(private.bytes)?);
        }
        Ok(slots)
    }

    /// It waits for each command in turn, since the deadline is for one.
    fn launch(&mut self, id: TaskId, frame: u64, slots: &[Memory]) -> Result<(), cutset_device::DeviceError> {
        let watch = self.watch;
        let mut ending = Ok(());
        let mut spoke = Instant::now();
        let wait = |command: Command| {
            if ending.is_ok() {
                ending = command.wait();
            }
            if spoke.elapsed() > HEARTBEAT {
                watch(Some((id, frame)));
                spoke = Instant::now();
            }
        };
        watch(Some((id, frame)));
        let queue = &self.queues[self.run.tasks[id.0].device];
        let enqueued = self.runnables[id.0].enqueue(queue, |slot| &slots[slot], frame, wait);
        watch(None);
        ending.and(enqueued)
    }
}

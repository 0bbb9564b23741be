//! What one actor's thread does with each frame.

use std::collections::hash_map::Entry;
use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cutset_device::opencl::{Built, Command, Handle, Memory, Queue, Runnable};
use cutset_model::model::TaskId;
use cutset_model::units::Nanos;
use cutset_plan::launch::Program;
use cutset_plan::layout::{Operation, Place, TaskRun};
use cutset_plan::plan::Work;
use rustc_hash::FxHashMap;

use crate::RunError;
use crate::pipeline::Shared;

pub(crate) struct Station {
    actor: usize,
    device: usize,
    queue: Queue,
    /// For each of its `TaskRun` operations.
    tasks: Vec<Runnable>,
}

/// The commands that an actor has queued and not yet seen end.
#[derive(Default)]
pub(crate) struct Flight {
    pub frame: u64,
    commands: Vec<Command>,
    /// For each command, its operation and its task.
    owners: Vec<(usize, TaskId)>,
    /// When the first was queued.
    began: Nanos,
}

pub(crate) struct Meter {
    /// Summed over the timed frames.
    pub work: Work,
    /// An operation, a frame, and the start and end.
    pub spans: Vec<(usize, u64, [Nanos; 2])>,
}

impl Station {
    pub fn new<'a>(
        shared: &'a Shared,
        actor: usize,
        stage: usize,
        handle: &Handle,
        programs: &mut FxHashMap<(usize, &'a Program), Built>,
    ) -> Result<Self, RunError> {
        let stage = &shared.job.stages[stage];
        let mut tasks = Vec::new();
        for operation in &shared.layout.actors[actor].operations {
            let Operation::Run(run) = operation else { continue };
            let (_, launch) = &stage.tasks[run.position];
            let name = &shared.job.tasks[run.task.0].name;
            let failed = |cause| RunError::Failed(format!("task `{name}` does not build: {cause}"));
            let built = match programs.entry((stage.device, &launch.program)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(handle.build(&launch.program).map_err(failed)?),
            };
            tasks.push(built.prepare(handle, launch.clone()).map_err(failed)?);
        }
        Ok(Self { actor, device: stage.device, queue: handle.queue()?, tasks })
    }

    /// Works until the pipeline ends, and says why it did.
    pub fn work(&mut self, shared: &Shared) -> RunError {
        let holds_the_device = !self.tasks.is_empty() || !shared.job.flow.copies_beside_kernels();
        loop {
            let frame = match shared.progress.wait(self.actor, Duration::from_secs(3600)) {
                Ok(Some(frame)) => frame,
                Ok(None) => continue,
                Err(ending) => return ending,
            };
            let turn = holds_the_device.then(|| shared.turns[self.device].lock());
            if self.actor == 1 {
                shared.entry(frame).store(shared.now(), Ordering::Relaxed);
            }
            if let Err(failure) = self.do_frame(shared, frame) {
                return failure;
            }
            drop(turn);
            shared.progress.finish_frame(self.actor);
        }
    }

    fn do_frame(&mut self, shared: &Shared, frame: u64) -> Result<(), RunError> {
        let current = |ring| shared.memory(Place::Current(ring), frame);
        let name = &shared.job.devices[self.device].name;
        let copy_failed = |cause| RunError::Failed(format!("a copy on `{name}` failed in frame {frame}: {cause}"));
        let mut next_task = 0;
        for (at, operation) in shared.layout.actors[self.actor].operations.iter().enumerate() {
            match operation {
                Operation::Upload { from, to, .. } => {
                    let staged = shared.staging(*from, frame).read().unwrap_or_else(PoisonError::into_inner);
                    let start = shared.now();
                    self.queue.write(current(*to), 0, &staged).map_err(copy_failed)?;
                    self.note_copy(shared, (at, frame, [start, shared.now()]), |work| &mut work.h2d_ns);
                }
                Operation::Duplicate { task, from, to } => {
                    launch(shared, self.actor, frame, (at, *task), |queued| {
                        self.queue.copy(shared.memory(*from, frame), current(*to)).map(queued)
                    })?;
                }
                Operation::Run(run) => {
                    if let Some(herald) = &shared.options.herald {
                        self.land(shared)?;
                        herald(run.task, frame);
                    }
                    launch(shared, self.actor, frame, (at, run.task), |queued| {
                        self.enqueue(shared, run, next_task, frame, queued)
                    })?;
                    next_task += 1;
                }
                Operation::Download { from, to, .. } => {
                    self.land(shared)?;
                    let mut staged = shared.staging(*to, frame).write().unwrap_or_else(PoisonError::into_inner);
                    let start = shared.now();
                    self.queue.read(current(*from), 0, &mut staged).map_err(copy_failed)?;
                    self.note_copy(shared, (at, frame, [start, shared.now()]), |work| &mut work.d2h_ns);
                }
            }
        }
        self.land(shared)
    }

    /// `number` says which of this actor's tasks `run` is.
    fn enqueue(
        &mut self,
        shared: &Shared,
        run: &TaskRun,
        number: usize,
        frame: u64,
        queued: &mut dyn FnMut(Command),
    ) -> Result<(), cutset_device::DeviceError> {
        for clear in run.clears.iter().filter(|clear| clear.only_in_frame.is_none_or(|only| only == frame)) {
            let memory = shared.memory(Place::Current(clear.ring), frame);
            queued(self.queue.fill(memory, &[0])?);
        }
        let slot = |slot: usize| shared.memory(run.slots[slot], frame);
        self.tasks[number].enqueue(&self.queue, slot, frame, queued)
    }

    /// Waits for the last command alone, since waking for each would take a core from a CPU device.
    fn land(&self, shared: &Shared) -> Result<(), RunError> {
        let flight = shared.flights[self.actor].read().unwrap_or_else(PoisonError::into_inner);
        let (Some(last), frame) = (flight.commands.last(), flight.frame) else { return Ok(()) };
        let blame = |cause| shared.job.failure(flight.owner(flight.first_unfinished().unwrap_or(0)), frame, &cause);
        last.wait().map_err(blame)?;
        let mut meter = shared.meters[self.actor].lock().unwrap_or_else(PoisonError::into_inner);
        if shared.options.timed.contains(&frame) {
            meter.work.run_ns += shared.now() - flight.began;
        }
        if shared.options.traced.contains(&frame) {
            flight.trace(&mut meter, shared.now()).map_err(blame)?;
        }
        drop(flight);
        let mut flight = shared.flights[self.actor].write().unwrap_or_else(PoisonError::into_inner);
        flight.commands.clear();
        flight.owners.clear();
        Ok(())
    }

    fn note_copy(&self, shared: &Shared, span: (usize, u64, [Nanos; 2]), total: fn(&mut Work) -> &mut Nanos) {
        let (mut meter, (_, frame, [start, end])) =
            (shared.meters[self.actor].lock().unwrap_or_else(PoisonError::into_inner), span);
        *total(&mut meter.work) += if shared.options.timed.contains(&frame) { end - start } else { 0 };
        meter.spans.extend(shared.options.traced.contains(&frame).then_some(span));
    }
}

/// Has `enqueue` add to an actor's flight. A driver whose queue is full blocks in it, so the flight is not locked meanwhile.
fn launch(
    shared: &Shared,
    actor: usize,
    frame: u64,
    owner: (usize, TaskId),
    enqueue: impl FnOnce(&mut dyn FnMut(Command)) -> Result<(), cutset_device::DeviceError>,
) -> Result<(), RunError> {
    let now = shared.now();
    let mut queued = |command| {
        let flight = &mut *shared.flights[actor].write().unwrap_or_else(PoisonError::into_inner);
        if flight.commands.is_empty() {
            (flight.frame, flight.began) = (frame, now);
        }
        flight.commands.push(command);
        flight.owners.push(owner);
    };
    enqueue(&mut queued).map_err(|cause| shared.job.failure(owner.1, frame, &cause))
}

impl Flight {
    pub fn first_unfinished(&self) -> Option<usize> {
        self.commands.iter().position(|command| !command.has_succeeded())
    }

    pub fn owner(&self, command: usize) -> TaskId {
        self.owners[command].1
    }

    /// A device has its own clock, which is set against the host's by when the first command was queued.
    fn trace(&self, meter: &mut Meter, now: Nanos) -> Result<(), cutset_device::DeviceError> {
        let (origin, mut first) = (self.commands[0].moments()?[0], 0);
        let on_host = |moment: Nanos| (self.began + moment.saturating_sub(origin)).min(now);
        for owned in self.owners.chunk_by(|a, b| a == b) {
            let (start, end) =
                (self.commands[first].moments()?[1], self.commands[first + owned.len() - 1].moments()?[2]);
            meter.spans.push((owned[0].0, self.frame, [on_host(start), on_host(end.max(start))]));
            first += owned.len();
        }
        Ok(())
    }
}

impl Meter {
    pub fn with_room(spans: usize) -> Self {
        Self { work: Work::default(), spans: Vec::with_capacity(spans) }
    }
}

/// So that what a kernel leaves unwritten is the same on every device.
pub(crate) fn zeroed(queue: &Queue, bytes: usize) -> Result<Memory, cutset_device::DeviceError> {
    let memory = queue.handle().allocate(bytes)?;
    queue.fill(&memory, &[0])?.wait().map(|()| memory)
}

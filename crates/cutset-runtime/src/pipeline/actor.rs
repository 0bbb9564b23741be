//! What one actor's thread does with each frame.

use std::convert::Infallible;

use cutset_device::backend::CommandId;
use cutset_device::{Clock, DeviceError, Runnable};
use cutset_model::model::TaskId;
use cutset_model::units::Nanos;
use cutset_plan::layout::{Operation, Place, TaskRun};
use cutset_plan::plan::Work;

use super::batch::QueuedCommand;
use super::meter::TracedOperation;
use super::shared::{ActorQueue, Shared};
use crate::error::RunError;
use crate::launches::Builds;
use crate::task_in_frame::TaskInFrame;

/// The actor after the host, which is the first to work on a frame.
const FIRST_ACTOR: usize = 1;

/// Builds the kernels of an actor: one entry for each of its `Run` operations.
pub(super) fn build<'a>(
    shared: &'a Shared,
    queue: &ActorQueue,
    builds: &mut Builds<'a>,
) -> Result<Vec<Runnable>, RunError> {
    let mut runnables = Vec::new();
    for operation in &shared.layout.actors[queue.actor].operations {
        let Operation::Run(run) = operation else { continue };
        let prepared = builds.prepare(queue.device, &*queue.backend, &shared.job.launches[run.task]);
        runnables.push(prepared.map_err(|cause| RunError::does_not_build(shared.job.task_name(run.task), &cause))?);
    }
    Ok(runnables)
}

/// Works on one frame after another. The error says why the pipeline has ended, or must end.
pub(super) fn work(shared: &Shared, queue: &ActorQueue, runnables: &mut [Runnable]) -> Result<Infallible, RunError> {
    let needs_the_device = !runnables.is_empty() || !shared.job.flow.copies_beside_kernels();
    loop {
        let frame = shared.progress.wait(queue.actor)?;
        let device_guard = if needs_the_device { Some(shared.device_locks[queue.device.0].lock()) } else { None };
        if queue.actor == FIRST_ACTOR {
            shared.note_entry(frame);
        }
        FrameWork { shared, queue, frame }.carry_out(runnables)?;
        drop(device_guard);
        shared.progress.finish_frame(queue.actor);
    }
}

/// One actor's work on one frame. In its methods, `operation` is a position among the actor's operations.
struct FrameWork<'a> {
    shared: &'a Shared,
    queue: &'a ActorQueue,
    frame: u64,
}

/// Takes each command as it is queued.
type OnQueued<'a> = &'a mut dyn FnMut(CommandId) -> Result<(), DeviceError>;

impl FrameWork<'_> {
    fn carry_out(&self, runnables: &mut [Runnable]) -> Result<(), RunError> {
        let mut runnables = runnables.iter_mut();
        for (operation, planned) in self.shared.layout.actors[self.queue.actor].operations.iter().enumerate() {
            match planned {
                Operation::Upload { from, to, .. } => self.upload(operation, *from, *to)?,
                Operation::Duplicate { task, from, to } => self.duplicate(operation, *task, *from, *to)?,
                Operation::Run(run) => self.run(operation, run, runnables.next().expect("each run is built"))?,
                Operation::Download { from, to, .. } => self.download(operation, *from, *to)?,
            }
        }
        self.finish_batch()
    }

    fn upload(&self, operation: usize, host_ring: usize, device_ring: usize) -> Result<(), RunError> {
        let source = self.shared.rings.on_host(host_ring, self.frame).read();
        let target = self.shared.memory(Place::Current(device_ring), self.frame);
        let start = self.shared.now();
        self.queue.backend.write(target, 0, &source).map_err(|cause| self.copy_failure(&cause))?;
        self.record_copy(operation, start, |work| &mut work.h2d_ns);
        Ok(())
    }

    fn download(&self, operation: usize, device_ring: usize, host_ring: usize) -> Result<(), RunError> {
        self.finish_batch()?;
        let source = self.shared.memory(Place::Current(device_ring), self.frame);
        let mut target = self.shared.rings.on_host(host_ring, self.frame).write();
        let start = self.shared.now();
        self.queue.backend.read(source, 0, &mut target).map_err(|cause| self.copy_failure(&cause))?;
        self.record_copy(operation, start, |work| &mut work.d2h_ns);
        Ok(())
    }

    fn duplicate(&self, operation: usize, task: TaskId, from: Place, to_ring: usize) -> Result<(), RunError> {
        let source = self.shared.memory(from, self.frame);
        let target = self.shared.memory(Place::Current(to_ring), self.frame);
        self.add_to_batch(operation, task, |on_queued| on_queued(self.queue.backend.copy(source, target)?))
    }

    fn run(&self, operation: usize, run: &TaskRun, runnable: &mut Runnable) -> Result<(), RunError> {
        let Self { shared, queue, frame } = *self;
        if let Some(observer) = &shared.options.before_each_task {
            self.finish_batch()?;
            observer(TaskInFrame { task: run.task, frame });
        }
        self.add_to_batch(operation, run.task, |on_queued| {
            for clear in run.clears.iter().filter(|clear| clear.only_in_frame.is_none_or(|only| only == frame)) {
                on_queued(queue.backend.fill(shared.memory(Place::Current(clear.ring), frame), &[0])?)?;
            }
            runnable.enqueue(&*queue.backend, |slot| shared.memory(run.slots[slot], frame), frame, on_queued)
        })
    }

    /// Has `enqueue` queue a task's commands. A driver whose queue is full blocks in it, so the batch is locked only
    /// for each command, and the watchdog can still read it.
    fn add_to_batch(
        &self,
        operation: usize,
        task: TaskId,
        enqueue: impl FnOnce(OnQueued) -> Result<(), DeviceError>,
    ) -> Result<(), RunError> {
        let now = self.shared.now();
        let mut add = |id| {
            let mut batch = self.queue.batch.write();
            if batch.commands.is_empty() {
                batch.frame = self.frame;
                batch.began = now;
            }
            batch.commands.push(QueuedCommand { id, operation, task });
            Ok(())
        };
        enqueue(&mut add).map_err(|cause| self.shared.job.failure(TaskInFrame { task, frame: self.frame }, &cause))?;
        // The host learns when an operation ends only by waiting for it.
        if self.queue.clock == Clock::Host && self.is_traced() { self.finish_batch() } else { Ok(()) }
    }

    /// Waits for the queued commands, records their times, and empties the batch.
    fn finish_batch(&self) -> Result<(), RunError> {
        let backend = &*self.queue.backend;
        let batch = self.queue.batch.read();
        let Some(last) = batch.commands.last() else { return Ok(()) };
        let blame = |cause| self.shared.job.failure(batch.culprit(backend), &cause);
        // Waking for each command would take a core from a CPU device.
        backend.wait(last.id).map_err(blame)?;

        let now = self.shared.now();
        let mut meter = self.queue.meter.lock();
        if self.is_timed() {
            meter.work.run_ns += now - batch.began;
        }
        if self.is_traced() {
            batch.trace(backend, self.queue.clock, now, &mut meter.traced).map_err(blame)?;
        }
        drop(batch);

        self.queue.batch.write().commands.clear();
        backend.forget_commands();
        Ok(())
    }

    /// Records a copy that began at `start` and has just ended. `total` picks the sum that it counts towards.
    fn record_copy(&self, operation: usize, start: Nanos, total: fn(&mut Work) -> &mut Nanos) {
        let end = self.shared.now();
        let mut meter = self.queue.meter.lock();
        if self.is_timed() {
            *total(&mut meter.work) += end - start;
        }
        if self.is_traced() {
            meter.traced.push(TracedOperation { operation, frame: self.frame, start, end });
        }
    }

    fn is_timed(&self) -> bool {
        self.shared.options.timed.contains(&self.frame)
    }

    fn is_traced(&self) -> bool {
        self.shared.options.traced.contains(&self.frame)
    }

    fn copy_failure(&self, cause: &DeviceError) -> RunError {
        let device = &self.shared.job.device(self.queue.device).name;
        RunError::Failed(format!("a copy on `{device}` failed in frame {}: {cause}", self.frame))
    }
}

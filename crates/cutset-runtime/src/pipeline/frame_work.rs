//! A lane's copies and launches in one frame, with their times.

use cutset_device::backend::CommandId;
use cutset_device::{Backend, Clock, DeviceError, Runnable, Turn};
use cutset_model::model::TaskId;
use cutset_model::units::Nanos;
use cutset_plan::layout::{Clear, Place, TaskRun};
use cutset_plan::plan::Work;

use super::batch::QueuedCommand;
use super::meter::TracedOperation;
use super::queues::{Care, LaneQueue};
use super::shared::Shared;
use crate::error::RunError;
use crate::task_in_frame::TaskInFrame;

/// One lane's work on one frame. In its methods, `operation` is a position among the lane's operations.
#[derive(Clone, Copy)]
pub(super) struct FrameWork<'a> {
    pub shared: &'a Shared,
    pub queue: &'a LaneQueue,
    pub frame: u64,
    pub care: Care,
}

/// Takes each command as it is queued.
pub(super) type OnQueued<'a> = &'a mut dyn FnMut(CommandId) -> Result<(), DeviceError>;

impl FrameWork<'_> {
    pub fn backend(&self) -> &dyn Backend {
        self.queue.backend(self.care)
    }

    pub fn upload(&self, operation: usize, host_ring: usize, device_ring: usize) -> Result<(), RunError> {
        let source = self.shared.rings.on_host(host_ring, self.frame).read();
        let target = self.shared.memory(Place::Current(device_ring), self.frame);
        let start = self.shared.now();
        self.backend().write(target, 0, &source).map_err(|cause| self.copy_failure(&cause))?;
        self.record_copy(operation, start, |work| &mut work.h2d_ns);
        Ok(())
    }

    pub fn download(&self, operation: usize, device_ring: usize, host_ring: usize) -> Result<(), RunError> {
        self.finish_batch()?;
        let source = self.shared.memory(Place::Current(device_ring), self.frame);
        let mut target = self.shared.rings.on_host(host_ring, self.frame).write();
        let start = self.shared.now();
        self.backend().read(source, 0, &mut target).map_err(|cause| self.copy_failure(&cause))?;
        self.record_copy(operation, start, |work| &mut work.d2h_ns);
        Ok(())
    }

    pub fn duplicate(&self, operation: usize, task: TaskId, from: Place, to_ring: usize) -> Result<(), RunError> {
        let source = self.shared.memory(from, self.frame);
        let target = self.shared.memory(Place::Current(to_ring), self.frame);
        self.add_to_batch(operation, task, |on_queued| on_queued(self.backend().copy(source, target)?))
    }

    pub fn run(&self, operation: usize, run: &TaskRun, runnable: &mut Runnable) -> Result<(), RunError> {
        let Self { shared, frame, .. } = *self;
        self.announce(run.task)?;
        self.clear(operation, run.task, &run.clears)?;
        self.add_to_batch(operation, run.task, |on_queued| {
            let slot = |slot: usize| shared.memory(run.slots[slot], frame);
            runnable.enqueue(self.backend(), slot, Turn { frame, round: 0 }, on_queued)
        })
    }

    /// Tells the observer, if there is one, that this is the only task in the queue from now on.
    pub fn announce(&self, task: TaskId) -> Result<(), RunError> {
        if let Some(observer) = &self.shared.options.before_each_task {
            self.finish_batch()?;
            observer(TaskInFrame { task, frame: self.frame });
        }
        Ok(())
    }

    pub fn clear(&self, operation: usize, task: TaskId, clears: &[Clear]) -> Result<(), RunError> {
        for clear in clears.iter().filter(|clear| clear.only_in_frame.is_none_or(|only| only == self.frame)) {
            let memory = self.shared.memory(Place::Current(clear.ring), self.frame);
            self.add_to_batch(operation, task, |on_queued| on_queued(self.backend().fill(memory, &[0])?))?;
        }
        Ok(())
    }

    pub fn add_to_batch(
        &self,
        operation: usize,
        task: TaskId,
        enqueue: impl FnOnce(OnQueued) -> Result<(), DeviceError>,
    ) -> Result<(), RunError> {
        let began = self.shared.now();
        let queued = enqueue(&mut |id| {
            self.add_command(QueuedCommand { id, operation, task }, began);
            Ok(())
        });
        queued.map_err(|cause| self.failure(task, &cause))?;
        self.end_operation()
    }

    /// A driver whose queue is full blocks in it, so the batch is locked only for each command, and the watchdog can
    /// still read it.
    pub fn add_command(&self, command: QueuedCommand, began: Nanos) {
        let mut batch = self.queue.batch.write();
        if batch.commands.is_empty() {
            batch.number += 1;
            batch.frame = self.frame;
            batch.care = self.care;
            batch.began = began;
        }
        batch.commands.push(command);
    }

    /// The host learns when an operation ends only by waiting for it.
    pub fn end_operation(&self) -> Result<(), RunError> {
        if self.queue.clock == Clock::Host && self.is_traced() { self.finish_batch() } else { Ok(()) }
    }

    /// The error for a task that could not be queued. That may only show the failure of one before it.
    pub fn failure(&self, task: TaskId, cause: &DeviceError) -> RunError {
        let failed = self.queue.batch.read().first_failed(self.backend());
        self.shared.job.failure(TaskInFrame { task: failed.unwrap_or(task), frame: self.frame }, cause)
    }

    /// Waits for the queued commands, records their times, and empties the batch.
    pub fn finish_batch(&self) -> Result<(), RunError> {
        let backend = self.backend();
        let batch = self.queue.batch.read();
        let Some(last) = batch.commands.last() else { return Ok(()) };
        let blame = |cause| batch.failure(&self.shared.job, backend, &cause);
        // Waking for each command would take a core from a CPU device.
        backend.wait(last.id).map_err(blame)?;

        let now = self.shared.now();
        let mut meter = self.queue.meter.lock();
        if self.is_timed() {
            meter.work.run_ns += now - batch.began;
        }
        if self.is_traced() {
            batch.trace(backend, self.queue.clock, now, &mut meter).map_err(blame)?;
        }
        drop(batch);

        self.queue.batch.write().commands.clear();
        backend.forget_commands();
        Ok(())
    }

    pub fn finish_frame(&self) -> Result<(), RunError> {
        self.finish_batch()?;
        self.queue.meter.lock().frames += u64::from(self.is_timed());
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
            meter.trace(TracedOperation { operation, frame: self.frame, start, end });
        }
    }

    pub fn is_timed(&self) -> bool {
        self.shared.options.timed.contains(&self.frame)
    }

    fn is_traced(&self) -> bool {
        self.shared.options.traced.contains(&self.frame)
    }

    pub fn copy_failure(&self, cause: &DeviceError) -> RunError {
        let device = &self.shared.job.device(self.queue.device).name;
        RunError::Failed(format!("a copy on `{device}` failed in frame {}: {cause}", self.frame))
    }
}

//! The commands that a lane has queued and not yet seen end.

use std::fmt::Display;

use cutset_device::backend::{CommandId, CommandState};
use cutset_device::{Backend, Clock, DeviceError};
use cutset_model::model::TaskId;
use cutset_model::units::Nanos;

use super::meter::{Meter, TracedOperation};
use super::queues::Care;
use crate::error::RunError;
use crate::job::Job;
use crate::task_in_frame::TaskInFrame;

/// Its commands are all of one frame.
#[derive(Default)]
pub(super) struct Batch {
    /// It tells this batch from the queue's earlier ones, whose commands had the same ids.
    pub number: u64,
    pub frame: u64,
    pub care: Care,
    /// When the first command was queued, on the pipeline's clock.
    pub began: Nanos,
    pub commands: Vec<QueuedCommand>,
}

#[derive(Clone, Copy)]
pub(super) struct QueuedCommand {
    pub id: CommandId,
    /// The position among the lane's operations of the one that queued it.
    pub operation: usize,
    pub task: TaskId,
}

impl Batch {
    /// The command that is running, or has failed, or is the next to run.
    pub fn first_unfinished(&self, backend: &dyn Backend) -> Option<QueuedCommand> {
        self.commands.iter().copied().find(|command| backend.state(command.id) != Ok(CommandState::Succeeded))
    }

    pub fn first_failed(&self, backend: &dyn Backend) -> Option<TaskId> {
        let failed = self.commands.iter().find(|command| backend.state(command.id) == Ok(CommandState::Failed));
        failed.map(|command| command.task)
    }

    /// The error for a failure of this batch, which is not empty. It names the task, as far as the queue knows that.
    pub fn failure(&self, job: &Job, backend: &dyn Backend, cause: &dyn Display) -> RunError {
        let first = self.first_unfinished(backend).unwrap_or(self.commands[0]);
        let last = self.commands[self.commands.len() - 1];
        if first.task == last.task || backend.state(first.id) != Ok(CommandState::Unknown) {
            return job.failure(TaskInFrame { task: first.task, frame: self.frame }, cause);
        }
        let [first, last] = [first.task, last.task].map(|task| job.task_name(task));
        RunError::Failed(format!("one of the tasks from `{first}` to `{last}` failed in frame {}: {cause}", self.frame))
    }

    /// Adds the span of each operation to `meter`. The batch is not empty, and ended at `now`.
    ///
    /// On the host's clock it must hold only one operation.
    pub fn trace(&self, backend: &dyn Backend, clock: Clock, now: Nanos, meter: &mut Meter) -> Result<(), DeviceError> {
        let frame = self.frame;
        if clock == Clock::Host {
            meter.trace(TracedOperation { operation: self.commands[0].operation, frame, start: self.began, end: now });
            return Ok(());
        }
        // A device has its own clock, which is set against the host's by when the first command was queued.
        let origin = backend.timestamps(self.commands[0].id)?.queued;
        let on_host = |moment: Nanos| (self.began + moment.saturating_sub(origin)).min(now);
        for commands in self.commands.chunk_by(|one, next| one.operation == next.operation) {
            let start = on_host(backend.timestamps(commands[0].id)?.start);
            let end = on_host(backend.timestamps(commands[commands.len() - 1].id)?.end).max(start);
            meter.trace(TracedOperation { operation: commands[0].operation, frame, start, end });
        }
        Ok(())
    }
}

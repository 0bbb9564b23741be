//! The commands that an actor has queued and not yet seen end.

use cutset_device::backend::{CommandId, CommandState};
use cutset_device::{Backend, Clock, DeviceError};
use cutset_model::model::TaskId;
use cutset_model::units::Nanos;

use super::meter::{Meter, TracedOperation};
use crate::task_in_frame::TaskInFrame;

/// Its commands are all of one frame.
#[derive(Default)]
pub(super) struct Batch {
    /// It tells this batch from the queue's earlier ones, whose commands had the same ids.
    pub number: u64,
    pub frame: u64,
    /// When the first command was queued, on the pipeline's clock.
    pub began: Nanos,
    pub commands: Vec<QueuedCommand>,
}

#[derive(Clone, Copy)]
pub(super) struct QueuedCommand {
    pub id: CommandId,
    /// The position among the actor's operations of the one that queued it.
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

    /// The task that a failure of this batch, which is not empty, is blamed on.
    pub fn culprit(&self, backend: &dyn Backend) -> TaskInFrame {
        let command = self.first_unfinished(backend).unwrap_or(self.commands[0]);
        TaskInFrame { task: command.task, frame: self.frame }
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

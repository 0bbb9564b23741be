//! Runs a loop as one of a lane's operations.

use std::cell::Cell;

use cutset_device::backend::{CommandId, DeviceMemory};
use cutset_device::rounds::{LoopHost, RunnableLoop};
use cutset_device::{DeviceError, Turn};
use cutset_model::units::Nanos;
use cutset_plan::layout::LoopRun;
use cutset_plan::rounds::Rounds;

use super::batch::QueuedCommand;
use super::frame_work::FrameWork;
use crate::error::RunError;

/// `operation` is the loop's position among the lane's operations.
pub(super) fn run(work: FrameWork, operation: usize, places: &LoopRun, own: &mut RunnableLoop) -> Result<(), RunError> {
    let rounds = work.shared.job.rounds(places.position);
    work.clear(operation, rounds.tasks[0].id, &places.clears)?;
    let host = Host { work, operation, places, rounds, began: Cell::new(work.shared.now()) };
    own.run(work.backend(), &host, work.frame)?;
    work.end_operation()
}

struct Host<'a> {
    work: FrameWork<'a>,
    operation: usize,
    places: &'a LoopRun,
    rounds: &'a Rounds,
    /// When the last batch ended, so that the time between two rounds counts as the loop's.
    began: Cell<Nanos>,
}

impl<'a> LoopHost<'a> for Host<'a> {
    type Error = RunError;

    fn cell(&self, cell: usize) -> &'a DeviceMemory {
        self.work.shared.memory(self.places.cells[cell], self.work.frame)
    }

    fn private(&self, task: usize, position: usize) -> &'a DeviceMemory {
        self.work.shared.memory(self.places.private[task][position], self.work.frame)
    }

    fn before_task(&self, task: usize, _: Turn, _: &dyn Fn(usize) -> &'a DeviceMemory) -> Result<(), RunError> {
        self.work.announce(self.rounds.tasks[task].id)
    }

    fn queued(&self, task: usize, id: CommandId) -> Result<(), DeviceError> {
        let command = QueuedCommand { id, operation: self.operation, task: self.rounds.tasks[task].id };
        self.work.add_command(command, self.began.get());
        Ok(())
    }

    fn finish_batch(&self) -> Result<(), RunError> {
        self.work.finish_batch()?;
        self.began.set(self.work.shared.now());
        // A long loop must not keep a pipeline from ending.
        self.work.shared.progress.check_running()
    }

    fn task_failed(&self, task: usize, _: Turn, cause: DeviceError) -> RunError {
        self.work.failure(self.rounds.tasks[task].id, &cause)
    }

    fn stopped(&self, cause: String) -> RunError {
        RunError::stopped_loop(&self.rounds.name, self.work.frame, &cause)
    }
}

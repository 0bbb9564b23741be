//! Runs a loop's rounds on one queue until it ends.

use cutset_model::expr::Value;
use cutset_plan::rounds::Rounds;

use crate::backend::{Backend, CommandId, DeviceMemory};
use crate::error::DeviceError;
use crate::runnable::{Runnable, Turn, fetch};

/// A loop that reads nothing back still waits this often, so that its queue stays short.
const ROUNDS_IN_A_BATCH: u64 = 64;

/// A loop with its tasks' kernels.
pub struct RunnableLoop {
    rounds: Rounds,
    /// One for each of the loop's tasks.
    tasks: Vec<Runnable>,
    /// Room for the numbers that decide its end.
    values: Vec<Option<Value>>,
}

/// The memory of one run of a loop, and whoever keeps track of its commands. A task is a position in the loop.
pub trait LoopHost<'a> {
    type Error;

    fn cell(&self, cell: usize) -> &'a DeviceMemory;

    fn private(&self, task: usize, position: usize) -> &'a DeviceMemory;

    /// It is called when a task's inputs are in its ports, which `port` gives.
    fn before_task(
        &self,
        _task: usize,
        _turn: Turn,
        _port: &dyn Fn(usize) -> &'a DeviceMemory,
    ) -> Result<(), Self::Error> {
        Ok(())
    }

    fn queued(&self, task: usize, command: CommandId) -> Result<(), DeviceError>;

    /// Waits for the commands so far, and forgets them.
    fn finish_batch(&self) -> Result<(), Self::Error>;

    fn task_failed(&self, task: usize, turn: Turn, cause: DeviceError) -> Self::Error;

    fn stopped(&self, cause: String) -> Self::Error;
}

impl RunnableLoop {
    pub fn new(rounds: Rounds, tasks: Vec<Runnable>) -> Self {
        Self { values: vec![None; rounds.end.readings.len()], rounds, tasks }
    }

    pub fn rounds(&self) -> &Rounds {
        &self.rounds
    }

    pub fn tasks(&self) -> &[Runnable] {
        &self.tasks
    }

    /// Returns how many rounds it took. Its last commands may still be in the queue.
    pub fn run<'a, H: LoopHost<'a>>(&mut self, backend: &dyn Backend, host: &H, frame: u64) -> Result<u64, H::Error> {
        let last_task = self.tasks.len() - 1;
        let mut turn = Turn { frame, round: 0 };
        loop {
            for task in 0..=last_task {
                self.run_task(backend, host, task, turn)?;
            }
            if self.has_ended(backend, host, turn)? {
                break;
            }
            turn.round += 1;
        }
        for spare in self.rounds.spares.iter().filter(|_| turn.round % 2 == 1) {
            let copied = backend.copy(host.cell(spare.from), host.cell(spare.to));
            let queued = copied.and_then(|command| host.queued(last_task, command));
            queued.map_err(|cause| host.task_failed(last_task, turn, cause))?;
        }
        Ok(turn.round + 1)
    }

    fn run_task<'a, H: LoopHost<'a>>(
        &mut self,
        backend: &dyn Backend,
        host: &H,
        position: usize,
        turn: Turn,
    ) -> Result<(), H::Error> {
        let task = &self.rounds.tasks[position];
        let cell_now = |cell| self.rounds.cell_in(turn.round, cell);
        let memory_now = |cell| host.cell(cell_now(cell));
        let slot = |slot: usize| match task.ports.get(slot) {
            Some(cell) => memory_now(*cell),
            None => host.private(position, slot - task.ports.len()),
        };
        let prepare = || {
            for copy in task.duplicates.iter().filter(|copy| cell_now(copy.from) != cell_now(copy.to)) {
                host.queued(position, backend.copy(memory_now(copy.from), memory_now(copy.to))?)?;
            }
            for &cell in &task.clears {
                host.queued(position, backend.fill(memory_now(cell), &[0])?)?;
            }
            Ok(())
        };
        let blame = |cause| host.task_failed(position, turn, cause);
        prepare().map_err(blame)?;
        host.before_task(position, turn, &slot)?;
        self.tasks[position].enqueue(backend, slot, turn, |command| host.queued(position, command)).map_err(blame)
    }

    fn has_ended<'a, H: LoopHost<'a>>(
        &mut self,
        backend: &dyn Backend,
        host: &H,
        turn: Turn,
    ) -> Result<bool, H::Error> {
        let end = &self.rounds.end;
        let mut fetching = Ok(());
        for (reading, value) in end.readings.iter().zip(&mut self.values) {
            let memory = host.cell(self.rounds.cell_in(turn.round, reading.slot));
            fetching = fetching.and_then(|()| fetch(backend, reading, memory)).map(|number| *value = Some(number));
        }
        // If a read has failed, this finds the task that is to blame.
        if !end.readings.is_empty() || (turn.round + 1).is_multiple_of(ROUNDS_IN_A_BATCH) {
            host.finish_batch()?;
        }
        fetching.map_err(|cause| host.stopped(cause.to_string()))?;
        end.is_reached(turn.frame, turn.round, &self.values).map_err(|cause| host.stopped(cause))
    }
}

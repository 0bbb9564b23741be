//! Runs one frame of a whole loop in a worker: to time it, or to see what its tasks are given in later rounds.

use std::cell::{Cell as Mutable, RefCell};
use std::time::{Duration, Instant};

use cutset_model::device::Device;
use cutset_model::units::Nanos;
use cutset_plan::rounds::Cell;

use super::calibration::median;
use super::protocol::{LoopRequest, Tell, WorkerFailure, WorkerReply};
use crate::backend::{Backend, CommandId, DeviceMemory};
use crate::error::DeviceError;
use crate::process::Blobs;
use crate::rounds::{LoopHost, RunnableLoop};
use crate::runnable::{Runnable, Turn};

/// A round's deadline is late by at most this.
const HEARTBEAT: Duration = Duration::from_millis(20);

pub(super) struct LoopBench<'a> {
    backend: &'a dyn Backend,
    runnable: RunnableLoop,
    memory: LoopMemory,
    frame: u64,
    has_run: bool,
}

struct LoopMemory {
    cells: Vec<DeviceMemory>,
    /// For each task, its private buffers.
    private: Vec<Vec<DeviceMemory>>,
    /// For each task, how many ports it has.
    port_counts: Vec<usize>,
}

/// One run of the loop.
struct Pass<'a> {
    backend: &'a dyn Backend,
    memory: &'a LoopMemory,
    tell: Tell<'a>,
    /// Whether a driver may still compile in the first round, which then has the build's deadline.
    is_cold: bool,
    /// The rounds in which each task's ports are read back, into `seen`.
    watched: &'a [u64],
    seen: RefCell<Blobs>,
    last_command: Mutable<Option<CommandId>>,
    last_told: Mutable<Instant>,
}

impl<'a> LoopBench<'a> {
    pub fn new(
        backend: &'a dyn Backend,
        device: &Device,
        LoopRequest { rounds, cells: described, frame, .. }: LoopRequest,
        tasks: Vec<Runnable>,
        entering: Blobs,
    ) -> Result<Self, DeviceError> {
        let mut entering = entering.into_iter();
        let mut cells = Vec::new();
        for (cell, data) in rounds.cells.iter().zip(described) {
            let memory = cells.push_mut(backend.allocate_zeroed(data.bytes as usize, device.storage(data.image))?);
            if let Cell::Entering(_) = cell {
                backend.write(memory, 0, &entering.next().expect("each entering cell has a blob"))?;
            }
        }
        let mut private = Vec::new();
        for task in &tasks {
            let own =
                task.launch().private.iter().map(|buffer| backend.allocate_zeroed(buffer.bytes as usize, buffer.image));
            private.push(own.collect::<Result<_, _>>()?);
        }
        let port_counts = rounds.tasks.iter().map(|task| task.ports.len()).collect();
        let memory = LoopMemory { cells, private, port_counts };
        Ok(Self { backend, runnable: RunnableLoop::new(rounds, tasks), memory, frame, has_run: false })
    }

    /// Returns the rounds and the blobs that [`super::WorkerRequest::TraceLoop`] describes.
    pub fn trace(&mut self, tell: Tell) -> Result<(Vec<u64>, Blobs), WorkerFailure> {
        // Only a first run can tell which round is the middle one.
        let (count, _) = self.run(&[], tell)?;
        let mut watched = vec![0, count / 2, count - 1];
        watched.dedup();
        for memory in self.written_cells() {
            self.backend.fill_and_wait(memory, 0)?;
        }
        let (count, mut blobs) = self.run(&watched, tell)?;
        // With atomics, the second run may be the shorter one.
        watched.retain(|round| *round < count);
        for memory in self.written_cells() {
            blobs.push(self.backend.download(memory)?);
        }
        Ok((watched, blobs))
    }

    pub fn time(&mut self, tell: Tell) -> Result<WorkerReply, WorkerFailure> {
        let mut rounds = 0;
        let time = median(|| {
            let began = Instant::now();
            (rounds, _) = self.run(&[], tell)?;
            Ok::<_, WorkerFailure>(began.elapsed().as_nanos() as Nanos)
        })?;
        Ok(WorkerReply::LoopTime { time, rounds })
    }

    /// Returns the number of rounds, and what the ports held in the `watched` ones.
    fn run(&mut self, watched: &[u64], tell: Tell) -> Result<(u64, Blobs), WorkerFailure> {
        let is_cold = !std::mem::replace(&mut self.has_run, true);
        let pass = Pass {
            backend: self.backend,
            memory: &self.memory,
            tell,
            is_cold,
            watched,
            seen: RefCell::default(),
            last_command: Mutable::new(None),
            last_told: Mutable::new(Instant::now()),
        };
        let rounds = self.runnable.run(self.backend, &pass, self.frame)?;
        pass.finish_batch()?;
        if is_cold || pass.last_told.get().elapsed() > HEARTBEAT {
            tell(WorkerReply::Preparing);
        }
        Ok((rounds, pass.seen.into_inner()))
    }

    fn written_cells(&self) -> impl Iterator<Item = &DeviceMemory> {
        let cells = self.runnable.rounds().cells.iter().zip(&self.memory.cells);
        cells.filter(|(cell, _)| matches!(cell, Cell::Written(_))).map(|(_, memory)| memory)
    }
}

impl<'a> LoopHost<'a> for Pass<'a> {
    type Error = WorkerFailure;

    fn cell(&self, cell: usize) -> &'a DeviceMemory {
        &self.memory.cells[cell]
    }

    fn private(&self, task: usize, position: usize) -> &'a DeviceMemory {
        &self.memory.private[task][position]
    }

    fn before_task(
        &self,
        task: usize,
        turn: Turn,
        port: &dyn Fn(usize) -> &'a DeviceMemory,
    ) -> Result<(), WorkerFailure> {
        if self.watched.contains(&turn.round) {
            for position in 0..self.memory.port_counts[task] {
                self.seen.borrow_mut().push(self.backend.download(port(position))?);
            }
        }
        // A deadline is for one launch. A run that is timed does not wait for each, so the first one has shown that.
        if self.is_cold {
            self.finish_batch()?;
        }
        let is_compiling = self.is_cold && turn.round == 0;
        let has_compiled = self.is_cold && turn.round == 1;
        if is_compiling || has_compiled || self.last_told.get().elapsed() > HEARTBEAT {
            (self.tell)(if is_compiling || !self.is_cold { WorkerReply::Preparing } else { WorkerReply::Running });
            self.last_told.set(Instant::now());
        }
        Ok(())
    }

    fn queued(&self, _task: usize, command: CommandId) -> Result<(), DeviceError> {
        self.last_command.set(Some(command));
        Ok(())
    }

    fn finish_batch(&self) -> Result<(), WorkerFailure> {
        if let Some(last) = self.last_command.take() {
            self.backend.wait(last)?;
        }
        self.backend.forget_commands();
        Ok(())
    }

    fn task_failed(&self, _task: usize, turn: Turn, cause: DeviceError) -> WorkerFailure {
        match cause {
            DeviceError::Refused(why) => DeviceError::Refused(format!("in round {}, {why}", turn.round)).into(),
            other => other.into(),
        }
    }

    fn stopped(&self, cause: String) -> WorkerFailure {
        WorkerFailure::Endless(cause)
    }
}

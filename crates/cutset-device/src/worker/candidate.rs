//! Runs one candidate on an input set, and keeps the parent told of which deadline applies.

use std::time::{Duration, Instant};

use cutset_model::units::Nanos;

use super::fenced::FencedBuffer;
use super::fixture::InputSet;
use super::protocol::{Tell, WorkerFailure, WorkerReply};
use crate::backend::{Backend, CommandId, CommandState};
use crate::clock::Clock;
use crate::error::DeviceError;
use crate::runnable::Runnable;

/// A launch's deadline is late by at most this.
const HEARTBEAT: Duration = Duration::from_millis(20);
/// The fences of private buffers get patterns from here on, which no port's have.
const FIRST_PRIVATE_SEED: u32 = 1000;

/// A launch that is built, with its private buffers.
pub(super) struct Candidate {
    runnable: Runnable,
    private: Vec<FencedBuffer>,
    has_run: bool,
}

/// Commands that have ended, and that their queue still knows.
struct Execution {
    commands: Vec<CommandId>,
    on_the_host: Duration,
}

impl Candidate {
    pub fn new(backend: &dyn Backend, runnable: Runnable) -> Result<Self, DeviceError> {
        let mut private = Vec::new();
        for (buffer, seed) in runnable.launch().private.iter().zip(FIRST_PRIVATE_SEED..) {
            private.push(FencedBuffer::new(backend, &buffer.name, buffer.bytes as usize, buffer.image, seed)?);
        }
        Ok(Self { runnable, private, has_run: false })
    }

    /// How many commands one run puts in the queue.
    pub fn commands(&self) -> u64 {
        self.runnable.launch().commands()
    }

    /// Runs once with its private buffers set to `poison`. It fails if the kernel wrote outside a buffer.
    pub fn run_between_fences(
        &mut self,
        backend: &dyn Backend,
        set: &InputSet,
        poison: u8,
        tell: Tell,
    ) -> Result<(), WorkerFailure> {
        for buffer in &self.private {
            backend.fill(&buffer.inner, &[poison])?;
        }
        // The kernel writes a stand-in, so that is what must hold the output's poison.
        let slots: Vec<_> = set.buffers().chain(&self.private).collect();
        for copy in &self.runnable.launch().copies_out {
            backend.copy(&slots[copy.to].inner, &slots[copy.from].inner)?;
        }
        self.execute(backend, set, 1, tell)?;
        for buffer in self.private.iter().chain(set.buffers()) {
            buffer.check_fences(backend)?;
        }
        Ok(())
    }

    /// The time of one run. On the device's clock, it is the sum over the commands.
    pub fn time(
        &mut self,
        backend: &dyn Backend,
        set: &InputSet,
        clock: Clock,
        tell: Tell,
    ) -> Result<Nanos, DeviceError> {
        set.restore_updated(backend)?;
        let Execution { commands, on_the_host } = self.execute(backend, set, 1, tell)?;
        match clock {
            Clock::Device => commands.iter().map(|command| Ok(backend.timestamps(*command)?.duration())).sum(),
            Clock::Host => Ok(on_the_host.as_nanos() as Nanos),
        }
    }

    /// Runs so many times, back to back.
    pub fn repeat(&mut self, backend: &dyn Backend, set: &InputSet, runs: u64, tell: Tell) -> Result<(), DeviceError> {
        set.restore_updated(backend)?;
        self.execute(backend, set, runs, tell)?;
        Ok(())
    }

    fn execute(
        &mut self,
        backend: &dyn Backend,
        set: &InputSet,
        runs: u64,
        tell: Tell,
    ) -> Result<Execution, DeviceError> {
        backend.forget_commands();
        let slots: Vec<_> = set.buffers().chain(&self.private).map(|buffer| &buffer.inner).collect();
        // PoCL compiles each step at its first launch, after it is queued and before it runs.
        let launch = self.runnable.launch();
        let first_round = launch.copies_in.len() + launch.fills.len() + launch.steps.len();
        let waits_between_steps = launch.waits_between_steps();
        let cold = if self.has_run { 0 } else { first_round };
        self.has_run = true;
        // The parent is told before the launch, because a message would take a core from a running kernel.
        tell(if cold == 0 { WorkerReply::Running } else { WorkerReply::Preparing });

        let began = Instant::now();
        let mut queued = Queued { backend, tell, commands: Vec::new(), ended: 0, cold, last_told: began };
        for run in 0..runs {
            if run > 0 {
                set.restore_updated(backend)?;
            }
            let keep = |command| {
                queued.commands.push(command);
                // Otherwise the wait would be inside the next step, where no deadline starts.
                if waits_between_steps { queued.await_all() } else { Ok(()) }
            };
            self.runnable.enqueue(backend, |slot| slots[slot], set.turn, keep)?;
        }
        queued.await_all()?;
        let on_the_host = began.elapsed();

        tell(WorkerReply::Preparing);
        Ok(Execution { commands: queued.commands, on_the_host })
    }
}

/// The commands of one execution so far.
struct Queued<'a> {
    backend: &'a dyn Backend,
    tell: Tell<'a>,
    commands: Vec<CommandId>,
    /// How many of them are known to have ended.
    ended: usize,
    /// The first so many have the build's deadline until they start.
    cold: usize,
    last_told: Instant,
}

impl Queued<'_> {
    /// Waits for each command in turn, since a launch's deadline is for one.
    fn await_all(&mut self) -> Result<(), DeviceError> {
        let Self { backend, tell, .. } = *self;
        backend.flush()?;
        for (position, &command) in self.commands.iter().enumerate().skip(self.ended) {
            let is_cold = position < self.cold;
            if is_cold {
                tell(WorkerReply::Preparing);
                while backend.state(command)? == CommandState::Queued {
                    std::thread::sleep((self.last_told.elapsed() / 16).min(HEARTBEAT));
                }
            }
            if is_cold || self.last_told.elapsed() > HEARTBEAT {
                tell(WorkerReply::Running);
                self.last_told = Instant::now();
            }
            backend.wait(command)?;
        }
        self.ended = self.commands.len();
        Ok(())
    }
}

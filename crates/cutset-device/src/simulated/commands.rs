//! Runs a simulated queue's commands in order, on a thread of its own, and keeps their states and times.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crossbeam_channel::Sender;
use cutset_model::units::Nanos;
use parking_lot::Mutex;

use crate::backend::{CommandId, CommandState, Timestamps};
use crate::error::DeviceError;

/// A command's work. It may return a duration that replaces the measured one.
pub(super) type Work = Box<dyn FnOnce() -> Result<Option<Nanos>, DeviceError> + Send>;

pub(super) struct CommandThread {
    pending: Sender<Pending>,
    /// The record of each [`CommandId`].
    records: Mutex<Vec<Arc<Record>>>,
    clock: DeviceClock,
}

struct Pending {
    work: Work,
    queued: Nanos,
    record: Arc<Record>,
}

#[derive(Default)]
struct Record {
    started: OnceLock<()>,
    ending: OnceLock<Result<Timestamps, DeviceError>>,
}

#[derive(Clone, Copy)]
struct DeviceClock {
    epoch: Instant,
    speed: f64,
}

impl CommandThread {
    /// The thread ends when this is dropped and its commands have run.
    pub fn start(clock_speed: f64) -> Self {
        let clock = DeviceClock { epoch: Instant::now(), speed: clock_speed };
        let (pending, incoming) = crossbeam_channel::unbounded::<Pending>();
        std::thread::spawn(move || {
            // As on a real device, a failure sticks: every later command fails too.
            let mut failure = None;
            for Pending { work, queued, record } in incoming {
                _ = record.started.set(());
                let ending = match failure.take() {
                    Some(earlier) => Err(earlier),
                    None => clock.time(work, queued),
                };
                failure = ending.clone().err();
                _ = record.ending.set(ending);
            }
        });
        Self { pending, records: Mutex::default(), clock }
    }

    pub fn enqueue(&self, work: Work) -> CommandId {
        let record = self.send(work);
        let mut records = self.records.lock();
        records.push(record);
        CommandId(records.len() - 1)
    }

    /// Waits for every command so far, forgotten or not.
    pub fn finish(&self) -> Result<(), DeviceError> {
        self.send(Box::new(|| Ok(None))).ending.wait().clone()?;
        Ok(())
    }

    pub fn wait(&self, command: CommandId) -> Result<Timestamps, DeviceError> {
        self.record(command).ending.wait().clone()
    }

    pub fn state(&self, command: CommandId) -> CommandState {
        let record = self.record(command);
        match record.ending.get() {
            Some(Ok(_)) => CommandState::Succeeded,
            Some(Err(_)) => CommandState::Failed,
            None if record.started.get().is_some() => CommandState::Running,
            None => CommandState::Queued,
        }
    }

    pub fn forget(&self) {
        self.records.lock().clear();
    }

    fn send(&self, work: Work) -> Arc<Record> {
        let record = Arc::<Record>::default();
        let pending = Pending { work, queued: self.clock.now(), record: record.clone() };
        self.pending.send(pending).expect("a simulated kernel does not panic");
        record
    }

    fn record(&self, command: CommandId) -> Arc<Record> {
        self.records.lock()[command.0].clone()
    }
}

impl DeviceClock {
    fn now(self) -> Nanos {
        (self.epoch.elapsed().as_nanos() as f64 * self.speed) as Nanos
    }

    fn time(self, work: Work, queued: Nanos) -> Result<Timestamps, DeviceError> {
        let start = self.now();
        let end = match work()? {
            Some(reported) => start + reported,
            None => self.now(),
        };
        Ok(Timestamps { queued, start, end })
    }
}

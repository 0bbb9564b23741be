//! The host's side of a pipeline: it starts the threads, and pushes and takes frames.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cutset_model::units::Nanos;
use cutset_plan::timeline::TimelineSpan;
use parking_lot::Mutex;

use super::options::PipelineOptions;
use super::pacer::Pacer;
use super::shared::Shared;
use super::watchdog::Watchdog;
use super::{lane, times};
use crate::error::RunError;
use crate::job::Job;
use crate::launches::Builds;
use crate::measured::DeviceWork;

/// A wait looks this often for a task that hangs.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// The actor that pushes frames.
const SOURCE: usize = 0;

/// Frames come out in the order in which they went in. One thread may push while another takes.
pub struct RunningPipeline {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
    watchdog: Mutex<Watchdog>,
    pacer: Option<Mutex<Pacer>>,
}

impl RunningPipeline {
    /// Allocates, builds, and starts a thread for each lane.
    pub fn start(job: Job, options: PipelineOptions) -> Result<Self, RunError> {
        let pacer = job.least_period.map(|period| Mutex::new(Pacer::new(Duration::from_nanos(period))));
        let shared = Arc::new(Shared::new(job, options)?);
        // If a build fails, dropping the pipeline ends the threads that have started.
        let watchdog = Mutex::new(Watchdog::new(&shared));
        let mut pipeline = Self { shared: shared.clone(), threads: Vec::new(), watchdog, pacer };
        let mut builds = Builds::default();
        for (position, queue) in shared.queues.iter().enumerate().filter(|(_, queue)| !queue.is_a_helper) {
            let mut equipment = lane::equip(&shared, queue, &mut builds)?;
            let shared = shared.clone();
            let spawned = std::thread::Builder::new().spawn(move || {
                let Err(ending) = lane::work(&shared, &shared.queues[position], &mut equipment);
                shared.progress.end(ending);
            });
            let thread =
                spawned.map_err(|error| RunError::Machine(format!("cannot start a stage's thread: {error}")))?;
            pipeline.threads.push(thread);
        }
        Ok(pipeline)
    }

    /// How many frames can be pushed before one must be taken.
    pub fn capacity(&self) -> usize {
        self.shared.capacity()
    }

    /// Waits for room, and has `fill` write each input of the next frame, by its number. A failure ends the pipeline.
    pub fn push(&self, mut fill: impl FnMut(usize, &mut [u8]) -> Result<(), RunError>) -> Result<(), RunError> {
        let frame = self.wait(SOURCE)?;
        for (input, &ring) in self.shared.layout.inputs.iter().enumerate() {
            let filled = fill(input, &mut self.shared.rings.on_host(ring, frame).write());
            self.end_on_failure(filled)?;
        }
        self.hold_back()?;
        self.shared.progress.finish_frame(SOURCE, frame);
        Ok(())
    }

    /// Waits for the next frame, and shows `read` each of its outputs, by its number. A failure ends the pipeline.
    /// Returns how long ago the first stage started on the frame.
    pub fn take(&self, mut read: impl FnMut(usize, &[u8]) -> Result<(), RunError>) -> Result<Nanos, RunError> {
        let sink = self.shared.layout.sink();
        let frame = self.wait(sink)?;
        let latency = self.shared.time_since_entry(frame);
        for (output, &ring) in self.shared.layout.outputs.iter().enumerate() {
            let outcome = read(output, &self.shared.rings.on_host(ring, frame).read());
            self.end_on_failure(outcome)?;
        }
        self.shared.progress.finish_frame(sink, frame);
        Ok(latency)
    }

    /// All the timed frames must have been taken.
    pub(crate) fn work(&self) -> Vec<DeviceWork> {
        times::work(&self.shared)
    }

    pub(crate) fn timeline(&self) -> Vec<TimelineSpan> {
        times::timeline(&self.shared)
    }

    fn hold_back(&self) -> Result<(), RunError> {
        let Some(pacer) = &self.pacer else { return Ok(()) };
        loop {
            let wait = pacer.lock().admit(Instant::now());
            if wait.is_zero() {
                return Ok(());
            }
            std::thread::sleep(wait.min(WATCH_INTERVAL));
            self.shared.progress.check_running()?;
        }
    }

    /// Waits for the next frame of one of the host's two actors.
    fn wait(&self, actor: usize) -> Result<u64, RunError> {
        loop {
            if let Some(outcome) = self.shared.progress.take_frame_within(actor, WATCH_INTERVAL) {
                return outcome;
            }
            if let Err(hang) = self.watchdog.lock().look(&self.shared) {
                self.shared.progress.end(hang);
            }
        }
    }

    fn end_on_failure(&self, outcome: Result<(), RunError>) -> Result<(), RunError> {
        if let Err(failure) = &outcome {
            self.shared.progress.end(failure.clone());
        }
        outcome
    }
}

/// It waits for the stages to finish their frames, so that no driver is in use when the program exits. A stage
/// whose kernel hangs is left behind.
impl Drop for RunningPipeline {
    fn drop(&mut self) {
        self.shared.progress.end(RunError::Interrupted);
        if self.shared.progress.has_failed() {
            return;
        }
        let since = Instant::now();
        let patience = self.shared.options.deadlines.later;
        while !self.threads.iter().all(JoinHandle::is_finished) && since.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

//! The host's side of a pipeline: it starts the threads, pushes and takes frames, and collects the times.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cutset_model::units::Nanos;
use cutset_plan::layout::Operation;
use cutset_plan::plan::Work;
use cutset_plan::timeline::{Activity, TimelineSpan};
use parking_lot::Mutex;

use super::actor;
use super::meter::TracedOperation;
use super::options::PipelineOptions;
use super::shared::{ActorQueue, Shared};
use super::watchdog::Watchdog;
use crate::error::RunError;
use crate::job::Job;
use crate::launches::Builds;

/// A wait looks this often for a task that hangs.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// The actor that pushes frames.
const SOURCE: usize = 0;

/// Frames come out in the order in which they went in. One thread may push while another takes.
pub struct RunningPipeline {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
    watchdog: Mutex<Watchdog>,
}

impl RunningPipeline {
    /// Allocates, builds, and starts a thread for each actor.
    pub fn start(job: Job, options: PipelineOptions) -> Result<Self, RunError> {
        let shared = Arc::new(Shared::new(job, options)?);
        // If a build fails, dropping the pipeline ends the threads that have started.
        let watchdog = Mutex::new(Watchdog::new(&shared));
        let mut pipeline = Self { shared: shared.clone(), threads: Vec::new(), watchdog };
        let mut builds = Builds::default();
        for (position, queue) in shared.queues.iter().enumerate() {
            let mut kernels = actor::build(&shared, queue, &mut builds)?;
            let shared = shared.clone();
            let spawned = std::thread::Builder::new().spawn(move || {
                let Err(ending) = actor::work(&shared, &shared.queues[position], &mut kernels);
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
        self.shared.progress.finish_frame(SOURCE);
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
        self.shared.progress.finish_frame(sink);
        Ok(latency)
    }

    /// For each stage, the mean over the timed frames, all of which must have been taken.
    pub(crate) fn work(&self) -> Vec<Work> {
        let timed = &self.shared.options.timed;
        let frames = (timed.end - timed.start).max(1);
        let mean_of_stage = |stage| {
            let queues = self.shared.queues.iter().filter(|queue| queue.stage == stage);
            let total: Work = queues.map(|queue| queue.meter.lock().work).sum();
            Work { h2d_ns: total.h2d_ns / frames, run_ns: total.run_ns / frames, d2h_ns: total.d2h_ns / frames }
        };
        (0..self.shared.job.stages.len()).map(mean_of_stage).collect()
    }

    /// The operations of the traced frames. The earliest starts at 0.
    pub(crate) fn timeline(&self) -> Vec<TimelineSpan> {
        let mut spans = Vec::new();
        for queue in &self.shared.queues {
            spans.extend(queue.meter.lock().traced.iter().map(|traced| self.span(queue, traced)));
        }
        let origin = spans.iter().map(|span| span.start_ns).min().unwrap_or(0);
        for span in &mut spans {
            span.start_ns -= origin;
            span.end_ns -= origin;
        }
        spans
    }

    fn span(&self, queue: &ActorQueue, traced: &TracedOperation) -> TimelineSpan {
        let job = &self.shared.job;
        let (activity, name) = match &self.shared.layout.actors[queue.actor].operations[traced.operation] {
            Operation::Upload { buffer, .. } => (Activity::Upload, job.buffer(*buffer).name.clone()),
            Operation::Download { buffer, .. } => (Activity::Download, job.buffer(*buffer).name.clone()),
            Operation::Duplicate { task, .. } => (Activity::Run, format!("copy for {}", job.task_name(*task))),
            Operation::Run(run) => (Activity::Run, job.task_name(run.task).to_owned()),
            Operation::Loop(run) => (Activity::Run, job.rounds(run.position).name.clone()),
        };
        TimelineSpan {
            device: job.device(queue.device).name.clone(),
            stage: queue.stage,
            activity,
            name,
            frame: traced.frame,
            start_ns: traced.start,
            end_ns: traced.end,
        }
    }

    /// Waits for the next frame of one of the host's two actors.
    fn wait(&self, actor: usize) -> Result<u64, RunError> {
        loop {
            if let Some(outcome) = self.shared.progress.wait_for(actor, WATCH_INTERVAL) {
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

//! A running pipeline: one thread for each actor of a [`PipelineLayout`].

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cutset_device::opencl::{self, Handle, Memory, Pinned, Queue};
use cutset_model::model::TaskId;
use cutset_model::units::{Nanos, format_time};
use cutset_plan::layout::{Actor, Operation, PipelineLayout, Place, Preload, Ring, RingCopy};
use cutset_plan::plan::Work;
use cutset_plan::timeline::{Activity, TimelineSpan};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::RunError;
use crate::job::Job;
use crate::progress::Progress;
use crate::station::{Flight, Meter, Station, zeroed};

/// How often a wait looks for a task that hangs.
const WATCH: Duration = Duration::from_millis(100);

/// Frames come out in the order in which they went in. One thread may push while another takes.
pub struct RunningPipeline {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
    /// By actor.
    suspects: Mutex<Vec<Option<Suspect>>>,
}

/// The frame and the command that an actor was last seen to wait for, and since when.
type Suspect = ((u64, usize), Instant);

#[derive(Clone, Default)]
pub struct PipelineOptions {
    pub deadlines: Deadlines,
    /// Each input gets at least so many buffers, which [`RunningPipeline::push`] hands out in turn.
    pub(crate) input_depth: usize,
    /// The frames that count towards each stage's work, and those of the timeline.
    pub(crate) timed: std::ops::Range<u64>,
    pub(crate) traced: std::ops::Range<u64>,
    /// Hears of each task and frame before it starts. With it, a stage queues one task at a time.
    pub(crate) herald: Option<Herald>,
}

pub(crate) type Herald = Arc<dyn Fn(TaskId, u64) + Send + Sync>;

/// For one command.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Deadlines {
    /// A driver may still compile then.
    pub first_frame: Duration,
    pub later: Duration,
}

pub(crate) struct Shared {
    pub job: Job,
    pub layout: PipelineLayout,
    pub options: PipelineOptions,
    pub progress: Progress,
    /// By ring. The waits keep a writer and a reader apart, so these locks are never contended.
    on_host: Vec<Vec<RwLock<Pinned>>>,
    on_device: Vec<Vec<Memory>>,
    /// Stages on one device take turns, as the cost model assumes.
    pub turns: Vec<Mutex<()>>,
    /// By actor.
    pub flights: Vec<RwLock<Flight>>,
    pub meters: Vec<Mutex<Meter>>,
    /// When the first stage started on each frame that is in the pipeline.
    entries: Vec<AtomicU64>,
    epoch: Instant,
}

impl RunningPipeline {
    pub fn start(job: Job, options: PipelineOptions) -> Result<Self, RunError> {
        let layout = job.layout(options.input_depth);
        let handles = opencl::open(&job.devices)?;
        let queues = handles.iter().map(Handle::queue).collect::<Result<Vec<_>, _>>()?;
        let mut on_host = Vec::new();
        let mut on_device = Vec::new();
        for ring in &layout.rings {
            on_host.push(pinned_copies(ring, &handles[ring.device.0])?);
            on_device.push(device_copies(ring, &queues[ring.device.0])?);
        }
        let meter = |actor: &Actor| Meter::with_room(actor.operations.len() * options.traced.clone().count());
        let shared = Arc::new(Shared {
            progress: Progress::new(&layout),
            turns: job.devices.iter().map(|_| Mutex::default()).collect(),
            flights: layout.actors.iter().map(|_| RwLock::default()).collect(),
            meters: layout.actors.iter().map(meter).map(Mutex::new).collect(),
            entries: (0..layout.capacity()).map(|_| AtomicU64::default()).collect(),
            epoch: Instant::now(),
            job,
            layout,
            options,
            on_host,
            on_device,
        });
        for Preload { buffer, place } in &shared.layout.preloads {
            let ring = shared.layout.locate(*place, 0).ring;
            let queue = &queues[shared.layout.rings[ring].device.0];
            queue.write(shared.memory(*place, 0), 0, &shared.job.buffers[buffer.0].generate(0)?)?;
        }

        let suspects = Mutex::new(vec![None; shared.layout.actors.len()]);
        let mut pipeline = Self { shared: shared.clone(), threads: Vec::new(), suspects };
        let mut programs = FxHashMap::default();
        for (at, actor) in shared.layout.actors.iter().enumerate() {
            let Some(stage) = actor.stage else { continue };
            let handle = &handles[shared.job.stages[stage].device];
            let mut station = Station::new(&shared, at, stage, handle, &mut programs)?;
            let shared = shared.clone();
            let spawned = std::thread::Builder::new().spawn(move || shared.progress.end(station.work(&shared)));
            let thread =
                spawned.map_err(|error| RunError::Machine(format!("cannot start a stage's thread: {error}")))?;
            pipeline.threads.push(thread);
        }
        Ok(pipeline)
    }

    /// How many frames can be pushed before one must be taken.
    pub fn capacity(&self) -> usize {
        self.shared.entries.len()
    }

    /// Waits for room, and has `fill` write each input of the next frame, by its number. A failure ends the pipeline.
    pub fn push(&self, mut fill: impl FnMut(usize, &mut [u8]) -> Result<(), RunError>) -> Result<(), RunError> {
        let frame = self.wait(0)?;
        for (input, ring) in self.shared.layout.inputs.iter().enumerate() {
            let mut staged = self.shared.staging(*ring, frame).write().unwrap_or_else(PoisonError::into_inner);
            fill(input, &mut staged).inspect_err(|error| self.shared.progress.end(error.clone()))?;
        }
        self.shared.progress.finish_frame(0);
        Ok(())
    }

    /// Waits for the next frame, and shows `read` each of its outputs, by its number. A failure ends the pipeline.
    /// Returns how long ago the first stage started on the frame.
    pub fn take(&self, mut read: impl FnMut(usize, &[u8]) -> Result<(), RunError>) -> Result<Nanos, RunError> {
        let frame = self.wait(self.shared.layout.sink())?;
        let latency = self.shared.now() - self.shared.entry(frame).load(Ordering::Relaxed);
        for (output, ring) in self.shared.layout.outputs.iter().enumerate() {
            let staged = self.shared.staging(*ring, frame).read().unwrap_or_else(PoisonError::into_inner);
            read(output, &staged).inspect_err(|error| self.shared.progress.end(error.clone()))?;
        }
        self.shared.progress.finish_frame(self.shared.layout.sink());
        Ok(latency)
    }

    /// For each stage, the mean over the timed frames, all of which must have been taken.
    pub(crate) fn work(&self) -> Vec<Work> {
        let Shared { job, layout, meters, options, .. } = &*self.shared;
        let mean = |total: Nanos| total / (options.timed.end - options.timed.start).max(1);
        let of_stage = |stage| {
            let own = layout.actors.iter().zip(meters).filter(|(actor, _)| actor.stage == Some(stage));
            let total: Work = own.map(|(_, meter)| meter.lock().unwrap_or_else(PoisonError::into_inner).work).sum();
            Work { h2d_ns: mean(total.h2d_ns), run_ns: mean(total.run_ns), d2h_ns: mean(total.d2h_ns) }
        };
        (0..job.stages.len()).map(of_stage).collect()
    }

    pub(crate) fn timeline(&self) -> Vec<TimelineSpan> {
        let (Shared { job, layout, meters, .. }, mut spans) = (&*self.shared, Vec::new());
        for (actor, meter) in layout.actors.iter().zip(meters) {
            let Some(stage) = actor.stage else { continue };
            for &(operation, frame, [start_ns, end_ns]) in &meter.lock().unwrap_or_else(PoisonError::into_inner).spans {
                let (activity, name) = match &actor.operations[operation] {
                    Operation::Upload { buffer, .. } => (Activity::Upload, job.buffers[buffer.0].name.clone()),
                    Operation::Download { buffer, .. } => (Activity::Download, job.buffers[buffer.0].name.clone()),
                    Operation::Duplicate { task, .. } => {
                        (Activity::Run, format!("copy for {}", job.tasks[task.0].name))
                    }
                    Operation::Run(run) => (Activity::Run, job.tasks[run.task.0].name.clone()),
                };
                let device = job.devices[job.stages[stage].device].name.clone();
                spans.push(TimelineSpan { device, stage, activity, name, frame, start_ns, end_ns });
            }
        }
        let origin = spans.iter().map(|span| span.start_ns).min().unwrap_or(0);
        spans
            .into_iter()
            .map(|span| TimelineSpan { start_ns: span.start_ns - origin, end_ns: span.end_ns - origin, ..span })
            .collect()
    }

    fn wait(&self, actor: usize) -> Result<u64, RunError> {
        loop {
            match self.shared.progress.wait(actor, WATCH)? {
                Some(frame) => return Ok(frame),
                None => self.look_for_a_hang(),
            }
        }
    }

    fn look_for_a_hang(&self) {
        let (shared, mut suspects) = (&self.shared, self.suspects.lock().unwrap_or_else(PoisonError::into_inner));
        for (flight, suspect) in shared.flights.iter().zip(suspects.iter_mut()) {
            let flight = flight.read().unwrap_or_else(PoisonError::into_inner);
            let Some(command) = flight.first_unfinished() else { continue };
            let seen = (flight.frame, command);
            let since = suspect.filter(|(known, _)| *known == seen).map_or_else(Instant::now, |(_, since)| since);
            *suspect = Some((seen, since));
            let Deadlines { first_frame, later } = shared.options.deadlines;
            let deadline = if flight.frame == 0 { first_frame } else { later };
            if since.elapsed() > deadline {
                let cause = format!("it ran for more than {}", format_time(deadline.as_nanos() as Nanos));
                shared.progress.end(shared.job.failure(flight.owner(command), flight.frame, &cause));
            }
        }
    }
}

/// It waits for the stages to finish their frames, so that no driver is in use when the program exits. A stage
/// whose kernel hangs is left behind.
impl Drop for RunningPipeline {
    fn drop(&mut self) {
        self.shared.progress.end(RunError::Interrupted);
        let since = Instant::now();
        let is_patient = || !self.shared.progress.has_failed() && since.elapsed() < self.shared.options.deadlines.later;
        while !self.threads.iter().all(JoinHandle::is_finished) && is_patient() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl PipelineOptions {
    pub fn new(deadlines: Deadlines) -> Self {
        Self { deadlines, ..Self::default() }
    }
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { first_frame: Duration::from_secs(70), later: Duration::from_secs(10) }
    }
}

impl Shared {
    pub fn memory(&self, place: Place, frame: u64) -> &Memory {
        let RingCopy { ring, copy } = self.layout.locate(place, frame);
        &self.on_device[ring][copy]
    }

    pub fn staging(&self, ring: usize, frame: u64) -> &RwLock<Pinned> {
        &self.on_host[ring][frame as usize % self.on_host[ring].len()]
    }

    pub fn entry(&self, frame: u64) -> &AtomicU64 {
        &self.entries[frame as usize % self.entries.len()]
    }

    pub fn now(&self) -> Nanos {
        self.epoch.elapsed().as_nanos() as Nanos
    }
}

/// Empty for a ring on a device.
fn pinned_copies(ring: &Ring, handle: &Handle) -> Result<Vec<RwLock<Pinned>>, cutset_device::DeviceError> {
    let count = if ring.is_on_host { ring.depth } else { 0 };
    (0..count).map(|_| handle.pin(ring.bytes as usize).map(RwLock::new)).collect()
}

/// Empty for a ring on the host. They start as zeros, so that what a kernel leaves unwritten is the same everywhere.
fn device_copies(ring: &Ring, queue: &Queue) -> Result<Vec<Memory>, cutset_device::DeviceError> {
    let count = if ring.is_on_host { 0 } else { ring.depth };
    (0..count).map(|_| zeroed(queue, ring.bytes as usize)).collect()
}

//! What the threads of one pipeline share: its devices, its memory and its progress.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use cutset_device::backend::DeviceMemory;
use cutset_device::{Backend, Clock, DeviceError};
use cutset_model::device::DeviceId;
use cutset_model::units::Nanos;
use cutset_plan::layout::{PipelineLayout, Place, Preload};
use parking_lot::{Mutex, RwLock};

use super::batch::Batch;
use super::meter::Meter;
use super::options::PipelineOptions;
use super::progress::FrameProgress;
use super::rings::Rings;
use crate::error::RunError;
use crate::job::Job;

pub(super) struct Shared {
    pub job: Job,
    pub layout: PipelineLayout,
    pub options: PipelineOptions,
    pub progress: FrameProgress,
    pub rings: Rings,
    /// One for each actor but the host's two.
    pub queues: Vec<ActorQueue>,
    /// One for each device. Its stages take turns, as the cost model assumes.
    pub device_locks: Vec<Mutex<()>>,
    /// When the first stage started on each frame that is in the pipeline.
    entry_times: Vec<AtomicU64>,
    epoch: Instant,
}

/// An actor's queue, with the parts of its state that other threads read.
pub(super) struct ActorQueue {
    pub actor: usize,
    pub stage: usize,
    pub device: DeviceId,
    pub backend: Box<dyn Backend>,
    /// The clock of the timeline.
    pub clock: Clock,
    pub batch: RwLock<Batch>,
    pub meter: Mutex<Meter>,
}

impl Shared {
    /// Opens the devices, allocates the rings, and uploads the constants and the states.
    pub fn new(job: Job, options: PipelineOptions) -> Result<Self, RunError> {
        let layout = job.layout(options.input_depth);
        let backends = options.driver.open(&job.devices)?;
        let rings = Rings::allocate(&layout, &backends)?;
        let mut shared = Self {
            progress: FrameProgress::new(&layout),
            queues: Vec::new(),
            device_locks: job.devices.iter().map(|_| Mutex::default()).collect(),
            entry_times: (0..layout.capacity()).map(|_| AtomicU64::default()).collect(),
            epoch: Instant::now(),
            job,
            layout,
            options,
            rings,
        };
        shared.queues = shared.create_queues(&backends)?;
        shared.preload(&backends)?;
        Ok(shared)
    }

    fn create_queues(&self, backends: &[Box<dyn Backend>]) -> Result<Vec<ActorQueue>, DeviceError> {
        let mut clocks = Vec::new();
        for (device, backend) in (0..).map(DeviceId).zip(backends) {
            clocks.push(self.clock_of(device, &**backend)?);
        }
        let traced_frames = self.options.traced.clone().count();
        let mut queues = Vec::new();
        for (actor, planned) in self.layout.actors.iter().enumerate() {
            let Some(stage) = planned.stage else { continue };
            let device = self.job.stages[stage].device;
            queues.push(ActorQueue {
                actor,
                stage,
                device,
                backend: backends[device.0].with_new_queue()?,
                clock: clocks[device.0],
                batch: RwLock::default(),
                meter: Mutex::new(Meter::with_room(planned.operations.len() * traced_frames)),
            });
        }
        Ok(queues)
    }

    /// The test zeroes one of the rings, so it comes before the preloads. Only a timeline needs it.
    fn clock_of(&self, device: DeviceId, backend: &dyn Backend) -> Result<Clock, DeviceError> {
        match self.rings.smallest_on(&self.layout, device) {
            Some(memory) if !self.options.traced.is_empty() => {
                Clock::of(backend, &self.job.device(device).hardware, memory)
            }
            _ => Ok(Clock::Host),
        }
    }

    fn preload(&self, backends: &[Box<dyn Backend>]) -> Result<(), RunError> {
        for &Preload { buffer, place } in &self.layout.preloads {
            let device = self.layout.rings[self.layout.locate(place, 0).ring].device;
            let contents = self.job.buffer(buffer).contents(0)?;
            backends[device.0].write(self.memory(place, 0), 0, &contents)?;
        }
        Ok(())
    }

    pub fn memory(&self, place: Place, frame: u64) -> &DeviceMemory {
        self.rings.on_device(self.layout.locate(place, frame))
    }

    /// How many frames can be in the pipeline.
    pub fn capacity(&self) -> usize {
        self.entry_times.len()
    }

    /// Notes that the first stage starts on a frame.
    pub fn note_entry(&self, frame: u64) {
        self.entry_times[frame as usize % self.capacity()].store(self.now(), Ordering::Relaxed);
    }

    pub fn time_since_entry(&self, frame: u64) -> Nanos {
        self.now() - self.entry_times[frame as usize % self.capacity()].load(Ordering::Relaxed)
    }

    /// The pipeline's clock, which is the host's.
    pub fn now(&self) -> Nanos {
        self.epoch.elapsed().as_nanos() as Nanos
    }
}

//! What the threads of one pipeline share: its devices, its memory and its progress.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use cutset_device::backend::DeviceMemory;
use cutset_device::{Backend, Clock, DeviceError};
use cutset_model::device::{Device, DeviceId};
use cutset_model::units::Nanos;
use cutset_plan::layout::{Lane, PipelineLayout, Place, Preload};
use parking_lot::Mutex;

use super::options::PipelineOptions;
use super::progress::FrameProgress;
use super::queues::{self, LaneQueue};
use super::rings::Rings;
use crate::error::RunError;
use crate::job::Job;

pub(super) struct Shared {
    pub job: Job,
    pub layout: PipelineLayout,
    pub options: PipelineOptions,
    pub progress: FrameProgress,
    pub rings: Rings,
    pub queues: Vec<LaneQueue>,
    /// One for each lane of each device. The stages that have it take turns, as the cost model assumes.
    pub lane_locks: Vec<Vec<Mutex<()>>>,
    /// When the first stage started on each frame that is in the pipeline.
    entry_times: Vec<AtomicU64>,
    epoch: Instant,
}

impl Shared {
    /// Opens the devices, allocates the rings, and uploads the constants and the states.
    pub fn new(job: Job, options: PipelineOptions) -> Result<Self, RunError> {
        let layout = job.layout(options.input_depth);
        let backends = options.driver.open(&job.devices)?;
        let rings = Rings::allocate(&layout, &backends)?;
        let locks_of = |device: &Device| (0..device.lane_count()).map(|_| Mutex::default()).collect();
        let mut shared = Self {
            progress: FrameProgress::new(&layout),
            queues: Vec::new(),
            lane_locks: job.devices.iter().map(locks_of).collect(),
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

    fn create_queues(&self, backends: &[Box<dyn Backend>]) -> Result<Vec<LaneQueue>, DeviceError> {
        let mut clocks = Vec::new();
        for (device, backend) in (0..).map(DeviceId).zip(backends) {
            clocks.push(self.clock_of(device, &**backend)?);
        }
        queues::create(&self.job, &self.layout, backends, &clocks, self.options.traced.clone().count())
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

    pub fn lane(&self, queue: &LaneQueue) -> &Lane {
        &self.layout.actors[queue.actor].lanes[queue.lane]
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

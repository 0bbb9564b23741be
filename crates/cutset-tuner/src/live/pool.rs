//! The workers of each kind of device: how many there are, and which has which role.
//!
//! On a GPU, builders run ahead and hand binaries to a few measurers. On a CPU, building needs the cores that timing
//! does, and PoCL compiles most at the first launch, so there are only measurers and each builds as it verifies.

use std::sync::Arc;

use cutset_model::device::{Device, Hardware};
use cutset_model::space::Configuration;
use indexmap::IndexMap;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::environment::Environment;
use super::task_data::TaskData;
use super::worker::Worker;
use crate::bench::Capacity;
use crate::error::TuneError;

/// A builder's context is assumed to take this much of a GPU's memory.
const CONTEXT_BYTES: u64 = 2 << 30;
/// One measurer keeps up with this many builders. Another loads and verifies while it times.
const BUILDERS_PER_MEASURER: usize = 8;
/// So many candidates may wait for each builder, so that it goes on while the measurers catch up.
const QUEUED_PER_BUILDER: usize = 8;

/// There is one pool for each kind of device that is present.
pub(super) type WorkerPools<'a> = IndexMap<&'a Hardware, WorkerPool<'a>>;

/// The workers of some identical devices.
pub(super) struct WorkerPool<'a> {
    /// Measurer n is on device n mod `device_count`.
    pub measurers: Vec<Worker<'a>>,
    /// Each may be building ahead while the pool is in other use.
    pub builders: Vec<Arc<Mutex<Worker<'a>>>>,
    pub device_count: usize,
    /// The measurer that tried each configuration of the last search, and may still have its program.
    pub measured_by: FxHashMap<Configuration, usize>,
}

/// Makes the pools. No process starts yet.
pub(super) fn pools_for<'a>(devices: &'a [Device], environment: &Arc<Environment<'a>>) -> WorkerPools<'a> {
    let mut kinds: IndexMap<&Hardware, Vec<&Device>> = IndexMap::new();
    for device in devices.iter().filter(|device| device.address.is_some()) {
        kinds.entry(&device.hardware).or_default().push(device);
    }
    // Different GPUs tune at once, so they divide the cores. A CPU has its turn alone.
    let cores = environment.options.jobs;
    let kinds_of_gpu = kinds.values().filter(|alike| !alike[0].is_cpu()).count();
    let pool = |alike: &[&Device]| {
        if alike[0].is_cpu() {
            WorkerPool::for_cpu(environment, alike[0], cores)
        } else {
            WorkerPool::for_gpus(environment, alike, cores / kinds_of_gpu)
        }
    };
    kinds.iter().map(|(hardware, alike)| (*hardware, pool(alike))).collect()
}

impl<'a> WorkerPool<'a> {
    /// Identical parts of a CPU would disturb each other, so one stands for all.
    fn for_cpu(environment: &Arc<Environment<'a>>, device: &Device, cores: usize) -> Self {
        let measurers = workers(environment, &[device], cores.max(1));
        Self { measurers, builders: Vec::new(), device_count: 1, measured_by: FxHashMap::default() }
    }

    fn for_gpus(environment: &Arc<Environment<'a>>, devices: &[&Device], cores: usize) -> Self {
        let room_for_contexts = (devices[0].hardware.limits.global_memory / CONTEXT_BYTES) as usize * devices.len();
        // CUDA's builders have no context.
        let builders =
            if devices[0].hardware.is_cuda() { cores } else { cores.saturating_sub(1).min(room_for_contexts) };
        let builders = builders.max(1);
        let measurers = builders.div_ceil(BUILDERS_PER_MEASURER).max(devices.len());
        let as_builder = |worker: Worker<'a>| Arc::new(Mutex::new(worker.only_building()));
        Self {
            measurers: workers(environment, devices, measurers),
            builders: workers(environment, devices, builders).into_iter().map(as_builder).collect(),
            device_count: devices.len(),
            measured_by: FxHashMap::default(),
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.builders.is_empty()
    }

    pub fn capacity(&self) -> Capacity {
        capacity(self.builders.len(), self.measurers.len())
    }

    /// Starts the workers that so many candidates need, so that a GPU's drivers start while the data is made.
    pub fn start_early(&mut self, candidates: u64) -> Result<(), TuneError> {
        if self.is_cpu() {
            return Ok(());
        }
        for measurer in &mut self.measurers {
            measurer.start()?;
        }
        for builder in self.builders.iter().take(candidates as usize) {
            builder.lock().start()?;
        }
        Ok(())
    }

    /// Returns how many measurers the devices have memory for.
    pub fn room_for(&self, data: &TaskData) -> usize {
        // Each measurer has its own buffers, and on a CPU the host's copies of them take the same memory.
        let copies = if self.is_cpu() { 3 } else { 2 };
        let bytes = copies * data.blobs().iter().map(|blob| blob.len() as u64).sum::<u64>();
        let on_each = self.measurers[0].device.hardware.limits.global_memory / bytes.max(1);
        (on_each.max(1) as usize).saturating_mul(self.device_count)
    }

    /// Returns the worker for requests that are about no candidate in particular.
    pub fn first_measurer(&mut self) -> &mut Worker<'a> {
        &mut self.measurers[0]
    }

    /// Returns the measurer that is quickest to load a configuration. On a GPU it is always the first, so that times
    /// which are compared come from one card.
    pub fn measurer_for(&mut self, configuration: &Configuration) -> &mut Worker<'a> {
        let known = self.measured_by.get(configuration).copied().filter(|_| self.is_cpu());
        &mut self.measurers[known.unwrap_or(0)]
    }
}

impl Drop for WorkerPool<'_> {
    fn drop(&mut self) {
        for measurer in &mut self.measurers {
            measurer.begin_to_end();
        }
        for builder in &self.builders {
            builder.lock().begin_to_end();
        }
    }
}

pub(super) fn capacity(builders: usize, measurers: usize) -> Capacity {
    Capacity { at_once: builders + measurers, queued: QUEUED_PER_BUILDER * builders }
}

/// Makes workers on the devices in turn.
fn workers<'a>(environment: &Arc<Environment<'a>>, devices: &[&Device], count: usize) -> Vec<Worker<'a>> {
    devices.iter().cycle().take(count).map(|device| Worker::new(environment, device)).collect()
}

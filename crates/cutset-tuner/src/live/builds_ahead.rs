//! Builds the first candidates of a GPU's search while the reference is computed.

use std::sync::Arc;
use std::thread::Scope;

use crossbeam_channel::{Receiver, unbounded};
use cutset_model::device::DeviceId;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::attempt::Attempt;
use super::job::Job;
use super::pool::WorkerPools;
use super::pool_bench::spawn;
use super::worker::Worker;
use crate::error::TuneError;

/// Dropping it lets each builder finish its build, and start no other.
pub(super) struct BuildsAhead<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    waiting: FxHashMap<DeviceId, Receiver<Attempt>>,
}

impl<'scope, 'env> BuildsAhead<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>) -> Self {
        Self { scope, waiting: FxHashMap::default() }
    }

    /// It does nothing for a CPU, or for a job that it has begun.
    pub fn begin<'a: 'scope>(&mut self, job: &Job<'a>, pools: &mut WorkerPools<'a>) -> Result<(), TuneError> {
        let pool = &mut pools[&job.target.device.hardware];
        if pool.is_cpu() || self.waiting.contains_key(&job.target.device_id) {
            return Ok(());
        }
        pool.start_early(job.trials_left())?;
        let (queue, waiting) = unbounded();
        for configuration in job.opening(pool.capacity())? {
            queue.send(job.target.attempt(&configuration)?).expect("the other end is here");
        }
        drop(queue);
        self.waiting.insert(job.target.device_id, waiting.clone());
        for builder in pool.builders.iter().take(waiting.len()) {
            let builder = builder.clone();
            let waiting = waiting.clone();
            spawn(self.scope, move || build_all(&builder, &waiting))?;
        }
        Ok(())
    }
}

impl Drop for BuildsAhead<'_, '_> {
    fn drop(&mut self) {
        for waiting in self.waiting.values() {
            while waiting.try_recv().is_ok() {}
        }
    }
}

fn build_all(builder: &Arc<Mutex<Worker>>, waiting: &Receiver<Attempt>) {
    let mut builder = builder.lock();
    // The first in the queue is the reference, which must not wait for a builder that is slow to start.
    while builder.await_start().is_ok()
        && !builder.environment.options.stop.is_due()
        && let Ok(attempt) = waiting.try_recv()
    {
        attempt.compile_ahead(&mut builder);
    }
}

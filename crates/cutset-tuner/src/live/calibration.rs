//! Measures what a device costs beside its kernels, or takes that from the store.

use std::collections::BTreeMap;

use cutset_device::worker::{WorkerReply, WorkerRequest};
use cutset_model::device::{BothWays, Device, Link};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::units::Nanos;
use cutset_store::keys::fact;

use super::context::TuningContext;
use super::setback::{Setback, killed_again};
use super::worker::Worker;
use crate::error::TuneError;

/// A copy of this size is all latency.
const SMALL_COPY: u64 = 4;
/// A copy of this size is nearly all bandwidth.
const LARGE_COPY: u64 = 16 << 20;
const SECOND: Nanos = 1_000_000_000;

/// The times of a device's copies and launches.
#[derive(Debug, Clone, PartialEq)]
pub struct Calibration {
    pub links: BothWays<Link>,
    /// The time of a copy by its size, since caches bend the line of `links`.
    pub copies: BTreeMap<u64, BothWays<Nanos>>,
    /// The time of a copy from one of the device's buffers to another, by its size.
    pub duplicates: BTreeMap<u64, Nanos>,
    /// The time that each command in a queue adds.
    pub launch_overhead: Nanos,
}

/// Calibrates one device.
pub(super) struct Calibrator<'c, 'a> {
    pub context: &'c TuningContext<'a>,
    pub device: &'a Device,
    /// A device that is not present has no worker.
    pub worker: Option<&'c mut Worker<'a>>,
}

impl Calibrator<'_, '_> {
    pub fn calibrate(&mut self, copied: &[u64], duplicated: &[u64]) -> Result<Calibration, TuneError> {
        let hardware = &self.device.hardware;
        let key = fact::launch_overhead(hardware);
        let [launch_overhead] = self.times(&key, "launch overhead", &WorkerRequest::TimeOverhead)?;
        let mut duplicates = BTreeMap::new();
        for &bytes in duplicated {
            let key = fact::duplicate_time(bytes, hardware);
            let what = format!("a duplicate of {bytes} bytes");
            let [time] = self.times(&key, &what, &WorkerRequest::TimeDuplicate { bytes })?;
            duplicates.insert(bytes, time);
        }
        let links = self.links()?;
        let mut copies = BTreeMap::new();
        for &bytes in copied {
            copies.insert(bytes, self.copy_times(bytes)?);
        }
        Ok(Calibration { links, copies, duplicates, launch_overhead })
    }

    /// In watts.
    pub fn idle_power(&mut self) -> Result<f64, TuneError> {
        let key = fact::idle_power(&self.device.hardware);
        let [milliwatts] = self.times(&key, "idling", &WorkerRequest::IdlePower)?;
        Ok(milliwatts as f64 / 1e3)
    }

    fn links(&mut self) -> Result<BothWays<Link>, TuneError> {
        let large_bytes = LARGE_COPY.min(self.device.hardware.limits.max_buffer_size).max(SMALL_COPY);
        let small = self.copy_times(SMALL_COPY)?;
        let large = self.copy_times(large_bytes)?;
        let link = |latency: Nanos, large: Nanos| {
            let transfer = large.saturating_sub(latency).max(1);
            Link { latency, bandwidth: (large_bytes * SECOND / transfer).max(1) }
        };
        Ok(BothWays { h2d: link(small.h2d, large.h2d), d2h: link(small.d2h, large.d2h) })
    }

    fn copy_times(&mut self, bytes: u64) -> Result<BothWays<Nanos>, TuneError> {
        let key = fact::copy_times(bytes, &self.device.hardware);
        let [h2d, d2h] = self.times(&key, &format!("copies of {bytes} bytes"), &WorkerRequest::TimeCopies { bytes })?;
        Ok(BothWays { h2d, d2h })
    }

    /// Returns a fact, which the store holds as a list of numbers. It is measured if the store lacks it or has had it for
    /// too long.
    fn times<const N: usize>(
        &mut self,
        key: &str,
        what: &str,
        request: &WorkerRequest,
    ) -> Result<[Nanos; N], TuneError> {
        let store = self.context.store;
        let stored = store.dated_fact::<Vec<Nanos>>(key)?;
        let times = match (&mut self.worker, stored) {
            (None, Some(stored)) => stored.value,
            (None, None) => return Err(absent(what, self.device).into()),
            (Some(worker), stored) => {
                let must_renew = self.context.begin_renewal(key);
                match stored.filter(|stored| !must_renew && !stored.has_expired()) {
                    Some(stored) => stored.value,
                    None => {
                        let times = measure(worker, what, request)?;
                        store.set_dated_fact(key, &times)?;
                        times
                    }
                }
            }
        };
        times.try_into().map_err(|_| cannot_time(what, self.device))
    }
}

fn measure(worker: &mut Worker, what: &str, request: &WorkerRequest) -> Result<Vec<Nanos>, TuneError> {
    let mut reply = worker.set_up(request, &[]);
    if worker.environment.allows_retry(&reply) {
        reply = worker.set_up(request, &[]);
    }
    match reply {
        Ok(WorkerReply::Times(times)) => Ok(times),
        Ok(WorkerReply::CopyTimes { upload, download }) => Ok(vec![upload, download]),
        Ok(WorkerReply::Power { milliwatts }) => Ok(vec![milliwatts]),
        Err(Setback::Fatal(error)) => Err(error),
        Err(Setback::Killed(cause)) => Err(killed_again(&format!("to time {what}"), &cause)),
        Ok(_) | Err(Setback::Failed(_) | Setback::Signature(_)) => Err(cannot_time(what, &worker.device)),
    }
}

fn cannot_time(what: &str, device: &Device) -> TuneError {
    TuneError::Machine(format!("cannot time {what} on `{}`", device.name))
}

fn absent(what: &str, device: &Device) -> Diagnostic {
    Diagnostic::error(format!("the store has no time for {what} on `{}`, which is not present", device.name))
        .help("run `cutset tune` with this model where it is, and merge that store".to_owned())
}

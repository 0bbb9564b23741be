//! What a device costs beside its kernels.

use std::collections::BTreeMap;

use cutset_device::worker::{WorkerReply, WorkerRequest};
use cutset_model::device::{Device, DeviceId, Link};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::units::Nanos;

use super::Tuner;
use crate::TuneError;
use crate::store::Dated;

/// A copy of the first size is all latency, and one of the second is nearly all bandwidth.
const LINK_SIZES: [u64; 2] = [4, 16 << 20];

#[derive(Debug, Clone, PartialEq)]
pub struct Calibration {
    /// To the device, and from it.
    pub links: [Link; 2],
    /// The same by size, since caches bend the line.
    pub copies: BTreeMap<u64, [Nanos; 2]>,
    /// By size: from one of the device's buffers to another.
    pub duplicates: BTreeMap<u64, Nanos>,
    /// For each command in a queue.
    pub launch_overhead: Nanos,
}

impl Tuner<'_> {
    /// Measures what the store lacks, or has had for too long. A lack is an error for a device that is not present.
    pub fn calibrate(
        &mut self,
        DeviceId(device): DeviceId,
        copied: &[u64],
        duplicated: &[u64],
    ) -> Result<Calibration, TuneError> {
        let Device { name, hardware, address, .. } = &self.devices[device];
        let is_present = address.is_some();
        let mut measure = |what: String, request: WorkerRequest| -> Result<Vec<Nanos>, TuneError> {
            let key = format!("{what} on {}", hardware.identity());
            let may_reuse = self.may_reuse(&key);
            let is_usable = |known: &Dated<_>| !is_present || (may_reuse && !known.has_expired());
            if let Some(known) = self.store.dated_fact(&key)?.filter(is_usable) {
                return Ok(known.value);
            } else if !is_present {
                let help = "run `cutset tune` with this model where it is, and merge that store".to_owned();
                return Err(TuneError::Input(
                    Diagnostic::error(format!("the store has no time for {what} on `{name}`, which is not present"))
                        .help(help)
                        .into(),
                ));
            }
            let times = match self.worker(device).set_up(&request, &[])? {
                WorkerReply::Times(times) => times,
                WorkerReply::CopyTimes { upload, download } => vec![upload, download],
                _ => return Err(TuneError::Machine(format!("cannot time {key}"))),
            };
            self.store.set_dated_fact(&key, &times)?;
            Ok(times)
        };
        let launch_overhead = measure("launch overhead".into(), WorkerRequest::TimeOverhead)?[0];
        let duplicate = |&bytes| {
            Ok((bytes, measure(format!("a duplicate of {bytes} bytes"), WorkerRequest::TimeDuplicate { bytes })?[0]))
        };
        let duplicates = duplicated.iter().map(duplicate).collect::<Result<_, TuneError>>()?;
        let mut copy = |bytes| {
            measure(format!("copies of {bytes} bytes"), WorkerRequest::TimeCopies { bytes })
                .map(|times| [times[0], times[1]])
        };
        let large = LINK_SIZES[1].min(hardware.limits.max_buffer_size).max(LINK_SIZES[0]);
        let (short, long) = (copy(LINK_SIZES[0])?, copy(large)?);
        let links = [0, 1].map(|way| Link {
            latency: short[way],
            bandwidth: (large * 1_000_000_000 / long[way].saturating_sub(short[way]).max(1)).max(1),
        });
        let copies = copied.iter().map(|&bytes| Ok((bytes, copy(bytes)?))).collect::<Result<_, TuneError>>()?;
        Ok(Calibration { links, copies, duplicates, launch_overhead })
    }
}

//! The reference run's outputs, and the comparison of other runs with them.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::Write;
use std::os::unix::fs::FileExt;

use cutset_model::data::compare;

use crate::Error;
use crate::inputs::Inputs;
use crate::job::{Job, JobBuffer};
use crate::pipeline::Options;
use crate::stream::one_by_one;

/// On disk, for a run in which no frame repeats.
const MAX_SPOOLED_BYTES: u64 = 1 << 30;

/// A record is one output of one frame: the largest difference that passes, and then the bytes.
pub(crate) struct Verifier<'a> {
    /// For each output, where its record starts among a frame's. `None` if it is not verified.
    outputs: Vec<(&'a JobBuffer, Option<usize>)>,
    frame_bytes: usize,
    /// A cycle of frames; or, beside a spool, room for one.
    records: Vec<u8>,
    spool: Option<File>,
    /// The first so many frames of a run are compared.
    pub frames: u64,
    /// Whether the reference's frames differ from each other, without which a stale one could not show.
    pub frames_differ: bool,
}

impl<'a> Verifier<'a> {
    pub fn new(reference: &'a Job, inputs: &Inputs, frames: u64, options: Options) -> Result<Self, Error> {
        let (mut outputs, mut frame_bytes) = (Vec::new(), 0);
        for buffer in reference.outputs().map(|output| &reference.buffers[output.0]) {
            outputs.push((buffer, buffer.tolerance.map(|_| frame_bytes)));
            frame_bytes += buffer.tolerance.map_or(0, |_| size_of::<f64>() + buffer.bytes());
        }
        let mut verifier =
            Self { outputs, frame_bytes, records: Vec::new(), spool: None, frames: 0, frames_differ: false };
        if frame_bytes == 0 {
            return Ok(verifier);
        }
        let is_cyclic = inputs.are_cyclic() && !reference.has_memory();
        let kept = frames.min(if is_cyclic { inputs.cycle } else { (MAX_SPOOLED_BYTES / frame_bytes as u64).max(1) });
        verifier.frames = if is_cyclic { frames } else { kept };
        verifier.spool = (!is_cyclic).then(tempfile::tempfile).transpose().map_err(spool_failed)?;
        let mut first_hashes = Vec::new();
        one_by_one(reference, inputs, kept, options, |frame, output, bytes| {
            let (buffer, hash) = (verifier.outputs[output].0, rustc_hash::FxBuildHasher.hash_one(bytes));
            first_hashes.extend((frame == 0).then_some(hash));
            let Some(tolerance) = buffer.tolerance else { return Ok(()) };
            verifier.frames_differ |= first_hashes[output] != hash;
            let sink: &mut dyn Write =
                if let Some(spool) = &mut verifier.spool { spool } else { &mut verifier.records };
            let allowance = tolerance.allowance(buffer.layout.element.scalar, bytes);
            sink.write_all(&allowance.to_ne_bytes()).and_then(|()| sink.write_all(bytes)).map_err(spool_failed)
        })?;
        verifier.records.resize(verifier.records.len().max(frame_bytes), 0);
        Ok(verifier)
    }

    pub fn check(&mut self, frame: u64, output: usize, found: &[u8]) -> Result<(), Error> {
        let ((buffer, Some(start)), true) = (self.outputs[output], frame < self.frames) else { return Ok(()) };
        let slot = frame as usize % (self.records.len() / self.frame_bytes);
        let record = &mut self.records[slot * self.frame_bytes + start..][..size_of::<f64>() + found.len()];
        if let Some(spool) = &self.spool {
            spool.read_exact_at(record, frame * self.frame_bytes as u64 + start as u64).map_err(spool_failed)?;
        }
        let (allowance, expected) = record.split_first_chunk().expect("a record starts with its allowance");
        compare(buffer.layout.element, expected, found, f64::from_ne_bytes(*allowance)).map(drop).map_err(|mismatch| {
            Error::Failed(format!("frame {frame} differs from the one-device run in `{}`: {mismatch}", buffer.name))
        })
    }
}

fn spool_failed(error: std::io::Error) -> Error {
    Error::Machine(format!("cannot keep the reference's frames in {}: {error}", std::env::temp_dir().display()))
}

//! The frames that a trial sends. A short cycle of them is made once and kept; a long one is read as it is needed.

use crate::RunError;
use crate::job::{Job, JobBuffer};

const MIN_DISTINCT_FRAMES: u64 = 5;
const MAX_KEPT_FRAMES: u64 = 64;
const MAX_KEPT_BYTES: u64 = 256 << 20;

pub(crate) struct Inputs<'a> {
    /// With one cycle of its frames, if they are kept.
    each: Vec<(&'a JobBuffer, Option<Vec<Vec<u8>>>)>,
    /// More than any ring holds, so that a stale copy is never the right one by chance.
    pub cycle: u64,
}

impl<'a> Inputs<'a> {
    /// The jobs are of one model, with the same data.
    pub fn new(jobs: &'a [Job], frames: u64) -> Result<Self, RunError> {
        let buffers: Vec<_> = jobs[0].inputs().map(|input| &jobs[0].buffers[input.0]).collect();
        let deepest = jobs.iter().flat_map(|job| job.layout(0).rings).map(|ring| ring.depth as u64).max();
        let short = |buffer: &JobBuffer| {
            in_files(buffer).filter(|count| {
                *count == 1 || (*count <= MAX_KEPT_FRAMES && count * buffer.layout.bytes() <= MAX_KEPT_BYTES)
            })
        };
        let longest = buffers.iter().filter_map(|buffer| short(buffer)).max().unwrap_or(1);
        let cycle = deepest.map_or(0, |depth| depth + 1).max(MIN_DISTINCT_FRAMES).next_multiple_of(longest);
        let keep = |buffer: &'a JobBuffer| {
            let is_kept = in_files(buffer).is_none() || short(buffer).is_some_and(|count| cycle.is_multiple_of(count));
            Ok((buffer, is_kept.then(|| generate(buffer, cycle.min(frames))).transpose()?))
        };
        Ok(Self { each: buffers.into_iter().map(keep).collect::<Result<_, RunError>>()?, cycle })
    }

    pub fn are_cyclic(&self) -> bool {
        self.each.iter().all(|(_, kept)| kept.is_some())
    }

    /// After so many frames, every input has shown all that it has.
    pub fn length(&self) -> u64 {
        self.each
            .iter()
            .filter_map(|(buffer, _)| in_files(buffer))
            .max()
            .filter(|_| !self.are_cyclic())
            .unwrap_or(self.cycle)
    }

    pub fn fill(&self, input: usize, frame: u64, target: &mut [u8]) -> Result<(), RunError> {
        match &self.each[input] {
            (_, Some(kept)) => target.copy_from_slice(&kept[(frame % self.cycle) as usize]),
            (buffer, None) => target.copy_from_slice(&buffer.generate(frame)?),
        }
        Ok(())
    }

    /// For a pipeline that has a buffer for each frame of the cycle. Such a buffer is filled once and then sent again,
    /// as if a camera had written it: the host's copying is no part of the pipeline.
    pub fn refill(&self, input: usize, frame: u64, target: &mut [u8]) -> Result<(), RunError> {
        if frame >= self.cycle && self.each[input].1.is_some() { Ok(()) } else { self.fill(input, frame, target) }
    }
}

fn in_files(buffer: &JobBuffer) -> Option<u64> {
    buffer.data.as_ref()?.frames()
}

fn generate(buffer: &JobBuffer, frames: u64) -> Result<Vec<Vec<u8>>, RunError> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..frames).map(|frame| scope.spawn(move || buffer.generate(frame))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

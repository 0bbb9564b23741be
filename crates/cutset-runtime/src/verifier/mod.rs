//! Records the reference run's outputs, and compares other runs with them.

mod noise;
mod records;

use std::hash::BuildHasher;

use cutset_model::data::{Comparison, Weakness};
use noise::NudgedRuns;
pub(crate) use records::NoiseHandling;
use records::Records;
use rustc_hash::FxBuildHasher;

use crate::error::RunError;
use crate::reference::{History, Interpreter, ReferenceBuffer, ReferenceRun};

/// For a run in which no frame repeats, the records take at most this.
const MAX_RECORDED_BYTES: u64 = 1 << 30;

pub(crate) struct Verifier<'a> {
    outputs: Vec<Output<'a>>,
    records: Records,
    noise: NoiseHandling,
    /// After so many frames the records start again.
    recorded_frames: u64,
    compared_frames: u64,
    frames_differ: bool,
    suspects_noise: bool,
}

struct Output<'a> {
    buffer: &'a ReferenceBuffer,
    first_frame_hash: u64,
    /// What made its check weak, for as long as that holds of every frame.
    weakness: Option<Weakness>,
}

impl<'a> Verifier<'a> {
    /// Runs the reference for a run of so many `frames`, whose inputs repeat after `input_cycle` if they do.
    ///
    /// The interpreter is started only if an output is verified, and has freed its devices' memory on return.
    pub fn new<'b>(
        reference: &'a ReferenceRun,
        input_cycle: Option<u64>,
        frames: u64,
        noise: NoiseHandling,
        start_interpreter: impl FnOnce() -> Result<Interpreter<'b>, RunError>,
    ) -> Result<Self, RunError> {
        let frame_bytes = records::frame_bytes(reference, noise);
        let (recorded_frames, compared_frames) = match input_cycle {
            _ if frame_bytes == 0 => (0, 0),
            // An expected frame past the cycle must be compared too.
            Some(cycle) if !reference.has_memory() && reference.expected_frames() <= cycle => {
                (frames.min(cycle), frames)
            }
            _ => {
                let affordable = frames.min(MAX_RECORDED_BYTES / frame_bytes).max(1);
                (affordable, affordable)
            }
        };
        let mut verifier = Self {
            outputs: reference.outputs().map(|buffer| Output { buffer, first_frame_hash: 0, weakness: None }).collect(),
            records: Records::new(reference, noise, recorded_frames)?,
            noise,
            recorded_frames,
            compared_frames,
            frames_differ: false,
            suspects_noise: false,
        };
        if recorded_frames > 0 {
            verifier.record(reference, start_interpreter()?)?;
        }
        Ok(verifier)
    }

    fn record(&mut self, reference: &ReferenceRun, mut interpreter: Interpreter) -> Result<(), RunError> {
        let mut history = History::as_expected();
        let mut nudged_runs = (self.noise == NoiseHandling::Measured).then(|| NudgedRuns::of(reference));
        for frame in 0..self.recorded_frames {
            let values = interpreter.next_frame(&mut history)?;
            let comparisons: Vec<_> =
                self.outputs.iter().zip(&values).map(|(output, value)| comparison(output.buffer, value)).collect();
            let noises = match &mut nudged_runs {
                Some(runs) => runs.next_noises(&mut interpreter, &comparisons)?,
                None => vec![Vec::new(); comparisons.len()],
            };
            for (output, comparison) in comparisons.iter().enumerate() {
                let Some(comparison) = comparison else { continue };
                self.assess(frame, output, comparison);
                self.records.append(comparison, &noises[output])?;
            }
        }
        interpreter.finish()
    }

    /// Notes how much a comparison with one output of the reference can show.
    fn assess(&mut self, frame: u64, output: usize, comparison: &Comparison) {
        let output = &mut self.outputs[output];
        if frame == 0 {
            output.first_frame_hash = FxBuildHasher.hash_one(comparison.reference);
        } else if !self.frames_differ {
            self.frames_differ = FxBuildHasher.hash_one(comparison.reference) != output.first_frame_hash;
        }
        if frame == 0 || output.weakness.is_some() {
            output.weakness = Weakness::of(comparison.element, comparison.reference, &comparison.allowance);
        }
    }

    /// Fails if an output, by its number, differs from the reference's.
    pub fn check(&mut self, frame: u64, output: usize, found: &[u8]) -> Result<(), RunError> {
        let buffer = self.outputs[output].buffer;
        if buffer.tolerance.is_none() || frame >= self.compared_frames {
            return Ok(());
        }
        let record = frame % self.recorded_frames;
        let Some(mismatch) = self.records.mismatch(record, output, found)? else { return Ok(()) };
        // Any task on the way may have had large terms.
        self.suspects_noise = mismatch.may_be_noise(|| f64::MAX) && self.noise == NoiseHandling::Ignored;
        let reference = if record < buffer.expected_frames() { "the expected output" } else { "the reference run" };
        Err(RunError::Failed(format!(
            "frame {frame} differs from {reference} in `{}`: {mismatch}{}",
            buffer.name,
            mismatch.advice()
        )))
    }

    /// The first so many frames of a run are compared.
    pub fn compared_frames(&self) -> u64 {
        self.compared_frames
    }

    /// Whether the reference's frames differ from each other, without which a stale one could not show.
    pub fn frames_differ(&self) -> bool {
        self.frames_differ
    }

    /// Whether a frame has failed that might pass with [`NoiseHandling::Measured`].
    pub fn suspects_noise(&self) -> bool {
        self.suspects_noise
    }

    /// A warning for each output whose check was weak in every frame.
    pub fn caveats(&self) -> Vec<String> {
        self.outputs.iter().filter_map(|output| Some(output.weakness?.caveat(&output.buffer.name))).collect()
    }
}

/// `None` if the buffer is not verified.
fn comparison<'a>(buffer: &ReferenceBuffer, reference: &'a [u8]) -> Option<Comparison<'a>> {
    let element = buffer.layout.element;
    let allowance = buffer.tolerance?.allowance(element.scalar, reference);
    Some(Comparison { element, reference, allowance, noise: None })
}

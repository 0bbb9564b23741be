//! Records the reference run's outputs, and compares other runs with them.

mod noise;
mod outputs;
mod records;

use std::hash::BuildHasher;

use cutset_model::data::{Comparison, Weakness};
use noise::NudgedRuns;
use outputs::{VerifiedOutput, all_parts, split, verified_outputs};
pub(crate) use records::NoiseHandling;
use records::Records;
use rustc_hash::FxBuildHasher;

use crate::error::RunError;
use crate::reference::{History, Interpreter, ReferenceRun};

/// For a run in which no frame repeats, the records take at most this.
const MAX_RECORDED_BYTES: u64 = 1 << 30;

pub(crate) struct Verifier<'a> {
    outputs: Vec<VerifiedOutput<'a>>,
    /// One for each of the outputs' parts.
    assessments: Vec<Assessment>,
    records: Records,
    noise: NoiseHandling,
    /// After so many frames the records start again.
    recorded_frames: u64,
    compared_frames: u64,
    frames_differ: bool,
    suspects_noise: bool,
}

/// How much a comparison with one part of the reference can show.
#[derive(Default)]
struct Assessment {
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
        let outputs = verified_outputs(reference);
        let frame_bytes = records::frame_bytes(&outputs, noise);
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
            assessments: all_parts(&outputs).map(|_| Assessment::default()).collect(),
            records: Records::new(&outputs, noise, recorded_frames)?,
            outputs,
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
            let numbers = split(&self.outputs, &values);
            let parts = all_parts(&self.outputs).zip(&numbers);
            let comparisons: Vec<_> = parts.map(|(part, own)| part.comparison(own, part.allowance(own))).collect();
            let noises = match &mut nudged_runs {
                Some(runs) => runs.next_noises(&mut interpreter, &self.outputs, &comparisons)?,
                None => vec![Vec::new(); comparisons.len()],
            };
            for (part, comparison) in comparisons.iter().enumerate() {
                self.assess(frame, part, comparison);
                self.records.append(comparison, &noises[part])?;
            }
        }
        interpreter.finish()
    }

    fn assess(&mut self, frame: u64, part: usize, comparison: &Comparison) {
        let assessment = &mut self.assessments[part];
        if frame == 0 {
            assessment.first_frame_hash = FxBuildHasher.hash_one(comparison.reference);
        } else if !self.frames_differ {
            self.frames_differ = FxBuildHasher.hash_one(comparison.reference) != assessment.first_frame_hash;
        }
        if frame == 0 || assessment.weakness.is_some() {
            assessment.weakness = Weakness::of(comparison.element, comparison.reference, &comparison.allowance);
        }
    }

    /// Fails if an output, by its number, differs from the reference's.
    pub fn check(&mut self, frame: u64, output: usize, found: &[u8]) -> Result<(), RunError> {
        let Ok(verified) = self.outputs.binary_search_by_key(&output, |own| own.position) else { return Ok(()) };
        if frame >= self.compared_frames {
            return Ok(());
        }
        let VerifiedOutput { buffer, check, ref parts, first_part, .. } = self.outputs[verified];
        let record = frame % self.recorded_frames;
        for (number, (part, numbers)) in (first_part..).zip(parts.iter().zip(check.split(found))) {
            let Some(mismatch) = self.records.mismatch(record, number, &numbers)? else { continue };
            // Any task on the way may have had large terms.
            self.suspects_noise = mismatch.may_be_noise(|| f64::MAX) && self.noise == NoiseHandling::Ignored;
            let reference = if record < buffer.expected_frames() { "the expected output" } else { "the reference run" };
            return Err(RunError::Failed(format!(
                "frame {frame} differs from {reference} in `{}`: {}{}",
                buffer.name,
                part.describe(&mismatch),
                mismatch.advice()
            )));
        }
        Ok(())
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

    /// A warning for each output whose check was weak in every frame, and of a struct in every field.
    pub fn caveats(&self) -> Vec<String> {
        let caveat = |output: &VerifiedOutput| {
            let own = &self.assessments[output.first_part..][..output.parts.len()];
            let weakness = own.iter().map(|assessment| assessment.weakness).reduce(Option::and)??;
            // A frontier or a flag ends empty on any input.
            let has_converged = weakness == Weakness::Constant && output.buffer.is_carried && self.outputs.len() > 1;
            (!has_converged).then(|| weakness.caveat(&output.buffer.name))
        };
        self.outputs.iter().filter_map(caveat).collect()
    }
}

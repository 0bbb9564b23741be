//! Measures the rounding noise in a reference run's outputs, by running its kernels on nudged inputs.

use cutset_model::data::{Comparison, NoiseProbe, Nudge};

use super::outputs::{VerifiedOutput, split};
use crate::error::RunError;
use crate::reference::{History, Interpreter, ReferenceRun};

/// The reference's kernels on the inputs as they are, and on nudged ones, frame by frame.
pub(super) struct NudgedRuns {
    unnudged: History,
    nudged: Vec<NudgedRun>,
}

struct NudgedRun {
    nudge: Nudge,
    history: History,
}

impl NudgedRuns {
    pub fn of(reference: &ReferenceRun) -> Self {
        let run = |nudge| NudgedRun { nudge, history: History::of_kernels(Some(nudge)) };
        Self { unnudged: History::of_kernels(None), nudged: reference.nudges().into_iter().map(run).collect() }
    }

    /// For each part of the outputs, the bytes of its noise in the next frame. Each part has a comparison.
    pub fn next_noises(
        &mut self,
        interpreter: &mut Interpreter,
        outputs: &[VerifiedOutput],
        comparisons: &[Comparison],
    ) -> Result<Vec<Vec<u8>>, RunError> {
        let mut probes = Vec::new();
        for (comparison, unnudged) in
            comparisons.iter().zip(split(outputs, &interpreter.next_frame(&mut self.unnudged)?))
        {
            probes.push(NoiseProbe::new(comparison, unnudged.into_owned()));
        }
        for NudgedRun { nudge, history } in &mut self.nudged {
            for (probe, numbers) in probes.iter_mut().zip(split(outputs, &interpreter.next_frame(history)?)) {
                probe.observe(*nudge, &numbers);
            }
        }
        Ok(probes.iter().zip(comparisons).map(|(probe, comparison)| probe.conclude(comparison.reference)).collect())
    }
}

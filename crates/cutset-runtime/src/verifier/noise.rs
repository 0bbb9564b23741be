//! Measures the rounding noise in a reference run's outputs, by running its kernels on nudged inputs.

use cutset_model::data::{Comparison, NoiseProbe, Nudge};

use crate::error::RunError;
use crate::reference::{Contents, History, Interpreter, ReferenceRun};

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

    /// For each output, the bytes of its noise in the next frame. An output without a comparison has none.
    pub fn next_noises(
        &mut self,
        interpreter: &mut Interpreter,
        comparisons: &[Option<Comparison>],
    ) -> Result<Vec<Vec<u8>>, RunError> {
        let mut probes = Vec::new();
        for (comparison, unnudged) in comparisons.iter().zip(interpreter.next_frame(&mut self.unnudged)?) {
            let unnudged = Contents::unwrap_or_clone(unnudged);
            probes.push(comparison.as_ref().map(|comparison| NoiseProbe::new(comparison, unnudged)));
        }
        for NudgedRun { nudge, history } in &mut self.nudged {
            for (probe, output) in probes.iter_mut().zip(interpreter.next_frame(history)?) {
                if let Some(probe) = probe {
                    probe.observe(*nudge, &output);
                }
            }
        }
        let noise = |(probe, comparison): (Option<NoiseProbe>, &Option<Comparison>)| match (probe, comparison) {
            (Some(probe), Some(comparison)) => probe.conclude(comparison.reference),
            _ => Vec::new(),
        };
        Ok(probes.into_iter().zip(comparisons).map(noise).collect())
    }
}

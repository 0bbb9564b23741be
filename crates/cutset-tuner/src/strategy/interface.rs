//! What a strategy is given, and what it must answer.

use cutset_model::space::Configuration;
use cutset_model::stop::Stop;
use rand::SeedableRng;
use rustc_hash::FxHashSet;

use crate::candidates::{Candidates, Random};
use crate::precedent::Precedent;
use crate::trial::Trial;

/// Chooses configurations. The same seed and the same history must give the same choices.
pub(crate) trait Strategy {
    /// Returns a candidate that is not taken. It returns `None` only if there is none, or the search is being stopped.
    fn propose(&mut self, history: &History) -> Option<Configuration>;
}

/// What a strategy starts from.
pub(crate) struct StrategySetup<'a> {
    pub candidates: &'a Candidates,
    pub precedents: &'a [Precedent],
    pub seed: u64,
    /// A strategy that may think for long looks at this meanwhile.
    pub stop: &'a Stop,
}

impl StrategySetup<'_> {
    pub fn random(&self) -> Random {
        Random::seed_from_u64(self.seed)
    }
}

/// What a search has done so far.
pub(crate) struct History<'a> {
    pub trials: &'a [Trial],
    /// Each trial's objectives, of which lower is better. A failure has none.
    pub costs: &'a [Option<Vec<f64>>],
    /// How long each trial took, or 0 if that is not known. It is empty unless the search's budget is a time.
    pub durations: &'a [f64],
    /// The configurations that were proposed, and are not yet measured.
    pub pending: &'a [Configuration],
    /// The configurations of the trials and the pending ones.
    pub taken: &'a FxHashSet<Configuration>,
}

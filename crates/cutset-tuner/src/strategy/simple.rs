//! Strategies that ignore the results.

use cutset_model::space::Configuration;
use rand::seq::SliceRandom;

use super::{History, Strategy};
use crate::candidates::{Candidates, Random};

pub(super) struct Exhaustive<'a>(pub Box<dyn Iterator<Item = Configuration> + 'a>);

impl Strategy for Exhaustive<'_> {
    fn propose(&mut self, history: &History) -> Option<Configuration> {
        self.0.find(|next| !history.taken.contains(next))
    }
}

/// Uniform, without replacement.
pub(super) struct Uniform<'a> {
    candidates: &'a Candidates,
    random: Random,
    /// Once most draws would be repeats: the rest, shuffled.
    rest: Option<Vec<Configuration>>,
}

impl<'a> Uniform<'a> {
    pub fn new(candidates: &'a Candidates, random: Random) -> Self {
        Self { candidates, random, rest: None }
    }
}

impl Strategy for Uniform<'_> {
    fn propose(&mut self, history: &History) -> Option<Configuration> {
        let is_new = |next: &Configuration| !history.taken.contains(next);
        if 2 * (history.trials.len() + history.pending.len()) as u64 <= self.candidates.count().saturating_sub(1) {
            return std::iter::from_fn(|| self.candidates.sample(&mut self.random)).find(is_new);
        }
        let rest = self.rest.get_or_insert_with(|| {
            let mut rest: Vec<_> = self.candidates.iter().filter(is_new).collect();
            rest.shuffle(&mut self.random);
            rest
        });
        std::iter::from_fn(|| rest.pop()).find(is_new)
    }
}

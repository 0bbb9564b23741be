//! Ways to choose the next configuration.

mod simple;

use std::str::FromStr;
use std::sync::Arc;

use cutset_model::space::Configuration;
use cutset_space::{BigUint, Index};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg as Random;
use rustc_hash::FxHashSet;

use crate::measurement::Trial;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StrategyKind {
    Exhaustive,
    #[default]
    Random,
}

pub(crate) trait Strategy {
    /// A candidate that is not taken, or `None` if there is none.
    fn propose(&mut self, history: &History) -> Option<Configuration>;
}

pub(crate) struct History<'a> {
    pub trials: &'a [Trial],
    /// Proposed, but not yet measured.
    pub pending: &'a [Configuration],
    /// All of the above.
    pub taken: &'a FxHashSet<Configuration>,
}

impl StrategyKind {
    pub const NAMED: [(&'static str, Self); 2] = [("exhaustive", Self::Exhaustive), ("random", Self::Random)];

    pub(crate) fn start<'a>(self, candidates: &'a Candidates, seed: u64) -> Box<dyn Strategy + 'a> {
        let random = Random::seed_from_u64(seed);
        match self {
            Self::Exhaustive => Box::new(simple::Exhaustive(candidates.iter())),
            Self::Random => Box::new(simple::Uniform::new(candidates, random)),
        }
    }
}

impl FromStr for StrategyKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::NAMED.iter().find(|row| row.0 == name).map(|row| row.1);
        found.ok_or_else(|| format!("expected one of: {}", Self::NAMED.map(|row| row.0).join(", ")))
    }
}

/// What a search may try: a feasible space, or the part of it that a recording covers.
pub(crate) struct Candidates {
    pub index: Arc<Index>,
    /// Sorted.
    pub only: Option<Vec<Configuration>>,
}

impl Candidates {
    pub fn count(&self) -> BigUint {
        self.only.as_ref().map_or_else(|| self.index.count().clone(), |only| only.len().into())
    }

    pub fn capped_count(&self) -> u64 {
        self.only.as_ref().map_or_else(|| self.index.capped_count(), |only| only.len() as u64)
    }

    pub fn contains(&self, configuration: &Configuration) -> bool {
        self.only
            .as_ref()
            .map_or_else(|| self.index.contains(configuration), |only| only.binary_search(configuration).is_ok())
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = Configuration> + '_> {
        match &self.only {
            Some(only) => Box::new(only.iter().cloned()),
            None => Box::new(self.index.iter()),
        }
    }

    pub fn sample(&self, random: &mut Random) -> Option<Configuration> {
        match &self.only {
            Some(only) => only.choose(random).cloned(),
            None => self.index.sample(random),
        }
    }
}

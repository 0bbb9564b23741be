//! Ways to choose the next configuration.

mod evolution;
mod ranks;
mod simple;
mod surrogate;

use std::str::FromStr;

use cutset_model::space::Configuration;
use rand::SeedableRng;
use rustc_hash::FxHashSet;

use crate::candidates::{Candidates, Random};
use crate::measurement::Trial;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StrategyKind {
    #[default]
    Surrogate,
    Evolution,
    Random,
    Exhaustive,
}

pub(crate) trait Strategy {
    /// A candidate that is not taken, or `None` if there is none.
    fn propose(&mut self, history: &History) -> Option<Configuration>;
}

pub(crate) struct History<'a> {
    pub trials: &'a [Trial],
    /// For each trial, its objectives, where lower is better. `None` for a failure.
    pub costs: &'a [Option<Vec<f64>>],
    /// Proposed, but not yet measured.
    pub pending: &'a [Configuration],
    /// All of the above.
    pub taken: &'a FxHashSet<Configuration>,
}

/// The times of the same kernel on another device, or at another size. `None` for a failure.
pub(crate) type Precedent = Vec<(Configuration, Option<f64>)>;

impl StrategyKind {
    const NAMED: [(&'static str, Self); 4] = [
        ("surrogate", Self::Surrogate),
        ("evolution", Self::Evolution),
        ("random", Self::Random),
        ("exhaustive", Self::Exhaustive),
    ];

    pub(crate) fn start<'a>(
        self,
        candidates: &'a Candidates,
        precedents: &[Precedent],
        seed: u64,
    ) -> Box<dyn Strategy + 'a> {
        let random = Random::seed_from_u64(seed);
        match self {
            Self::Surrogate => Box::new(surrogate::Surrogate::new(candidates, precedents, random)),
            Self::Evolution => Box::new(evolution::Evolution::new(candidates, random)),
            Self::Random => Box::new(simple::Uniform::new(candidates, random)),
            Self::Exhaustive => Box::new(simple::Exhaustive(candidates.iter())),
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

#[cfg(test)]
mod tests;

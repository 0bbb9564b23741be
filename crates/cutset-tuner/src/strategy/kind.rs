//! The list of strategies, by the names that users know them by.
//!
//! The library `cutset` passes this type on, so what is public of it must keep working.
#![warn(missing_docs)]

use std::str::FromStr;

use super::evolution::Evolution;
use super::exhaustive::Exhaustive;
use super::interface::{Strategy, StrategySetup};
use super::surrogate::Surrogate;
use super::uniform::Uniform;

/// A way to choose trials. `docs/search.md` describes each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StrategyKind {
    /// Tries what a model of the results so far expects the most of.
    #[default]
    Surrogate,
    /// Crosses and mutates the best trials.
    Evolution,
    /// Draws each candidate with the same chance.
    Random,
    /// Tries the candidates in their order.
    Exhaustive,
}

impl StrategyKind {
    pub(super) const ALL: [Self; 4] = [Self::Surrogate, Self::Evolution, Self::Random, Self::Exhaustive];

    fn name(self) -> &'static str {
        match self {
            Self::Surrogate => "surrogate",
            Self::Evolution => "evolution",
            Self::Random => "random",
            Self::Exhaustive => "exhaustive",
        }
    }

    /// Whether its choices depend on the results so far.
    pub(crate) fn is_guided(self) -> bool {
        match self {
            Self::Surrogate | Self::Evolution => true,
            Self::Random | Self::Exhaustive => false,
        }
    }

    pub(crate) fn start<'a>(self, setup: &StrategySetup<'a>) -> Box<dyn Strategy + 'a> {
        match self {
            Self::Surrogate => Box::new(Surrogate::new(setup)),
            Self::Evolution => Box::new(Evolution::new(setup)),
            Self::Random => Box::new(Uniform::new(setup.candidates, setup.random())),
            Self::Exhaustive => Box::new(Exhaustive::new(setup.candidates)),
        }
    }
}

impl FromStr for StrategyKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or_else(|| format!("expected one of: {}", Self::ALL.map(Self::name).join(", ")))
    }
}

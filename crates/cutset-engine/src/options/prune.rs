//! The options of pruning.

use std::path::PathBuf;

/// Questions to answer about each space, beside its count.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PruneOptions {
    /// Find the feasible configuration with the largest or the smallest value of an expression.
    pub extreme: Option<Extreme>,
    /// Say which rules the configuration with these parameters and values breaks, and give the nearest feasible one.
    pub why: Option<Vec<(String, String)>>,
    /// Write the space's integer program to this LP file.
    pub space_lp: Option<PathBuf>,
}

/// An expression of the parameters, and which end of its range is wanted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Extreme {
    /// Its largest value.
    Maximum(String),
    /// Its smallest value.
    Minimum(String),
}

impl Extreme {
    pub(crate) fn expression(&self) -> &str {
        let (Self::Maximum(expression) | Self::Minimum(expression)) = self;
        expression
    }

    pub(crate) fn is_maximum(&self) -> bool {
        matches!(self, Self::Maximum(_))
    }
}

//! Ways to choose the next configuration.
//!
//! A strategy is a file here that implements [`interface::Strategy`], and a variant of [`StrategyKind`].

mod evolution;
mod exhaustive;
mod interface;
mod kind;
mod ranks;
mod surrogate;
mod uniform;

pub(crate) use interface::{History, Strategy, StrategySetup};
pub use kind::StrategyKind;
pub(crate) use surrogate::hope;

#[cfg(test)]
mod tests;

//! Questions about a space: why it is empty, what is extreme in it, and why a configuration is not in it.
//!
//! The integer program answers first. The evaluator checks each configuration that it names, and the index checks
//! each claim that nothing better exists, so no answer rests on a solver's tolerances.

mod conflict;
mod extreme;
mod solver;
mod why;

pub use conflict::conflict;
pub use extreme::{Extreme, extreme};
pub use solver::{Method, Stops};
pub use why::{Verdict, why};

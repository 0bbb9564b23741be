//! Named figures of merit for a configuration.

use crate::expr::{Scope, Term, Variable};

/// In nanoseconds.
pub const TIME: &str = "time";
/// In bytes.
pub const LOCAL_MEMORY: &str = "local_memory";
/// In joules, for one run.
pub const ENERGY: &str = "energy";
/// The largest difference from the reference's output.
pub const ERROR: &str = "error";
/// [`Variable::Metric`] is a position in this.
pub const MEASURED: [&str; 4] = [TIME, LOCAL_MEMORY, ENERGY, ERROR];

#[derive(Debug, Clone, PartialEq)]
pub struct Metric {
    pub name: String,
    pub is_maximised: bool,
    /// Of parameters and measured metrics. `None` for one that is measured itself.
    pub formula: Option<Term>,
}

/// A kernel's names, and the measured metrics.
pub fn scope(of_kernel: &Scope) -> Scope {
    MEASURED
        .iter()
        .enumerate()
        .fold(of_kernel.clone(), |scope, (at, name)| scope.with(name, Term::variable(Variable::Metric(at))))
}

//! Named figures of merit for a configuration.

use crate::expr::{Scope, Term, Variable};

/// The time of one run, in nanoseconds.
pub const TIME: &str = "time";
/// The local memory of a work-group, in bytes.
pub const LOCAL_MEMORY: &str = "local_memory";
/// The energy of one run, in joules.
pub const ENERGY: &str = "energy";
/// The largest difference from the reference's output.
pub const ERROR: &str = "error";
/// The metrics that are measured. [`Variable::Metric`] is a position in this list.
pub const MEASURED: [&str; 4] = [TIME, LOCAL_MEMORY, ENERGY, ERROR];

#[derive(Debug, Clone, PartialEq)]
pub struct Metric {
    pub name: String,
    pub is_maximised: bool,
    /// A term of parameters and measured metrics. `None` for a metric that is measured itself.
    pub formula: Option<Term>,
}

/// A kernel's names, and the measured metrics.
pub fn scope(of_kernel: &Scope) -> Scope {
    let mut scope = of_kernel.clone();
    for (position, name) in MEASURED.into_iter().enumerate() {
        scope.define(name, Some(Term::variable(Variable::Metric(position)).into()));
    }
    scope
}

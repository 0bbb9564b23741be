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
/// The registers of a thread.
pub const REGISTERS: &str = "registers";
/// The bytes that a thread stores to memory for want of registers.
pub const SPILLS: &str = "spills";
/// The share of a multiprocessor's threads that the kernel's blocks can fill, from 0 to 1.
pub const OCCUPANCY: &str = "occupancy";
/// The metrics that are measured. [`Variable::Metric`] is a position in this list.
pub const MEASURED: [&str; 7] = [TIME, LOCAL_MEMORY, ENERGY, ERROR, REGISTERS, SPILLS, OCCUPANCY];
/// Those that every API has. Nothing else can have their names.
pub const GENERAL: &[&str] = MEASURED.split_at(4).0;
/// Those that only CUDA tells. A model's own names come before them.
pub const OF_CUDA: &[&str] = MEASURED.split_at(4).1;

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
        if GENERAL.contains(&name) || !of_kernel.contains(name) {
            scope.define(name, Some(Term::variable(Variable::Metric(position)).into()));
        }
    }
    scope
}

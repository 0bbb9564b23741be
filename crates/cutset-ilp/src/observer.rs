//! How a caller follows a solve, and can share what it finds with other solvers.

pub trait SolveObserver {
    /// Takes the value of each variable in a solution.
    fn found(&self, _columns: &[f64]) {}

    /// Takes a bound on the objective, and says whether to go on.
    fn bounded(&self, _bound: f64) -> bool {
        true
    }
}

impl SolveObserver for () {}

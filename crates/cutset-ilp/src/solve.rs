//! Solving through good_lp and HiGHS.
#![allow(unsafe_code)]

use cutset_model::stop::Stop;
use good_lp::{Expression, ProblemVariables, SolverModel, variable};
use highs::{HighsModelStatus, HighsSolutionStatus};

use crate::callback;
use crate::program::{Linear, Program};

/// With more rows than this, the interior point method is faster than the simplex method.
const LARGE_RELAXATION: usize = 3000;

/// What the solver claims.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Optimal {
        columns: Vec<f64>,
        objective: f64,
    },
    Infeasible,
    /// Out of time, or failed. The observer has seen whatever was found.
    Stopped,
}

/// Follows a solve, which can then share what it finds with other solvers.
pub trait Observer {
    fn found(&self, _columns: &[f64]) {}

    /// Takes a bound on the objective, and says whether to go on.
    fn bounded(&self, _bound: f64) -> bool {
        true
    }
}

impl Observer for () {}

impl Program {
    /// Solves on the calling thread alone, to a gap of zero.
    pub fn solve(&self, stop: &Stop, observer: &dyn Observer) -> Outcome {
        self.attempt(stop, observer, true).unwrap_or(Outcome::Stopped)
    }

    /// As [`Program::solve`], but "infeasible" must hold without presolve too, which has made false claims of it.
    pub fn solve_warily(&self, stop: &Stop, observer: &dyn Observer) -> Outcome {
        match self.solve(stop, observer) {
            Outcome::Infeasible => self.attempt(stop, observer, false).unwrap_or(Outcome::Stopped),
            outcome => outcome,
        }
    }

    fn attempt(&self, stop: &Stop, observer: &dyn Observer, presolve: bool) -> Option<Outcome> {
        if stop.is_due() {
            return None;
        }
        // Options go on the inner model, because `try_into_inner` drops those set before.
        let mut model = self.to_highs()?;
        model.make_quiet();
        model.try_set_option("threads", 1).ok()?;
        model.try_set_option("mip_rel_gap", 0.0).ok()?;
        model.try_set_option("mip_abs_gap", 0.0).ok()?;
        // It takes most of the time of a small program, and callers have heuristics of their own.
        model.try_set_option("mip_heuristic_run_feasibility_jump", false).ok()?;
        model.try_set_option("presolve", if presolve { "choose" } else { "off" }).ok()?;
        if presolve && self.rows.len() > LARGE_RELAXATION && self.columns.iter().all(|column| !column.is_integer) {
            model.try_set_option("solver", "ipm").ok()?;
            model.try_set_option("run_crossover", "off").ok()?;
        }
        if let Some(time) = stop.remaining() {
            model.try_set_option("time_limit", time.as_secs_f64()).ok()?;
        }
        let solved = callback::solve_observed(model, self, stop, observer)?;
        let columns = (solved.primal_solution_status() == HighsSolutionStatus::Feasible)
            .then(|| solved.get_solution().columns().to_vec());
        if let Some(columns) = &columns {
            observer.found(columns);
        }
        match solved.status() {
            HighsModelStatus::Optimal => Some(Outcome::Optimal {
                columns: columns?,
                objective: solved.objective_value() + self.objective.constant,
            }),
            // Every variable is bounded.
            HighsModelStatus::Infeasible | HighsModelStatus::UnboundedOrInfeasible => Some(Outcome::Infeasible),
            _ => None,
        }
    }

    fn to_highs(&self) -> Option<highs::Model> {
        let mut problem = ProblemVariables::new();
        let mut add = |column: &crate::program::Column| {
            let bounded = variable().min(column.lower).max(column.upper);
            problem.add(if column.is_integer { bounded.integer() } else { bounded })
        };
        let variables: Vec<_> = self.columns.iter().map(&mut add).collect();
        let expression = |linear: &Linear| {
            let mut sum = Expression::with_capacity(linear.terms.len());
            linear.terms.iter().for_each(|(column, coefficient)| sum.add_mul(*coefficient, variables[*column]));
            sum
        };
        let objective = expression(&self.objective);
        let mut model =
            if self.maximise { problem.maximise(objective) } else { problem.minimise(objective) }.using(good_lp::highs);
        for row in &self.rows {
            let (sum, limit) = (expression(&row.sum), -row.sum.constant);
            model.add_constraint(if row.is_equality { sum.eq(limit) } else { sum.leq(limit) });
        }
        model.try_into_inner().ok()
    }
}

/// Solves an LP file with HiGHS's own reader, so that tests can show that a written program is the solved one.
#[doc(hidden)]
pub fn solve_lp_file(path: &std::path::Path) -> Option<f64> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
    let mut model = highs::Model::new(highs::ColProblem::default());
    model.make_quiet();
    model.try_set_option("threads", 1).ok()?;
    model.try_set_option("mip_rel_gap", 0.0).ok()?;
    // SAFETY: the model is live, and the path ends in NUL.
    let status = unsafe { highs_sys::Highs_readModel(model.as_mut_ptr(), path.as_ptr()) };
    assert_ne!(status, highs_sys::kHighsStatusError, "HiGHS reads every file that we write");
    let solved = model.try_solve().ok()?;
    (solved.status() == HighsModelStatus::Optimal).then(|| solved.objective_value())
}

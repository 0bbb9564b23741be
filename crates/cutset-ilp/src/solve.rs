//! Solves a program through good_lp and HiGHS.

use cutset_model::stop::Stop;
use good_lp::{Expression, ProblemVariables, SolverModel, VariableDefinition, variable};
use highs::{HighsModelStatus, HighsSolutionStatus};

use crate::callback;
use crate::linear::Linear;
use crate::observer::SolveObserver;
use crate::program::{Column, IntegerProgram};

/// With more rows than this, the interior point method is faster than the simplex method.
const LARGE_RELAXATION: usize = 3000;

/// What the solver claims.
#[derive(Debug, Clone, PartialEq)]
pub enum SolveOutcome {
    Optimal {
        columns: Vec<f64>,
        objective: f64,
    },
    Infeasible,
    /// The solver ran out of time, or failed. The observer has seen whatever was found.
    Stopped,
}

#[derive(Clone, Copy, PartialEq)]
enum Presolve {
    On,
    Off,
}

impl IntegerProgram {
    /// Solves on the calling thread alone, to a gap of zero.
    pub fn solve(&self, stop: &Stop, observer: &dyn SolveObserver) -> SolveOutcome {
        self.attempt(stop, observer, Presolve::On).unwrap_or(SolveOutcome::Stopped)
    }

    /// As [`Self::solve`], but "infeasible" must hold without presolve too, which has made false claims of it.
    pub fn solve_warily(&self, stop: &Stop, observer: &dyn SolveObserver) -> SolveOutcome {
        match self.solve(stop, observer) {
            SolveOutcome::Infeasible => self.attempt(stop, observer, Presolve::Off).unwrap_or(SolveOutcome::Stopped),
            outcome => outcome,
        }
    }

    /// Returns `None` if the solver stops without a result.
    fn attempt(&self, stop: &Stop, observer: &dyn SolveObserver, presolve: Presolve) -> Option<SolveOutcome> {
        if stop.is_due() {
            return None;
        }
        let mut model = self.to_highs()?;
        self.set_options(&mut model, stop, presolve)?;
        let solved = callback::solve_observed(model, self, stop, observer)?;
        let has_a_solution = solved.primal_solution_status() == HighsSolutionStatus::Feasible;
        let columns = solved.get_solution().columns().to_vec();
        if has_a_solution {
            observer.found(&columns);
        }
        match solved.status() {
            HighsModelStatus::Optimal if has_a_solution => {
                Some(SolveOutcome::Optimal { columns, objective: solved.objective_value() + self.objective.constant })
            }
            // Every variable is bounded.
            HighsModelStatus::Infeasible | HighsModelStatus::UnboundedOrInfeasible => Some(SolveOutcome::Infeasible),
            _ => None,
        }
    }

    /// The options go on HiGHS's own model, because good_lp drops those that are set before it hands that over.
    fn set_options(&self, model: &mut highs::Model, stop: &Stop, presolve: Presolve) -> Option<()> {
        model.make_quiet();
        model.try_set_option("threads", 1).ok()?;
        model.try_set_option("mip_rel_gap", 0.0).ok()?;
        model.try_set_option("mip_abs_gap", 0.0).ok()?;
        // This heuristic takes most of the time of a small program, and callers have their own.
        model.try_set_option("mip_heuristic_run_feasibility_jump", false).ok()?;
        model.try_set_option("presolve", if presolve == Presolve::On { "choose" } else { "off" }).ok()?;
        let is_a_relaxation = self.columns.iter().all(|column| !column.is_integer);
        if presolve == Presolve::On && is_a_relaxation && self.rows.len() > LARGE_RELAXATION {
            model.try_set_option("solver", "ipm").ok()?;
            model.try_set_option("run_crossover", "off").ok()?;
        }
        if let Some(time) = stop.remaining() {
            model.try_set_option("time_limit", time.as_secs_f64()).ok()?;
        }
        Some(())
    }

    fn to_highs(&self) -> Option<highs::Model> {
        let mut problem = ProblemVariables::new();
        let variables: Vec<_> = problem.add_all(self.columns.iter().map(definition));
        let expression = |linear: &Linear| {
            let mut sum = Expression::with_capacity(linear.terms.len());
            for term in &linear.terms {
                sum.add_mul(term.coefficient, variables[term.column]);
            }
            sum
        };
        let objective = expression(&self.objective);
        let problem = if self.maximise { problem.maximise(objective) } else { problem.minimise(objective) };
        let mut model = problem.using(good_lp::highs);
        for row in &self.rows {
            let sum = expression(&row.sum);
            let limit = -row.sum.constant;
            model.add_constraint(if row.is_equality { sum.eq(limit) } else { sum.leq(limit) });
        }
        model.try_into_inner().ok()
    }
}

fn definition(column: &Column) -> VariableDefinition {
    let bounded = variable().min(column.lower).max(column.upper);
    if column.is_integer { bounded.integer() } else { bounded }
}

//! Puts a question to the integer program, and says when the index had to answer it instead.

use std::time::Duration;

use cutset_ilp::SolveOutcome;
use cutset_ilp::feasibility::{Feasibility, FeasibilityGoal};
use cutset_model::space::{Configuration, Space};
use cutset_model::stop::Stop;

/// Past this, HiGHS needs seconds where the index needs milliseconds.
const MAX_TABLE_ENTRIES: usize = 10_000;
const SOLVER_TIME: Duration = Duration::from_secs(3);

/// Where an answer came from.
#[derive(Debug, Clone, PartialEq)]
pub enum Method {
    IntegerProgram,
    /// With the reason that the integer program did not give it.
    Index(String),
}

/// When to cut a question short. The default never does.
#[derive(Debug, Clone, Default)]
pub struct Stops {
    /// Once this has fired, the index answers in the integer program's place.
    pub solver: Stop,
    /// Once this has fired, there is no answer.
    pub question: Stop,
}

/// The integer program, with the time that one question gives it.
pub(super) struct Solver(Stop);

pub(super) enum Reply {
    /// The evaluator has not rejected it.
    Found(Configuration),
    /// A claim that no configuration is feasible.
    Nothing,
    /// With the reason.
    NoAnswer(String),
}

impl Solver {
    pub fn new(stops: &Stops) -> Self {
        Self(stops.solver.or_after(SOLVER_TIME))
    }

    pub fn ask(&self, space: &Space, goal: FeasibilityGoal) -> Reply {
        let out_of_time = || Reply::NoAnswer("the integer program ran out of time".into());
        if self.0.is_due() {
            return out_of_time();
        }
        let encoded = match Feasibility::encode(space, goal, MAX_TABLE_ENTRIES) {
            Ok(encoded) => encoded,
            Err(too_large) => return Reply::NoAnswer(too_large.to_string()),
        };
        let columns = match encoded.program.solve(&self.0, &()) {
            SolveOutcome::Optimal { columns, .. } => columns,
            SolveOutcome::Infeasible => return Reply::Nothing,
            SolveOutcome::Stopped => return out_of_time(),
        };
        let configuration = encoded.configuration(&columns);
        if space.is_feasible(&space.values(&configuration)) == Ok(false) {
            return Reply::NoAnswer("the evaluator rejected the integer program's answer".into());
        }
        Reply::Found(configuration)
    }
}

impl Reply {
    /// The integer program's configuration, or else the index's.
    pub fn or(self, from_index: Configuration) -> (Configuration, Method) {
        match self {
            Self::Found(configuration) => (configuration, Method::IntegerProgram),
            Self::Nothing => (from_index, Method::improved_by_the_index()),
            Self::NoAnswer(reason) => (from_index, Method::Index(reason)),
        }
    }
}

impl Method {
    pub(super) fn improved_by_the_index() -> Self {
        Self::Index("the index improved on the integer program's answer".into())
    }
}

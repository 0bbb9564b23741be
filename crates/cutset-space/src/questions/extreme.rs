//! The feasible configuration at which an expression is largest or smallest.

use cutset_ilp::feasibility::FeasibilityGoal;
use cutset_model::expr::{Binary, Term, Value};
use cutset_model::space::{Configuration, Origin, Rule, evaluate};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::solver::{Method, Solver, Stops};
use crate::error::SpaceError;
use crate::index::Index;

#[derive(Debug, Clone, PartialEq)]
pub struct Extreme {
    pub configuration: Configuration,
    pub value: Value,
    pub method: Method,
}

/// `text` is `term` as the user wrote it. There is no extreme in an empty space.
pub fn extreme(
    index: &Index,
    term: &Term,
    text: &str,
    maximise: bool,
    stops: &Stops,
) -> Result<Option<Extreme>, SpaceError> {
    let space = index.space();
    let Some(first) = index.first() else { return Ok(None) };
    let goal = if maximise { FeasibilityGoal::Maximise(term) } else { FeasibilityGoal::Minimise(term) };
    let (mut configuration, mut method) = Solver::new(stops).ask(space, goal).or(first);

    let beats = if maximise { Binary::Greater } else { Binary::Less };
    let mut random = SmallRng::seed_from_u64(0);
    loop {
        let value = evaluate(term, &space.values(&configuration));
        let to_beat = Term::constant(value.unwrap_or(Value::Int(0)));
        let is_better =
            Rule { text: text.to_owned(), term: term.clone().binary(beats, to_beat), origin: Origin::Launch };
        let better = space.with_rules(space.rules.iter().cloned().chain([is_better]));

        // A uniform draw from the better configurations halves their number, on average.
        let Some(next) = Index::unless_stopped(&better, &stops.question)?.sample(&mut random) else {
            let value = value.expect("the index reports any fault");
            return Ok(Some(Extreme { configuration, value, method }));
        };
        configuration = next;
        if method == Method::IntegerProgram {
            method = Method::improved_by_the_index();
        }
    }
}

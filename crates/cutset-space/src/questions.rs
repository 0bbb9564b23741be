//! Questions about a space: why it is empty, what is extreme in it, and why a configuration is not in it.
//!
//! The integer program answers first. The evaluator checks each configuration that it names, and the index checks
//! each claim that nothing better exists, so no answer rests on a solver's tolerances. The index also answers once
//! a question's `stop` has fired.

use std::time::Duration;

use cutset_ilp::SolveOutcome;
use cutset_ilp::feasibility::{Feasibility, FeasibilityGoal};
use cutset_model::expr::{Binary, Term, Value};
use cutset_model::space::{Configuration, Origin, Parameter, Rule, Space, evaluate};
use cutset_model::stop::Stop;
use rand::SeedableRng;

use crate::{Index, SpaceError};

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

#[derive(Debug, Clone, PartialEq)]
pub struct Extreme {
    pub configuration: Configuration,
    pub value: Value,
    pub method: Method,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    /// The given values, completed so as to break few rules.
    pub values: Vec<Value>,
    /// Each rule that they break, with the numbers.
    pub broken: Vec<(Rule, String)>,
    /// The parameters whose given value is not among their candidates.
    pub unlisted: Vec<usize>,
    /// If they are infeasible, the feasible configuration that changes the fewest of them, by the least.
    pub nearest: Option<(Configuration, Method)>,
}

/// Rules of an empty space that nothing passes together, though something passes if any one is left out.
pub fn conflict(space: &Space, stop: &Stop) -> Result<(Vec<Rule>, Method), SpaceError> {
    let stop = stop.or_after(SOLVER_TIME);
    let mut method = Method::IntegerProgram;
    let mut kept = space.rules.clone();
    // Dropping from the end keeps the kernel's own constraints where there is a choice.
    for at in (0..kept.len()).rev() {
        let without = space.with_rules(kept[..at].iter().chain(&kept[at + 1..]).cloned());
        let is_empty = match ask(&without, FeasibilityGoal::Any, &stop) {
            Ok(Some(_)) => false,
            Ok(None) => excludes_everything(&without)?,
            Err(reason) => {
                method = Method::Index(reason);
                excludes_everything(&without)?
            }
        };
        if is_empty {
            kept = without.rules;
        }
    }
    Ok((kept, method))
}

/// The feasible configuration with the largest or the smallest `term`, written as `text`.
pub fn extreme(
    index: &Index,
    term: &Term,
    text: &str,
    maximise: bool,
    stop: &Stop,
) -> Result<Option<Extreme>, SpaceError> {
    let (space, goal) =
        (index.space(), if maximise { FeasibilityGoal::Maximise(term) } else { FeasibilityGoal::Minimise(term) });
    let Some(first) = index.first() else { return Ok(None) };
    let (mut configuration, mut method) = answer_or(first, ask(space, goal, &stop.or_after(SOLVER_TIME)));
    // A uniform draw from the better configurations halves their number, on average.
    let mut random = rand::rngs::SmallRng::seed_from_u64(0);
    loop {
        let value = evaluate(term, &space.values(&configuration));
        let to_beat = Term::constant(value.unwrap_or(Value::Int(0)));
        let is_better = term.clone().binary(if maximise { Binary::Greater } else { Binary::Less }, to_beat);
        let rule = Rule { text: text.to_owned(), term: is_better, origin: Origin::Launch };
        let better = Index::new(&space.with_rules(space.rules.iter().cloned().chain([rule])))?;
        let Some(next) = better.sample(&mut random) else {
            return Ok(Some(Extreme { configuration, value: value.expect("the index reports any fault"), method }));
        };
        configuration = next;
        if method == Method::IntegerProgram {
            method = Method::Index("the index improved on the integer program's answer".into());
        }
    }
}

/// Judges some or all of a configuration's values. `None` leaves a parameter free.
pub fn why(index: &Index, given: &[Option<Value>], stop: &Stop) -> Result<Verdict, SpaceError> {
    let space = index.space();
    let fix = |(parameter, value): (&Parameter, &Option<Value>)| Parameter {
        name: parameter.name.clone(),
        values: value.map_or_else(|| parameter.values.clone(), |value| vec![value]),
    };
    let mut fixed = Space { parameters: space.parameters.iter().zip(given).map(fix).collect(), rules: Vec::new() };
    let mut values: Vec<_> = fixed.parameters.iter().map(|parameter| parameter.values[0]).collect();
    for rule in &space.rules {
        fixed.rules.push(rule.clone());
        match Index::new(&fixed).map(|index| index.first()) {
            Ok(Some(first)) => values = fixed.values(&first),
            Ok(None) => drop(fixed.rules.pop()),
            // A later rule may yet exclude the fault, or shrink the space.
            Err(_) => {}
        }
    }
    let broken: Vec<_> = space.rules.iter().filter_map(|rule| Some((rule.clone(), rule.violation(&values)?))).collect();
    let is_unlisted = |at: &usize| space.parameters[*at].position(values[*at]).is_none();
    let unlisted: Vec<_> = (0..values.len()).filter(is_unlisted).collect();
    space.is_feasible(&values)?;

    let costs = distances(space, given);
    let total = |configuration: &Configuration| {
        costs.iter().zip(&configuration.0).map(|(costs, at)| costs[*at as usize]).sum::<u64>()
    };
    let nearest = index.cheapest(&costs).filter(|_| !broken.is_empty() || !unlisted.is_empty()).map(|cheapest| {
        let answer = ask(space, FeasibilityGoal::Cheapest(&costs), &stop.or_after(SOLVER_TIME));
        answer_or(cheapest.clone(), answer.map(|found| found.filter(|found| total(found) == total(&cheapest))))
    });
    Ok(Verdict { values, broken, unlisted, nearest })
}

/// Changing one more parameter costs more than all distances together. A distance is a rank by closeness.
fn distances(space: &Space, given: &[Option<Value>]) -> Vec<Vec<u64>> {
    let change: u64 = space.parameters.iter().map(|parameter| parameter.values.len() as u64).sum();
    let costs = |(parameter, given): (&Parameter, &Option<Value>)| {
        let mut costs = vec![0; parameter.values.len()];
        let Some(given) = given else { return costs };
        let gap =
            |at: &usize| parameter.values[*at].as_float().zip(given.as_float()).map_or(0.0, |(a, b)| (a - b).abs());
        let mut others: Vec<_> =
            (0..costs.len()).filter(|at| parameter.values[*at].canonical() != given.canonical()).collect();
        others.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
        others.into_iter().zip(change..).for_each(|(at, cost)| costs[at] = cost);
        costs
    };
    space.parameters.iter().zip(given).map(costs).collect()
}

/// The integer program's configuration if the evaluator accepts it, `None` for a claim that there is none, or else
/// the reason that it gave no answer.
fn ask(space: &Space, goal: FeasibilityGoal, stop: &Stop) -> Result<Option<Configuration>, String> {
    let encoded = Feasibility::encode(space, goal, MAX_TABLE_ENTRIES).map_err(|error| error.to_string())?;
    match encoded.program.solve(stop, &()) {
        SolveOutcome::Infeasible => Ok(None),
        SolveOutcome::Stopped => Err("the integer program ran out of time".into()),
        SolveOutcome::Optimal { columns, .. } => match encoded.configuration(&columns) {
            wrong if space.is_feasible(&space.values(&wrong)) == Ok(false) => {
                Err("the evaluator rejected the integer program's answer".into())
            }
            configuration => Ok(Some(configuration)),
        },
    }
}

fn answer_or(from_index: Configuration, answer: Result<Option<Configuration>, String>) -> (Configuration, Method) {
    match answer {
        Ok(Some(configuration)) => (configuration, Method::IntegerProgram),
        Ok(None) => (from_index, Method::Index("the index improved on the integer program's answer".into())),
        Err(reason) => (from_index, Method::Index(reason)),
    }
}

/// A fault means that some configuration is excluded by no rule.
fn excludes_everything(space: &Space) -> Result<bool, SpaceError> {
    match Index::new(space) {
        Err(SpaceError::Faulty(_)) => Ok(false),
        other => other.map(|index| index.is_empty()),
    }
}

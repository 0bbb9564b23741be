//! Why a configuration is not feasible, and which feasible one is nearest to it.

use cutset_ilp::feasibility::FeasibilityGoal;
use cutset_model::expr::Value;
use cutset_model::space::{Configuration, Parameter, Rule, Space};
use cutset_model::stop::Stop;

use super::solver::{Method, Reply, Solver, Stops};
use crate::error::SpaceError;
use crate::index::Index;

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

/// Judges some or all of a configuration's values. `None` leaves a parameter free.
pub fn why(index: &Index, given: &[Option<Value>], stops: &Stops) -> Result<Verdict, SpaceError> {
    let space = index.space();
    let values = complete(space, given, &stops.question)?;
    // A fault at these values is an error, as it is anywhere else in the space.
    space.is_feasible(&values)?;

    let broken: Vec<_> = space.rules.iter().filter_map(|rule| Some((rule.clone(), rule.violation(&values)?))).collect();
    let is_unlisted = |at: &usize| space.parameters[*at].position(values[*at]).is_none();
    let unlisted: Vec<_> = (0..values.len()).filter(is_unlisted).collect();
    let is_feasible = broken.is_empty() && unlisted.is_empty();
    let nearest = if is_feasible { None } else { nearest(index, given, stops) };
    Ok(Verdict { values, broken, unlisted, nearest })
}

/// Gives the free parameters values that pass each rule which can be passed together with the earlier ones.
fn complete(space: &Space, given: &[Option<Value>], stop: &Stop) -> Result<Vec<Value>, SpaceError> {
    let fix = |(parameter, value): (&Parameter, &Option<Value>)| Parameter {
        name: parameter.name.clone(),
        values: value.map_or_else(|| parameter.values.clone(), |value| vec![value]),
    };
    let mut fixed = Space { parameters: space.parameters.iter().zip(given).map(fix).collect(), rules: Vec::new() };
    let mut values: Vec<_> = fixed.parameters.iter().map(|parameter| parameter.values[0]).collect();

    let mut undecided = &space.rules[..];
    // Rules are added in runs, which grow while something passes. That adds the same ones in fewer tries.
    let mut run = 1;
    while !undecided.is_empty() {
        let (next, later) = undecided.split_at(run.min(undecided.len()));
        let with_next = fixed.with_rules(fixed.rules.iter().chain(next).cloned());
        match Index::unless_stopped(&with_next, stop).map(|index| index.first()) {
            Err(SpaceError::Stopped) => return Err(SpaceError::Stopped),
            Ok(Some(first)) => {
                values = with_next.values(&first);
                fixed = with_next;
                run *= 2;
            }
            _ if next.len() > 1 => {
                run = next.len() / 2;
                continue;
            }
            // This rule is left out, and so is broken.
            Ok(None) => {}
            // A later rule may yet exclude the fault, or shrink the space.
            Err(_) => fixed = with_next,
        }
        undecided = later;
    }
    Ok(values)
}

fn nearest(index: &Index, given: &[Option<Value>], stops: &Stops) -> Option<(Configuration, Method)> {
    let space = index.space();
    let costs = costs_of_changes(space, given);
    let total = |configuration: &Configuration| -> u64 {
        costs.iter().zip(&configuration.0).map(|(costs, position)| costs[*position as usize]).sum()
    };
    let cheapest = index.cheapest(&costs)?;
    Some(match Solver::new(stops).ask(space, FeasibilityGoal::Cheapest(&costs)) {
        Reply::Found(found) if total(&found) != total(&cheapest) => (cheapest, Method::improved_by_the_index()),
        reply => reply.or(cheapest),
    })
}

/// The cost of each value of each parameter. Changing one more parameter costs more than all distances together.
fn costs_of_changes(space: &Space, given: &[Option<Value>]) -> Vec<Vec<u64>> {
    let cost_of_a_change: u64 = space.parameters.iter().map(|parameter| parameter.values.len() as u64).sum();
    let mut all_costs = Vec::new();
    for (parameter, given) in space.parameters.iter().zip(given) {
        let mut costs = vec![0; parameter.values.len()];
        if let Some(given) = given {
            for (distance, position) in (0..).zip(others_by_closeness(&parameter.values, *given)) {
                costs[position] = cost_of_a_change + distance;
            }
        }
        all_costs.push(costs);
    }
    all_costs
}

/// The positions of the values other than `given`, the closest first.
fn others_by_closeness(values: &[Value], given: Value) -> Vec<usize> {
    let gap = |at: &usize| match (values[*at].as_float(), given.as_float()) {
        (Some(value), Some(given)) => (value - given).abs(),
        _ => 0.0,
    };
    let mut others: Vec<_> = (0..values.len()).filter(|at| values[*at].canonical() != given.canonical()).collect();
    others.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
    others
}

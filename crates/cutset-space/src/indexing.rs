//! From spaces to their indexes, within the limits on work and memory.

use std::sync::Arc;

use cutset_model::circuit::Circuit;
use cutset_model::space::{Configuration, Space};
use cutset_model::stop::Stop;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::allowance::{Allowance, GaveUp, MAX_BYTES, MAX_STEPS};
use crate::builder::{Builder, Remainder};
use crate::diagram::Diagram;
use crate::error::SpaceError;
use crate::expansion::expand;
use crate::group::{Domain, Subcircuit};
use crate::index::Index;
use crate::ordering;

/// This many spaces are tried at once, each with an equal share of the limits.
const BATCH: usize = 16;
/// Starting the threads takes about as long as indexing a typical space, so this many are indexed without them.
const FEW_SPACES: usize = 2;
/// A group that takes more steps than the first of these gets another order, which may take the second.
const FIRST_ATTEMPT_STEPS: u64 = 2_000_000;
const SECOND_ATTEMPT_STEPS: u64 = 30_000_000;

impl Index {
    pub fn new(space: &Space) -> Result<Self, SpaceError> {
        Self::unless_stopped(space, &Stop::default())
    }

    pub fn unless_stopped(space: &Space, stop: &Stop) -> Result<Self, SpaceError> {
        build(space, Allowance { steps: MAX_STEPS, bytes: MAX_BYTES, stop })
    }

    /// Indexes all the spaces of a model, under one limit on memory. Equal spaces share an index.
    pub fn of_each(spaces: &[Space], stop: &Stop) -> Result<Vec<Arc<Self>>, SpaceError> {
        build_each(spaces, Allowance { steps: MAX_STEPS, bytes: MAX_BYTES, stop })
    }
}

fn build_each(spaces: &[Space], mut allowance: Allowance) -> Result<Vec<Arc<Index>>, SpaceError> {
    let mut distinct: IndexSet<&Space, FxBuildHasher> = IndexSet::default();
    let positions: Vec<_> = spaces.iter().map(|space| distinct.insert_full(space).0).collect();
    let distinct: Vec<_> = distinct.into_iter().collect();

    let mut indexes = Vec::new();
    for batch in distinct.chunks(BATCH) {
        let attempts = try_in_parallel(batch, allowance);
        allowance.bytes -= attempts.iter().flatten().map(Index::bytes).sum::<usize>();
        for (space, attempt) in batch.iter().zip(attempts) {
            let index = match attempt {
                Some(index) => index,
                None => {
                    let index = build(space, allowance)?;
                    allowance.bytes -= index.bytes();
                    index
                }
            };
            indexes.push(Arc::new(index));
        }
    }
    Ok(positions.into_iter().map(|at| indexes[at].clone()).collect())
}

/// Gives the indexes that fit a share of the allowance. The caller builds the others in turn, so that what is refused
/// does not depend on the number of cores.
fn try_in_parallel(spaces: &[&Space], allowance: Allowance) -> Vec<Option<Index>> {
    if spaces.len() <= FEW_SPACES {
        return spaces.iter().map(|_| None).collect();
    }
    let share = Allowance { bytes: allowance.bytes / spaces.len(), ..allowance };
    spaces.par_iter().map(|space| build(space, share).ok()).collect()
}

/// Each group may take all the steps of `allowance`. The groups share its memory.
fn build(space: &Space, allowance: Allowance) -> Result<Index, SpaceError> {
    let circuit = Circuit::new(space);
    let mut builder = Builder::new(&circuit, allowance.stop);
    builder.admit(space.rules.len());

    let mut steps_taken = 0;
    let mut bytes_left = allowance.bytes;
    let remainder = builder.remainder(|subcircuit, domains| {
        let mut own = Allowance { bytes: bytes_left, ..allowance };
        let diagram = expand_in_a_good_order(subcircuit, domains, &mut own)?;
        steps_taken += allowance.steps - own.steps;
        bytes_left -= diagram.bytes();
        Ok(diagram)
    });

    let index = match remainder {
        Remainder::Empty => Index::empty(space.clone(), steps_taken),
        Remainder::Diagrams(diagrams) => Index::from_diagrams(space.clone(), diagrams, steps_taken),
        Remainder::TooLarge(group) => {
            let names = group.parameters.iter().map(|at| space.parameters[*at].name.clone());
            return Err(SpaceError::TooLarge(names.collect()));
        }
        Remainder::Stopped => return Err(SpaceError::Stopped),
    };
    report_any_fault(&index)?;
    Ok(index)
}

/// Only the steps of the order that succeeds are taken from `allowance`.
fn expand_in_a_good_order(
    subcircuit: &Subcircuit,
    domains: &[Domain],
    allowance: &mut Allowance,
) -> Result<Diagram, GaveUp> {
    let stop = allowance.stop;
    let mut attempt = |order: &[usize], most_steps: u64| {
        let offered = most_steps.min(allowance.steps);
        let mut own = Allowance { steps: offered, ..*allowance };
        let diagram = expand(subcircuit, order, domains, &mut own)?;
        allowance.steps -= offered - own.steps;
        Ok(diagram)
    };
    let is_too_large = |outcome: &Result<Diagram, GaveUp>| matches!(outcome, Err(GaveUp::TooLarge));

    let estimated = ordering::choose(subcircuit, domains, stop);
    let mut outcome = attempt(&estimated, FIRST_ATTEMPT_STEPS);
    if is_too_large(&outcome)
        && let Some(order) = ordering::by_sub_problems(subcircuit, domains, stop).filter(|order| *order != estimated)
    {
        outcome = attempt(&order, SECOND_ATTEMPT_STEPS);
    }
    if is_too_large(&outcome) { attempt(&estimated, MAX_STEPS) } else { outcome }
}

/// Has the evaluator judge a configuration at which a rule faults, or the first one if there is none.
fn report_any_fault(index: &Index) -> Result<(), SpaceError> {
    let Some(Configuration(mut positions)) = index.first() else { return Ok(()) };
    if let Some(faulty) = index.diagrams().iter().find(|diagram| diagram.has_a_fault()) {
        faulty.write_a_faulty_path(&mut positions);
    }
    let space = index.space();
    let is_feasible = space.is_feasible(&space.values(&Configuration(positions)))?;
    assert!(is_feasible, "the index agrees with the evaluator");
    Ok(())
}

#[cfg(test)]
mod tests {
    use cutset_model::expr::Value;
    use cutset_model::space::Parameter;

    use super::*;

    /// A space without rules, whose parameters have 1,000 values each.
    fn free_space(names: &[String]) -> Space {
        let parameter = |name: &String| Parameter { name: name.clone(), values: (0..1000).map(Value::Int).collect() };
        Space { parameters: names.iter().map(parameter).collect(), rules: Vec::new() }
    }

    #[test]
    fn the_limit_on_memory_holds_over_all_groups_and_all_spaces() {
        let stop = Stop::default();
        let allowance = Allowance { steps: MAX_STEPS, bytes: 100_000, stop: &stop };
        let names: Vec<_> = (0..40).map(|number| format!("P{number}")).collect();
        let one_each: Vec<_> = names.chunks(1).map(free_space).collect();

        assert!(build_each(&one_each[..5], allowance).is_ok());
        assert!(matches!(build_each(&one_each, allowance), Err(SpaceError::TooLarge(_))));
        assert!(build(&free_space(&names[..5]), allowance).is_ok());
        assert!(matches!(build(&free_space(&names), allowance), Err(SpaceError::TooLarge(_))));

        let all_equal = vec![one_each[0].clone(); 40];
        assert_eq!(build_each(&all_equal, allowance).unwrap().len(), 40);
    }
}

//! What each rule removes from a space, and which values are left in no configuration.

use cutset_model::circuit::Circuit;
use cutset_model::stop::Stop;
use num_bigint::BigUint;
use num_traits::Zero;

use crate::allowance::{Allowance, GaveUp};
use crate::builder::{Builder, Remainder};
use crate::diagram::Diagram;
use crate::error::SpaceError;
use crate::expansion::expand;
use crate::group::{Domain, Subcircuit};
use crate::index::Index;
use crate::ordering;

/// What all the counts together may use, beyond the steps that the index itself took.
const STEPS: u64 = 3_000_000;
const BYTES: usize = 96 << 20;
/// What all the counts together may spend on searching for orders, as [`ordering::effort`] counts it.
const ORDERING_EFFORT: u64 = 4_000_000;

/// What pruning did to a space.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub cartesian: BigUint,
    /// For each rule, how many of the configurations that pass all earlier rules it excludes. `None` if that is
    /// too costly to count; the next figure then includes them.
    pub removed: Vec<Option<BigUint>>,
    /// For each parameter, the positions of the values that are in no feasible configuration.
    pub impossible: Vec<Vec<u32>>,
}

impl Index {
    pub fn summarise(&self, stop: &Stop) -> Result<Summary, SpaceError> {
        let sizes = self.space().parameters.iter().map(|parameter| BigUint::from(parameter.values.len()));
        let cartesian: BigUint = sizes.product();
        let removed = removed_by_each_rule(self, &cartesian, stop)?;
        Ok(Summary { cartesian, removed, impossible: impossible_values(self) })
    }
}

fn removed_by_each_rule(index: &Index, cartesian: &BigUint, stop: &Stop) -> Result<Vec<Option<BigUint>>, SpaceError> {
    let circuit = Circuit::new(index.space());
    let mut builder = Builder::new(&circuit, stop);
    let mut budget = Budget::new(index, stop);
    let rule_count = index.space().rules.len();

    let mut removed = Vec::new();
    let mut before = cartesian.clone();
    for admitted in 1..=rule_count {
        let after = if admitted == rule_count || before == *index.count() {
            index.count().clone()
        } else {
            builder.admit(admitted);
            match budget.remainder(&mut builder) {
                Remainder::Empty => BigUint::zero(),
                Remainder::Diagrams(diagrams) => diagrams.iter().map(|diagram| &diagram.count).product(),
                Remainder::TooLarge(_) => {
                    removed.push(None);
                    continue;
                }
                Remainder::Stopped => return Err(SpaceError::Stopped),
            }
        };
        removed.push(Some(before - &after));
        before = after;
    }
    Ok(removed)
}

/// Shares the work among the counts, of which there is one for each rule.
struct Budget<'a> {
    steps: u64,
    ordering_effort: u64,
    /// For each parameter, its place among the index's levels.
    place_in_index: Vec<usize>,
    stop: &'a Stop,
}

impl<'a> Budget<'a> {
    fn new(index: &Index, stop: &'a Stop) -> Self {
        let mut place_in_index = vec![0; index.space().parameters.len()];
        for (place, parameter) in index.diagrams().iter().flat_map(|diagram| diagram.order()).enumerate() {
            place_in_index[parameter] = place;
        }
        Self { steps: STEPS + index.steps(), ordering_effort: ORDERING_EFFORT, place_in_index, stop }
    }

    fn remainder(&mut self, builder: &mut Builder) -> Remainder {
        // One costly count must not use up the steps of all the later ones.
        let offered = self.steps / 2;
        let mut share = Allowance { steps: offered, bytes: BYTES, stop: self.stop };
        let remainder = builder.remainder(|subcircuit, domains| self.diagram(subcircuit, domains, &mut share));
        self.steps -= offered - share.steps;
        remainder
    }

    fn diagram(
        &mut self,
        subcircuit: &Subcircuit,
        domains: &[Domain],
        share: &mut Allowance,
    ) -> Result<Diagram, GaveUp> {
        // Planning the levels takes time too, which adds up over a long list of rules.
        share.spend(subcircuit.gates.len() as u64)?;
        let order = self.order(subcircuit, domains);
        expand(subcircuit, &order, domains, share)
    }

    /// Once searching costs too much, the order that suited all the rules serves for some of them.
    fn order(&mut self, subcircuit: &Subcircuit, domains: &[Domain]) -> Vec<usize> {
        if let Some(left) = self.ordering_effort.checked_sub(ordering::effort(subcircuit, domains)) {
            self.ordering_effort = left;
            return ordering::choose(subcircuit, domains, self.stop);
        }
        let mut order = subcircuit.group.parameters.clone();
        order.sort_by_key(|parameter| self.place_in_index[*parameter]);
        order
    }
}

fn impossible_values(index: &Index) -> Vec<Vec<u32>> {
    let parameters = index.space().parameters.iter();
    let mut impossible: Vec<Vec<u32>> = parameters.map(|own| (0..own.values.len() as u32).collect()).collect();
    for (parameter, possible) in index.diagrams().iter().flat_map(|diagram| diagram.possible_values()) {
        impossible[parameter].retain(|value| possible.binary_search(value).is_err());
    }
    impossible
}

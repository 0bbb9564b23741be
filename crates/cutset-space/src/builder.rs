//! From rules to an index: narrows each parameter's values, splits the independent groups, and expands each.

use std::collections::BTreeMap;
use std::sync::Arc;

use cutset_model::circuit::{Circuit, GateId, excludes};
use cutset_model::space::{Configuration, Faulty, Space};
use num_bigint::BigUint;
use num_traits::Zero;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::diagram::Diagram;
use crate::expansion::{Allowance, Group, expand};
use crate::index::Index;

/// For one group of parameters.
const LIMIT: Allowance = Allowance { steps: 100_000_000, bytes: 512 << 20 };
/// For all the counts of what the rules remove, beyond a multiple of the index's own steps.
const SUMMARY: Allowance = Allowance { steps: 3_000_000, bytes: 96 << 20 };
/// For narrowing by one check.
const NARROWING: Allowance = Allowance { steps: 1 << 21, bytes: 32 << 20 };
/// Narrowing by a check on several parameters pays only if one has more values than this.
const MANY_VALUES: usize = 40;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum SpaceError {
    #[error(transparent)]
    Faulty(#[from] Box<Faulty>),
    #[error(
        "the constraints tie {} together too tightly: indexing them passes the limit of {} million steps or {} MiB",
        .0.join(", "), LIMIT.steps / 1_000_000, LIMIT.bytes >> 20
    )]
    TooLarge(Vec<String>),
}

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
    pub fn new(space: &Space) -> Result<Self, SpaceError> {
        let circuit = Circuit::new(space);
        let mut builder = Builder::new(&circuit);
        builder.admit(space.rules.len());
        let mut steps = 0;
        let diagrams = builder.diagrams(|circuit, group, domains| {
            let mut allowance = LIMIT;
            let diagram = expand(circuit, group, domains, &mut allowance);
            steps += LIMIT.steps - allowance.steps;
            diagram
        });
        let names = |group: Group| group.parameters.iter().map(|at| space.parameters[*at].name.clone()).collect();
        let index =
            Self::from_diagrams(space.clone(), diagrams.map_err(|group| SpaceError::TooLarge(names(group)))?, steps);
        if let Some(Configuration(mut positions)) = index.first() {
            index.diagrams().iter().any(|diagram| diagram.find_fault(&mut positions));
            let is_feasible = space.is_feasible(&space.values(&Configuration(positions)))?;
            assert!(is_feasible, "the index agrees with the evaluator");
        }
        Ok(index)
    }

    /// Indexes several spaces at once. Equal ones share an index.
    pub fn of_each(spaces: &[Space]) -> Vec<Result<Arc<Self>, SpaceError>> {
        let distinct: indexmap::IndexSet<_, rustc_hash::FxBuildHasher> = spaces.iter().collect();
        let build = |space: &Space| Self::new(space).map(Arc::new);
        // Starting the threads takes about as long as indexing a typical space.
        let built: Vec<_> = match distinct.iter().copied().collect::<Vec<_>>() {
            few if few.len() <= 2 => few.into_iter().map(build).collect(),
            many => many.into_par_iter().map(build).collect(),
        };
        spaces.iter().filter_map(|space| distinct.get_index_of(space)).map(|at| built[at].clone()).collect()
    }

    pub fn summarise(&self) -> Summary {
        let (space, circuit) = (self.space(), Circuit::new(self.space()));
        let cartesian: BigUint =
            space.parameters.iter().map(|parameter| BigUint::from(parameter.values.len())).product();
        let (mut builder, mut left) = (Builder::new(&circuit), cartesian.clone());
        let mut allowance = Allowance { steps: SUMMARY.steps + self.steps, ..SUMMARY };
        let mut removed_by = |rules: usize| {
            let count = if rules == space.rules.len() || left == *self.count() {
                self.count().clone()
            } else {
                builder.admit(rules);
                // One costly count must not use up the allowance of all the later ones.
                let mut share = Allowance { steps: allowance.steps / 2, ..allowance };
                let diagrams = builder.diagrams(|circuit, group, domains| expand(circuit, group, domains, &mut share));
                allowance.steps -= allowance.steps / 2 - share.steps;
                diagrams
                    .ok()?
                    .map_or(BigUint::zero(), |diagrams| diagrams.iter().map(|diagram| &diagram.count).product())
            };
            Some(std::mem::replace(&mut left, count) - &left)
        };
        let removed = (1..=space.rules.len()).map(&mut removed_by).collect();

        let mut impossible: Vec<Vec<u32>> = all_values(&circuit);
        for (parameter, possible) in self.diagrams().iter().flat_map(|diagram| diagram.possible_values()) {
            impossible[parameter].retain(|value| possible.binary_search(value).is_err());
        }
        Summary { cartesian, removed, impossible }
    }
}

/// Takes the rules in order, and keeps what it learns from each for the next.
struct Builder<'a> {
    circuit: &'a Circuit,
    /// For each parameter, the values that the rules so far have not been found to exclude.
    domains: Vec<Vec<u32>>,
    checks: Vec<GateId>,
    admitted: usize,
    is_empty: bool,
    /// By a group's first parameter, with the number of checks that it had.
    built: FxHashMap<usize, (usize, Arc<Diagram>)>,
}

impl<'a> Builder<'a> {
    fn new(circuit: &'a Circuit) -> Self {
        Self {
            circuit,
            domains: all_values(circuit),
            checks: Vec::new(),
            admitted: 0,
            is_empty: false,
            built: FxHashMap::default(),
        }
    }

    /// Takes the first `rules` rules into account.
    fn admit(&mut self, rules: usize) {
        let circuit = self.circuit;
        let mut fresh = Vec::new();
        for check in circuit.checks.iter().filter(|check| (self.admitted..rules).contains(&check.rule)) {
            match circuit.constant(check.gate) {
                Some(value) => self.is_empty |= excludes(value),
                None if self.checks.contains(&check.gate) || fresh.contains(&check.gate) => {}
                None => fresh.push(check.gate),
            }
        }
        self.admitted = rules;
        self.checks.extend(&fresh);
        // The cheapest check goes first, since what it removes makes the others cheaper.
        while !self.is_empty && !fresh.is_empty() {
            let sizes = |gate: GateId| circuit.support[gate].iter().map(|parameter| self.domains[*parameter].len());
            let cost = |at: &usize| sizes(fresh[*at]).fold(1, usize::saturating_mul);
            let check = fresh.swap_remove((0..fresh.len()).min_by_key(cost).unwrap_or(0));
            if sizes(check).len() == 1 || (sizes(check).len() <= 3 && sizes(check).any(|size| size > MANY_VALUES)) {
                self.narrow(check);
            }
        }
    }

    /// Drops the values with which this check alone always fails.
    fn narrow(&mut self, check: GateId) {
        let alone = Group::new(self.circuit, self.circuit.support[check].clone(), vec![check]);
        let Some(diagram) = expand(self.circuit, &alone, &self.domains, &mut { NARROWING }) else { return };
        self.is_empty = diagram.count.is_zero();
        diagram.possible_values().for_each(|(parameter, values)| self.domains[parameter] = values);
    }

    /// One diagram for each group, or `None` for an empty space. Fails with a group that `build` gives up on.
    fn diagrams(
        &mut self,
        mut build: impl FnMut(&Circuit, &Group, &[Vec<u32>]) -> Option<Diagram>,
    ) -> Result<Option<Vec<Arc<Diagram>>>, Group> {
        let (mut diagrams, mut too_large) = (Vec::new(), None);
        for (parameters, checks) in self.groups() {
            if self.is_empty {
                break;
            }
            let (first, check_count) = (parameters[0], checks.len());
            if self.built.get(&first).is_none_or(|(had, _)| *had != check_count) {
                parameters.iter().for_each(|parameter| _ = self.built.remove(parameter));
                let group = Group::new(self.circuit, parameters, checks);
                let Some(diagram) = build(self.circuit, &group, &self.domains) else {
                    too_large = Some(group);
                    continue;
                };
                self.is_empty = diagram.count.is_zero();
                self.built.insert(first, (check_count, Arc::new(diagram)));
            }
            diagrams.push(self.built[&first].1.clone());
        }
        if self.is_empty { Ok(None) } else { too_large.map_or(Ok(Some(diagrams)), Err) }
    }

    /// The parameters and the checks of each group, in the order of their first parameters.
    fn groups(&self) -> Vec<(Vec<usize>, Vec<GateId>)> {
        let mut leader: Vec<_> = (0..self.domains.len()).collect();
        for check in &self.checks {
            let joined: Vec<_> = self.circuit.support[*check].iter().map(|parameter| leader[*parameter]).collect();
            let first = joined.iter().copied().min().expect("a varying gate has a parameter");
            leader.iter_mut().filter(|leader| joined.contains(leader)).for_each(|leader| *leader = first);
        }
        let mut groups: BTreeMap<usize, (Vec<_>, Vec<_>)> = BTreeMap::new();
        leader.iter().enumerate().for_each(|(parameter, leader)| groups.entry(*leader).or_default().0.push(parameter));
        self.checks
            .iter()
            .for_each(|check| groups.entry(leader[self.circuit.support[*check][0]]).or_default().1.push(*check));
        groups.into_values().collect()
    }
}

fn all_values(circuit: &Circuit) -> Vec<Vec<u32>> {
    circuit.parameters.iter().map(|parameter| (0..parameter.values.len() as u32).collect()).collect()
}

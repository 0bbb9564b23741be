//! Takes a space's rules in order, and gives the diagrams of those taken so far.

use std::sync::Arc;

use cutset_model::circuit::{Circuit, GateId, excludes};
use cutset_model::stop::Stop;
use indexmap::IndexSet;
use num_traits::Zero;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::allowance::{Allowance, GaveUp};
use crate::diagram::Diagram;
use crate::expansion::expand;
use crate::group::{Domain, Group, Subcircuit, whole_domains};
use crate::ordering;

/// What narrowing by one check may use.
const NARROWING_STEPS: u64 = 1 << 21;
const NARROWING_BYTES: usize = 32 << 20;
/// A check on more parameters than this does not narrow them.
const FEW_PARAMETERS: usize = 3;
/// Narrowing by a check on several parameters pays only if one has more values than this.
const MANY_VALUES: usize = 40;

/// Keeps what it learns from each rule for the next.
pub(crate) struct Builder<'a> {
    circuit: &'a Circuit,
    stop: &'a Stop,
    /// For each parameter, the values that the rules so far have not been found to exclude.
    domains: Vec<Domain>,
    checks: IndexSet<GateId, FxBuildHasher>,
    admitted_rules: usize,
    is_empty: bool,
    /// By a group's first parameter.
    built: FxHashMap<usize, Built>,
}

/// A group's diagram. It holds until the group gains a check.
struct Built {
    check_count: usize,
    diagram: Arc<Diagram>,
}

/// What the rules so far leave of a space.
pub(crate) enum Remainder {
    Empty,
    /// One diagram for each group.
    Diagrams(Vec<Arc<Diagram>>),
    TooLarge(Group),
    Stopped,
}

impl<'a> Builder<'a> {
    pub fn new(circuit: &'a Circuit, stop: &'a Stop) -> Self {
        Self {
            circuit,
            stop,
            domains: whole_domains(circuit),
            checks: IndexSet::default(),
            admitted_rules: 0,
            is_empty: false,
            built: FxHashMap::default(),
        }
    }

    /// Takes the first `rule_count` rules into account.
    pub fn admit(&mut self, rule_count: usize) {
        let new_rules = self.admitted_rules..rule_count;
        self.admitted_rules = rule_count;
        let mut new_checks = Vec::new();
        for check in self.circuit.checks.iter().filter(|check| new_rules.contains(&check.rule)) {
            if let Some(value) = self.circuit.constant(check.gate) {
                self.is_empty |= excludes(value);
            } else if self.checks.insert(check.gate) {
                new_checks.push(check.gate);
            }
        }
        self.narrow_by_each(new_checks);
    }

    /// Makes the missing diagrams with `build`. One empty group empties the space, even if another is too large.
    pub fn remainder(&mut self, mut build: impl FnMut(&Subcircuit, &[Domain]) -> Result<Diagram, GaveUp>) -> Remainder {
        if self.is_empty {
            return Remainder::Empty;
        }
        let checks: Vec<_> = self.checks.iter().copied().collect();
        let mut diagrams = Vec::new();
        let mut too_large = None;
        for group in Group::all(self.circuit, &checks) {
            match self.diagram_of(&group, &mut build) {
                Ok(diagram) if diagram.count.is_zero() => {
                    self.is_empty = true;
                    return Remainder::Empty;
                }
                Ok(diagram) => diagrams.push(diagram),
                Err(GaveUp::TooLarge) => too_large = Some(group),
                Err(GaveUp::Stopped) => return Remainder::Stopped,
            }
        }
        too_large.map_or(Remainder::Diagrams(diagrams), Remainder::TooLarge)
    }

    fn diagram_of(
        &mut self,
        group: &Group,
        build: impl FnOnce(&Subcircuit, &[Domain]) -> Result<Diagram, GaveUp>,
    ) -> Result<Arc<Diagram>, GaveUp> {
        let first_parameter = group.parameters[0];
        let check_count = group.checks.len();
        if let Some(built) = self.built.get(&first_parameter).filter(|built| built.check_count == check_count) {
            return Ok(built.diagram.clone());
        }
        // The diagrams of the groups that this one has absorbed are of no more use.
        for parameter in &group.parameters {
            self.built.remove(parameter);
        }
        let diagram = Arc::new(build(&Subcircuit::new(self.circuit, group), &self.domains)?);
        self.built.insert(first_parameter, Built { check_count, diagram: diagram.clone() });
        Ok(diagram)
    }

    /// The cheapest check goes first, since what it removes makes the others cheaper.
    fn narrow_by_each(&mut self, mut checks: Vec<GateId>) {
        // Domains only shrink, so once no check is worth it, none will be.
        while !self.is_empty && !self.stop.is_due() && checks.iter().any(|check| self.is_worth_narrowing(*check)) {
            let combinations = |at: &usize| self.domain_sizes(checks[*at]).fold(1, usize::saturating_mul);
            let cheapest = (0..checks.len()).min_by_key(combinations).expect("a check is left");
            let check = checks.swap_remove(cheapest);
            if self.is_worth_narrowing(check) {
                self.narrow(check);
            }
        }
    }

    fn is_worth_narrowing(&self, check: GateId) -> bool {
        match self.circuit.support[check].len() {
            1 => true,
            ..=FEW_PARAMETERS => self.domain_sizes(check).any(|size| size > MANY_VALUES),
            _ => false,
        }
    }

    /// Drops the values with which this check alone always fails.
    fn narrow(&mut self, check: GateId) {
        let group = Group::of_one(self.circuit, check);
        let subcircuit = Subcircuit::new(self.circuit, &group);
        let order = ordering::choose(&subcircuit, &self.domains, self.stop);
        let mut allowance = Allowance { steps: NARROWING_STEPS, bytes: NARROWING_BYTES, stop: self.stop };
        // Narrowing only saves work, so a check that costs too much is left to its group's diagram.
        let Ok(diagram) = expand(&subcircuit, &order, &self.domains, &mut allowance) else { return };
        self.is_empty = diagram.count.is_zero();
        for (parameter, values) in diagram.possible_values() {
            self.domains[parameter] = values;
        }
    }

    fn domain_sizes(&self, check: GateId) -> impl Iterator<Item = usize> {
        self.circuit.support[check].iter().map(|parameter| self.domains[*parameter].len())
    }
}

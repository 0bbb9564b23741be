//! The order in which to bind a group's parameters. A bad one can make a diagram exponentially wider.
//!
//! A beam search minimises the estimated work: the sum, over levels, of the states times the values to try. The
//! estimates come from evaluating the gates at a few random configurations.

use cutset_model::circuit::{Circuit, Gate, GateId, excludes};
use cutset_model::expr::{Evaluated, Value};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashSet;

use crate::expansion::Group;

const SAMPLES: usize = 256;
/// A group with no more configurations than this is cheap in any order.
const SMALL_GROUP: f64 = 1000.0;

#[derive(Clone)]
struct Prefix {
    order: Vec<usize>,
    bound: Vec<bool>,
    /// The gates that are computed, and that a gate still to be computed reads.
    live: Vec<GateId>,
    states: f64,
    work: f64,
}

/// By gate.
struct Estimates<'a> {
    circuit: &'a Circuit,
    group: &'a Group,
    domains: &'a [Vec<u32>],
    distinct: Vec<f64>,
    /// For a check, the share of configurations that pass it. Else 1.
    survival: Vec<f64>,
    readers: Vec<Vec<GateId>>,
    /// By parameter, the gates that depend on it.
    dependents: Vec<Vec<GateId>>,
}

pub(crate) fn choose(circuit: &Circuit, group: &Group, domains: &[Vec<u32>]) -> Vec<usize> {
    let (count, size) =
        (group.parameters.len(), group.parameters.iter().map(|at| domains[*at].len() as f64).product::<f64>());
    if count == 1 || size <= SMALL_GROUP {
        return group.parameters.clone();
    }
    let (estimates, width) =
        (Estimates::new(circuit, group, domains), ((size.log2() * 200.0) as usize / (count * count)).clamp(1, 48));
    let width = if count > 40 { 1 } else { width };
    let mut beam =
        vec![Prefix { order: Vec::new(), bound: vec![false; domains.len()], live: Vec::new(), states: 1.0, work: 0.0 }];
    for _ in 0..count {
        let steps = beam
            .iter()
            .flat_map(|prefix| group.parameters.iter().filter(|at| !prefix.bound[**at]).map(move |at| (prefix, *at)));
        let mut longer: Vec<_> = steps.map(|(prefix, parameter)| estimates.extend(prefix, parameter)).collect();
        // States cost again at every later level, so they weigh more than the work so far.
        longer.sort_by(|a, b| (a.work + 8.0 * a.states).total_cmp(&(b.work + 8.0 * b.states)));
        beam.clear();
        for prefix in longer {
            if beam.len() < width && beam.iter().all(|kept| kept.bound != prefix.bound) {
                beam.push(prefix);
            }
        }
    }
    beam.swap_remove(0).order
}

impl<'a> Estimates<'a> {
    fn new(circuit: &'a Circuit, group: &'a Group, domains: &'a [Vec<u32>]) -> Self {
        let (gates, random) = (circuit.gates.len(), &mut rand::rngs::SmallRng::seed_from_u64(0));
        let (distinct, survival, readers, dependents) =
            (vec![1.0; gates], vec![1.0; gates], vec![Vec::new(); gates], vec![Vec::new(); domains.len()]);
        let mut estimates = Self { circuit, group, domains, distinct, survival, readers, dependents };
        let mut samples: Vec<Vec<Evaluated>> = vec![Vec::new(); gates];
        for &gate in &group.gates {
            let operator = circuit.gates[gate];
            let sample = |at: usize| match operator {
                Gate::Parameter(own) => Ok(domains[own]
                    .choose(random)
                    .map_or(Value::Int(0), |value| circuit.parameters[own].values[*value as usize])),
                _ => operator.apply(|operand| circuit.constant(operand).unwrap_or_else(|| samples[operand][at])),
            };
            samples[gate] = (0..SAMPLES).map(sample).collect();
            let seen = samples[gate].iter().collect::<FxHashSet<_>>().len() as f64;
            let at_most = if let Gate::Parameter(own) = operator {
                estimates.size(own)
            } else {
                operator.operands().map(|operand| estimates.distinct[operand]).product()
            };
            // The fewer repeats the samples have, the more values they have missed.
            estimates.distinct[gate] = (seen / (1.0 - seen / SAMPLES as f64).powi(2)).min(at_most);
            if group.checks.contains(&gate) {
                estimates.survival[gate] = (samples[gate].iter().filter(|value| !excludes(**value)).count() as f64
                    + 0.5)
                    / (SAMPLES as f64 + 0.5);
            }
            operator.operands().for_each(|operand| estimates.readers[operand].push(gate));
            circuit.support[gate].iter().for_each(|parameter| estimates.dependents[*parameter].push(gate));
        }
        estimates
    }

    fn extend(&self, prefix: &Prefix, parameter: usize) -> Prefix {
        let mut bound = prefix.bound.clone();
        bound[parameter] = true;
        let is_computed = |gate: &GateId| self.is_within(*gate, &bound);
        let computed = self.dependents[parameter].iter().copied().filter(is_computed);
        let tries = prefix.states * self.size(parameter);
        let survivors = computed.clone().fold(tries, |survivors, gate| survivors * self.survival[gate]);
        let live: Vec<_> = prefix
            .live
            .iter()
            .copied()
            .chain(computed)
            .filter(|gate| !self.readers[*gate].iter().all(is_computed))
            .collect();
        let states = survivors.min(self.combinations(&live)).max(1.0);
        Prefix { order: [&prefix.order[..], &[parameter]].concat(), bound, live, states, work: prefix.work + tries }
    }

    /// How many sets of values these gates can have: the parameters among them, times the gates that those leave open.
    fn combinations(&self, live: &[GateId]) -> f64 {
        let (mut is_held, mut held) = (vec![false; self.domains.len()], 1.0);
        for parameter in live
            .iter()
            .filter_map(|gate| if let Gate::Parameter(own) = self.circuit.gates[*gate] { Some(own) } else { None })
        {
            (is_held[parameter], held) = (true, held * self.size(parameter));
        }
        let held = self
            .group
            .checks
            .iter()
            .filter(|check| self.is_within(**check, &is_held))
            .fold(held, |held, check| held * self.survival[*check]);
        let open = live.iter().filter(|gate| !self.is_within(**gate, &is_held));
        let unheld = |gate: &GateId| {
            self.circuit.support[*gate].iter().filter(|at| !is_held[**at]).map(|at| self.size(*at)).product()
        };
        open.fold(held, |states, gate| states * self.distinct[*gate].min(unheld(gate)))
    }

    fn is_within(&self, gate: GateId, parameters: &[bool]) -> bool {
        self.circuit.support[gate].iter().rev().all(|at| parameters[*at])
    }

    fn size(&self, parameter: usize) -> f64 {
        self.domains[parameter].len() as f64
    }
}

//! The order in which to bind a group's parameters. A bad one can make a diagram exponentially wider.
//!
//! A beam search minimises the estimated work: the sum, over levels, of the states times the values to try.

use cutset_model::circuit::{Circuit, Gate, GateId};
use cutset_model::expr::{Binary, Unary};

use crate::expansion::Group;

/// Different pairs of operands often give one result, as 2 * 8 and 4 * 4 do.
const COLLISION_EXPONENT: f64 = 0.8;
/// The share of states that a check is assumed to let through.
const SURVIVAL: f64 = 0.5;

#[derive(Clone)]
struct Prefix {
    order: Vec<usize>,
    bound: Vec<bool>,
    /// The gates that are computed, and that a gate still to be computed reads.
    live: Vec<GateId>,
    states: f64,
    work: f64,
}

pub(crate) fn choose(circuit: &Circuit, group: &Group, domains: &[Vec<u32>]) -> Vec<usize> {
    let count = group.parameters.len();
    if count == 1 {
        return group.parameters.clone();
    }
    let size = |parameter: usize| domains[parameter].len() as f64;
    let (mut distinct, mut readers) = (vec![1.0; circuit.gates.len()], vec![Vec::new(); circuit.gates.len()]);
    let mut dependents = vec![Vec::new(); domains.len()];
    for &gate in &group.gates {
        distinct[gate] =
            distinct_values(circuit, gate, &distinct).min(circuit.support[gate].iter().map(|at| size(*at)).product());
        circuit.gates[gate].operands().for_each(|operand| readers[operand].push(gate));
        circuit.support[gate].iter().for_each(|parameter| dependents[*parameter].push(gate));
    }

    let mut read = vec![false; domains.len()];
    let mut extend = |prefix: &Prefix, parameter: usize| {
        let mut bound = prefix.bound.clone();
        bound[parameter] = true;
        let is_computed = |gate: &GateId| circuit.support[*gate].iter().rev().all(|at| bound[*at]);
        let computed: Vec<_> = dependents[parameter].iter().copied().filter(is_computed).collect();
        let checked = computed.iter().filter(|gate| group.checks.contains(gate)).count();
        let live: Vec<_> = prefix
            .live
            .iter()
            .chain(&computed)
            .copied()
            .filter(|gate| !readers[*gate].iter().all(is_computed))
            .collect();

        read.fill(false);
        let behind =
            live.iter().flat_map(|gate| &circuit.support[*gate]).filter(|at| !std::mem::replace(&mut read[**at], true));
        let by_parameters: f64 = behind.map(|at| size(*at)).product();
        let by_gates: f64 = live.iter().map(|gate| distinct[*gate]).product();
        let tries = prefix.states * size(parameter);
        let states = (tries * SURVIVAL.powi(checked as i32)).min(by_gates).min(by_parameters).max(1.0);
        Prefix { order: [&prefix.order[..], &[parameter]].concat(), bound, live, states, work: prefix.work + tries }
    };

    let width = (1600 / (count * count)).clamp(1, 16);
    let mut beam =
        vec![Prefix { order: Vec::new(), bound: vec![false; domains.len()], live: Vec::new(), states: 1.0, work: 0.0 }];
    for _ in 0..count {
        let steps = beam
            .iter()
            .flat_map(|prefix| group.parameters.iter().filter(|at| !prefix.bound[**at]).map(move |at| (prefix, *at)));
        let mut longer: Vec<_> = steps.map(|(prefix, parameter)| extend(prefix, parameter)).collect();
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

fn distinct_values(circuit: &Circuit, gate: GateId, known: &[f64]) -> f64 {
    match circuit.gates[gate] {
        Gate::Unary(Unary::Not, _) => 2.0,
        Gate::Unary(_, operand) => known[operand],
        Gate::Binary(operator, ..) if operator.comparison_symbol().is_some() => 2.0,
        Gate::Binary(Binary::And | Binary::Or, a, b) => known[a].max(known[b]),
        Gate::Binary(_, a, b) => (known[a] * known[b]).powf(COLLISION_EXPONENT).max(known[a]).max(known[b]),
        Gate::Parameter(_) | Gate::Constant(_) => f64::INFINITY,
    }
}

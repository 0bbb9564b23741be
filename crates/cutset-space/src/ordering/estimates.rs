//! How many values each gate takes, and how much each check excludes, judged from a few random configurations.

use cutset_model::circuit::{Gate, GateId, excludes};
use cutset_model::expr::{Evaluated, Value};
use cutset_model::space::MAX_PARAMETERS;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashSet;

use crate::group::{Domain, Subcircuit};

pub(super) const SAMPLES: usize = 256;

pub(super) struct Estimates<'a> {
    subcircuit: &'a Subcircuit<'a>,
    domains: &'a [Domain],
    /// By gate, how many values it takes.
    distinct: Vec<f64>,
    /// By gate, the share of configurations that pass it. That is 1 unless it is a check.
    survival: Vec<f64>,
    /// By gate, the gates that have it as an operand.
    readers: Vec<Vec<GateId>>,
    /// By parameter, the gates that depend on it.
    dependents: Vec<Vec<GateId>>,
    /// By parameter, the places among the group's checks of those whose first parameter it is.
    checks_led_by: Vec<Vec<usize>>,
}

impl<'a> Estimates<'a> {
    pub fn new(subcircuit: &'a Subcircuit, domains: &'a [Domain]) -> Self {
        let circuit = subcircuit.circuit;
        let gate_count = subcircuit.table_len();
        let mut estimates = Self {
            subcircuit,
            domains,
            distinct: vec![1.0; gate_count],
            survival: vec![1.0; gate_count],
            readers: vec![Vec::new(); gate_count],
            dependents: vec![Vec::new(); domains.len()],
            checks_led_by: vec![Vec::new(); domains.len()],
        };

        let samples = sample_gates(subcircuit, domains);
        for &gate in &subcircuit.gates {
            estimates.distinct[gate] = distinct_values(&samples[gate]).min(estimates.most_values(gate));
            if subcircuit.is_check(gate) {
                estimates.survival[gate] = share_that_passes(&samples[gate]);
            }
            for operand in circuit.gates[gate].operands() {
                estimates.readers[operand].push(gate);
            }
            for &parameter in &circuit.support[gate] {
                estimates.dependents[parameter].push(gate);
            }
        }
        for (place, check) in subcircuit.group.checks.iter().enumerate() {
            estimates.checks_led_by[circuit.support[*check][0]].push(place);
        }
        estimates
    }

    pub fn size(&self, parameter: usize) -> f64 {
        self.domains[parameter].len() as f64
    }

    /// How many of `tries` pass the checks that `parameter` completes. `bound` includes it.
    pub fn survivors(&self, tries: f64, parameter: usize, bound: &ParameterSet) -> f64 {
        self.completed_by(parameter, bound).fold(tries, |survivors, gate| survivors * self.survival[gate])
    }

    /// The gates that a state holds once `parameter` is bound, if it held `live` before. `bound` includes it.
    pub fn live_after(&self, live: &[GateId], parameter: usize, bound: &ParameterSet) -> impl Iterator<Item = GateId> {
        let is_still_read = |gate: &GateId| self.readers[*gate].iter().any(|reader| !self.is_within(*reader, bound));
        live.iter().copied().chain(self.completed_by(parameter, bound)).filter(is_still_read)
    }

    /// How many sets of values these gates can have: those of the parameters among them, times those of each gate
    /// that the parameters leave open.
    pub fn combinations(&self, gates: &[GateId]) -> f64 {
        let circuit = self.subcircuit.circuit;
        let mut held = ParameterSet::default();
        let mut combinations = 1.0;
        let mut places: Vec<usize> = Vec::new();
        for &gate in gates {
            if let Gate::Parameter(parameter) = circuit.gates[gate] {
                held = held.with(parameter);
                combinations *= self.size(parameter);
                places.extend(&self.checks_led_by[parameter]);
            }
        }

        // The checks are taken in one order, so that equal sets of them round alike and tie.
        let checks = &self.subcircuit.group.checks;
        places.retain(|place| self.is_within(checks[*place], &held));
        places.sort_unstable();
        for place in places {
            combinations *= self.survival[checks[place]];
        }

        for &gate in gates.iter().filter(|gate| !self.is_within(**gate, &held)) {
            let open = circuit.support[gate].iter().filter(|parameter| !held.contains(**parameter));
            let open_combinations = open.map(|parameter| self.size(*parameter)).product();
            combinations *= self.distinct[gate].min(open_combinations);
        }
        combinations
    }

    /// An upper bound on a gate's values, from the estimates of its operands.
    fn most_values(&self, gate: GateId) -> f64 {
        match self.subcircuit.circuit.gates[gate] {
            Gate::Parameter(parameter) => self.size(parameter),
            other => other.operands().map(|operand| self.distinct[operand]).product(),
        }
    }

    fn completed_by(&self, parameter: usize, bound: &ParameterSet) -> impl Iterator<Item = GateId> {
        self.dependents[parameter].iter().copied().filter(|gate| self.is_within(*gate, bound))
    }

    fn is_within(&self, gate: GateId, parameters: &ParameterSet) -> bool {
        // A long sum is mostly bound from its start, so its last parameter settles this soonest.
        self.subcircuit.circuit.support[gate].iter().rev().all(|parameter| parameters.contains(*parameter))
    }
}

/// The value of each gate at the same random configurations.
fn sample_gates(subcircuit: &Subcircuit, domains: &[Domain]) -> Vec<Vec<Evaluated>> {
    let circuit = subcircuit.circuit;
    let mut random = SmallRng::seed_from_u64(0);
    let mut samples: Vec<Vec<Evaluated>> = vec![Vec::new(); subcircuit.table_len()];
    for &gate in &subcircuit.gates {
        let sample = |at: usize| match circuit.gates[gate] {
            Gate::Parameter(parameter) => {
                let values = &circuit.parameters[parameter].values;
                let drawn = domains[parameter].choose(&mut random);
                Ok(drawn.map_or(Value::Int(0), |position| values[*position as usize]))
            }
            other => other.apply(|operand| circuit.constant(operand).unwrap_or_else(|| samples[operand][at])),
        };
        samples[gate] = (0..SAMPLES).map(sample).collect();
    }
    samples
}

/// The fewer repeats the samples have, the more values they have missed.
fn distinct_values(samples: &[Evaluated]) -> f64 {
    let seen = samples.iter().collect::<FxHashSet<_>>().len() as f64;
    seen / (1.0 - seen / SAMPLES as f64).powi(2)
}

/// Half a sample is added, since a check that no sample passes may still pass something.
fn share_that_passes(samples: &[Evaluated]) -> f64 {
    let passed = samples.iter().filter(|value| !excludes(**value)).count();
    (passed as f64 + 0.5) / (SAMPLES as f64 + 0.5)
}

/// A set of parameters that is copied without allocating.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct ParameterSet([u64; MAX_PARAMETERS.div_ceil(64)]);

impl ParameterSet {
    pub fn with(mut self, parameter: usize) -> Self {
        self.0[parameter / 64] |= 1 << (parameter % 64);
        self
    }

    pub fn contains(&self, parameter: usize) -> bool {
        self.0[parameter / 64] >> (parameter % 64) & 1 == 1
    }
}

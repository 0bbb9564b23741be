//! Builds a group's decision diagram, one parameter to a level.
//!
//! A state holds only what the rest of the rules can still see of the choices made: the values of the largest
//! sub-expressions that are fully bound. Choices that agree on those share one node. So for
//! `X * TX * Y <= 4096`, all pairs with the same `X * TX` are one sub-problem.

use std::hash::BuildHasher;

use cutset_model::circuit::{Circuit, Gate, GateId};
use cutset_model::expr::{Evaluated, Value};
use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::diagram::{Diagram, Edge, Level};
use crate::ordering;

/// Parameters that checks tie together, and that no check ties to any other.
#[derive(Debug, Clone)]
pub(crate) struct Group {
    pub parameters: Vec<usize>,
    pub checks: Vec<GateId>,
    /// Every varying gate that the checks use, operands first.
    pub gates: Vec<GateId>,
}

impl Group {
    pub fn new(circuit: &Circuit, parameters: Vec<usize>, checks: Vec<GateId>) -> Self {
        let mut is_used = vec![false; checks.iter().max().map_or(0, |last| last + 1)];
        checks.iter().for_each(|check| is_used[*check] = true);
        for gate in (0..is_used.len()).rev() {
            if is_used[gate] {
                circuit.gates[gate].operands().for_each(|operand| is_used[operand] = true);
            }
        }
        let gates = (0..is_used.len()).filter(|gate| is_used[*gate] && circuit.constant(*gate).is_none()).collect();
        Self { parameters, checks, gates }
    }
}

/// What a build may still use.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance {
    /// One step tries one value in one state.
    pub steps: u64,
    pub bytes: usize,
}

/// `None` if the allowance runs out.
pub(crate) fn expand(
    circuit: &Circuit,
    group: &Group,
    domains: &[Vec<u32>],
    allowance: &mut Allowance,
) -> Option<Diagram> {
    let order = ordering::choose(circuit, group, domains);
    let mut registers: Vec<Evaluated> =
        (0..circuit.gates.len()).map(|gate| circuit.constant(gate).unwrap_or(Ok(Value::Int(0)))).collect();
    let mut words = Words::default();
    let (mut states, mut live_before) = (States::new(0), Vec::new());
    states.find_or_add(&[0]);
    let (mut levels, mut kept_bytes) = (Vec::new(), 0);

    for plan in plans(circuit, group, &order) {
        let (domain, values) = (&domains[plan.parameter], &circuit.parameters[plan.parameter].values);
        allowance.steps = allowance.steps.checked_sub(states.len() as u64 * domain.len() as u64)?;
        let (mut next, mut key) = (States::new(plan.live.len()), vec![0; plan.live.len() + 1]);
        let mut level = Level::new(plan.parameter);
        for state in states.keys.chunks_exact(states.width) {
            live_before
                .iter()
                .zip(&state[1..])
                .for_each(|(gate, word): (&GateId, _)| registers[*gate] = words.unpack(*word));
            for &position in domain {
                if let Some(gate) = plan.input {
                    registers[gate] = Ok(values[position as usize]);
                }
                let Some(has_faulted) = run(&plan.actions, &mut registers) else { continue };
                key[0] = state[0] | u64::from(has_faulted);
                plan.live.iter().zip(&mut key[1..]).for_each(|(gate, word)| *word = words.pack(registers[*gate]));
                level.edges.push(Edge { value: position, child: next.find_or_add(&key) });
            }
            level.starts.push(level.edges.len() as u32);
            if kept_bytes + level.bytes() + states.bytes() + next.bytes() + words.bytes() > allowance.bytes {
                return None;
            }
        }
        kept_bytes += level.bytes();
        levels.push(level);
        (states, live_before) = (next, plan.live);
    }
    Some(Diagram::new(levels, states.keys.iter().map(|has_faulted| *has_faulted == 1).collect()))
}

/// What to do once one more parameter is bound.
struct Plan {
    parameter: usize,
    input: Option<GateId>,
    actions: Vec<Action>,
    /// The gates that make up the next state.
    live: Vec<GateId>,
}

struct Action {
    gate: GateId,
    operator: Gate,
    is_check: bool,
}

fn plans(circuit: &Circuit, group: &Group, order: &[usize]) -> Vec<Plan> {
    let mut depth_of = vec![0; circuit.parameters.len()];
    order.iter().enumerate().for_each(|(depth, parameter)| depth_of[*parameter] = depth);
    let (mut computed_at, mut last_read_at) = (vec![usize::MAX; circuit.gates.len()], vec![0; circuit.gates.len()]);
    for &gate in &group.gates {
        computed_at[gate] = circuit.support[gate].iter().map(|parameter| depth_of[*parameter]).max().unwrap_or(0);
        circuit.gates[gate]
            .operands()
            .for_each(|operand| last_read_at[operand] = last_read_at[operand].max(computed_at[gate]));
    }
    let mut is_planned = vec![false; circuit.gates.len()];
    let plan = |(depth, &parameter): (usize, &usize)| {
        // Each check comes as soon as its own operands allow, so that a failure skips the rest.
        let mut pending: Vec<_> = group.checks.iter().chain(&group.gates).rev().map(|gate| (*gate, false)).collect();
        let mut actions = Vec::new();
        while let Some((gate, has_operands)) = pending.pop() {
            let operator = circuit.gates[gate];
            if has_operands {
                actions.push(Action { gate, operator, is_check: group.checks.contains(&gate) });
            } else if computed_at[gate] == depth && !is_planned[gate] {
                pending.push((gate, true));
                pending.extend(operator.operands().map(|operand| (operand, false)));
            }
            is_planned[gate] |= has_operands;
        }
        let input = group.gates.iter().copied().find(|gate| circuit.gates[*gate] == Gate::Parameter(parameter));
        actions.retain(|action| action.is_check || Some(action.gate) != input);
        let live =
            group.gates.iter().copied().filter(|gate| computed_at[*gate] <= depth && depth < last_read_at[*gate]);
        Plan { parameter, input, actions, live: live.collect() }
    };
    order.iter().enumerate().map(plan).collect()
}

/// `None` if a check is false; else whether one faulted.
#[inline]
fn run(actions: &[Action], registers: &mut [Evaluated]) -> Option<bool> {
    let mut has_faulted = false;
    for &Action { gate, operator, is_check } in actions {
        if !matches!(operator, Gate::Parameter(_)) {
            registers[gate] = operator.apply(|operand| registers[operand]);
        }
        match registers[gate] {
            Ok(value) if is_check && !value.is_true() => return None,
            Err(_) if is_check => has_faulted = true,
            _ => {}
        }
    }
    Some(has_faulted)
}

/// The distinct states of one level. A key's first word says whether a check has faulted.
struct States {
    width: usize,
    keys: Vec<u64>,
    table: HashTable<u32>,
}

impl States {
    fn new(live_gates: usize) -> Self {
        Self { width: live_gates + 1, keys: Vec::new(), table: HashTable::new() }
    }

    fn len(&self) -> usize {
        self.table.len()
    }

    fn bytes(&self) -> usize {
        self.keys.capacity() * 8 + self.table.capacity() * 5
    }

    #[inline]
    fn find_or_add(&mut self, key: &[u64]) -> u32 {
        let (keys, width) = (&mut self.keys, self.width);
        let hash = |key: &[u64]| key.iter().fold(0, |hash, word| FxBuildHasher.hash_one(hash ^ word));
        let is_same = |state: &u32| keys[*state as usize * width..][..width].iter().zip(key).all(|(a, b)| a == b);
        if let Some(known) = self.table.find(hash(key), is_same) {
            return *known;
        }
        let state = self.table.len() as u32;
        keys.extend_from_slice(key);
        self.table.insert_unique(hash(key), state, |state| hash(&keys[*state as usize * width..][..width]));
        state
    }
}

/// Values as single words: a natural number is itself, and anything else has a number from the top down.
#[derive(Default)]
struct Words(IndexSet<Evaluated, FxBuildHasher>);

impl Words {
    #[inline]
    fn pack(&mut self, value: Evaluated) -> u64 {
        match value {
            Ok(Value::Int(int)) if int >> 63 == 0 => int as u64,
            other => !(self.0.insert_full(other).0 as u64),
        }
    }

    fn unpack(&self, word: u64) -> Evaluated {
        if word >> 63 == 0 { Ok(word.into()) } else { self.0[!word as usize] }
    }

    fn bytes(&self) -> usize {
        self.0.capacity() * (size_of::<Evaluated>() + 24)
    }
}

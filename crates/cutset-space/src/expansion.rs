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
    /// One step tries one value, or adds one edge.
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
    let registers = (0..circuit.gates.len()).map(|gate| circuit.constant(gate).unwrap_or(Ok(Value::Int(0)))).collect();
    let (mut machine, mut states) = (Machine { circuit, registers, words: Words::default() }, States::new(1));
    states.find_or_add(&[0]);
    let (mut levels, mut kept_bytes) = (Vec::new(), 0);

    for plan in plans(circuit, group, &order) {
        // States that differ only in what this level does not read have the same outcomes, which are worked out once.
        let (domain, is_shared) = (&domains[plan.parameter], plan.read.len() < states.width - 1);
        allowance.steps.checked_sub(if is_shared { 0 } else { states.len() as u64 * domain.len() as u64 })?;
        let (mut views, mut view) = (States::new(plan.read.len()), vec![0; plan.read.len()]);
        let (mut outcomes, mut outcome_starts) = (Vec::new(), vec![0]);
        let (mut next, mut key) = (States::new(1 + plan.carried.len() + plan.fresh.len()), Vec::new());
        let mut level = Level::new(plan.parameter);
        for state in states.keys.chunks_exact(states.width) {
            plan.read.iter().zip(&mut view).for_each(|((slot, _), word)| *word = state[*slot]);
            let seen = if is_shared { views.find_or_add(&view) as usize } else { 0 };
            if !is_shared {
                outcomes.clear();
                outcome_starts.truncate(1);
            }
            if seen + 1 == outcome_starts.len() {
                allowance.steps = allowance.steps.checked_sub(domain.len() as u64)?;
                machine.try_values(&plan, &view, domain, &mut outcomes);
                outcome_starts.push(outcomes.len());
            }
            key.clear();
            key.extend(
                [0].into_iter().chain(plan.carried.iter().map(|slot| state[*slot])).chain(plan.fresh.iter().map(|_| 0)),
            );
            let mut last: Option<(&[u64], u32)> = None;
            for outcome in outcomes[outcome_starts[seen]..outcome_starts[seen + 1]].chunks_exact(2 + plan.fresh.len()) {
                let (value, effect) = (outcome[0] as u32, &outcome[1..]);
                let child =
                    last.filter(|(before, _)| before.iter().eq(effect)).map(|(_, child)| child).unwrap_or_else(|| {
                        key[0] = state[0] | effect[0];
                        key[1 + plan.carried.len()..]
                            .iter_mut()
                            .zip(&effect[1..])
                            .for_each(|(word, fresh)| *word = *fresh);
                        next.find_or_add(&key)
                    });
                last = Some((effect, child));
                level.edges.push(Edge { value, child });
            }
            level.starts.push(level.edges.len() as u32);
            let in_hand =
                states.bytes() + next.bytes() + views.bytes() + machine.words.bytes() + 8 * outcomes.capacity();
            if kept_bytes + level.bytes() + in_hand > allowance.bytes {
                return None;
            }
        }
        allowance.steps = allowance.steps.checked_sub(if is_shared { level.edges.len() as u64 } else { 0 })?;
        level.edges.shrink_to_fit();
        kept_bytes += level.bytes();
        levels.push(level);
        states = next;
    }
    Some(Diagram::new(levels, states.keys.iter().map(|has_faulted| *has_faulted == 1).collect()))
}

struct Machine<'a> {
    circuit: &'a Circuit,
    /// By gate.
    registers: Vec<Evaluated>,
    words: Words,
}

impl Machine<'_> {
    /// Adds an outcome for each value that passes: its position, whether a check faulted, and the fresh gates' words.
    fn try_values(&mut self, plan: &Plan, view: &[u64], domain: &[u32], outcomes: &mut Vec<u64>) {
        plan.read.iter().zip(view).for_each(|((_, gate), word)| self.registers[*gate] = self.words.unpack(*word));
        for &position in domain {
            if let Some(gate) = plan.input {
                self.registers[gate] = Ok(self.circuit.parameters[plan.parameter].values[position as usize]);
            }
            if let Some(has_faulted) = run(&plan.actions, &mut self.registers) {
                outcomes.extend([position.into(), u64::from(has_faulted)]);
                outcomes.extend(plan.fresh.iter().map(|gate| self.words.pack(self.registers[*gate])));
            }
        }
    }
}

/// What to do once one more parameter is bound.
struct Plan {
    parameter: usize,
    input: Option<GateId>,
    actions: Vec<Action>,
    /// The words of a state that the actions read, with their gates.
    read: Vec<(usize, GateId)>,
    /// The next state is whether a check has faulted, then these words of this one, then these gates.
    carried: Vec<usize>,
    fresh: Vec<GateId>,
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
    let (mut is_planned, mut live) = (vec![false; circuit.gates.len()], Vec::new());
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
        let is_read =
            |gate: &GateId| actions.iter().any(|action| action.operator.operands().any(|operand| operand == *gate));
        let read = (1..).zip(live.iter().copied()).filter(|(_, gate)| is_read(gate)).collect();
        let carried = (1..)
            .zip(&live)
            .filter(|(_, gate): &(_, &GateId)| depth < last_read_at[**gate])
            .map(|(slot, _)| slot)
            .collect();
        let fresh: Vec<_> = group
            .gates
            .iter()
            .copied()
            .filter(|gate| computed_at[*gate] == depth && depth < last_read_at[*gate])
            .collect();
        live.retain(|gate| depth < last_read_at[*gate]);
        live.extend(&fresh);
        Plan { parameter, input, actions, read, carried, fresh }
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

/// Distinct keys of one width, numbered as they come.
struct States {
    width: usize,
    keys: Vec<u64>,
    table: HashTable<u32>,
}

impl States {
    fn new(width: usize) -> Self {
        Self { width, keys: Vec::new(), table: HashTable::new() }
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

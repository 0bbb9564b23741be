//! Tries each value of a level's parameter against the checks that it completes.

use cutset_model::circuit::{Circuit, Gate};
use cutset_model::expr::{Evaluated, Value};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::plan::{Action, LevelPlan};
use crate::group::Subcircuit;

pub(super) struct Evaluator<'a> {
    circuit: &'a Circuit,
    /// The latest value of each gate.
    registers: Vec<Evaluated>,
    words: Words,
}

/// What a level's checks say of one value.
#[derive(PartialEq)]
enum Judgement {
    Passed,
    /// No check is false, but one has no value.
    Faulted,
    Excluded,
}

impl<'a> Evaluator<'a> {
    pub fn new(subcircuit: &Subcircuit<'a>) -> Self {
        let circuit = subcircuit.circuit;
        let initial = |gate| circuit.constant(gate).unwrap_or(Ok(Value::Int(0)));
        Self { circuit, registers: (0..subcircuit.table_len()).map(initial).collect(), words: Words::default() }
    }

    /// Adds the outcomes of one view: one for each value of `domain` that no check excludes.
    pub fn try_values(&mut self, plan: &LevelPlan, view: &[u64], domain: &[u32], outcomes: &mut Outcomes) {
        for (read, word) in plan.read.iter().zip(view) {
            self.registers[read.gate] = self.words.unpack(*word);
        }
        let values = &self.circuit.parameters[plan.parameter].values;
        for &position in domain {
            if let Some(gate) = plan.input {
                self.registers[gate] = Ok(values[position as usize]);
            }
            let judgement = run(&plan.actions, &mut self.registers);
            if judgement != Judgement::Excluded {
                outcomes.words.extend([position.into(), u64::from(judgement == Judgement::Faulted)]);
                outcomes.words.extend(plan.fresh.iter().map(|gate| self.words.pack(self.registers[*gate])));
            }
        }
        outcomes.starts.push(outcomes.words.len());
    }

    pub fn bytes(&self) -> usize {
        self.words.bytes()
    }
}

#[inline]
fn run(actions: &[Action], registers: &mut [Evaluated]) -> Judgement {
    let mut judgement = Judgement::Passed;
    for &Action { gate, operator, is_check } in actions {
        if !matches!(operator, Gate::Parameter(_)) {
            registers[gate] = operator.apply(|operand| registers[operand]);
        }
        match registers[gate] {
            Ok(value) if is_check && !value.is_true() => return Judgement::Excluded,
            Err(_) if is_check => judgement = Judgement::Faulted,
            _ => {}
        }
    }
    judgement
}

/// The outcomes of each view, in one vector.
pub(super) struct Outcomes {
    words_per_outcome: usize,
    words: Vec<u64>,
    /// View n has `words[starts[n]..starts[n + 1]]`.
    starts: Vec<usize>,
}

/// A value's position, whether a check faulted at it, and the words of the level's fresh gates.
pub(super) struct Outcome<'a>(&'a [u64]);

impl Outcomes {
    pub fn new(plan: &LevelPlan) -> Self {
        Self { words_per_outcome: 2 + plan.fresh.len(), words: Vec::new(), starts: vec![0] }
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.starts.truncate(1);
    }

    pub fn view_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of_view(&self, view: usize) -> impl Iterator<Item = Outcome<'_>> {
        self.words[self.starts[view]..self.starts[view + 1]].chunks_exact(self.words_per_outcome).map(Outcome)
    }

    pub fn bytes(&self) -> usize {
        self.words.capacity() * size_of::<u64>()
    }
}

impl<'a> Outcome<'a> {
    pub fn position(&self) -> u32 {
        self.0[0] as u32
    }

    /// All that the next state depends on.
    pub fn effect(&self) -> &'a [u64] {
        &self.0[1..]
    }

    /// 1 or 0.
    pub fn has_faulted(&self) -> u64 {
        self.0[1]
    }

    pub fn fresh(&self) -> &'a [u64] {
        &self.0[2..]
    }
}

/// Values as single words. A natural number is itself, and any other value has a number from the top down.
#[derive(Default)]
struct Words(IndexSet<Evaluated, FxBuildHasher>);

impl Words {
    /// What the set keeps beside each value: its hash, and a slot in the table.
    const OVERHEAD: usize = 24;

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
        self.0.capacity() * (size_of::<Evaluated>() + Self::OVERHEAD)
    }
}

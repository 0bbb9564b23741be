//! The feasible configurations of a space, as an integer program.
//!
//! **Variables.** `is[p, v]` is 1 if parameter p has value v; each parameter has one value. Every operator with two
//! varying operands a and b has `pair[α, β]` in 0..1, tied to its operands by
//!
//! ```text
//! sum over β of pair[α, β] = [a = α]        sum over α of pair[α, β] = [b = β]
//! ```
//!
//! which makes exactly one pair 1. Then `[a op b = γ]` is the sum of the pairs with `α op β = γ`. This is exact for
//! any operator, products and remainders included, and needs no big M, because the evaluator computes the table.
//!
//! **Rows.** A comparison of sums of small integers is one row. Any other check on `a op b` is, for each α,
//! `[a = α] <= sum of [b = β] over the β that pass with α`.

use std::rc::Rc;

use cutset_model::circuit::{Check, Circuit, Gate, GateId, excludes};
use cutset_model::expr::{Binary, Evaluated, Term, Value};
use cutset_model::space::{Configuration, Space};
use rustc_hash::FxHashMap;

use crate::linear::Linear;
use crate::program::IntegerProgram;

/// Above this, the solver's tolerance on a binary could move a row by a whole unit.
const MAX_COEFFICIENT: f64 = 1e5;
/// Below this, a float holds every whole number with room to spare.
const MAX_OBJECTIVE: f64 = 1e15;

#[derive(Debug, Clone, Copy)]
pub enum FeasibilityGoal<'a> {
    Any,
    Maximise(&'a Term),
    Minimise(&'a Term),
    /// The least sum of a cost for each parameter's value.
    Cheapest(&'a [Vec<u64>]),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("`{0}` is too large to encode")]
pub struct TooLargeToEncode(pub String);

#[derive(Debug)]
pub struct Feasibility {
    pub program: IntegerProgram,
    /// For each parameter, the values that its own rules allow.
    choices: Vec<Vec<ValueChoice>>,
}

/// One value of a parameter.
#[derive(Debug)]
struct ValueChoice {
    position: u32,
    is_chosen: Linear,
}

impl Feasibility {
    /// Gives up once its tables hold more than `max_entries`.
    pub fn encode(space: &Space, goal: FeasibilityGoal, max_entries: usize) -> Result<Self, TooLargeToEncode> {
        let mut circuit = Circuit::new(space);
        let objective = match goal {
            FeasibilityGoal::Maximise(term) | FeasibilityGoal::Minimise(term) => Some(circuit.add(term)),
            FeasibilityGoal::Any | FeasibilityGoal::Cheapest(_) => None,
        };
        let title =
            space.rules.iter().zip(1..).map(|(rule, number)| format!("rule{number}: {}\n", rule.text)).collect();
        let mut encoder = Encoder {
            circuit: &circuit,
            program: IntegerProgram::new(title),
            choices: Vec::new(),
            tables: FxHashMap::default(),
            room: max_entries,
        };

        for parameter in 0..space.parameters.len() {
            encoder
                .give_one_value(parameter)
                .ok_or_else(|| TooLargeToEncode(space.parameters[parameter].name.clone()))?;
        }
        if space.parameters.is_empty() {
            // HiGHS refuses a program without variables.
            encoder.program.binary("unused".into());
        }
        for Check { rule, gate } in &circuit.checks {
            encoder
                .require(*gate, &format!("rule{}", rule + 1))
                .ok_or_else(|| TooLargeToEncode(space.rules[*rule].text.clone()))?;
        }
        encoder.program.maximise = matches!(goal, FeasibilityGoal::Maximise(_));
        if let Some(gate) = objective {
            encoder.program.objective = encoder.number(gate).ok_or_else(|| TooLargeToEncode("the objective".into()))?;
        } else if let FeasibilityGoal::Cheapest(costs) = goal {
            encoder.program.objective = encoder.total_cost(costs);
        }
        Ok(Self { program: encoder.program, choices: encoder.choices })
    }

    /// Rounds a solution. The caller must check the result.
    pub fn configuration(&self, columns: &[f64]) -> Configuration {
        let chosen = |choices: &Vec<ValueChoice>| {
            let share = |choice: &ValueChoice| choice.is_chosen.value(columns);
            choices.iter().max_by(|a, b| share(a).total_cmp(&share(b))).expect("a parameter keeps a value").position
        };
        Configuration(self.choices.iter().map(chosen).collect())
    }
}

/// Each value that a gate can take.
type Table = Rc<Vec<Case>>;

struct Case {
    value: Evaluated,
    /// 1 when the gate has this value, and else 0.
    holds: Linear,
}

/// Its methods return `None` when there is no room left.
struct Encoder<'a> {
    circuit: &'a Circuit,
    program: IntegerProgram,
    choices: Vec<Vec<ValueChoice>>,
    tables: FxHashMap<GateId, Table>,
    room: usize,
}

impl Encoder<'_> {
    /// Values that a rule on this parameter alone excludes get no variable, unless that leaves none.
    fn give_one_value(&mut self, parameter: usize) -> Option<()> {
        let circuit = self.circuit;
        let own = &circuit.parameters[parameter];
        let checks: Vec<_> = circuit.checks.iter().filter(|check| circuit.support[check.gate] == [parameter]).collect();
        let passes =
            |at: &usize| !checks.iter().any(|check| excludes(evaluate_at(circuit, check.gate, own.values[*at])));
        let mut allowed: Vec<_> = (0..own.values.len()).filter(passes).collect();
        if allowed.is_empty() {
            allowed.push(0);
        }
        self.spend(allowed.len())?;

        let mut choices = Vec::new();
        for at in allowed {
            let is_chosen = self.program.binary(format!("is_{}_{}", own.name, label(Ok(own.values[at]))));
            choices.push(ValueChoice { position: at as u32, is_chosen });
        }
        let chosen: Linear = choices.iter().map(|choice| choice.is_chosen.clone()).sum();
        self.program.equal(format!("one_{}", own.name), chosen, 1.0);
        self.choices.push(choices);
        Some(())
    }

    fn total_cost(&self, costs: &[Vec<u64>]) -> Linear {
        let priced = self.choices.iter().zip(costs).flat_map(|(choices, costs)| {
            choices.iter().map(|choice| choice.is_chosen.clone() * costs[choice.position as usize] as f64)
        });
        priced.sum()
    }

    /// Adds the rows of one check.
    fn require(&mut self, gate: GateId, name: &str) -> Option<()> {
        use Binary::{Equal, Greater, GreaterEqual, Less, LessEqual};
        if let Gate::Binary(operator @ (Equal | Less | LessEqual | Greater | GreaterEqual), left, right) =
            self.circuit.gates[gate]
            && self.circuit.support[gate].len() > 1
            && [left, right].iter().any(|side| self.is_a_sum(*side))
            && let (Some(left), Some(right)) = (self.small_integer(left), self.small_integer(right))
        {
            match operator {
                Equal => self.program.equal(name.into(), left, right),
                LessEqual => self.program.at_most(name.into(), left, right),
                GreaterEqual => self.program.at_most(name.into(), right, left),
                Less => self.program.at_most(name.into(), left + 1.0, right),
                _ => self.program.at_most(name.into(), right + 1.0, left),
            }
            return Some(());
        }
        self.forbid(gate, &excludes, name)
    }

    /// Rules out every value of `gate` that `is_bad`. Operators with one varying operand move into the test.
    fn forbid(&mut self, gate: GateId, is_bad: &dyn Fn(Evaluated) -> bool, name: &str) -> Option<()> {
        let circuit = self.circuit;
        match varying_operands(circuit, gate)[..] {
            [only] => self.forbid(only, &|value| is_bad(apply_to_one(circuit, gate, value)), name),
            [a, b] if circuit.support[gate].len() > 1 && a != b => {
                let passes = |alpha, beta| !is_bad(circuit.gates[gate].apply(|id| if id == a { alpha } else { beta }));
                self.require_a_partner(a, b, passes, name)
            }
            _ => {
                let bad = any_of(self.table(gate)?.iter().filter(|case| is_bad(case.value)));
                self.program.at_most(name.into(), bad, 0.0);
                Some(())
            }
        }
    }

    /// Each value of `a` needs a value of `b` that `passes` with it.
    fn require_a_partner(
        &mut self,
        a: GateId,
        b: GateId,
        passes: impl Fn(Evaluated, Evaluated) -> bool,
        name: &str,
    ) -> Option<()> {
        let left = self.table(a)?;
        let right = self.table(b)?;
        // These are terms of rows, which cost the solver less than the variables of a table do.
        self.spend(left.len() * right.len() / 4)?;
        for alpha in left.iter() {
            let partners: Vec<_> = right.iter().filter(|beta| passes(alpha.value, beta.value)).collect();
            if partners.len() < right.len() {
                let row = format!("{name}_at_{}", label(alpha.value));
                self.program.at_most(row, alpha.holds.clone(), any_of(partners));
            }
        }
        Some(())
    }

    fn is_a_sum(&self, gate: GateId) -> bool {
        match self.circuit.gates[gate] {
            Gate::Binary(Binary::Multiply, a, b) if self.circuit.constant(a).is_some() => self.is_a_sum(b),
            Gate::Binary(Binary::Multiply, a, b) if self.circuit.constant(b).is_some() => self.is_a_sum(a),
            other => matches!(other, Gate::Binary(Binary::Add | Binary::Subtract, ..)),
        }
    }

    /// The gate as a linear expression, if it is always an integer that a row holds exactly.
    fn small_integer(&mut self, gate: GateId) -> Option<Linear> {
        let linear = match self.circuit.gates[gate] {
            Gate::Binary(Binary::Add, a, b) => self.small_integer(a)? + self.small_integer(b)?,
            Gate::Binary(Binary::Subtract, a, b) => self.small_integer(a)? - self.small_integer(b)?,
            Gate::Binary(Binary::Multiply, a, b) if self.is_a_sum(gate) => {
                let a = self.small_integer(a)?;
                let b = self.small_integer(b)?;
                if a.terms.is_empty() {
                    b * a.constant
                } else if b.terms.is_empty() {
                    a * b.constant
                } else {
                    return None;
                }
            }
            _ => {
                let weighted = |case: &Case| Some(case.holds.clone() * case.value.ok()?.as_int()? as f64);
                self.table(gate)?.iter().map(weighted).sum::<Option<_>>()?
            }
        };
        let largest =
            linear.terms.iter().fold(linear.constant.abs(), |largest, term| largest.max(term.coefficient.abs()));
        (largest <= MAX_COEFFICIENT).then_some(linear)
    }

    /// An objective. A value that is no number counts as 0: the evaluator reports it if it can occur.
    fn number(&mut self, gate: GateId) -> Option<Linear> {
        if let Some(exact) = self.small_integer(gate) {
            return Some(exact);
        }
        let number = |case: &Case| case.value.ok().and_then(Value::as_float).unwrap_or(0.0);
        let table = self.table(gate)?;
        let fits = table.iter().all(|case| number(case).abs() < MAX_OBJECTIVE);
        fits.then(|| table.iter().map(|case| case.holds.clone() * number(case)).sum())
    }

    fn table(&mut self, gate: GateId) -> Option<Table> {
        if let Some(known) = self.tables.get(&gate) {
            return Some(known.clone());
        }
        let mut cases = merge_equal_values(self.cases(gate)?);
        // A variable for each long sum keeps the rows that use it short.
        for case in cases.iter_mut().filter(|case| case.holds.terms.len() > 2) {
            let name = format!("term{gate}_is_{}", label(case.value));
            let variable = self.program.continuous(name.clone(), 0.0, 1.0);
            let sum = std::mem::replace(&mut case.holds, variable.clone());
            self.program.equal(format!("sum_{name}"), variable, sum);
        }
        let table = Rc::new(cases);
        self.tables.insert(gate, table.clone());
        Some(table)
    }

    /// A case for each value of what the gate depends on. Several may give the gate the same value.
    fn cases(&mut self, gate: GateId) -> Option<Vec<Case>> {
        let circuit = self.circuit;
        let varying = varying_operands(circuit, gate);
        match (&circuit.support[gate][..], &varying[..]) {
            ([], _) => Some(vec![Case { value: circuit.constant(gate)?, holds: 1.0.into() }]),
            (&[parameter], _) => {
                let values = &circuit.parameters[parameter].values;
                let case = |choice: &ValueChoice| Case {
                    value: evaluate_at(circuit, gate, values[choice.position as usize]),
                    holds: choice.is_chosen.clone(),
                };
                Some(self.choices[parameter].iter().map(case).collect())
            }
            (_, &[a, b]) if a != b => self.pairs(gate, a, b),
            _ => {
                let case = |operand: &Case| Case {
                    value: apply_to_one(circuit, gate, operand.value),
                    holds: operand.holds.clone(),
                };
                Some(self.table(varying[0])?.iter().map(case).collect())
            }
        }
    }

    /// A variable for each pair of the operands' values, tied to both operands.
    fn pairs(&mut self, gate: GateId, a: GateId, b: GateId) -> Option<Vec<Case>> {
        let left = self.table(a)?;
        let right = self.table(b)?;
        self.spend(left.len() * right.len())?;

        let mut pairs = Vec::new();
        for alpha in left.iter() {
            for beta in right.iter() {
                let name = format!("term{gate}_of_{}_and_{}", label(alpha.value), label(beta.value));
                let value = self.circuit.gates[gate].apply(|id| if id == a { alpha.value } else { beta.value });
                pairs.push(Case { value, holds: self.program.continuous(name, 0.0, 1.0) });
            }
        }
        for (alpha, row) in left.iter().zip(pairs.chunks(right.len())) {
            self.program.equal(format!("term{gate}_left_{}", label(alpha.value)), any_of(row), alpha.holds.clone());
        }
        for (at, beta) in right.iter().enumerate() {
            let column = pairs[at..].iter().step_by(right.len());
            self.program.equal(format!("term{gate}_right_{}", label(beta.value)), any_of(column), beta.holds.clone());
        }
        Some(pairs)
    }

    fn spend(&mut self, entries: usize) -> Option<()> {
        self.room = self.room.checked_sub(entries)?;
        Some(())
    }
}

/// 1 when one of these cases holds. No two may hold at once.
fn any_of<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Linear {
    cases.into_iter().map(|case| case.holds.clone()).sum()
}

fn merge_equal_values(cases: Vec<Case>) -> Vec<Case> {
    let mut position_of = FxHashMap::default();
    let mut merged = Vec::new();
    for Case { value, holds } in cases {
        let at = *position_of.entry(value).or_insert(merged.len());
        if at == merged.len() {
            merged.push(Case { value, holds: Linear::default() });
        }
        merged[at].holds = std::mem::take(&mut merged[at].holds) + holds;
    }
    merged
}

fn varying_operands(circuit: &Circuit, gate: GateId) -> Vec<GateId> {
    circuit.gates[gate].operands().filter(|operand| circuit.constant(*operand).is_none()).collect()
}

/// A gate whose only varying operand has this value.
fn apply_to_one(circuit: &Circuit, gate: GateId, value: Evaluated) -> Evaluated {
    circuit.gates[gate].apply(|operand| circuit.constant(operand).unwrap_or(value))
}

/// A gate that depends on one parameter, at that parameter's value.
fn evaluate_at(circuit: &Circuit, gate: GateId, value: Value) -> Evaluated {
    match circuit.gates[gate] {
        Gate::Parameter(_) => Ok(value),
        other => other.apply(|operand| evaluate_at(circuit, operand, value)),
    }
}

fn label(value: Evaluated) -> String {
    value.map_or("fault".into(), |value| value.to_string().replace('-', "minus"))
}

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
    /// For each parameter, the position and the variable of each value that its own rules allow.
    choices: Vec<Vec<(u32, Linear)>>,
}

impl Feasibility {
    /// Gives up once its tables hold more than `max_entries`.
    pub fn encode(space: &Space, goal: FeasibilityGoal, max_entries: usize) -> Result<Self, TooLargeToEncode> {
        let mut circuit = Circuit::new(space);
        let objective = if let FeasibilityGoal::Maximise(term) | FeasibilityGoal::Minimise(term) = goal {
            Some(circuit.add(term))
        } else {
            None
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
            let choices = encoder.choices.iter().zip(costs);
            let priced = choices
                .flat_map(|(values, costs)| values.iter().map(|(at, is)| is.clone() * costs[*at as usize] as f64));
            encoder.program.objective = priced.sum();
        }
        Ok(Self { program: encoder.program, choices: encoder.choices })
    }

    /// Rounds a solution. The caller must check the result.
    pub fn configuration(&self, columns: &[f64]) -> Configuration {
        let chosen = |values: &Vec<(u32, Linear)>| {
            values
                .iter()
                .max_by(|a, b| a.1.value(columns).total_cmp(&b.1.value(columns)))
                .expect("a parameter keeps a value")
                .0
        };
        Configuration(self.choices.iter().map(chosen).collect())
    }
}

/// Each value that a gate can take, with an expression that is 1 when it does and else 0.
type Table = Rc<Vec<(Evaluated, Linear)>>;

/// Its methods return `None` when there is no room left.
struct Encoder<'a> {
    circuit: &'a Circuit,
    program: IntegerProgram,
    choices: Vec<Vec<(u32, Linear)>>,
    tables: FxHashMap<GateId, Table>,
    room: usize,
}

impl Encoder<'_> {
    /// Values that a rule on this parameter alone excludes get no variable, unless that leaves none.
    fn give_one_value(&mut self, parameter: usize) -> Option<()> {
        let (circuit, own) = (self.circuit, &self.circuit.parameters[parameter]);
        let checks: Vec<_> = circuit.checks.iter().filter(|check| circuit.support[check.gate] == [parameter]).collect();
        let passes =
            |at: &usize| !checks.iter().any(|check| excludes(evaluate_at(circuit, check.gate, own.values[*at])));
        let mut allowed: Vec<_> = (0..own.values.len()).filter(passes).collect();
        allowed.extend(allowed.is_empty().then_some(0));
        self.spend(allowed.len())?;
        let name = |at: usize| format!("is_{}_{}", own.name, own.values[at].to_string().replace('-', "minus"));
        let values: Vec<_> = allowed.into_iter().map(|at| (at as u32, self.program.binary(name(at)))).collect();
        self.program.equal(format!("one_{}", own.name), values.iter().map(|(_, is)| is.clone()).sum::<Linear>(), 1.0);
        self.choices.push(values);
        Some(())
    }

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
        let (circuit, operator) = (self.circuit, self.circuit.gates[gate]);
        match operator.operands().filter(|operand| circuit.constant(*operand).is_none()).collect::<Vec<_>>()[..] {
            [only] => {
                self.forbid(only, &|value| is_bad(operator.apply(|id| circuit.constant(id).unwrap_or(value))), name)
            }
            [a, b] if circuit.support[gate].len() > 1 && a != b => {
                let (left, right) = (self.table(a)?, self.table(b)?);
                self.spend(left.len() * right.len() / 4)?;
                for (alpha, is_alpha) in left.iter() {
                    let passes = |(beta, _): &&(Evaluated, Linear)| {
                        !is_bad(operator.apply(|id| if id == a { *alpha } else { *beta }))
                    };
                    let partners: Vec<_> = right.iter().filter(passes).map(|(_, is)| is.clone()).collect();
                    if partners.len() < right.len() {
                        self.program.at_most(
                            format!("{name}_at_{}", label(*alpha)),
                            is_alpha.clone(),
                            partners.into_iter().sum::<Linear>(),
                        );
                    }
                }
                Some(())
            }
            _ => {
                let bad = self
                    .table(gate)?
                    .iter()
                    .filter(|(value, _)| is_bad(*value))
                    .map(|(_, is)| is.clone())
                    .sum::<Linear>();
                self.program.at_most(name.into(), bad, 0.0);
                Some(())
            }
        }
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
                let (a, b) = (self.small_integer(a)?, self.small_integer(b)?);
                let (a_is_fixed, b_is_fixed) = (a.terms.is_empty(), b.terms.is_empty());
                if a_is_fixed { b * a.constant } else { b_is_fixed.then(|| a * b.constant)? }
            }
            _ => self
                .table(gate)?
                .iter()
                .map(|(value, is)| Some(is.clone() * value.ok()?.as_int()? as f64))
                .sum::<Option<_>>()?,
        };
        let largest =
            linear.terms.iter().fold(linear.constant.abs(), |largest, term| largest.max(term.coefficient.abs()));
        (largest <= MAX_COEFFICIENT).then_some(linear)
    }

    /// An objective. A value that is no number counts as 0: the evaluator reports it if it can occur.
    fn number(&mut self, gate: GateId) -> Option<Linear> {
        self.small_integer(gate).or_else(|| {
            let number = |value: &Evaluated| value.ok().and_then(Value::as_float).unwrap_or(0.0);
            let table = self.table(gate).filter(|table| table.iter().all(|(value, _)| number(value).abs() < 1e15))?;
            Some(table.iter().map(|(value, is)| is.clone() * number(value)).sum())
        })
    }

    fn table(&mut self, gate: GateId) -> Option<Table> {
        if let Some(known) = self.tables.get(&gate) {
            return Some(known.clone());
        }
        let (circuit, operator) = (self.circuit, self.circuit.gates[gate]);
        let varying: Vec<_> = operator.operands().filter(|operand| circuit.constant(*operand).is_none()).collect();
        let cases: Vec<(Evaluated, Linear)> = match (&circuit.support[gate][..], &varying[..]) {
            ([], _) => vec![(circuit.constant(gate)?, 1.0.into())],
            (&[parameter], _) => {
                let value = |at: u32| evaluate_at(circuit, gate, circuit.parameters[parameter].values[at as usize]);
                self.choices[parameter].iter().map(|(at, is)| (value(*at), is.clone())).collect()
            }
            (_, &[a, b]) if a != b => self.pairs(gate, a, b)?,
            _ => {
                let result = |value: Evaluated| operator.apply(|id| circuit.constant(id).unwrap_or(value));
                self.table(varying[0])?.iter().map(|(value, is)| (result(*value), is.clone())).collect()
            }
        };
        let (mut positions, mut merged) = (FxHashMap::default(), Vec::<(Evaluated, Linear)>::new());
        for (value, is) in cases {
            let at = *positions.entry(value).or_insert(merged.len());
            merged.extend((at == merged.len()).then(|| (value, Linear::default())));
            merged[at].1 = std::mem::take(&mut merged[at].1) + is;
        }
        // A variable for each long sum keeps the rows that use it short.
        for (value, is) in merged.iter_mut().filter(|(_, is)| is.terms.len() > 2) {
            let name = format!("term{gate}_is_{}", label(*value));
            let variable = self.program.continuous(name.clone(), 0.0, 1.0);
            self.program.equal(format!("sum_{name}"), variable.clone(), std::mem::replace(is, variable));
        }
        Some(self.tables.entry(gate).or_insert(Rc::new(merged)).clone())
    }

    fn pairs(&mut self, gate: GateId, a: GateId, b: GateId) -> Option<Vec<(Evaluated, Linear)>> {
        let (left, right) = (self.table(a)?, self.table(b)?);
        self.spend(left.len() * right.len())?;
        let mut cases = Vec::new();
        for (alpha, beta) in left.iter().flat_map(|(alpha, _)| right.iter().map(move |(beta, _)| (*alpha, *beta))) {
            let pair = self.program.continuous(format!("term{gate}_of_{}_and_{}", label(alpha), label(beta)), 0.0, 1.0);
            cases.push((self.circuit.gates[gate].apply(|id| if id == a { alpha } else { beta }), pair));
        }
        for ((alpha, is), row) in left.iter().zip(cases.chunks(right.len())) {
            self.program.equal(
                format!("term{gate}_left_{}", label(*alpha)),
                row.iter().map(|(_, pair)| pair.clone()).sum::<Linear>(),
                is.clone(),
            );
        }
        for (at, (beta, is)) in right.iter().enumerate() {
            let column = cases[at..].iter().step_by(right.len()).map(|(_, pair)| pair.clone());
            self.program.equal(format!("term{gate}_right_{}", label(*beta)), column.sum::<Linear>(), is.clone());
        }
        Some(cases)
    }

    fn spend(&mut self, entries: usize) -> Option<()> {
        self.room = self.room.checked_sub(entries)?;
        Some(())
    }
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

//! A space's rules as one graph of operators, in which equal sub-expressions appear once.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::expr::{Binary, Evaluated, Shape, Term, Unary, Variable};
use crate::space::{Parameter, Space};

/// A position in [`Circuit::gates`]. Operands come before the gates that use them.
pub type GateId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gate {
    Constant(Evaluated),
    Parameter(usize),
    Unary(Unary, GateId),
    Binary(Binary, GateId, GateId),
}

/// One operand of a rule's outermost `and`. It excludes the configurations at which its gate is false.
#[derive(Debug, Clone, Copy)]
pub struct Check {
    pub rule: usize,
    pub gate: GateId,
}

#[derive(Debug)]
pub struct Circuit {
    pub parameters: Arc<[Parameter]>,
    pub gates: Vec<Gate>,
    /// For each gate, the parameters that it depends on, in rising order. One with a single value is a constant.
    pub support: Vec<Vec<usize>>,
    /// In the order of their rules.
    pub checks: Vec<Check>,
    known: FxHashMap<Gate, GateId>,
}

impl Circuit {
    pub fn new(space: &Space) -> Self {
        let mut circuit = Self {
            parameters: space.parameters.clone(),
            gates: Vec::new(),
            support: Vec::new(),
            checks: Vec::new(),
            known: FxHashMap::default(),
        };
        for (rule, parts) in space.rules.iter().map(|rule| rule.term.conjuncts()).enumerate() {
            for part in parts {
                let gate = circuit.add(part);
                circuit.checks.push(Check { rule, gate });
            }
        }
        circuit
    }

    /// The gate of `term`, which may read only parameters.
    pub fn add(&mut self, term: &Term) -> GateId {
        let gate = match term.shape() {
            Shape::Constant(value) => Gate::Constant(*value),
            Shape::Variable(Variable::Parameter(at)) => match self.parameters[*at].values[..] {
                [only] => Gate::Constant(Ok(only)),
                _ => Gate::Parameter(*at),
            },
            Shape::Variable(other) => unreachable!("a space's terms read only parameters, not {other:?}"),
            Shape::Unary(operator, operand) => Gate::Unary(*operator, self.add(operand)),
            Shape::Binary(operator, left, right) => Gate::Binary(*operator, self.add(left), self.add(right)),
        };
        let mut support: Vec<_> = gate.operands().flat_map(|operand| &self.support[operand]).copied().collect();
        if let Gate::Parameter(position) = gate {
            support.push(position);
        }
        support.sort_unstable();
        support.dedup();
        let constant = |operand| self.constant(operand).expect("a gate without support is a constant");
        let gate = if support.is_empty() { Gate::Constant(gate.apply(constant)) } else { gate };
        *self.known.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            self.support.push(support);
            self.gates.len() - 1
        })
    }

    pub fn constant(&self, gate: GateId) -> Option<Evaluated> {
        if let Gate::Constant(value) = self.gates[gate] { Some(value) } else { None }
    }
}

impl Gate {
    pub fn operands(self) -> impl Iterator<Item = GateId> {
        let operands = match self {
            Self::Unary(_, operand) => [Some(operand), None],
            Self::Binary(_, left, right) => [Some(left), Some(right)],
            _ => [None; 2],
        };
        operands.into_iter().flatten()
    }

    /// The value of any gate but a parameter, from those of its operands.
    #[inline]
    pub fn apply(self, value_of: impl Fn(GateId) -> Evaluated) -> Evaluated {
        match self {
            Self::Binary(operator, left, right) => operator.apply(value_of(left), value_of(right)),
            Self::Unary(operator, operand) => operator.apply(value_of(operand)),
            Self::Constant(value) => value,
            Self::Parameter(_) => unreachable!("a parameter's value is given, not computed"),
        }
    }
}

/// Whether a check with this value excludes its configuration. A fault does not: it is reported if nothing else does.
#[inline]
pub fn excludes(value: Evaluated) -> bool {
    value.is_ok_and(|value| !value.is_true())
}

//! Evaluates an expression at every number of a buffer.

use rustc_hash::FxHashMap;

use super::Layout;
use crate::circuit::{Gate, GateId};
use crate::expr::{Evaluated, Fault, Shape, Term, Value, Variable};

/// From the one that changes least often. A gate is worked out again only when something that it reads has changed.
const VARIABLES: [Variable; 5] = [Variable::Frame, Variable::Row, Variable::Column, Variable::Lane, Variable::Element];

pub(super) fn generate(term: &Term, layout: &Layout, frame: u64) -> Result<Vec<u8>, String> {
    let mut gates = Gates::default();
    let root = gates.add(term);
    let stale_from = |variable| (0..gates.all.len()).filter(|at| gates.fastest[*at] >= variable).collect::<Vec<_>>();
    let [everything, new_row, new_column, new_lane] = [0, 1, 2, 3].map(stale_from);
    let (lanes, width) = (layout.element.lanes as u64, layout.shape.last().copied().unwrap_or(1));
    let mut values: Vec<Evaluated> = vec![Err(Fault::Type); gates.all.len()];
    layout.collect(|at| {
        let (i, element) = (at as u64, at as u64 / lanes);
        let position = [frame, element / width, element % width, i % lanes, i];
        let stale = match position {
            [.., 0] => &everything,
            [_, _, 0, 0, _] => &new_row,
            [.., 0, _] => &new_column,
            _ => &new_lane,
        };
        for &gate in stale {
            values[gate] = match gates.all[gate] {
                Gate::Parameter(variable) => Ok(Value::from(position[variable])),
                other => other.apply(|operand| values[operand]),
            };
        }
        values[root].map_err(|fault| format!("{fault} at i = {at}"))
    })
}

/// Equal sub-expressions appear once. A `Parameter` is a position in [`VARIABLES`].
#[derive(Default)]
struct Gates {
    all: Vec<Gate>,
    /// For each gate, the last of the variables that it reads.
    fastest: Vec<usize>,
    known: FxHashMap<Gate, GateId>,
}

impl Gates {
    fn add(&mut self, term: &Term) -> GateId {
        let gate = match term.shape() {
            Shape::Constant(value) => Gate::Constant(*value),
            Shape::Variable(variable) => VARIABLES
                .iter()
                .position(|own| own == variable)
                .map_or(Gate::Constant(Err(Fault::Type)), Gate::Parameter),
            Shape::Unary(operator, operand) => Gate::Unary(*operator, self.add(operand)),
            Shape::Binary(operator, left, right) => Gate::Binary(*operator, self.add(left), self.add(right)),
        };
        *self.known.entry(gate).or_insert_with(|| {
            let own = if let Gate::Parameter(variable) = gate { variable } else { 0 };
            self.fastest.push(gate.operands().map(|operand| self.fastest[operand]).fold(own, usize::max));
            self.all.push(gate);
            self.all.len() - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Element;
    use crate::expr::Binary;

    #[test]
    fn each_variable_has_its_value_at_every_number() {
        let layout = Layout { element: Element::from_name("u32x2").unwrap(), shape: vec![2, 3] };
        let digits = VARIABLES
            .map(Term::variable)
            .into_iter()
            .reduce(|number, digit| number.binary(Binary::Multiply, Term::constant(100)).binary(Binary::Add, digit));
        let expected: Vec<u32> =
            (0..12).map(|i| [7, i / 6, i / 2 % 3, i % 2, i].iter().fold(0, |sum, digit| sum * 100 + digit)).collect();
        assert_eq!(generate(&digits.unwrap(), &layout, 7).unwrap(), bytemuck::cast_slice::<_, u8>(&expected));
    }
}

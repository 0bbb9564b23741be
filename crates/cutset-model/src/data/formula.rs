//! Evaluates an expression at every number of a buffer.

use rustc_hash::FxHashMap;

use super::Layout;
use crate::circuit::{Gate, GateId};
use crate::expr::{Evaluated, Fault, Shape, Term, Value, Variable};
use crate::stop::Stop;

/// The variables, from the one that changes least often. A gate is worked out again only when one that it reads changes.
const VARIABLES: [Variable; 5] = [Variable::Frame, Variable::Row, Variable::Column, Variable::Lane, Variable::Element];

/// What a formula's variables mean for each of the numbers that it makes.
#[derive(Clone, Copy)]
pub(super) struct Positions {
    pub frame: u64,
    width: u64,
    lanes: u64,
    /// So many numbers in a row have one `i`.
    numbers_per_index: u64,
}

impl Positions {
    pub fn in_a_buffer(layout: &Layout, frame: u64) -> Self {
        let width = layout.shape.last().copied().unwrap_or(1);
        Self { frame, width, lanes: layout.element.numbers() as u64, numbers_per_index: 1 }
    }

    /// In a field of so many numbers, `i` counts the structs and `lane` the field's numbers.
    pub fn in_a_field(structs: &Layout, numbers: u64, frame: u64) -> Self {
        Self { lanes: numbers, numbers_per_index: numbers, ..Self::in_a_buffer(structs, frame) }
    }
}

pub(super) fn generate(term: &Term, layout: &Layout, positions: Positions, stop: &Stop) -> Result<Vec<u8>, String> {
    let mut gates = Gates::default();
    let root = gates.add(term);
    let in_a_new_frame = gates.changing_with(Variable::Frame);
    let in_a_new_row = gates.changing_with(Variable::Row);
    let in_a_new_column = gates.changing_with(Variable::Column);
    let in_a_new_lane = gates.changing_with(Variable::Lane);

    let Positions { frame, width, lanes, numbers_per_index } = positions;
    let mut values: Vec<Evaluated> = vec![Err(Fault::Type); gates.all.len()];
    layout.collect_until(stop, |position| {
        let position = position as u64;
        let row = position / lanes / width;
        let column = position / lanes % width;
        let lane = position % lanes;
        let i = position / numbers_per_index;
        let stale = match (row, column, lane) {
            (0, 0, 0) => &in_a_new_frame,
            (_, 0, 0) => &in_a_new_row,
            (_, _, 0) => &in_a_new_column,
            _ => &in_a_new_lane,
        };
        let variables = [frame, row, column, lane, i];
        for &gate in stale {
            values[gate] = match gates.all[gate] {
                Gate::Parameter(variable) => Ok(Value::from(variables[variable])),
                other => other.apply(|operand| values[operand]),
            };
        }
        values[root].map_err(|fault| format!("{fault} at i = {i}"))
    })
}

fn rank(variable: Variable) -> Option<usize> {
    VARIABLES.iter().position(|own| *own == variable)
}

/// Equal sub-expressions appear once. A `Parameter` is a position in [`VARIABLES`].
#[derive(Default)]
struct Gates {
    all: Vec<Gate>,
    /// For each gate, the last of the variables that it reads.
    latest_variable: Vec<usize>,
    known: FxHashMap<Gate, GateId>,
}

impl Gates {
    /// The gates that read `variable`, or one that changes more often.
    fn changing_with(&self, variable: Variable) -> Vec<GateId> {
        (0..self.all.len()).filter(|gate| Some(self.latest_variable[*gate]) >= rank(variable)).collect()
    }

    fn add(&mut self, term: &Term) -> GateId {
        let gate = match term.shape() {
            Shape::Constant(value) => Gate::Constant(*value),
            Shape::Variable(variable) => rank(*variable).map_or(Gate::Constant(Err(Fault::Type)), Gate::Parameter),
            Shape::Unary(operator, operand) => Gate::Unary(*operator, self.add(operand)),
            Shape::Binary(operator, left, right) => Gate::Binary(*operator, self.add(left), self.add(right)),
        };
        *self.known.entry(gate).or_insert_with(|| {
            let own = if let Gate::Parameter(variable) = gate { variable } else { 0 };
            self.latest_variable
                .push(gate.operands().map(|operand| self.latest_variable[operand]).fold(own, usize::max));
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
        let layout = Layout::new(Element::from_name("u32x2").unwrap().into(), vec![2, 3]);
        let digits = VARIABLES
            .map(Term::variable)
            .into_iter()
            .reduce(|number, digit| number.binary(Binary::Multiply, Term::constant(100)).binary(Binary::Add, digit));
        let expected: Vec<u32> =
            (0..12).map(|i| [7, i / 6, i / 2 % 3, i % 2, i].iter().fold(0, |sum, digit| sum * 100 + digit)).collect();
        assert_eq!(
            generate(&digits.unwrap(), &layout, Positions::in_a_buffer(&layout, 7), &Stop::default()).unwrap(),
            bytemuck::cast_slice::<_, u8>(&expected)
        );
    }
}

//! From a reference's output to what every candidate must produce, and what its buffers hold beforehand.

use cutset_model::data::{Check, Element, Type};

/// The reference runs twice. First its outputs are filled with this byte, which makes a NaN of any float.
pub(super) const FIRST_POISON: u8 = 0xff;
/// Then they are filled with this one, which makes an ordinary number.
pub(super) const SECOND_POISON: u8 = 0x5a;

/// One output in one input set.
pub(super) struct Expected {
    pub values: Vec<u8>,
    /// This is wrong in every number that the reference writes, so that a candidate which skips one is caught.
    pub poison: Vec<u8>,
    /// The count of numbers that the reference leaves alone. They are 0 before and after.
    pub unwritten: usize,
}

/// What the reference made of one output, after each poison.
pub(super) struct TwoRuns {
    pub first: Vec<u8>,
    pub second: Vec<u8>,
}

/// What the model says of one output.
#[derive(Clone, Copy)]
pub(super) struct Output<'a> {
    pub element: &'a Type,
    /// `None` if it is not verified.
    pub check: Option<&'a Check>,
    pub is_in_place: bool,
    pub is_in_a_loop: bool,
}

impl Output<'_> {
    fn advice_on_disagreement(self) -> String {
        let sentences = [
            (!self.is_in_place).then_some("If the kernel reads it first, give it a `fill` or the access `read_write`"),
            Some("If atomics decide its order, give it `compare = \"sorted\"`"),
            self.is_in_a_loop.then_some("If its rounds race towards one result, give the loop `verify = \"result\"`"),
        ];
        sentences.into_iter().flatten().collect::<Vec<_>>().join(". ")
    }
}

impl Expected {
    /// Takes values that the model states.
    pub fn stated(element: &Type, values: Vec<u8>) -> Self {
        let mut poison = values.clone();
        element.edit_columns(&mut poison, |_, Element { scalar, .. }, numbers| {
            for number in numbers.chunks_exact_mut(scalar.bytes()) {
                if scalar.is_float() {
                    number.fill(if scalar.decode_float(number).is_nan() { SECOND_POISON } else { FIRST_POISON });
                } else {
                    for byte in number {
                        *byte = !*byte;
                    }
                }
            }
        });
        Self { values, poison, unwritten: 0 }
    }

    /// Fails, with the reason, if the two runs show that the output is not the kernel's own work.
    pub fn from_two_runs(output: Output, mut runs: TwoRuns) -> Result<Self, String> {
        let element = output.element;
        // A buffer that is updated in place holds its input, and is never poisoned.
        let unwritten = if output.is_in_place { Unwritten::default() } else { Unwritten::in_both(element, &runs) };
        unwritten.clear(element, &mut runs.first);
        unwritten.clear(element, &mut runs.second);
        if let Some(check) = output.check {
            let advice = output.advice_on_disagreement();
            let agreement = check.compare_widely(&runs.first, &runs.second);
            agreement.map_err(|mismatch| format!("two runs disagree: {mismatch}. {advice}"))?;
        }
        let values =
            if element.as_struct().is_some() { element.with_zeroed_padding(&runs.first).into() } else { runs.first };
        let mut expected = Self::stated(element, values);
        unwritten.clear(element, &mut expected.poison);
        Ok(Self { unwritten: unwritten.count, ..expected })
    }
}

/// The numbers that kept both poisons.
#[derive(Default)]
struct Unwritten {
    /// For each column, whether each of its numbers is one of them.
    columns: Vec<Vec<bool>>,
    /// The padding of vectors does not count.
    count: usize,
}

impl Unwritten {
    fn in_both(element: &Type, runs: &TwoRuns) -> Self {
        let holds = |number: &[u8], poison: u8| number.iter().all(|byte| *byte == poison);
        let mut unwritten = Self::default();
        for ((own, first), (_, second)) in element.split(&runs.first).into_iter().zip(element.split(&runs.second)) {
            let pairs = first.chunks_exact(own.scalar.bytes()).zip(second.chunks_exact(own.scalar.bytes()));
            let column: Vec<_> =
                pairs.map(|(first, second)| holds(first, FIRST_POISON) && holds(second, SECOND_POISON)).collect();
            unwritten.count +=
                (0..column.len()).filter(|position| column[*position] && !own.is_padding(*position)).count();
            unwritten.columns.push(column);
        }
        unwritten
    }

    /// Sets them to 0.
    fn clear(&self, element: &Type, contents: &mut [u8]) {
        element.edit_columns(contents, |column, own, numbers| {
            let flags = self.columns.get(column).into_iter().flatten();
            for (number, _) in numbers.chunks_exact_mut(own.scalar.bytes()).zip(flags).filter(|(_, is_one)| **is_one) {
                number.fill(0);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use cutset_model::data::{Compare, Layout, Tolerance};

    use super::*;

    fn of_bytes(first: &[u8], second: &[u8]) -> Result<Expected, String> {
        let runs = TwoRuns { first: first.into(), second: second.into() };
        let layout = Layout::new(Type::BYTE, vec![first.len() as u64]);
        let check = Check { layout, compare: Compare::Each, tolerance: Tolerance::default() };
        Expected::from_two_runs(
            Output { element: &Type::BYTE, check: Some(&check), is_in_place: false, is_in_a_loop: false },
            runs,
        )
    }

    #[test]
    fn a_value_that_looks_like_poison_is_told_from_one_never_written() {
        let expected = of_bytes(&[0xff, 0x5a, 0xff], &[0xff, 0x5a, 0x5a]).unwrap();
        assert_eq!(expected.values, [0xff, 0x5a, 0]);
        assert_eq!(expected.poison, [0, 0xa5, 0]);
        assert_eq!(expected.unwritten, 1);
    }

    #[test]
    fn an_output_that_depends_on_the_poison_is_no_reference() {
        assert!(of_bytes(&[0], &[0x5b]).err().unwrap().starts_with("two runs disagree"));
    }
}

//! From a reference's output to what every candidate must produce, and what its buffers hold beforehand.

use cutset_model::data::{Comparison, Element, Scalar, Tolerance};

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

impl Expected {
    /// Takes values that the model states.
    pub fn stated(scalar: Scalar, values: Vec<u8>) -> Self {
        let mut poison: Vec<u8> = values.iter().map(|byte| !byte).collect();
        if scalar.is_float() {
            for (poison, value) in poison.chunks_exact_mut(scalar.bytes()).zip(values.chunks_exact(scalar.bytes())) {
                poison.fill(if scalar.decode_float(value).is_nan() { SECOND_POISON } else { FIRST_POISON });
            }
        }
        Self { values, poison, unwritten: 0 }
    }

    /// Fails, with the reason, if the two runs show that the output is not the kernel's own work.
    pub fn from_two_runs(
        element: Element,
        tolerance: Option<Tolerance>,
        is_in_place: bool,
        mut runs: TwoRuns,
    ) -> Result<Self, String> {
        let size = element.scalar.bytes();
        // A buffer that is updated in place holds its input, and is never poisoned.
        let is_unwritten = if is_in_place { vec![false; runs.first.len() / size] } else { runs.clear_unwritten(size) };
        if let Some(tolerance) = tolerance {
            if !is_unwritten.contains(&false) {
                return Err("the kernel writes nothing to it".into());
            }
            let advice = "If the kernel reads it first, give it a `fill` or the access `read_write`";
            compare_widely(element, tolerance, &runs.first, &runs.second)
                .map_err(|mismatch| format!("two runs disagree: {mismatch}. {advice}"))?;
        }
        let mut expected = Self::stated(element.scalar, runs.first);
        for (position, poison) in expected.poison.chunks_exact_mut(size).enumerate() {
            if is_unwritten[position] {
                poison.fill(0);
                let is_padding = element.lanes == 3 && position % 4 == 3;
                expected.unwritten += usize::from(!is_padding);
            }
        }
        Ok(expected)
    }
}

impl TwoRuns {
    /// Sets each number of `size` bytes that kept both poisons to 0, and returns which those are.
    fn clear_unwritten(&mut self, size: usize) -> Vec<bool> {
        let holds = |number: &[u8], poison: u8| number.iter().all(|byte| *byte == poison);
        let mut is_unwritten = vec![false; self.first.len() / size];
        let numbers = self.first.chunks_exact_mut(size).zip(self.second.chunks_exact_mut(size));
        for (position, (first, second)) in numbers.enumerate() {
            if holds(first, FIRST_POISON) && holds(second, SECOND_POISON) {
                first.fill(0);
                second.fill(0);
                is_unwritten[position] = true;
            }
        }
        is_unwritten
    }
}

/// Compares under the most that a tolerance can allow. A sum through atomics may differ by its rounding noise, which
/// only a candidate's check measures.
pub(super) fn compare_widely(
    element: Element,
    tolerance: Tolerance,
    reference: &[u8],
    found: &[u8],
) -> Result<(), String> {
    let allowance = tolerance.at_its_widest().allowance(element.scalar, reference);
    match (Comparison { element, reference, allowance, noise: None }).check(found) {
        Ok(_) => Ok(()),
        Err(mismatch) => Err(mismatch.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_bytes(first: &[u8], second: &[u8]) -> Result<Expected, String> {
        let runs = TwoRuns { first: first.into(), second: second.into() };
        Expected::from_two_runs(Element::from_name("u8").unwrap(), Some(Tolerance::default()), false, runs)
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
        assert!(of_bytes(&[0xff], &[0x5a]).err().unwrap().contains("writes nothing"));
    }
}

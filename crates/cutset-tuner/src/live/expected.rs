//! From a reference's output to what every candidate must produce, and what its buffers hold beforehand.

use cutset_model::data::{Comparison, Element, Scalar, Tolerance};

/// The reference runs twice, with its outputs set to each of these: NaN, and an ordinary number.
pub(super) const POISONS: [u8; 2] = [0xff, 0x5a];

pub(super) struct Expected {
    pub values: Vec<u8>,
    /// Wrong in every number that the reference writes, so that a candidate which skips one is caught.
    pub poison: Vec<u8>,
    /// The numbers that the reference leaves alone. They are 0 before and after.
    pub unwritten: usize,
}

impl Expected {
    pub fn stated(scalar: Scalar, values: Vec<u8>) -> Self {
        let mut poison: Vec<u8> = values.iter().map(|byte| !byte).collect();
        if scalar.is_float() {
            for (poison, value) in poison.chunks_exact_mut(scalar.bytes()).zip(values.chunks_exact(scalar.bytes())) {
                poison.fill(POISONS[usize::from(scalar.decode_float(value).is_nan())]);
            }
        }
        Self { values, poison, unwritten: 0 }
    }

    /// Fails, with the reason, if the two runs show that the output is not the kernel's own work.
    pub fn from_two_runs(
        element: Element,
        tolerance: Option<Tolerance>,
        is_in_place: bool,
        runs: [Vec<u8>; 2],
    ) -> Result<Self, String> {
        let ([mut first, mut second], scalar, size) = (runs, element.scalar, element.scalar.bytes());
        let mut unwritten = Vec::new();
        for (at, (a, b)) in
            first.chunks_exact_mut(size).zip(second.chunks_exact_mut(size)).enumerate().filter(|_| !is_in_place)
        {
            if a.iter().all(|byte| *byte == POISONS[0]) && b.iter().all(|byte| *byte == POISONS[1]) {
                a.fill(0);
                b.fill(0);
                unwritten.push(at);
            }
        }
        if let Some(tolerance) = tolerance {
            if unwritten.len() * size == first.len() {
                return Err("the kernel writes nothing to it".into());
            }
            let advice = "If the kernel reads it first, give it a `fill` or the access `read_write`";
            // A sum through atomics may differ by its rounding noise, which only a candidate's check measures.
            let allowance = tolerance.at_its_widest().allowance(scalar, &first);
            Comparison { element, reference: &first, allowance, noise: None }
                .check(&second)
                .map_err(|mismatch| format!("two runs disagree: {mismatch}. {advice}"))?;
        }
        let mut expected = Self::stated(scalar, first);
        unwritten.iter().for_each(|at| expected.poison[at * size..][..size].fill(0));
        unwritten.retain(|at| element.lanes != 3 || at % 4 != 3);
        Ok(Self { unwritten: unwritten.len(), ..expected })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_bytes(first: &[u8], second: &[u8]) -> Result<Expected, String> {
        Expected::from_two_runs(
            Element::from_name("u8").unwrap(),
            Some(Tolerance::default()),
            false,
            [first.into(), second.into()],
        )
    }

    #[test]
    fn a_value_that_looks_like_poison_is_told_from_one_never_written() {
        let expected = of_bytes(&[0xff, 0x5a, 0xff], &[0xff, 0x5a, 0x5a]).unwrap();
        assert_eq!((expected.values, expected.poison, expected.unwritten), (vec![0xff, 0x5a, 0], vec![0, 0xa5, 0], 1));
    }

    #[test]
    fn an_output_that_depends_on_the_poison_is_no_reference() {
        assert!(of_bytes(&[0], &[0x5b]).err().unwrap().starts_with("two runs disagree"));
        assert!(of_bytes(&[0xff], &[0x5a]).err().unwrap().contains("writes nothing"));
    }
}

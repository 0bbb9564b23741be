use serde::{Deserialize, Serialize};

use super::{Element, Scalar};
use crate::expr::Value;

/// A number may differ from the reference by `abs + rel * m`, where m is the reference's largest magnitude.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub rel: f64,
    pub abs: f64,
}

impl Tolerance {
    /// Accepts a sum of about a million terms in another order (of a hundred for `f16`). Integers are exact.
    pub fn default_for(scalar: Scalar) -> Self {
        let rel = match scalar {
            Scalar::F16 => 1e-2,
            Scalar::F32 => 1e-4,
            Scalar::F64 => 1e-11,
            _ => 0.0,
        };
        Self { rel, abs: 0.0 }
    }

    /// The largest difference from `reference` that passes.
    pub fn allowance(self, scalar: Scalar, reference: &[u8]) -> f64 {
        if self.rel == 0.0 {
            return self.abs;
        }
        let magnitudes = reference.chunks_exact(scalar.bytes()).map(|bytes| scalar.decode_float(bytes).abs());
        self.abs + self.rel * magnitudes.filter(|magnitude| magnitude.is_finite()).fold(0.0, f64::max)
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{wrong} of {total} values differ; the first is at {first}: expected {expected}, found {found}")]
pub struct Mismatch {
    pub wrong: usize,
    total: usize,
    pub first: usize,
    expected: Value,
    found: Value,
}

/// Blocks that are equal byte for byte, as most are, cost only a `memcmp`.
const BLOCK_BYTES: usize = 4096;

/// The largest difference, if none is above `allowance`. NaN matches only NaN, and an infinity only itself.
pub fn compare(element: Element, expected: &[u8], found: &[u8], allowance: f64) -> Result<f64, Mismatch> {
    assert_eq!(expected.len(), found.len(), "compared buffers have one layout");
    let (scalar, size) = (element.scalar, element.scalar.bytes());
    let (mut largest, mut mismatch) = (0.0, None::<Mismatch>);
    let blocks = expected.chunks(BLOCK_BYTES).zip(found.chunks(BLOCK_BYTES)).enumerate();
    for (block, (wanted, got)) in blocks.filter(|(_, (wanted, got))| wanted != got) {
        if let Some(difference) = (scalar == Scalar::F32).then(|| largest_difference(wanted, got))
            && difference <= allowance
            && element.lanes != 3
        {
            largest = difference.max(largest);
            continue;
        }
        for (offset, (wanted, got)) in wanted.chunks_exact(size).zip(got.chunks_exact(size)).enumerate() {
            let (wanted, got) = (scalar.decode(wanted), scalar.decode(got));
            let difference = match (wanted, got) {
                _ if element.lanes == 3 && offset % 4 == 3 => 0.0,
                (Value::Int(a), Value::Int(b)) => a.abs_diff(b) as u64 as f64,
                (Value::Float(a), Value::Float(b)) if a != b && !(a.is_nan() && b.is_nan()) => (a - b).abs(),
                _ => 0.0,
            };
            if difference <= allowance {
                largest = if difference > largest { difference } else { largest };
            } else {
                let (first, total) = (block * BLOCK_BYTES / size + offset, expected.len() / size);
                mismatch.get_or_insert(Mismatch { wrong: 0, total, first, expected: wanted, found: got }).wrong += 1;
            }
        }
    }
    mismatch.map_or(Ok(largest), Err)
}

/// Of `f32`s, in a form that the compiler vectorises. The bits of a magnitude are ordered as it is, with NaN on top.
fn largest_difference(wanted: &[u8], got: &[u8]) -> f64 {
    let [wanted, got] = [wanted, got].map(|bytes| bytes.as_chunks().0.iter().map(|word| f32::from_ne_bytes(*word)));
    f32::from_bits(wanted.zip(got).map(|(a, b)| (a - b).abs().to_bits()).max().unwrap_or(0)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: bytemuck::Pod>(name: &str, expected: &[T], found: &[T]) -> Result<f64, usize> {
        let (element, expected) = (Element::from_name(name).unwrap(), bytemuck::cast_slice(expected));
        let allowance = Tolerance::default_for(element.scalar).allowance(element.scalar, expected);
        compare(element, expected, bytemuck::cast_slice(found), allowance).map_err(|mismatch| mismatch.first)
    }

    #[test]
    fn the_tolerance_is_of_the_largest_magnitude() {
        assert_eq!(check("f32", &[10_000.0f32, 0.0], &[10_000.0, 0.5]), Ok(0.5));
        assert_eq!(check("f32", &[10_000.0f32, 0.0], &[10_000.0, 1.5]), Err(1));
    }

    #[test]
    fn nan_and_infinity_match_only_themselves() {
        assert_eq!(check("f32", &[1.0, f32::NAN, f32::INFINITY], &[1.0, -f32::NAN, f32::INFINITY]), Ok(0.0));
        assert_eq!(check("f32", &[1.0, 2.0], &[1.0, f32::NAN]), Err(1));
        assert_eq!(check("f32", &[f32::NAN], &[0.0]), Err(0));
        assert_eq!(check("f32", &[f32::INFINITY, 1.0], &[f32::INFINITY, 9.0]), Err(1));
    }

    #[test]
    fn integers_are_exact_in_all_64_bits() {
        assert_eq!(check("u64", &[u64::MAX], &[u64::MAX - 1]), Err(0));
    }

    #[test]
    fn the_padding_of_a_three_vector_is_ignored() {
        assert_eq!(check("i32x3", &[1, 2, 3, 0], &[1, 2, 3, 99]), Ok(0.0));
    }

    #[test]
    fn the_default_accepts_a_sum_in_another_order() {
        let terms: Vec<f32> =
            (0..1_000_000u32).map(|at| at.wrapping_mul(2_654_435_761) as f32 / u32::MAX as f32).collect();
        let (in_order, in_blocks) =
            (terms.iter().sum::<f32>(), terms.chunks(1000).map(|block| block.iter().sum::<f32>()).sum());
        assert_ne!(in_order, in_blocks);
        assert!(check("f32", &[in_order], &[in_blocks]).is_ok());
    }
}

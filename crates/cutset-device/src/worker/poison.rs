//! What an output holds before a candidate runs.
//!
//! Any wrong value shows a number that is never written. But a running maximum that was never initialised is right
//! after a NaN or a low value, and a running minimum after a high one. So each kind fills a third of the output.

use cutset_model::data::{Comparison, Scalar};
use cutset_model::expr::Value;

/// After so many turns, every number has had each kind.
pub(super) const TURNS: usize = 3;

/// Replaces two thirds of `poison`, which is wrong wherever the kernel must write, by the type's extremes.
pub(super) fn mix_in_extremes(poison: &mut [u8], comparison: &Comparison, turn: usize) {
    let scalar = comparison.element.scalar;
    let [lowest, highest] = extremes(scalar);
    let numbers = poison.chunks_exact_mut(scalar.bytes()).zip(comparison.reference.chunks_exact(scalar.bytes()));
    for (position, (number, right)) in numbers.enumerate() {
        let extreme = match (position + turn) % TURNS {
            0 => continue,
            1 => &highest,
            _ => &lowest,
        };
        let is_left_unwritten = number == right;
        let right = scalar.decode_float(right);
        let is_wrong = (scalar.decode_float(extreme) - right).abs() > comparison.allowance.stated(right.abs());
        if is_wrong && !is_left_unwritten {
            number.copy_from_slice(extreme);
        }
    }
}

fn extremes(scalar: Scalar) -> [Vec<u8>; 2] {
    let bits = 8 * scalar.bytes();
    let values = match scalar {
        Scalar::F16 | Scalar::F32 | Scalar::F64 => [f64::NEG_INFINITY, f64::INFINITY].map(Value::Float),
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => {
            [-(1 << (bits - 1)), (1 << (bits - 1)) - 1].map(Value::Int)
        }
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => [0, (1 << bits) - 1].map(Value::Int),
    };
    values.map(|value| {
        let mut bytes = Vec::new();
        scalar.encode(value, &mut bytes).expect("a type holds its own extremes");
        bytes
    })
}

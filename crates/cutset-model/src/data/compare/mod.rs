//! The comparison of a result with its reference: the one place that decides what "verified" means.

mod check;
mod magnitudes;
mod noise;
#[cfg(test)]
mod tests;
mod tolerance;
mod weakness;

use std::fmt;

pub use check::{Check, Compare, Part};
pub use magnitudes::largest_magnitude;
pub use noise::{Noise, NoiseProbe, Nudge};
pub use tolerance::{Allowance, Tolerance};
pub use weakness::Weakness;

use super::{Element, Scalar};
use crate::expr::Value;

/// Blocks that are equal byte for byte, as most are, cost only a `memcmp`.
const BLOCK_BYTES: usize = 4096;
/// One number in so many may rest on the allowance's floor.
const NUMBERS_PER_EXCEPTION: usize = 10;
/// A sum of tens of millions of terms, one after another, is off by up to so many times the default tolerance.
const NEAR_MISS: f64 = 100.0;

/// A reference, and how close a result must be to it.
#[derive(Debug, Clone, Copy)]
pub struct Comparison<'a> {
    pub element: Element,
    pub reference: &'a [u8],
    pub allowance: Allowance,
    /// Measuring it takes several runs, so a caller does that only after a [`Mismatch`] that may be noise.
    pub noise: Option<Noise<'a>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Mismatch {
    pub wrong: usize,
    total: usize,
    /// The position of the first wrong number.
    pub first: usize,
    expected: Value,
    found: Value,
    /// The largest difference among the wrong numbers, less what the model states. It may be infinite.
    excess: f64,
    /// These two are the allowance's.
    rounding: f64,
    ceiling: f64,
}

#[derive(Default)]
struct Tally {
    largest_difference: f64,
    on_the_floor: usize,
    mismatch: Option<Mismatch>,
}

enum Closeness {
    Close,
    OnTheFloor,
    Wrong { excess: f64 },
}

impl Comparison<'_> {
    /// The largest difference, if `found` passes. NaN matches only NaN, and an infinity only itself.
    pub fn check(&self, found: &[u8]) -> Result<f64, Mismatch> {
        assert_eq!(self.reference.len(), found.len(), "compared buffers have one layout");
        let mut tally = Tally::default();
        let blocks = self.reference.chunks(BLOCK_BYTES).zip(found.chunks(BLOCK_BYTES));
        for (block, (expected, found)) in blocks.enumerate() {
            if expected != found && !self.passes_at_a_glance(expected, found, &mut tally) {
                self.check_each_number(block * BLOCK_BYTES, expected, found, &mut tally);
            }
        }
        if tally.on_the_floor > (self.numbers() / NUMBERS_PER_EXCEPTION).max(1) {
            let without_floor = Self { allowance: Allowance { floor: 0.0, ..self.allowance }, ..*self };
            return without_floor.check(found);
        }
        tally.mismatch.map_or(Ok(tally.largest_difference), Err)
    }

    fn numbers(&self) -> usize {
        self.reference.len() / self.element.scalar.bytes()
    }

    /// Settles the usual block, in a loop that the compiler vectorises.
    fn passes_at_a_glance(&self, expected: &[u8], found: &[u8], tally: &mut Tally) -> bool {
        let largest = match self.element.scalar {
            _ if self.element.lanes == 3 => return false,
            Scalar::F32 => return self.floats_pass_at_a_glance(expected, found, tally),
            Scalar::U8 => largest_difference(expected, found, |bytes| u8::from_ne_bytes(bytes).into()),
            Scalar::I8 => largest_difference(expected, found, |bytes| i8::from_ne_bytes(bytes).into()),
            Scalar::U16 => largest_difference(expected, found, |bytes| u16::from_ne_bytes(bytes).into()),
            Scalar::I16 => largest_difference(expected, found, |bytes| i16::from_ne_bytes(bytes).into()),
            _ => return false,
        };
        let passes = largest <= self.allowance.fixed;
        if passes {
            tally.largest_difference = tally.largest_difference.max(largest);
        }
        passes
    }

    /// Any NaN or infinity fails it.
    fn floats_pass_at_a_glance(&self, expected: &[u8], found: &[u8], tally: &mut Tally) -> bool {
        let narrow = |bound: f64| (bound as f32).min(f32::MAX);
        let fixed = narrow(self.allowance.fixed);
        let share = narrow(self.allowance.each + self.allowance.rounding);
        let floor = narrow(self.allowance.fixed + self.allowance.floor);

        let mut close = 0u32;
        let mut passing = 0u32;
        // The bits of magnitudes are ordered as they are.
        let mut largest_bits = 0u32;
        for (expected, found) in expected.as_chunks().0.iter().zip(found.as_chunks().0) {
            let expected = f32::from_ne_bytes(*expected);
            let difference = (expected - f32::from_ne_bytes(*found)).abs();
            let is_close = difference - share * expected.abs() <= fixed;
            close += u32::from(is_close);
            passing += u32::from(is_close | (difference <= floor));
            largest_bits = largest_bits.max(difference.to_bits());
        }

        let on_the_floor = (passing - close) as usize;
        let noise_has_a_say = on_the_floor > 0 && self.noise.is_some();
        if passing as usize != expected.len() / size_of::<f32>() || noise_has_a_say {
            return false;
        }
        tally.on_the_floor += on_the_floor;
        tally.largest_difference = tally.largest_difference.max(f32::from_bits(largest_bits).into());
        true
    }

    fn check_each_number(&self, start: usize, expected: &[u8], found: &[u8], tally: &mut Tally) {
        let scalar = self.element.scalar;
        let pairs = expected.chunks_exact(scalar.bytes()).zip(found.chunks_exact(scalar.bytes()));
        for (position, (expected, found)) in (start / scalar.bytes()..).zip(pairs) {
            if self.element.is_padding(position) {
                continue;
            }
            let magnitude = scalar.decode_float(expected).abs();
            let expected = scalar.decode(expected);
            let found = scalar.decode(found);
            let difference = distance(expected, found);
            match self.closeness(position, magnitude, difference) {
                Closeness::Close => {}
                Closeness::OnTheFloor => tally.on_the_floor += 1,
                Closeness::Wrong { excess } => {
                    let total = self.numbers();
                    let Allowance { rounding, ceiling, .. } = self.allowance;
                    let first =
                        Mismatch { wrong: 0, total, first: position, expected, found, excess, rounding, ceiling };
                    let mismatch = tally.mismatch.get_or_insert(first);
                    mismatch.wrong += 1;
                    mismatch.excess = mismatch.excess.max(excess);
                }
            }
            tally.largest_difference = tally.largest_difference.max(difference);
        }
    }

    fn closeness(&self, position: usize, magnitude: f64, difference: f64) -> Closeness {
        if difference == 0.0 {
            return Closeness::Close;
        } else if !difference.is_finite() {
            return Closeness::Wrong { excess: f64::INFINITY };
        }
        let Allowance { rounding, floor, ceiling, .. } = self.allowance;
        let left_to_rounding = difference - self.allowance.stated(magnitude);
        let noise = self.noise.map_or(0.0, |noise| noise.at(position));
        // A device may flush what is below the normal range to zero.
        let flushed = smallest_normal(self.element.scalar).min(ceiling);
        if left_to_rounding <= (rounding * magnitude).max(noise).max(flushed) {
            Closeness::Close
        } else if left_to_rounding <= floor {
            Closeness::OnTheFloor
        } else {
            Closeness::Wrong { excess: left_to_rounding }
        }
    }
}

fn largest_difference<const BYTES: usize>(expected: &[u8], found: &[u8], decode: impl Fn([u8; BYTES]) -> i32) -> f64 {
    let pairs = expected.as_chunks().0.iter().zip(found.as_chunks().0);
    pairs.map(|(expected, found)| decode(*expected).abs_diff(decode(*found))).max().unwrap_or(0).into()
}

/// Not finite if only one of them is NaN, or is that infinity.
fn distance(expected: Value, found: Value) -> f64 {
    match (expected, found) {
        (Value::Int(expected), Value::Int(found)) => expected.abs_diff(found) as f64,
        (Value::Float(expected), Value::Float(found)) => {
            let is_same = expected == found || (expected.is_nan() && found.is_nan());
            if is_same { 0.0 } else { (expected - found).abs() }
        }
        _ => unreachable!("both are numbers of one type"),
    }
}

fn smallest_normal(scalar: Scalar) -> f64 {
    match scalar {
        Scalar::F16 => half::f16::MIN_POSITIVE.into(),
        Scalar::F32 => f32::MIN_POSITIVE.into(),
        Scalar::F64 => f64::MIN_POSITIVE,
        _ => 0.0,
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { wrong, total, first, expected, found, .. } = self;
        write!(f, "{wrong} of {total} values differ; the first is at {first}: expected {expected}, found {found}")
    }
}

impl Mismatch {
    /// Whether [`Noise`] could explain it: every difference is small beside the largest number of the output, or else
    /// beside the largest of the inputs.
    pub fn may_be_noise(&self, largest_input: impl FnOnce() -> f64) -> bool {
        self.rounding > 0.0 && (self.excess <= self.ceiling || self.excess <= self.rounding * largest_input())
    }

    /// What a user can do if the result is in fact right.
    pub fn advice(&self) -> &'static str {
        if self.excess <= self.ceiling {
            ". If only the largest values matter, say so with `tolerance = { rel = ... }`"
        } else if self.excess <= NEAR_MISS * self.ceiling {
            ". If the reference's own rounding can explain that, as in a long sum, give a `tolerance`"
        } else {
            ""
        }
    }
}

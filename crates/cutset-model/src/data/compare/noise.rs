//! Tells rounding noise from signal, by running a computation again on slightly changed inputs.
//!
//! A number that is the small remainder of large terms moves by far more than its own size when the terms are nudged,
//! and rounding disturbs it in the same proportion. A small number that is signal moves by a small share of itself.

use half::f16;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::magnitudes::{BINADES, binade_of};
use super::{Allowance, Comparison};
use crate::data::{Scalar, Type};

/// A move counts only if it is this many times the move after a nudge in the last place. A threshold that flips, a
/// hash and a race all move as far after either.
const SMOOTHNESS: f64 = 4.0;
/// A move past this share of the largest magnitude is a number that became a mark, or ceased to be one.
const MAX_MOVE: f64 = 1.0 / 16.0;
/// The random nudges of many terms partly cancel, so a move understates what rounding can do.
const MARGIN: f64 = 2.0;
/// The margin for a number that is smaller than its own move. Its partial sums may be far larger than any term.
const MARGIN_OF_A_REMAINDER: f64 = 16.0;
/// A number whose move is this many times its move after a nudge in the last place is computed stably.
const STABILITY: f64 = 16.0;
/// Another order of a stable computation may differ by so many times what a nudge in the last place does.
const MARGIN_OF_A_JUMP: f64 = 16.0;
/// [`Noise`] keeps the top 16 bits of an `f64`: all of its range, and a precision of one part in 16.
const DROPPED_BITS: u32 = 48;

/// One way to change the inputs. It moves numbers towards zero, so that an index stays in range.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Nudge {
    /// The largest share of a number that it takes away. `None` for a nudge in the last place.
    step: Option<f64>,
    seed: u64,
}

/// Gathers how far each number of one output moves under the nudges.
pub struct NoiseProbe {
    scalar: Scalar,
    unnudged: Vec<u8>,
    /// For each number, the move after the nudge in the last place.
    jumps: Vec<f64>,
    /// For each number, the largest move after the other nudges.
    moves: Vec<f64>,
    step: f64,
    rounding: f64,
    /// The reference's largest magnitude.
    largest: f64,
}

/// For each number of an output, the difference that rounding explains.
#[derive(Debug, Clone, Copy)]
pub struct Noise<'a>(pub &'a [u8]);

impl Nudge {
    /// The nudges for a computation with inputs of these types. There are none if no input can be nudged.
    pub fn series(inputs: impl IntoIterator<Item = Scalar>) -> Vec<Self> {
        let Some(step) = inputs.into_iter().filter_map(step_for).reduce(f64::max) else { return Vec::new() };
        let steps = [None, Some(step), Some(step), Some(step)];
        steps.into_iter().zip(0..).map(|(step, seed)| Self { step, seed }).collect()
    }

    /// As [`Self::apply`], for each column of a buffer.
    pub fn apply_to(self, element: &Type, contents: &mut [u8], stream: u64) {
        element.edit_columns(contents, |column, own, numbers| {
            self.apply(own.scalar, numbers, stream ^ (column as u64) << 40);
        });
    }

    /// `stream` tells the inputs and the frames apart, so that two equal buffers are nudged differently.
    pub fn apply(self, scalar: Scalar, numbers: &mut [u8], stream: u64) {
        if step_for(scalar).is_none() {
            return;
        }
        let mut random = Pcg64Mcg::seed_from_u64(stream << 2 | self.seed);
        let step = self.step.unwrap_or(last_place(scalar));
        for number in numbers.chunks_exact_mut(scalar.bytes()) {
            shrink(scalar, number, step * random.random::<f64>());
        }
    }
}

/// A step that the type can show. Wide integers are counts, indices and bits, and are left alone.
fn step_for(scalar: Scalar) -> Option<f64> {
    match scalar {
        Scalar::F32 | Scalar::F64 => Some(1.0 / 1024.0),
        Scalar::F16 | Scalar::I8 | Scalar::U8 | Scalar::I16 | Scalar::U16 => Some(1.0 / 16.0),
        Scalar::I32 | Scalar::U32 | Scalar::I64 | Scalar::U64 => None,
    }
}

fn last_place(scalar: Scalar) -> f64 {
    match scalar {
        Scalar::F16 => f16::EPSILON.into(),
        Scalar::F32 => f32::EPSILON.into(),
        Scalar::F64 => f64::EPSILON,
        _ => 0.0,
    }
}

/// Takes `share` of a number away. An integer loses only whole units, so it never becomes zero.
fn shrink(scalar: Scalar, number: &mut [u8], share: f64) {
    let old = scalar.decode_float(number);
    let float = old * (1.0 - share);
    let whole = old - (old * share).trunc();
    match scalar {
        Scalar::F16 => number.copy_from_slice(&f16::from_f64(float).to_ne_bytes()),
        Scalar::F32 => number.copy_from_slice(&(float as f32).to_ne_bytes()),
        Scalar::F64 => number.copy_from_slice(&float.to_ne_bytes()),
        Scalar::I8 => number.copy_from_slice(&(whole as i8).to_ne_bytes()),
        Scalar::U8 => number.copy_from_slice(&(whole as u8).to_ne_bytes()),
        Scalar::I16 => number.copy_from_slice(&(whole as i16).to_ne_bytes()),
        Scalar::U16 => number.copy_from_slice(&(whole as u16).to_ne_bytes()),
        Scalar::I32 | Scalar::U32 | Scalar::I64 | Scalar::U64 => {}
    }
}

impl NoiseProbe {
    /// `unnudged` is what the computation gave for the inputs as they are.
    pub fn new(comparison: &Comparison, unnudged: Vec<u8>) -> Self {
        let scalar = comparison.element.scalar;
        let count = unnudged.len() / scalar.bytes();
        let Allowance { ceiling, rounding, .. } = comparison.allowance;
        let largest = if ceiling > 0.0 { ceiling / rounding } else { 0.0 };
        Self { scalar, unnudged, jumps: vec![0.0; count], moves: vec![0.0; count], step: 1.0, rounding, largest }
    }

    /// Takes in the output that the computation gave after `nudge`.
    pub fn observe(&mut self, nudge: Nudge, output: &[u8]) {
        let record = if nudge.step.is_some() { &mut self.moves } else { &mut self.jumps };
        let size = self.scalar.bytes();
        let pairs = self.unnudged.chunks_exact(size).zip(output.chunks_exact(size));
        for (largest_move, (before, after)) in record.iter_mut().zip(pairs) {
            let distance = (self.scalar.decode_float(before) - self.scalar.decode_float(after)).abs();
            let distance = if distance.is_nan() { f64::INFINITY } else { distance };
            *largest_move = largest_move.max(distance);
        }
        self.step = nudge.step.unwrap_or(self.step);
    }

    /// The bytes of the [`Noise`] in `reference`.
    pub fn conclude(&self, reference: &[u8]) -> Vec<u8> {
        let numbers = || reference.chunks_exact(self.scalar.bytes()).map(|number| self.scalar.decode_float(number));
        let typical_evidence = typical(numbers(), |position| self.evidence(position));
        let typical_jump = typical(numbers(), |position| self.stable_jump(position));
        // A mark stays as it is under a nudge, and says nothing about the size of any term.
        let moving = numbers().enumerate().filter(|(position, _)| self.evidence(*position) > 0.0);
        let largest_moving = moving.map(|(_, number)| number.abs()).fold(0.0, f64::max);
        let ceiling = self.rounding * largest_moving.min(self.largest);

        let mut noise = Vec::with_capacity(Noise::bytes_for(self.moves.len()));
        for (position, number) in numbers().enumerate() {
            let evidence = self.evidence(position).max(typical_evidence[binade_of(number)]);
            let is_a_remainder = number.abs() <= evidence;
            let margin = if is_a_remainder { MARGIN_OF_A_REMAINDER } else { MARGIN };
            let by_sensitivity = (margin * self.rounding * evidence / self.step).min(ceiling);
            // This needs no ceiling, so it also serves an output in which every number is a remainder.
            let by_jump = MARGIN_OF_A_JUMP * self.stable_jump(position).max(typical_jump[binade_of(number)]);
            let explained = by_sensitivity.max(by_jump);
            noise.extend(((explained.to_bits() >> DROPPED_BITS) as u16).to_ne_bytes());
        }
        noise
    }

    /// The number's move, if that shows how sensitive it is, and else 0.
    fn evidence(&self, position: usize) -> f64 {
        let moved = self.moves[position];
        let is_smooth = moved > SMOOTHNESS * self.jumps[position];
        if is_smooth && moved < MAX_MOVE * self.largest { moved } else { 0.0 }
    }

    /// The number's move after the nudge in the last place, if it is computed stably, and else 0.
    fn stable_jump(&self, position: usize) -> f64 {
        let jump = self.jumps[position];
        let moved = self.moves[position];
        if self.rounding > 0.0 && moved.is_finite() && moved > STABILITY * jump { jump } else { 0.0 }
    }
}

/// For each binade, the median of a measure of its numbers. It stands in where a number's nudges cancelled by chance.
fn typical(numbers: impl Iterator<Item = f64>, measure: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut by_binade = vec![Vec::new(); BINADES];
    for (position, number) in numbers.enumerate() {
        by_binade[binade_of(number)].push(measure(position));
    }
    by_binade.into_iter().map(lower_median).collect()
}

fn lower_median(mut values: Vec<f64>) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    let (_, median, _) = values.select_nth_unstable_by(last / 2, f64::total_cmp);
    *median
}

impl Noise<'_> {
    /// The size of the noise of so many numbers.
    pub fn bytes_for(numbers: usize) -> usize {
        numbers * size_of::<u16>()
    }

    pub(super) fn at(self, position: usize) -> f64 {
        f64::from_bits(u64::from(u16::from_ne_bytes(self.0.as_chunks().0[position])) << DROPPED_BITS)
    }
}

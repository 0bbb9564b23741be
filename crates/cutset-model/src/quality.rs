//! How far an output is from the truth, for a model whose answer is an estimate.

use serde::{Deserialize, Serialize};

use crate::data::{Data, Element, Layout, Scalar};
use crate::expr::{Term, Value, Variable};
use crate::id::BufferId;

/// The mean of `error` over the numbers of an output whose truth is known. Lower is better.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Quality {
    pub name: String,
    pub buffer: BufferId,
    pub truth: Option<Data>,
    /// The error of one number. It reads [`Variable::Found`] and [`Variable::Expected`].
    pub error: Term,
    /// Whether a number counts. It reads the same variables.
    pub counts: Term,
}

/// The errors of some numbers, added up.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ErrorSum {
    sum: f64,
    count: u64,
}

/// One frame of the truth.
pub struct TrueValues {
    scalar: Scalar,
    bytes: Vec<u8>,
}

fn plain_element(output: &Layout) -> Element {
    output.element.as_plain().expect("a buffer of structs has no quality")
}

impl Quality {
    /// The errors of the numbers that count in one frame.
    pub fn of_frame(&self, layout: &Layout, found: &[u8], frame: u64) -> Result<ErrorSum, String> {
        let mut errors = ErrorSum::default();
        let Some(truth) = &self.truth else { return Ok(errors) };
        let truth = Self::truth(truth, layout, frame)?;
        let element = plain_element(layout);
        let scalar = element.scalar;
        let pairs = found.chunks_exact(scalar.bytes()).zip(truth.bytes.chunks_exact(truth.scalar.bytes()));
        for (position, (found, expected)) in pairs.enumerate() {
            if element.is_padding(position) {
                continue;
            }
            if let Some(error) = self.error_of(scalar.decode(found), truth.scalar.decode(expected), position)? {
                errors += ErrorSum { sum: error, count: 1 };
            }
        }
        Ok(errors)
    }

    /// Reads one frame of `truth`, which may be finer than the output if it has a type of its own.
    pub fn truth(truth: &Data, output: &Layout, frame: u64) -> Result<TrueValues, String> {
        let element = plain_element(output);
        let scalar = if truth.has_own_type() { Scalar::F64 } else { element.scalar };
        let exact = Layout::new(Element { scalar, ..element }.into(), output.shape.clone());
        match truth.generate("", &exact, frame) {
            Ok(bytes) => Ok(TrueValues { scalar, bytes }),
            Err(cause) => Err(cause.replace(&exact.to_string(), &output.to_string())),
        }
    }

    /// The error of one number, or `None` if it does not count.
    fn error_of(&self, found: Value, expected: Value, position: usize) -> Result<Option<f64>, String> {
        let lookup = |variable| Some(if variable == Variable::Found { found } else { expected });
        let value = |term: &Term| term.evaluate(&lookup).map_err(|fault| format!("{fault} at i = {position}"));
        // Data sets mark what they do not know with an infinity or NaN.
        let is_known = expected.as_float().is_some_and(f64::is_finite);
        if !is_known || !value(&self.counts)?.is_true() {
            return Ok(None);
        }
        match value(&self.error)?.as_float() {
            Some(error) if error.is_finite() => Ok(Some(error)),
            _ => Err(format!("the error at i = {position} is not a finite number")),
        }
    }
}

impl ErrorSum {
    /// The mean error, or `None` if no number counted.
    pub fn mean(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

impl std::ops::AddAssign for ErrorSum {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.count += other.count;
    }
}

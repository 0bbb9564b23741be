//! How far an output is from the truth, for a model whose answer is an estimate.

use serde::{Deserialize, Serialize};

use crate::data::{Data, Element, Layout, Scalar};
use crate::expr::{Term, Variable};
use crate::id::BufferId;

/// The mean of `error` over the numbers of an output whose truth is known. Lower is better.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Quality {
    pub name: String,
    pub buffer: BufferId,
    pub truth: Option<Data>,
    /// Both read [`Variable::Found`] and [`Variable::Expected`].
    pub error: Term,
    pub counts: Term,
}

impl Quality {
    /// The sum of the errors in one frame, and how many numbers counted.
    pub fn of_frame(&self, layout: &Layout, found: &[u8], frame: u64) -> Result<(f64, u64), String> {
        let Some(truth) = &self.truth else { return Ok((0.0, 0)) };
        let (own, (other, expected)) = (layout.element.scalar, Self::truth(truth, layout, frame)?);
        let pairs = found.chunks_exact(own.bytes()).zip(expected.chunks_exact(other.bytes())).enumerate();
        let (mut sum, mut count) = (0.0, 0);
        for (at, (found, expected)) in pairs.filter(|(at, _)| at % layout.element.stored_lanes() < layout.element.lanes)
        {
            let (found, expected) = (own.decode(found), other.decode(expected));
            let lookup = |variable| Some(if variable == Variable::Found { found } else { expected });
            let value = |term: &Term| term.evaluate(&lookup).map_err(|fault| format!("{fault} at i = {at}"));
            // Data sets mark what they do not know with an infinity or NaN.
            if expected.as_float().is_some_and(f64::is_finite) && value(&self.counts)?.is_true() {
                let error = value(&self.error)?.as_float().filter(|error| error.is_finite());
                sum += error.ok_or_else(|| format!("the error at i = {at} is not a finite number"))?;
                count += 1;
            }
        }
        Ok((sum, count))
    }

    /// The truth may be finer than the output. A picture or a raw file says nothing of its own type.
    pub fn truth(truth: &Data, output: &Layout, frame: u64) -> Result<(Scalar, Vec<u8>), String> {
        let scalar = if truth.has_own_type() { Scalar::F64 } else { output.element.scalar };
        let exact = Layout { element: Element { scalar, ..output.element }, shape: output.shape.clone() };
        let numbers = truth
            .generate("", &exact, frame)
            .map_err(|cause| cause.replace(&exact.to_string(), &output.to_string()))?;
        Ok((scalar, numbers))
    }
}

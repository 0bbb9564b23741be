//! References that a wrong result would match too.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Allowance;
use crate::data::Element;

/// Why a comparison says little. The store holds it, so variants may only be added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weakness {
    AllNan,
    Constant,
    ZerosPass,
}

impl Weakness {
    pub fn of(element: Element, reference: &[u8], allowance: &Allowance) -> Option<Self> {
        let stored = reference.chunks_exact(element.scalar.bytes()).enumerate();
        let numbers = stored.filter(|(position, _)| !element.is_padding(*position)).map(|(_, number)| number);
        let values = numbers.clone().map(|number| element.scalar.decode_float(number));
        if values.clone().all(f64::is_nan) {
            return Some(Self::AllNan);
        }
        // A single number, such as a total, is as strong a check as it can be.
        let first = numbers.clone().next()?;
        if numbers.clone().nth(1).is_some() && numbers.clone().all(|number| number == first) {
            return Some(Self::Constant);
        }
        if allowance.fixed == 0.0 && allowance.each < 1.0 {
            return None;
        }
        let magnitudes = values.map(f64::abs).filter(|magnitude| *magnitude > 0.0 && magnitude.is_finite());
        let hidden = magnitudes.clone().filter(|magnitude| *magnitude <= allowance.stated(*magnitude)).count();
        (2 * hidden > magnitudes.count()).then_some(Self::ZerosPass)
    }

    /// The warning about the buffer of this name.
    pub fn caveat(self, buffer: &str) -> String {
        let advice = match self {
            Self::AllNan | Self::Constant => "give it inputs like the real ones, with `file`, `range` or `generate`",
            Self::ZerosPass => "lower its `tolerance`, or bound each value with `each`",
        };
        format!("the check of `{buffer}` is weak, since {self}; {advice}")
    }
}

impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::AllNan => "its reference is all NaN",
            Self::Constant => "its reference is constant",
            Self::ZerosPass => "zeros would pass for most of its values",
        })
    }
}

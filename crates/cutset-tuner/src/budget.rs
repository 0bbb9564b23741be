//! How many trials a search may make.
//!
//! The library `cutset` passes this type on, so what is public of it must keep working.
#![warn(missing_docs)]

use std::str::FromStr;

use cutset_space::BigUint;

/// A share is rounded to one part in this many, so that it can multiply a count of any size.
const PARTS: u64 = 1_000_000_000_000;

/// How many distinct configurations to try, failures included.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Budget {
    /// A number of configurations, above 0.
    Count(u64),
    /// A share of the feasible space, above 0 and up to 1.
    Share(f64),
}

impl Budget {
    /// The budget if neither the options nor the model give one.
    pub const DEFAULT: Self = Self::Count(100);

    /// Whether it is within the range that its variant states.
    pub fn is_valid(self) -> bool {
        match self {
            Self::Count(count) => count > 0,
            Self::Share(share) => share > 0.0 && share <= 1.0,
        }
    }

    /// Returns the number of trials in a space of `count` configurations. A share is rounded up.
    pub(crate) fn of(self, count: &BigUint) -> u64 {
        let wanted = match self {
            Self::Count(wanted) => wanted.into(),
            Self::Share(share) => {
                let parts = ((share * PARTS as f64).round() as u64).max(1);
                (count * parts + (PARTS - 1)) / PARTS
            }
        };
        u64::try_from(count.min(&wanted)).unwrap_or(u64::MAX)
    }
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some(number) = text.strip_suffix('%')
            && let Ok(percent) = number.trim().parse::<f64>()
            && percent > 0.0
            && percent <= 100.0
        {
            return Ok(Self::Share(percent / 100.0));
        }
        match text.parse() {
            Ok(count @ 1..) => Ok(Self::Count(count)),
            _ => Err("expected a count such as 100, or a share of the space such as 50%".into()),
        }
    }
}

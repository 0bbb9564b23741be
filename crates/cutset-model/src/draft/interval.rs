//! Arithmetic on the ranges of integers.

/// Every value from `low` to `high`. An end that is not known is infinite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };
    pub const TRUTH: Self = Self { low: 0.0, high: 1.0 };

    pub fn exactly(value: f64) -> Self {
        Self { low: value, high: value }
    }

    /// From 0 up to, and without, `count`.
    pub fn below(count: f64) -> Self {
        Self { low: 0.0, high: (count - 1.0).max(0.0) }
    }

    pub fn as_exact(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn min(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.min(other.high) }
    }

    pub fn max(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }

    pub fn magnitude(self) -> f64 {
        self.high.max(-self.low)
    }

    /// The range of a C operator's result.
    pub fn apply(self, operator: &str, right: Self) -> Self {
        let is_natural = self.low >= 0.0 && right.low >= 0.0;
        match operator {
            "+" => self.at_corners(right, |a, b| a + b),
            "-" => self.at_corners(right, |a, b| a - b),
            "*" => self.at_corners(right, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
            "/" if right.low > 0.0 => self.at_corners(right, |a, b| (a / b).trunc()),
            "/" => Self { low: if is_natural { 0.0 } else { -self.magnitude() }, high: self.magnitude() },
            "<<" => self.at_corners(right, |a, b| a * b.exp2()),
            ">>" => self.at_corners(right, |a, b| (a / b.max(0.0).exp2()).floor()),
            "%" => match (self.as_exact(), right.as_exact()) {
                (Some(a), Some(b)) if b != 0.0 => Self::exactly(a % b),
                _ => Self { low: 0.0, high: self.magnitude().min(right.magnitude() - 1.0).max(0.0) },
            },
            "&" if is_natural => Self { low: 0.0, high: self.high.min(right.high) },
            "&" if right.low >= 0.0 => Self { low: 0.0, high: right.high },
            "&" if self.low >= 0.0 => Self { low: 0.0, high: self.high },
            "|" | "^" if is_natural => Self { low: 0.0, high: self.high + right.high },
            "&" | "|" | "^" => Self::ANY,
            _ => Self::TRUTH,
        }
    }

    /// For an operation that is monotonic in each operand.
    fn at_corners(self, right: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        let corners = [self.low, self.high].map(|a| [right.low, right.high].map(|b| operation(a, b)));
        let known = corners.into_iter().flatten().filter(|value| !value.is_nan());
        known.map(Self::exactly).reduce(Self::union).unwrap_or(Self::ANY)
    }
}

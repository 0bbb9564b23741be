//! What each operator means.
//!
//! Operands are results, so a caller may evaluate everything eagerly: `and`, `or` and `if` drop the fault of an
//! operand that Python would never have reached.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::fault::{Evaluated, Fault, checked, finite};
use crate::value::Value;
use crate::{numbers, strings};

/// An operator or a function with one operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    Negate,
    Invert,
    Not,
    Abs,
    Ceil,
    Floor,
    Truncate,
    Round,
    ToFloat,
    Sqrt,
    Log2,
    /// `+x`. It changes no number, and refuses a string.
    Plus,
    /// `len` of a string.
    Length,
    /// False for a string, which no range holds.
    IsNumber,
}

/// An operator or a function with two operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Min,
    Max,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
    /// With `Else`, spells `a if c else b` as `Else(When(c, a), b)`, so that no operator has three operands.
    When,
    Else,
    /// The right operand, provided that the left one has a value. Python evaluates every item of `[a, b][0]`.
    After,
    /// `left in right`, for strings.
    In,
    /// `left[right]`, for a string.
    Character,
    /// `round(left, right)`.
    RoundTo,
}

impl Unary {
    pub fn apply(self, operand: Evaluated) -> Evaluated {
        let operand = operand?;
        let float = || operand.as_float().ok_or(Fault::Type);
        let rounded = |round: fn(f64) -> f64| match operand.as_int() {
            Some(int) => Ok(Value::Int(int)),
            None => checked(Value::Float(round(float()?)).as_whole()),
        };
        match (self, operand.as_int()) {
            (Self::Not, _) => Ok(Value::Bool(!operand.is_true())),
            (Self::IsNumber, _) => Ok(Value::Bool(operand.as_str().is_none())),
            (Self::Length, _) => strings::length(operand),
            (Self::Truncate, _) if let Value::Str(text) = operand => strings::to_int(text),
            (Self::ToFloat, _) if let Value::Str(text) = operand => strings::to_float(text),
            (Self::Plus, Some(int)) => Ok(Value::Int(int)),
            (Self::Plus, None) => finite(float()?),
            (Self::Negate, Some(int)) => checked(int.checked_neg()),
            (Self::Negate, None) => finite(-float()?),
            (Self::Abs, Some(int)) => checked(int.checked_abs()),
            (Self::Abs, None) => finite(float()?.abs()),
            (Self::Invert, int) => int.map(|int| Value::Int(!int)).ok_or(Fault::Type),
            (Self::Ceil, _) => rounded(f64::ceil),
            (Self::Floor, _) => rounded(f64::floor),
            (Self::Truncate, _) => rounded(f64::trunc),
            (Self::Round, _) => rounded(f64::round_ties_even),
            (Self::ToFloat, _) => finite(float()?),
            (Self::Sqrt, _) => finite(float()?.sqrt()),
            (Self::Log2, _) => finite(float()?.log2()).or(Err(Fault::Domain)),
        }
    }
}

impl Binary {
    pub(crate) const COMPARISONS: [(&'static str, Self); 6] = [
        ("==", Self::Equal),
        ("!=", Self::NotEqual),
        ("<", Self::Less),
        ("<=", Self::LessEqual),
        (">", Self::Greater),
        (">=", Self::GreaterEqual),
    ];

    #[inline]
    pub fn apply(self, left: Evaluated, right: Evaluated) -> Evaluated {
        let order = || left?.compare(right?).ok_or(Fault::Type);
        let equal = || Ok(left?.compare(right?) == Some(Ordering::Equal));
        match self {
            Self::And => left.and_then(|value| if value.is_true() { right } else { left }),
            Self::Or => left.and_then(|value| if value.is_true() { left } else { right }),
            Self::When => when(left, right),
            Self::After => left.and(right),
            Self::Else if left == Err(Fault::Absent) => right,
            Self::Else => left,
            Self::Equal => equal().map(Value::Bool),
            Self::NotEqual => equal().map(|equal| Value::Bool(!equal)),
            Self::Less => Ok(Value::Bool(order()?.is_lt())),
            Self::LessEqual => Ok(Value::Bool(order()?.is_le())),
            Self::Greater => Ok(Value::Bool(order()?.is_gt())),
            Self::GreaterEqual => Ok(Value::Bool(order()?.is_ge())),
            Self::Min => order().and_then(|order| if order.is_le() { left } else { right }),
            Self::Max => order().and_then(|order| if order.is_ge() { left } else { right }),
            _ => match (left?, right?) {
                (Value::Int(a), Value::Int(b)) => self.on_integers(a, b),
                (a, b) => self.on_mixed(a, b),
            },
        }
    }

    /// The operator's symbol, if it is a comparison.
    pub fn comparison_symbol(self) -> Option<&'static str> {
        Self::COMPARISONS.iter().find(|(_, operator)| *operator == self).map(|(symbol, _)| *symbol)
    }

    /// Applies an arithmetic or bit operator to operands that are not both integers.
    fn on_mixed(self, left: Value, right: Value) -> Evaluated {
        match (left, right) {
            (Value::Bool(a), Value::Bool(b)) if matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor) => {
                let bits = self.on_integers(a.into(), b.into())?;
                Ok(Value::Bool(bits.is_true()))
            }
            (Value::Str(_), _) | (_, Value::Str(_)) => self.on_strings(left, right),
            (Value::Float(float), digits) if self == Self::RoundTo => {
                numbers::round_float(float, digits.as_int().ok_or(Fault::Type)?)
            }
            _ => match (left.as_int(), right.as_int()) {
                (Some(a), Some(b)) => self.on_integers(a, b),
                _ => self.on_floats(left.as_float().ok_or(Fault::Type)?, right.as_float().ok_or(Fault::Type)?),
            },
        }
    }

    /// Applies an operator to operands of which at least one is a string.
    #[cold]
    fn on_strings(self, left: Value, right: Value) -> Evaluated {
        match (self, left, right) {
            (Self::Add, Value::Str(a), Value::Str(b)) => strings::concatenate(a, b),
            (Self::Multiply, Value::Str(text), count) | (Self::Multiply, count, Value::Str(text)) => {
                strings::repeat(text, count)
            }
            (Self::In, Value::Str(part), Value::Str(text)) => Ok(Value::Bool(text.contains(part))),
            (Self::Character, Value::Str(text), position) => strings::character(text, position),
            _ => Err(Fault::Type),
        }
    }

    #[inline]
    fn on_integers(self, a: i128, b: i128) -> Evaluated {
        // 128-bit division and checked multiplication are slow, and real operands are small.
        let are_small = (a | b) >> 32 == 0;
        match self {
            Self::Add => checked(a.checked_add(b)),
            Self::Subtract => checked(a.checked_sub(b)),
            Self::Multiply if are_small => Ok((a as u64 * b as u64).into()),
            Self::Multiply => checked(a.checked_mul(b)),
            Self::Divide | Self::FloorDivide | Self::Modulo if b == 0 => Err(Fault::DivisionByZero),
            Self::FloorDivide if are_small => Ok(Value::Int((a as u32 / b as u32).into())),
            Self::Modulo if are_small => Ok(Value::Int((a as u32 % b as u32).into())),
            Self::FloorDivide | Self::Modulo => {
                let mut quotient = a.checked_div(b).ok_or(Fault::Overflow)?;
                let mut rest = a % b;
                // Rust rounds the quotient towards zero, and Python rounds it down.
                if rest != 0 && (rest < 0) != (b < 0) {
                    quotient -= 1;
                    rest += b;
                }
                Ok(Value::Int(if self == Self::Modulo { rest } else { quotient }))
            }
            Self::Divide if are_small => Ok(Value::Float(f64::from(a as u32) / f64::from(b as u32))),
            Self::Divide => Ok(Value::Float(numbers::quotient(a, b))),
            Self::Power => numbers::integer_power(a, b),
            Self::RoundTo => numbers::round_integer(a, b),
            Self::BitAnd => Ok(Value::Int(a & b)),
            Self::BitOr => Ok(Value::Int(a | b)),
            Self::BitXor => Ok(Value::Int(a ^ b)),
            Self::ShiftLeft | Self::ShiftRight if b < 0 => Err(Fault::Domain),
            Self::ShiftLeft if a == 0 => Ok(Value::Int(0)),
            Self::ShiftLeft if b >= 127 => Err(Fault::Overflow),
            Self::ShiftLeft => checked(a.checked_mul(1 << b)),
            Self::ShiftRight => Ok(Value::Int(a >> b.min(127))),
            _ => Err(Fault::Type),
        }
    }

    fn on_floats(self, a: f64, b: f64) -> Evaluated {
        match self {
            Self::Add => finite(a + b),
            Self::Subtract => finite(a - b),
            Self::Multiply => finite(a * b),
            Self::Divide | Self::FloorDivide | Self::Modulo if b == 0.0 => Err(Fault::DivisionByZero),
            Self::Divide => finite(a / b),
            Self::Modulo => finite(numbers::floored_remainder(a, b)),
            Self::FloorDivide => finite(numbers::floored_quotient(a, b)),
            Self::Power => numbers::float_power(a, b),
            _ => Err(Fault::Type),
        }
    }
}

/// Only a false condition may give [`Fault::Absent`] here, or a bad index in an operand would pick the `else`.
#[inline]
fn when(condition: Evaluated, then: Evaluated) -> Evaluated {
    match (condition, then) {
        (Ok(condition), _) if !condition.is_true() => Err(Fault::Absent),
        (Err(Fault::Absent), _) | (Ok(_), Err(Fault::Absent)) => Err(Fault::Index),
        _ => condition.and(then),
    }
}

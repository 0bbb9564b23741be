//! What each operator means.
//!
//! Operands are results, so a caller may evaluate everything eagerly: `and`, `or` and `if` drop the fault of an
//! operand that Python would never have reached.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::limits::MAX_STRING_BYTES;
use crate::value::{EXACT_FLOATS, Value};

/// A value, or why there is none.
pub type Evaluated = Result<Value, Fault>;

/// Why an expression has no value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error, Serialize, Deserialize)]
pub enum Fault {
    #[error("division by zero")]
    DivisionByZero,
    #[error("overflow")]
    Overflow,
    #[error("an operand of the wrong type")]
    Type,
    #[error("an operand outside the function's domain")]
    Domain,
    /// [`Binary::When`] with a false condition. It escapes only from a list index that matches no item.
    #[error("an index past the end of its list")]
    Absent,
}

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
            Self::When => left.and_then(|value| if value.is_true() { right } else { Err(Fault::Absent) }),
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
            (Value::Str(a), Value::Str(b)) if self == Self::Add => concatenate(a, b),
            _ => match (left.as_int(), right.as_int()) {
                (Some(a), Some(b)) => self.on_integers(a, b),
                _ => self.on_floats(left.as_float().ok_or(Fault::Type)?, right.as_float().ok_or(Fault::Type)?),
            },
        }
    }

    #[inline]
    fn on_integers(self, a: i128, b: i128) -> Evaluated {
        // 128-bit division and checked multiplication are slow, and real operands are small.
        let are_small = (a | b) >> 32 == 0;
        let as_floats = || self.on_mixed(Unary::ToFloat.apply(Ok(Value::Int(a)))?, Value::Int(b));
        match self {
            Self::Add => checked(a.checked_add(b)),
            Self::Subtract => checked(a.checked_sub(b)),
            Self::Multiply if are_small => Ok((a as u64 * b as u64).into()),
            Self::Multiply => checked(a.checked_mul(b)),
            Self::FloorDivide | Self::Modulo if b == 0 => Err(Fault::DivisionByZero),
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
            Self::Power if b < 0 => as_floats(),
            Self::Power => checked(u32::try_from(b).ok().and_then(|exponent| a.checked_pow(exponent))),
            Self::BitAnd => Ok(Value::Int(a & b)),
            Self::BitOr => Ok(Value::Int(a | b)),
            Self::BitXor => Ok(Value::Int(a ^ b)),
            Self::ShiftLeft | Self::ShiftRight if b < 0 => Err(Fault::Domain),
            Self::ShiftLeft if a == 0 => Ok(Value::Int(0)),
            Self::ShiftLeft if b >= 127 => Err(Fault::Overflow),
            Self::ShiftLeft => checked(a.checked_mul(1 << b)),
            Self::ShiftRight => Ok(Value::Int(a >> b.min(127))),
            _ => as_floats(),
        }
    }

    fn on_floats(self, a: f64, b: f64) -> Evaluated {
        match self {
            Self::Add => finite(a + b),
            Self::Subtract => finite(a - b),
            Self::Multiply => finite(a * b),
            Self::Divide | Self::FloorDivide | Self::Modulo if b == 0.0 => Err(Fault::DivisionByZero),
            Self::Divide => finite(a / b),
            Self::Modulo => finite(floored_remainder(a, b)),
            Self::FloorDivide => finite(((a - floored_remainder(a, b)) / b).round()),
            Self::Power if a == 0.0 && b < 0.0 => Err(Fault::DivisionByZero),
            Self::Power => finite(a.powf(b)),
            _ => Err(Fault::Type),
        }
    }
}

fn concatenate(left: &str, right: &str) -> Evaluated {
    if left.len() + right.len() > MAX_STRING_BYTES {
        return Err(Fault::Overflow);
    }
    Ok(Value::string(&[left, right].concat()))
}

/// Python's `a % b`, which has the sign of `b`.
fn floored_remainder(a: f64, b: f64) -> f64 {
    let is_natural = |x: f64| x < EXACT_FLOATS && (x as u64) as f64 == x;
    // `fmod` is slow, and `(N / TILE) % WG` is in most real spaces.
    if is_natural(a) && is_natural(b) {
        return (a as u64 % b as u64) as f64;
    }
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

#[inline]
fn checked(int: Option<i128>) -> Evaluated {
    int.map(Value::Int).ok_or(Fault::Overflow)
}

#[inline]
fn finite(float: f64) -> Evaluated {
    if float.is_finite() {
        Ok(Value::Float(float))
    } else if float.is_nan() {
        Err(Fault::Domain)
    } else {
        Err(Fault::Overflow)
    }
}

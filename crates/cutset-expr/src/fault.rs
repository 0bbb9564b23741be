//! Why an expression has no value for some values of its variables.

use serde::{Deserialize, Serialize};

use crate::value::Value;

/// A value, or why there is none.
pub type Evaluated = Result<Value, Fault>;

/// What Python would raise as an exception, or a number past the limits.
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
    /// A `When` has a false condition. This escapes only from a list's index that matches no item.
    #[error("an index past the end of its list")]
    Absent,
    /// The same bad index, in a form that no `Else` catches.
    #[error("an index past the end of its list")]
    Index,
}

#[inline]
pub(crate) fn checked(int: Option<i128>) -> Evaluated {
    int.map(Value::Int).ok_or(Fault::Overflow)
}

#[inline]
pub(crate) fn finite(float: f64) -> Evaluated {
    if float.is_finite() {
        Ok(Value::Float(float))
    } else if float.is_nan() {
        Err(Fault::Domain)
    } else {
        Err(Fault::Overflow)
    }
}

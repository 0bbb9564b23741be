//! What the operators and functions do with strings.

use crate::fault::{Evaluated, Fault, finite};
use crate::limits::MAX_STRING_BYTES;
use crate::value::Value;

pub(crate) fn length(text: Value) -> Evaluated {
    let characters = text.as_str().ok_or(Fault::Type)?.chars().count();
    Ok(Value::from(characters as u64))
}

pub(crate) fn concatenate(left: &str, right: &str) -> Evaluated {
    if left.len() + right.len() > MAX_STRING_BYTES {
        return Err(Fault::Overflow);
    }
    Ok(Value::string(&[left, right].concat()))
}

pub(crate) fn repeat(text: &str, count: Value) -> Evaluated {
    let count = count.as_int().ok_or(Fault::Type)?;
    let count = i64::try_from(count).or(Err(Fault::Overflow))?.max(0) as usize;
    if text.len().saturating_mul(count) > MAX_STRING_BYTES {
        return Err(Fault::Overflow);
    }
    Ok(Value::string(&text.repeat(count)))
}

/// `text[position]`. A negative position counts from the end.
pub(crate) fn character(text: &str, position: Value) -> Evaluated {
    let position = position.as_int().ok_or(Fault::Type)?;
    let position = isize::try_from(position).or(Err(Fault::Index))?;
    let found = match usize::try_from(position) {
        Ok(from_the_start) => text.chars().nth(from_the_start),
        Err(_) => text.chars().nth_back(position.unsigned_abs() - 1),
    };
    found.map(of_character).ok_or(Fault::Index)
}

pub(crate) fn of_character(character: char) -> Value {
    Value::string(character.encode_utf8(&mut [0; 4]))
}

/// `int(text)`.
pub(crate) fn to_int(text: &str) -> Evaluated {
    without_separators(text)?.parse().map(Value::Int).or(Err(Fault::Domain))
}

/// `float(text)`.
pub(crate) fn to_float(text: &str) -> Evaluated {
    finite(without_separators(text)?.parse().or(Err(Fault::Domain))?)
}

/// A number may have spaces around it, and an underscore between two digits.
fn without_separators(text: &str) -> Result<String, Fault> {
    let text = text.trim();
    let is_digit = |character: char| character.is_ascii_digit();
    let is_between_digits = |at: usize| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    if text.match_indices('_').all(|(at, _)| is_between_digits(at)) {
        Ok(text.replace('_', ""))
    } else {
        Err(Fault::Domain)
    }
}

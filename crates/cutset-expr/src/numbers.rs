//! The arithmetic in which Python's answer differs from Rust's.

use crate::fault::{Evaluated, Fault, checked, finite};
use crate::value::{EXACT_FLOATS, Value};

/// No float has a digit further from the point than this.
const MAX_DECIMAL_PLACES: i128 = 1100;

/// `a / b`, rounded once. Converting each to a float first would round three times. `b` is not zero.
pub(crate) fn quotient(a: i128, b: i128) -> f64 {
    let dividend = a.unsigned_abs();
    let divisor = b.unsigned_abs();
    if dividend == 0 || dividend.max(divisor) < EXACT_FLOATS as u128 {
        return f64_of(a) / f64_of(b);
    }
    // Long division goes on until there are more bits than a float keeps.
    let mut bits = dividend / divisor;
    let mut rest = dividend % divisor;
    let mut exponent = 0;
    while bits >> 60 == 0 {
        bits <<= 1;
        rest <<= 1;
        exponent -= 1;
        if rest >= divisor {
            bits |= 1;
            rest -= divisor;
        }
    }
    // The lowest bit records that something is left over, which breaks a tie.
    let magnitude = (bits | u128::from(rest != 0)) as f64 * 2f64.powi(exponent);
    if (a < 0) == (b < 0) { magnitude } else { -magnitude }
}

pub(crate) fn integer_power(base: i128, exponent: i128) -> Evaluated {
    if exponent < 0 {
        return float_power(f64_of(base), f64_of(exponent));
    }
    // Only the parity of an exponent matters to 0, 1 and -1, and any other base overflows long before 128.
    let small = if exponent > 128 { 128 + exponent % 2 } else { exponent };
    checked(base.checked_pow(small as u32))
}

pub(crate) fn float_power(base: f64, exponent: f64) -> Evaluated {
    if base == 0.0 && exponent < 0.0 { Err(Fault::DivisionByZero) } else { finite(base.powf(exponent)) }
}

/// `pow(base, exponent, modulus)`, for an exponent that is not negative and a modulus that is not zero.
pub(crate) fn modular_power(base: i128, mut exponent: i128, modulus: i64) -> i128 {
    let size = i128::from(modulus).abs();
    let mut square = base.rem_euclid(size);
    let mut power = 1 % size;
    while exponent > 0 {
        if exponent % 2 == 1 {
            power = power * square % size;
        }
        square = square * square % size;
        exponent /= 2;
    }
    if modulus < 0 && power != 0 { power - size } else { power }
}

/// `a % b`, which has the sign of `b`.
pub(crate) fn floored_remainder(a: f64, b: f64) -> f64 {
    let is_natural = |x: f64| x < EXACT_FLOATS && (x as u64) as f64 == x;
    // `fmod` is slow, and `(N / TILE) % WG` is in most real spaces.
    if is_natural(a) && is_natural(b) {
        return (a as u64 % b as u64) as f64;
    }
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

/// `a // b`.
pub(crate) fn floored_quotient(a: f64, b: f64) -> f64 {
    let rest = a % b;
    let towards_zero = (a - rest) / b;
    let is_negative = rest != 0.0 && (rest < 0.0) != (b < 0.0);
    let nearly_whole = if is_negative { towards_zero - 1.0 } else { towards_zero };
    let below = nearly_whole.floor();
    if nearly_whole - below > 0.5 { below + 1.0 } else { below }
}

/// `round(int, places)`. A tie goes to the even neighbour.
pub(crate) fn round_integer(int: i128, places: i128) -> Evaluated {
    if places >= 0 {
        return Ok(Value::Int(int));
    }
    let unit = u32::try_from(places.unsigned_abs()).ok().and_then(|zeros| 10i128.checked_pow(zeros));
    let Some(unit) = unit else { return Ok(Value::Int(0)) };
    let below = int.div_euclid(unit);
    let rest = int.rem_euclid(unit);
    let rounds_up = rest > unit / 2 || (rest == unit / 2 && below % 2 != 0);
    checked((below + i128::from(rounds_up)).checked_mul(unit))
}

/// `round(float, places)`. It rounds the float's exact decimal expansion, so `round(2.675, 2)` is 2.67.
pub(crate) fn round_float(float: f64, places: i128) -> Evaluated {
    let places = places.clamp(-MAX_DECIMAL_PLACES, MAX_DECIMAL_PLACES);
    let text = if places >= 0 {
        format!("{float:.*}", places as usize)
    } else {
        let whole_digits = format!("{:.0}", float.abs().trunc()).len() as i128;
        match whole_digits + places {
            kept @ 1.. => format!("{float:.*e}", kept as usize - 1),
            0 if float.abs() > parsed(&format!("5e{}", whole_digits - 1)) => {
                format!("{}e{whole_digits}", float.signum())
            }
            _ => "0".to_owned(),
        }
    };
    finite(parsed(&text))
}

fn parsed(text: &str) -> f64 {
    text.parse().expect("a float that was just formatted parses")
}

fn f64_of(int: i128) -> f64 {
    Value::Int(int).as_float().expect("an integer is a number")
}

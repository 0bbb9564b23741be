//! The bytes of a scalar argument as a model's `value`.

use cutset_model::data::{Scalar, Type};
use cutset_model::expr;
use toml_edit::{Array, InlineTable, Value};

/// `sets` has the bytes in each input set. A number that differs between them follows the frame.
pub fn of(element: &Type, sets: &[&[u8]]) -> Value {
    match element {
        Type::Plain(plain) if plain.lanes == 1 => number(plain.scalar, sets),
        Type::Plain(plain) => {
            let lane = |lane| number(plain.scalar, &from_offset(sets, lane * plain.scalar.bytes()));
            Array::from_iter((0..plain.lanes).map(lane)).into()
        }
        Type::Struct(own) => {
            let mut fields = InlineTable::new();
            for field in &own.fields {
                fields.insert(&field.name, array(&field.element, &field.shape, &from_offset(sets, field.offset)));
            }
            fields.into()
        }
    }
}

pub fn list(numbers: &[usize]) -> Value {
    Array::from_iter(numbers.iter().map(|number| *number as i64)).into()
}

/// An array with an item on each line.
pub fn lines(items: impl IntoIterator<Item = Value>) -> Value {
    let mut array = Array::new();
    for item in items {
        array.push_formatted(item.decorated("\n  ", ""));
    }
    array.set_trailing_comma(true);
    array.set_trailing("\n");
    array.into()
}

fn array(element: &Type, shape: &[usize], sets: &[&[u8]]) -> Value {
    let Some((count, inner)) = shape.split_first() else { return of(element, sets) };
    let stride = inner.iter().product::<usize>() * element.bytes();
    Array::from_iter((0..*count).map(|item| array(element, inner, &from_offset(sets, item * stride)))).into()
}

fn from_offset<'a>(sets: &[&'a [u8]], offset: usize) -> Vec<&'a [u8]> {
    sets.iter().map(|bytes| &bytes[offset..]).collect()
}

fn number(scalar: Scalar, sets: &[&[u8]]) -> Value {
    let sets: Vec<_> = sets.iter().map(|bytes| &bytes[..scalar.bytes()]).collect();
    if sets.iter().any(|bytes| *bytes != sets[0]) {
        let listed: Vec<_> = sets.iter().map(|bytes| spelling(decode(scalar, bytes))).collect();
        return format!("[{}][frame % {}]", listed.join(", "), listed.len()).into();
    }
    match decode(scalar, sets[0]) {
        expr::Value::Float(float) => float.into(),
        expr::Value::Int(integer) if let Ok(small) = i64::try_from(integer) => small.into(),
        large => spelling(large).into(),
    }
}

fn spelling(value: expr::Value) -> String {
    if let expr::Value::Float(float) = value { format!("{float:?}") } else { value.to_string() }
}

/// An `f32` gets its own few digits, and not those of the `f64` that equals it.
fn decode(scalar: Scalar, bytes: &[u8]) -> expr::Value {
    match scalar.decode(bytes) {
        expr::Value::Float(exact) if scalar == Scalar::F32 => {
            let short = (exact as f32).to_string().parse::<f64>().ok();
            expr::Value::Float(short.filter(|short| *short as f32 == exact as f32).unwrap_or(exact))
        }
        other => other,
    }
}

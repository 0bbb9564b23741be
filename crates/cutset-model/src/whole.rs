//! Whole numbers in JSON. A script that computes in floats writes them as `28.0` or `1e9`.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Whole(u64);

impl TryFrom<Value> for Whole {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let from_float =
            || value.as_f64().filter(|float| *float >= 0.0 && float.fract() == 0.0).map(|float| float as u64);
        value
            .as_u64()
            .or_else(from_float)
            .map(Self)
            .ok_or_else(|| format!("expected a whole number from 0, found {value}"))
    }
}

pub fn one<'de, D: Deserializer<'de>>(source: D) -> Result<u64, D::Error> {
    Ok(Whole::deserialize(source)?.0)
}

pub fn one_or_null<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u64>, D::Error> {
    Ok(Option::<Whole>::deserialize(source)?.map(|whole| whole.0))
}

pub fn each<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<u64>, D::Error> {
    Ok(Vec::<Whole>::deserialize(source)?.into_iter().map(|whole| whole.0).collect())
}

pub fn each_or_null<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Option<u64>>, D::Error> {
    Ok(Vec::<Option<Whole>>::deserialize(source)?.into_iter().map(|whole| Some(whole?.0)).collect())
}

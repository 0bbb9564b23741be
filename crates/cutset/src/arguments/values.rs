//! The values that flags take.

use std::time::Duration;

#[derive(Clone)]
pub struct Binding {
    pub name: String,
    pub value: String,
}

impl std::str::FromStr for Binding {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').filter(|(_, value)| !value.is_empty()).ok_or("expected NAME=VALUE")?;
        Ok(Self { name: name.trim().to_owned(), value: value.to_owned() })
    }
}

/// At the commas that are outside brackets, so that an item can be an expression.
pub fn split_list(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
        character == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect()
}

/// A bare number is in seconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let nanos =
        cutset_model::units::parse_time(text).or_else(|_| cutset_model::units::parse_time(&format!("{text} s")));
    nanos
        .ok()
        .filter(|nanos| *nanos > 0)
        .map(Duration::from_nanos)
        .ok_or_else(|| "expected seconds above 0, or a time such as 500ms".into())
}

pub(super) fn margin(text: &str) -> Result<(String, f64), String> {
    let parse = |(name, share): (&str, &str)| {
        Some((name.trim().to_owned(), share.trim().strip_suffix('%')?.trim().parse::<f64>().ok()? / 100.0))
    };
    text.split_once('=')
        .and_then(parse)
        .filter(|(_, share)| *share >= 0.0)
        .ok_or_else(|| "expected a metric and a share, such as time=10%".into())
}

pub(super) fn scale(text: &str) -> Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|scale| (0.0..=1e9).contains(scale))
        .ok_or_else(|| "expected a factor from 0 up".into())
}

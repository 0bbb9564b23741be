//! The values that flags take.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use cutset_model::units::parse_time;

/// As a path, it stands for standard input or standard output.
pub const STANDARD_STREAM: &str = "-";

/// `NAME=VALUE`.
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

/// Splits at the commas that are outside brackets, so that an item can be an expression.
pub fn split_list(text: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = move |character| {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// The path of a file to read.
pub fn readable() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(file_or_standard_input)
}

/// The path of a file to write.
pub fn writable() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(not_standard_output)
}

pub fn file_or_standard_input(path: impl Into<PathBuf>) -> PathBuf {
    let path = path.into();
    if path == Path::new(STANDARD_STREAM) { "/dev/stdin".into() } else { path }
}

/// Standard output has the command's own result.
pub fn not_standard_output<P: AsRef<Path>>(path: P) -> Result<P, &'static str> {
    if path.as_ref() == Path::new(STANDARD_STREAM) {
        return Err("only `export` writes a file to standard output");
    }
    Ok(path)
}

/// A time above 0. A bare number is in seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    match parse_time(text).or_else(|_| parse_time(&format!("{text} s"))) {
        Ok(nanos) if nanos > 0 => Ok(Duration::from_nanos(nanos)),
        _ => Err("expected seconds above 0 and under 500 years, or a time such as 500ms"),
    }
}

/// A metric with a share, as in `time=10%`.
pub fn margin(text: &str) -> Result<(String, f64), &'static str> {
    const EXPECTED: &str = "expected a metric and a share, such as time=10%";
    let (metric, share) = text.split_once('=').ok_or(EXPECTED)?;
    let percent = share.trim().strip_suffix('%').ok_or(EXPECTED)?;
    match percent.trim().parse::<f64>() {
        Ok(percent) if percent >= 0.0 => Ok((metric.trim().to_owned(), percent / 100.0)),
        _ => Err(EXPECTED),
    }
}

pub fn scale(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|scale| *scale >= 0.0).ok_or("expected a factor from 0 up")
}

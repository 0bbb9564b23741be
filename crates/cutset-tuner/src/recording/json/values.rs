//! The values that the JSON formats have in common: numbers, lists of runs, units, and Kernel Tuner's failures.

use std::borrow::Cow;

use cutset_model::metric;
use cutset_model::units::Nanos;
use cutset_store::{Outcome, statistics};
use serde_json::Value as Json;

use crate::recording::notes::{Concern, quoted};
use crate::recording::row::{MILLISECOND, RowResult};

/// KTT's name for a configuration's time.
pub(super) const TOTAL_DURATION: &str = "TotalDuration";
/// Older versions of Kernel Tuner give a failure this time, or the largest float.
const FAILED_TIME: f64 = 1e20;

/// The remark about a file that has no unit of time.
pub(super) const NO_UNIT: &str = "gives no unit of time, so milliseconds are assumed";

pub(super) fn is_time(name: &str) -> bool {
    name.eq_ignore_ascii_case(metric::TIME) || name == TOTAL_DURATION
}

/// Whether a field says nothing.
pub(super) fn is_empty(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.trim().is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        Json::Bool(_) | Json::Number(_) => false,
    }
}

/// Returns the items of an array. Anything else has none.
pub(super) fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Reads a number, which T4 also allows to be written as a string.
pub(super) fn number(value: &Json) -> Option<f64> {
    match value {
        Json::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    }
}

/// Whether a value is text that is no number. In place of a time, that tells of a failure.
pub(super) fn is_other_text(value: &Json) -> bool {
    value.is_string() && !is_empty(value) && number(value).is_none()
}

/// Returns the mean of an array, if all of its items are numbers.
pub(super) fn mean(list: &Json) -> Option<f64> {
    let sum: f64 = items(list).iter().map(number).sum::<Option<_>>()?;
    (!items(list).is_empty()).then(|| sum / items(list).len() as f64)
}

/// Returns the spread of single runs, each of which is so many of `unit`.
pub(super) fn spread(runs: &Json, unit: f64) -> Nanos {
    let runs: Vec<_> = items(runs).iter().filter_map(number).map(|run| (run * unit) as Nanos).collect();
    statistics::spread(&runs)
}

/// Makes the result of an entry that reports no failure, from its time in `unit`.
pub(super) fn timed<'a>(time: Option<f64>, unit: f64) -> RowResult<'a> {
    if time.is_some_and(|time| time >= FAILED_TIME) {
        return RowResult::failed(Outcome::LaunchFailed);
    }
    time.and_then(|time| RowResult::timed(time * unit)).unwrap_or_else(|| RowResult::doubtful(Concern::NoTime))
}

/// Adds a field to a result: as a metric if it is a number, and else as unread.
pub(super) fn add_field<'a>(result: &mut RowResult<'a>, name: &'a str, value: &Json, unit: f64) {
    match number(value) {
        Some(number) => result.add_metric(name, number * unit),
        None if is_empty(value) => {}
        None => result.unread.push(name),
    }
}

/// Notes those of an object's fields that have a value and are not `known`.
pub(super) fn note_unknown_fields<'a>(result: &mut RowResult<'a>, object: &'a Json, known: &[&str]) {
    for (name, value) in object.as_object().into_iter().flatten() {
        if !known.contains(&name.as_str()) && !is_empty(value) {
            result.unread.push(name);
        }
    }
}

/// Spells a parameter's value as a table would.
pub(super) fn as_cell(value: &Json) -> Cow<'_, str> {
    match value {
        Json::Null => "".into(),
        Json::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// Returns the nanoseconds in a unit of time, or `None` if the field is empty. Kernel Tuner has written `miliseconds`.
pub(super) fn time_unit(name: &Json) -> Result<Option<f64>, String> {
    if is_empty(name) {
        return Ok(None);
    }
    let name = as_cell(name);
    Ok(Some(match name.trim().to_lowercase().as_str() {
        "s" | "sec" | "second" | "seconds" => 1e9,
        "ms" | "millisecond" | "milliseconds" | "miliseconds" => MILLISECOND,
        "us" | "µs" | "μs" | "microsecond" | "microseconds" => 1e3,
        "ns" | "nanosecond" | "nanoseconds" => 1.0,
        _ => return Err(format!("has the unknown unit of time {}", quoted(&name))),
    }))
}

/// Returns the joules in a unit of energy. An empty one is the joule.
pub(super) fn energy_unit(name: &Json) -> Result<f64, String> {
    let name = as_cell(name);
    // A symbol's case matters: a millijoule is not a megajoule.
    let word = name.trim().to_lowercase();
    Ok(match (name.trim(), word.trim_end_matches('s')) {
        ("" | "J" | "j", _) | (_, "joule") => 1.0,
        ("kJ", _) | (_, "kilojoule") => 1e3,
        ("mJ", _) | (_, "millijoule") => 1e-3,
        ("uJ" | "µJ" | "μJ", _) | (_, "microjoule") => 1e-6,
        _ => return Err(format!("has the unknown unit of energy {}", quoted(&name))),
    })
}

/// Returns the failure that a value names. Kernel Tuner writes such a name in place of an objective's value.
pub(super) fn named_failure(value: &Json) -> Option<Outcome> {
    match value.as_str()? {
        "CompilationFailedConfig" => Some(Outcome::BuildFailed),
        "InvalidConfig" => Some(Outcome::Infeasible),
        "RuntimeFailedConfig" | "ErrorConfig" => Some(Outcome::LaunchFailed),
        _ => None,
    }
}

//! T4 results, a Kernel Tuner cache, or KTT's results. Entries are kept as they are read, so a file may end anywhere.

use std::fmt;

use cutset_model::expr::Value;
use cutset_model::metric;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value as Json};

use super::{Recording, measurement};
use crate::measurement::{Measurement, Outcome};
use crate::timing;

const MILLISECOND: f64 = 1e6;
/// Older versions of Kernel Tuner give a failure this time.
const FAILED_TIME: f64 = 1e20;

/// A configuration by name, and how it did.
type Row<'a> = (Vec<(&'a str, &'a Json)>, Measurement);

#[derive(Default)]
struct Document {
    /// All but the entries.
    fields: Map<String, Json>,
    /// The key that the entries stand under, which tells the format.
    list: String,
    entries: Vec<Json>,
}

pub(super) fn read(text: &str) -> super::Outcome<Recording> {
    let mut document = Document::default();
    let is_cut_short = match serde_json::Deserializer::from_str(text).deserialize_map(&mut document) {
        Err(error) if error.is_eof() && !document.entries.is_empty() => true,
        ending => ending.map(|()| false)?,
    };
    let read_row = match document.list.as_str() {
        "results" => Document::t4,
        "cache" => Document::kernel_tuner,
        "Results" => Document::ktt,
        _ => return Err("it has neither the `results` of T4 nor the `cache` of Kernel Tuner".into()),
    };
    let mut recording = Recording { is_cut_short, ..Recording::default() };
    for (entry, number) in document.entries.iter().zip(1..) {
        let located = |cause: &str| format!("entry {number} {cause}");
        let (settings, measurement) = read_row(&document, entry).map_err(located)?;
        if number == 1 {
            recording.columns = settings.iter().map(|(name, _)| name.to_string()).collect();
        }
        let value = |column: &String| {
            let found = settings.iter().find(|(name, _)| name == column).and_then(|(_, value)| match value {
                Json::String(text) => Some(Value::from_bare(text)),
                other => serde_json::from_value((*other).clone()).ok(),
            });
            found.ok_or_else(|| located(&format!("has no single value for `{column}`")))
        };
        recording.rows.push((recording.columns.iter().map(value).collect::<Result<_, _>>()?, measurement));
    }
    Ok(recording)
}

impl Document {
    fn t4<'a>(&'a self, entry: &'a Json) -> Result<Row<'a>, &'static str> {
        let settings = entry["configuration"].as_object().ok_or("has no `configuration`")?;
        let outcome = match entry["invalidity"].as_str() {
            Some("correct") | None if entry["correctness"].as_f64() == Some(0.0) => Outcome::WrongOutput,
            Some("correct") | None => Outcome::Ok,
            Some("compile") => Outcome::BuildFailed,
            Some("timeout") => Outcome::TimedOut,
            Some("correctness") => Outcome::WrongOutput,
            Some("constraints") => Outcome::Infeasible,
            Some(_) => Outcome::LaunchFailed,
        };
        let timed = || {
            let unit = unit(self.fields.get("metadata").map(|metadata| &metadata["timeunit"]), MILLISECOND)?;
            let (measurements, runs) = (items(&entry["measurements"]), &entry["times"]["runtimes"]);
            let stated = measurements.iter().find(|one| one["name"] == metric::TIME);
            let time = match stated.and_then(|time| Some((time["value"].as_f64()?, &time["unit"]))) {
                Some((time, own)) => time * self::unit(Some(own), unit)?,
                None => unit * items(runs).iter().filter_map(Json::as_f64).sum::<f64>() / items(runs).len() as f64,
            };
            with_runs(
                time,
                measurements.iter().filter_map(|one| Some((one["name"].as_str()?, one["value"].as_f64()?))),
                runs,
                unit,
            )
        };
        Ok((settings.iter().map(|(name, value)| (name.as_str(), value)).collect(), or_failed(outcome, timed)?))
    }

    fn kernel_tuner<'a>(&'a self, entry: &'a Json) -> Result<Row<'a>, &'static str> {
        let names = self.fields.get("tune_params_keys").ok_or("comes before any `tune_params_keys`")?;
        let settings: Vec<_> = items(names).iter().filter_map(Json::as_str).map(|name| (name, &entry[name])).collect();
        let fields = entry.as_object().ok_or("is not an object")?;
        // A failure's name stands in place of the objective's value, whichever that is.
        let says = |word: &str| fields.values().filter_map(Json::as_str).any(|text| text.contains(word));
        let time = entry[metric::TIME].as_f64().filter(|time| *time < FAILED_TIME);
        let outcome = match time {
            _ if says("CompilationFailedConfig") => Outcome::BuildFailed,
            _ if says("InvalidConfig") => Outcome::Infeasible,
            Some(_) if !says("FailedConfig") => Outcome::Ok,
            _ => Outcome::LaunchFailed,
        };
        let is_metric =
            |name: &str| !name.ends_with("_time") && settings.iter().all(|(parameter, _)| *parameter != name);
        let others = fields
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), value.as_f64()?)))
            .filter(|(name, _)| is_metric(name));
        let measurement =
            or_failed(outcome, || with_runs(time.unwrap_or(0.0) * MILLISECOND, others, &entry["times"], MILLISECOND))?;
        Ok((settings, measurement))
    }

    fn ktt<'a>(&'a self, entry: &'a Json) -> Result<Row<'a>, &'static str> {
        let settings =
            items(&entry["Configuration"]).iter().filter_map(|one| Some((one["Name"].as_str()?, &one["Value"])));
        let outcome = match entry["Status"].as_str().ok_or("has no `Status`")? {
            "Ok" => Outcome::Ok,
            "CompilationFailed" => Outcome::BuildFailed,
            "ValidationFailed" => Outcome::WrongOutput,
            "DeviceLimitsExceeded" => Outcome::Infeasible,
            _ => Outcome::LaunchFailed,
        };
        let timed = || {
            let unit = unit(self.fields.get("Metadata").map(|metadata| &metadata["TimeUnit"]), MILLISECOND)?;
            with_runs(entry["TotalDuration"].as_f64().unwrap_or(f64::NAN) * unit, std::iter::empty(), &Json::Null, unit)
        };
        Ok((settings.collect(), or_failed(outcome, timed)?))
    }
}

fn or_failed(
    outcome: Outcome,
    timed: impl FnOnce() -> Result<Measurement, &'static str>,
) -> Result<Measurement, &'static str> {
    if outcome == Outcome::Ok { timed() } else { Ok(Measurement::failed(outcome, String::new())) }
}

/// The time is the one that its tuner stated. The single `runs` show its noise.
fn with_runs<'a>(
    time: f64,
    others: impl Iterator<Item = (&'a str, f64)>,
    runs: &Json,
    unit: f64,
) -> Result<Measurement, &'static str> {
    let mut measurement = measurement(time, others).ok_or("is correct, but has no time")?;
    let runs: Vec<_> = items(runs).iter().filter_map(Json::as_f64).map(|run| (run * unit) as u64).collect();
    measurement.noise.insert(metric::TIME.to_owned(), timing::spread(&runs) as f64);
    Ok(measurement)
}

/// In nanoseconds. Kernel Tuner spells it `miliseconds`.
fn unit(name: Option<&Json>, default: f64) -> Result<f64, &'static str> {
    match name.and_then(Json::as_str).unwrap_or_default().to_lowercase().as_str() {
        "" => Ok(default),
        "s" | "seconds" => Ok(1e9),
        "ms" | "milliseconds" | "miliseconds" => Ok(MILLISECOND),
        "us" | "µs" | "microseconds" => Ok(1e3),
        "ns" | "nanoseconds" => Ok(1.0),
        _ => Err("has an unknown unit of time"),
    }
}

fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl<'de> Visitor<'de> for &mut Document {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if ["results", "cache", "Results"].contains(&key.as_str()) {
                self.list = key;
                map.next_value_seed(Entries(&mut self.entries))?;
            } else {
                self.fields.insert(key, map.next_value()?);
            }
        }
        Ok(())
    }
}

/// The items of an array, or the values of an object.
struct Entries<'a>(&'a mut Vec<Json>);

impl<'de> DeserializeSeed<'de> for Entries<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of results")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(entry) = items.next_element()? {
            self.0.push(entry);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((IgnoredAny, entry)) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(())
    }
}

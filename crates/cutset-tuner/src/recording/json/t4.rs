//! Reads the entries of T4, the Open Autotuning Results format, as Kernel Tuner, KTT and cutset write it.

use cutset_model::metric;
use cutset_model::units::Nanos;
use cutset_store::{Outcome, WorkerTime};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::format::{Format, Setting};
use super::scan::Fields;
use super::values::{self, items};
use crate::recording::error::ReadError;
use crate::recording::notes::{Concern, Notes, quoted};
use crate::recording::row::{ENERGY_NAMES, MILLISECOND, RowResult, spent};

const ENTRY_FIELDS: [&str; 8] = [
    "timestamp",
    "configuration",
    "objectives",
    "times",
    "invalidity",
    "correctness",
    "measurements",
    "compilation_data",
];
/// KTT has these names for the energy of a run, and for the standard deviation of its time.
const KTT_ENERGY: &str = "energy_consumption";
const KTT_DEVIATION: &str = "duration_stdev";

pub(super) struct T4 {
    /// The nanoseconds in the unit of time that the metadata gives.
    unit: Option<f64>,
    version: Option<String>,
    /// The unit that each metric first came in.
    first_units: Mutex<FxHashMap<String, String>>,
}

/// The units of an entry's times, in nanoseconds. They are `None` if the file does not say.
struct TimeUnits {
    of_stated_time: Option<f64>,
    of_runs: Option<f64>,
}

impl T4 {
    pub fn new(fields: &Fields) -> Result<Self, ReadError> {
        let metadata = fields.get("metadata")?;
        let is_unit = |name: &str| name.replace('_', "").eq_ignore_ascii_case("timeunit");
        let stated = metadata.as_object().into_iter().flatten().find(|(name, _)| is_unit(name));
        let unit = values::time_unit(stated.map_or(&Json::Null, |(_, unit)| unit));
        let unit = unit.map_err(|cause| ReadError::Invalid(format!("its `metadata` {cause}")))?;
        let version = fields.get("schema_version")?.as_str().map(str::to_owned);
        Ok(Self { unit, version, first_units: Mutex::default() })
    }

    /// A measurement's own unit comes first for it, and the file's for the runs. Either stands in for the other.
    fn units(&self, entry: &Json) -> Result<TimeUnits, String> {
        let own = values::time_unit(&stated_time(entry)["unit"])?;
        Ok(TimeUnits { of_stated_time: own.or(self.unit), of_runs: self.unit.or(own) })
    }

    fn timed<'a>(&self, entry: &'a Json) -> Result<RowResult<'a>, String> {
        let units = self.units(entry)?;
        let unit_of_runs = units.of_runs.unwrap_or(MILLISECOND);
        let runs = &entry["times"]["runtimes"];
        let stated = &stated_time(entry)["value"];
        let mut result = match values::number(stated).or_else(|| values::mean(stated)) {
            Some(time) => values::timed(Some(time), units.of_stated_time.unwrap_or(MILLISECOND)),
            None => values::timed(values::mean(runs), unit_of_runs),
        };
        if result.outcome != Outcome::Ok {
            return Ok(result);
        }
        result.spread = values::spread(runs, unit_of_runs);
        for measurement in items(&entry["measurements"]) {
            if self.changes_its_unit(measurement) {
                result.concern = Some(Concern::OtherUnit);
            } else {
                add_measurement(&mut result, measurement, unit_of_runs)?;
            }
        }
        values::add_field(&mut result, metric::LOCAL_MEMORY, &entry["compilation_data"]["local_memory_size"], 1.0);
        values::add_field(&mut result, "registers", &entry["compilation_data"]["registers"], 1.0);
        values::note_unknown_fields(&mut result, entry, &ENTRY_FIELDS);
        Ok(result)
    }

    /// Times and energies are converted. Any other metric can be compared only within one unit.
    fn changes_its_unit(&self, measurement: &Json) -> bool {
        let name = measurement["name"].as_str().unwrap_or_default();
        let unit = measurement["unit"].as_str().unwrap_or_default().trim();
        let is_converted = name == metric::TIME || name == KTT_ENERGY || ENERGY_NAMES.contains(&name);
        if is_converted || unit.is_empty() {
            return false;
        }
        let mut first_units = self.first_units.lock();
        if let Some(first) = first_units.get(name) {
            return first != unit;
        }
        first_units.insert(name.to_owned(), unit.to_owned());
        false
    }
}

impl Format for T4 {
    fn known_fields(&self) -> &'static [&'static str] {
        &["schema_version", "metadata"]
    }

    fn settings<'a>(&'a self, entry: &'a Json) -> Result<Vec<Setting<'a>>, String> {
        let settings = entry["configuration"].as_object().ok_or("has no `configuration`")?;
        Ok(settings.iter().map(|(name, value)| Setting { name, value }).collect())
    }

    fn result<'a>(&'a self, entry: &'a Json) -> Result<RowResult<'a>, String> {
        let Some(stated) = invalidity(entry) else { return Ok(RowResult::doubtful(Concern::UnknownStatus)) };
        if stated != Outcome::Ok {
            return Ok(RowResult::failed(stated));
        }
        // Kernel Tuner calls a failure correct if it took it from a cache as text.
        let mut measurements = items(&entry["measurements"]).iter();
        if let Some(named) = measurements.find_map(|measurement| values::named_failure(&measurement["value"])) {
            return Ok(RowResult::failed(named));
        }
        let correctness = &entry["correctness"];
        if values::number(correctness) == Some(0.0) || correctness == false {
            return Ok(RowResult::failed(Outcome::WrongOutput));
        }
        let is_correct =
            values::number(correctness) == Some(1.0) || correctness == true || values::is_empty(correctness);
        if !is_correct || values::is_other_text(&stated_time(entry)["value"]) {
            return Ok(RowResult::doubtful(Concern::UnknownStatus));
        }
        self.timed(entry)
    }

    fn spent(&self, entry: &Json) -> WorkerTime {
        let times = &entry["times"];
        let in_milliseconds = |time: f64| time * self.unit.unwrap_or(MILLISECOND) / MILLISECOND;
        let building = values::number(&times["compilation_time"]).or(values::number(&times["compilation"]));
        let timing = items(&times["runtimes"]).iter().filter_map(values::number).sum();
        spent(building.map(in_milliseconds), Some(in_milliseconds(timing)))
    }

    fn objective(&self, first_entry: &Json) -> Option<String> {
        first_entry["objectives"][0].as_str().map(str::to_owned)
    }

    fn add_remarks(&self, first_entry: &Json, notes: &mut Notes) {
        if let Some(version) = self.version.as_ref().filter(|version| !version.is_empty() && !version.starts_with("1."))
        {
            notes.remark(format!("has the schema version {}, and is read as version 1", quoted(version)));
        }
        let is_timed = self.result(first_entry).is_ok_and(|result| result.outcome == Outcome::Ok);
        if is_timed && self.units(first_entry).is_ok_and(|units| units.of_runs.is_none()) {
            notes.remark(values::NO_UNIT);
        }
    }
}

/// Returns the outcome that `invalidity` names, unless the word is unknown.
fn invalidity(entry: &Json) -> Option<Outcome> {
    match values::as_cell(&entry["invalidity"]).trim().to_lowercase().as_str() {
        "" | "correct" => Some(Outcome::Ok),
        "compile" => Some(Outcome::BuildFailed),
        "runtime" => Some(Outcome::LaunchFailed),
        "timeout" => Some(Outcome::TimedOut),
        "correctness" => Some(Outcome::WrongOutput),
        "constraints" => Some(Outcome::Infeasible),
        _ => None,
    }
}

/// Returns the measurement that is the entry's time, or null. Without one of a known name, it is the objective, if
/// that has a unit of time.
fn stated_time(entry: &Json) -> &Json {
    let measurements = items(&entry["measurements"]);
    let is_exact = |measurement: &&Json| measurement["name"] == metric::TIME;
    let is_alike = |measurement: &&Json| measurement["name"].as_str().is_some_and(values::is_time);
    let is_timed_objective = |measurement: &&Json| {
        let has_unit_of_time = matches!(values::time_unit(&measurement["unit"]), Ok(Some(_)));
        has_unit_of_time && items(&entry["objectives"]).contains(&measurement["name"])
    };
    let found = measurements.iter().find(is_exact).or_else(|| measurements.iter().find(is_alike));
    found.or_else(|| measurements.iter().find(is_timed_objective)).unwrap_or(&Json::Null)
}

/// An energy is converted to joules. Any other metric keeps the unit that the file has it in.
fn add_measurement<'a>(result: &mut RowResult<'a>, measurement: &'a Json, unit_of_runs: f64) -> Result<(), String> {
    let value = &measurement["value"];
    match measurement["name"].as_str().unwrap_or_default() {
        "" if values::is_empty(value) => {}
        "" => result.unread.push("a measurement without a name"),
        metric::TIME => {}
        KTT_ENERGY => {
            values::add_field(result, KTT_ENERGY, value, 1.0);
            values::add_field(result, metric::ENERGY, value, values::energy_unit(&measurement["unit"])?);
        }
        KTT_DEVIATION => {
            values::add_field(result, KTT_DEVIATION, value, 1.0);
            result.spread = values::number(value).map_or(result.spread, |own| (own * unit_of_runs) as Nanos);
        }
        name if ENERGY_NAMES.contains(&name) => {
            values::add_field(result, name, value, values::energy_unit(&measurement["unit"])?);
        }
        name => values::add_field(result, name, value, 1.0),
    }
    Ok(())
}

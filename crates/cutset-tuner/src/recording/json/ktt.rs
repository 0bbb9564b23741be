//! Reads the entries of KTT's own JSON results.

use cutset_model::metric;
use cutset_store::Outcome;
use serde_json::Value as Json;

use super::format::{Format, Setting};
use super::scan::Fields;
use super::values::{self, TOTAL_DURATION, items};
use crate::recording::error::ReadError;
use crate::recording::notes::{Concern, Notes};
use crate::recording::row::{MILLISECOND, RowResult};

pub(super) struct Ktt {
    /// The nanoseconds in the unit of time that the metadata gives.
    unit: Option<f64>,
}

impl Ktt {
    pub fn new(fields: &Fields) -> Result<Self, ReadError> {
        let unit = values::time_unit(&fields.get("Metadata")?["TimeUnit"]);
        Ok(Self { unit: unit.map_err(|cause| ReadError::Invalid(format!("its `Metadata` {cause}")))? })
    }
}

impl Format for Ktt {
    fn known_fields(&self) -> &'static [&'static str] {
        &["Metadata"]
    }

    fn settings<'a>(&'a self, entry: &'a Json) -> Result<Vec<Setting<'a>>, String> {
        let setting = |pair: &'a Json| {
            let name = pair["Name"].as_str().ok_or("has a parameter without a `Name`")?;
            Ok(Setting { name, value: &pair["Value"] })
        };
        items(&entry["Configuration"]).iter().map(setting).collect()
    }

    fn result<'a>(&'a self, entry: &'a Json) -> Result<RowResult<'a>, String> {
        let mut result = match entry["Status"].as_str().ok_or("has no `Status`")? {
            "Ok" => values::timed(values::number(&entry[TOTAL_DURATION]), self.unit.unwrap_or(MILLISECOND)),
            "CompilationFailed" => RowResult::failed(Outcome::BuildFailed),
            "ComputationFailed" => RowResult::failed(Outcome::LaunchFailed),
            "ValidationFailed" => RowResult::failed(Outcome::WrongOutput),
            "DeviceLimitsExceeded" => RowResult::failed(Outcome::Infeasible),
            _ => RowResult::doubtful(Concern::UnknownStatus),
        };
        if result.outcome == Outcome::Ok {
            add_metrics(&mut result, items(&entry["ComputationResults"]));
        }
        Ok(result)
    }

    fn add_remarks(&self, _: &Json, notes: &mut Notes) {
        if self.unit.is_none() {
            notes.remark(values::NO_UNIT);
        }
    }
}

/// A configuration may make several launches. Their energies add up, and the largest need of a resource counts.
fn add_metrics(result: &mut RowResult, launches: &[Json]) {
    let each = |path: &'static str| launches.iter().filter_map(move |launch| values::number(launch.pointer(path)?));
    if let Some(joules) = each("/EnergyConsumption").reduce(|sum, next| sum + next) {
        result.add_metric(metric::ENERGY, joules);
    }
    if let Some(bytes) = each("/CompilationData/LocalMemorySize").reduce(f64::max) {
        result.add_metric(metric::LOCAL_MEMORY, bytes);
    }
    if let Some(count) = each("/CompilationData/RegistersCount").reduce(f64::max) {
        result.add_metric("registers", count);
    }
    if launches.iter().any(|launch| !values::is_empty(&launch["ProfilingData"])) {
        result.unread.push("ProfilingData");
    }
}

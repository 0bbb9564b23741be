//! Reads the entries of Kernel Tuner's cache file. Its times are in milliseconds, and its energies in joules.

use cutset_model::metric;
use cutset_store::{Outcome, WorkerTime};
use serde_json::Value as Json;

use super::format::{Format, Setting};
use super::scan::Fields;
use super::values;
use crate::recording::error::ReadError;
use crate::recording::notes::Concern;
use crate::recording::row::{MILLISECOND, RowResult, spent};

/// An entry has this field only if it failed.
const ERROR: &str = "__error__";
/// This field has the single runs.
const RUNS: &str = "times";
/// These fields are about the tuner's own work, and no property of a configuration.
const OVERHEADS: [&str; 6] =
    ["compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time", "timestamp"];

pub(super) struct Cache {
    parameters: Vec<String>,
    objective: Option<String>,
}

impl Cache {
    pub fn new(fields: &Fields) -> Result<Self, ReadError> {
        let keys = fields.get("tune_params_keys")?;
        let mut parameters: Vec<_> = values::items(&keys).iter().filter_map(Json::as_str).map(str::to_owned).collect();
        if parameters.is_empty() {
            let lists = fields.get("tune_params")?;
            parameters.extend(lists.as_object().into_iter().flat_map(|lists| lists.keys().cloned()));
        }
        if parameters.is_empty() {
            return Err(ReadError::invalid("it names no parameters in `tune_params_keys` or `tune_params`"));
        }
        let objective = fields.get("objective")?;
        let first_objective = values::items(&objective).first().unwrap_or(&objective);
        let objective = first_objective.as_str().filter(|name| !name.is_empty()).map(str::to_owned);
        Ok(Self { parameters, objective })
    }
}

impl Format for Cache {
    fn known_fields(&self) -> &'static [&'static str] {
        &[
            "schema_version",
            "device_name",
            "kernel_name",
            "problem_size",
            "tune_params_keys",
            "tune_params",
            "objective",
        ]
    }

    fn settings<'a>(&'a self, entry: &'a Json) -> Result<Vec<Setting<'a>>, String> {
        Ok(self.parameters.iter().map(|name| Setting { name, value: &entry[name] }).collect())
    }

    fn result<'a>(&'a self, entry: &'a Json) -> Result<RowResult<'a>, String> {
        let fields = entry.as_object().ok_or("is not an object")?;
        let measured = || fields.iter().filter(|(name, _)| !self.parameters.contains(name));
        if let Some(outcome) = measured().find_map(|(_, value)| values::named_failure(value)) {
            return Ok(RowResult::failed(outcome));
        }
        if !entry[ERROR].is_null() {
            return Ok(RowResult::failed(Outcome::LaunchFailed));
        }

        let stated = &entry[metric::TIME];
        if values::is_other_text(stated) {
            return Ok(RowResult::doubtful(Concern::UnknownStatus));
        }
        let time = values::number(stated).or_else(|| values::mean(&entry[RUNS]));
        let mut result = values::timed(time, MILLISECOND);
        if result.outcome != Outcome::Ok {
            return Ok(result);
        }
        result.spread = values::spread(&entry[RUNS], MILLISECOND);
        for (name, value) in measured() {
            if name != metric::TIME && name != RUNS && !OVERHEADS.contains(&name.as_str()) {
                values::add_field(&mut result, name, value, 1.0);
            }
        }
        Ok(result)
    }

    fn spent(&self, entry: &Json) -> WorkerTime {
        spent(values::number(&entry["compile_time"]), values::number(&entry["benchmark_time"]))
    }

    fn objective(&self, _: &Json) -> Option<String> {
        self.objective.clone()
    }
}

//! Every trial, for other programs: as T4 results and as CSV. `--replay` reads both.

use cutset_model::expr::Value;
use cutset_model::metric;
use indexmap::IndexSet;
use serde_json::json;

use crate::ConfigurationTable;
use crate::tune::{TaskTuning, TrialSummary};

const MILLISECOND: f64 = 1e6;

/// The Open Autotuning Results format, version 1.0.0.
pub fn t4(result: &TaskTuning) -> String {
    let objectives: Vec<_> = result.objectives.iter().map(|objective| &objective.name).collect();
    let measurement = |(name, value): (&String, &f64)| {
        let (value, unit) = match name.as_str() {
            metric::TIME => (value / MILLISECOND, "ms"),
            metric::LOCAL_MEMORY => (*value, "B"),
            metric::ENERGY => (*value, "J"),
            _ => (*value, ""),
        };
        json!({ "name": name, "value": value, "unit": unit })
    };
    let entry = |trial: &TrialSummary| {
        let invalidity = match trial.outcome.as_str() {
            "ok" => "correct",
            "infeasible" => "constraints",
            "build_failed" => "compile",
            "timed_out" => "timeout",
            "wrong_output" | "out_of_bounds" => "correctness",
            _ => "runtime",
        };
        json!({
            "configuration": trial.config,
            "objectives": objectives,
            "times": { "runtimes": trial.samples_ns.iter().map(|sample| *sample as f64 / MILLISECOND).collect::<Vec<_>>() },
            "invalidity": invalidity,
            "correctness": u8::from(trial.time_ns.is_some()),
            "measurements": trial.metrics.iter().map(measurement).collect::<Vec<_>>(),
        })
    };
    let metadata = json!({ "timeunit": "milliseconds", "task": result.task, "device": result.device });
    format!(
        "{}\n",
        json!({ "schema_version": "1.0.0", "metadata": metadata, "results": result.trials.iter().map(entry).collect::<Vec<_>>() })
    )
}

/// Several results share a table, with their task and device in front.
pub fn csv(results: &[&TaskTuning]) -> String {
    let trials = || results.iter().flat_map(|result| result.trials.iter().map(move |trial| (result, trial)));
    let parameters: IndexSet<_> = trials().flat_map(|(_, trial)| trial.config.keys()).collect();
    let metrics: IndexSet<_> =
        trials().flat_map(|(_, trial)| trial.metrics.keys()).filter(|name| *name != metric::TIME).collect();
    let (labels, mut bytes) = (if results.len() > 1 { 2 } else { 0 }, Vec::new());
    let (mut table, cell) = (ConfigurationTable::new(&mut bytes), ConfigurationTable::<Vec<u8>>::cell);
    let names = ["task", "device"].into_iter().take(labels).chain(parameters.iter().map(|name| name.as_str()));
    let header = names
        .chain(["time_ms", "status"])
        .chain(metrics.iter().map(|name| name.as_str()))
        .map(|name| cell(Value::string(name)));
    let rows = trials().map(|(result, trial)| {
        let names = [&result.task, &result.device].into_iter().take(labels).map(|name| cell(Value::string(name)));
        let values = parameters.iter().map(|name| trial.config.get(*name).copied().map(cell).unwrap_or_default());
        let time = trial.time_ns.map(|time| (time as f64 / MILLISECOND).to_string()).unwrap_or_default();
        let others = metrics.iter().map(|name| trial.metrics.get(*name).map(f64::to_string).unwrap_or_default());
        names.chain(values).chain([time, trial.outcome.clone()]).chain(others).collect::<Vec<_>>()
    });
    let written =
        [header.collect()].into_iter().chain(rows).try_for_each(|row| table.row(row.iter().map(String::as_str)));
    written.and_then(|()| table.finish()).expect("memory takes any write");
    String::from_utf8(bytes).expect("every cell is text")
}

//! Trials in the Open Autotuning Results format, version 1.0.0.

use cutset_model::metric;
use serde_json::{Value, json};

use super::milliseconds;
use crate::tune::{TaskTuning, TrialSummary};

pub fn t4(result: &TaskTuning) -> String {
    let objectives: Vec<_> = result.objectives.iter().map(|objective| objective.name.as_str()).collect();
    let entries: Vec<_> = result.trials.iter().map(|trial| entry(trial, &objectives)).collect();
    let metadata = json!({ "timeunit": "milliseconds", "task": result.task, "device": result.device });
    format!("{}\n", json!({ "schema_version": "1.0.0", "metadata": metadata, "results": entries }))
}

fn entry(trial: &TrialSummary, objectives: &[&str]) -> Value {
    let runtimes: Vec<_> = trial.samples_ns.iter().map(|sample| milliseconds(*sample as f64)).collect();
    let measurements: Vec<_> = trial.metrics.iter().map(|(name, value)| measurement(name, *value)).collect();
    json!({
        "configuration": trial.config,
        "objectives": objectives,
        "times": { "runtimes": runtimes },
        "invalidity": invalidity(&trial.outcome),
        "correctness": u8::from(trial.time_ns.is_some()),
        "measurements": measurements,
    })
}

fn measurement(name: &str, value: f64) -> Value {
    let unit = match name {
        metric::TIME => "ms",
        metric::LOCAL_MEMORY => "B",
        metric::ENERGY => "J",
        _ => "",
    };
    let value = if name == metric::TIME { milliseconds(value) } else { value };
    json!({ "name": name, "value": value, "unit": unit })
}

fn invalidity(outcome: &str) -> &'static str {
    match outcome {
        "ok" => "correct",
        "infeasible" => "constraints",
        "build_failed" => "compile",
        "timed_out" => "timeout",
        "wrong_output" | "out_of_bounds" => "correctness",
        _ => "runtime",
    }
}

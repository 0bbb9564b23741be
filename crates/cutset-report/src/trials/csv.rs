//! Trials as a CSV table.

use std::io;

use cutset_model::expr::Value;
use cutset_model::metric;
use indexmap::IndexSet;

use super::milliseconds;
use crate::table::{ConfigurationTable, metric_column, parameter_column};
use crate::tune::{TaskTuning, TrialSummary};

const LABELS: [&str; 2] = ["task", "device"];
const RESULTS: [&str; 2] = ["time_ms", "status"];

/// Several results share a table, with their task and device in front.
pub fn csv(results: &[&TaskTuning]) -> String {
    let mut bytes = Vec::new();
    write(results, &mut bytes).expect("memory takes any write");
    String::from_utf8(bytes).expect("every cell is text")
}

fn write(results: &[&TaskTuning], bytes: &mut Vec<u8>) -> io::Result<()> {
    let columns = Columns::of(results);
    let mut table = ConfigurationTable::new(bytes);
    table.row(columns.header().iter().map(String::as_str))?;
    for result in results {
        for trial in &result.trials {
            table.row(columns.row(result, trial).iter().map(String::as_str))?;
        }
    }
    table.finish()
}

struct Columns<'a> {
    has_labels: bool,
    parameters: IndexSet<&'a str>,
    /// All but the time.
    metrics: IndexSet<&'a str>,
}

impl<'a> Columns<'a> {
    fn of(results: &[&'a TaskTuning]) -> Self {
        let trials = || results.iter().flat_map(|result| &result.trials);
        let metrics = trials().flat_map(|trial| trial.metrics.keys()).map(String::as_str);
        Self {
            has_labels: results.len() > 1,
            parameters: trials().flat_map(|trial| trial.config.keys()).map(String::as_str).collect(),
            metrics: metrics.filter(|name| *name != metric::TIME).collect(),
        }
    }

    fn header(&self) -> Vec<String> {
        let labels: &[&str] = if self.has_labels { &LABELS } else { &[] };
        let fixed = [labels, &RESULTS].concat();
        let all_but_parameters: Vec<_> = fixed.iter().chain(&self.metrics).copied().collect();

        let mut names: Vec<_> = labels.iter().map(|label| label.to_string()).collect();
        names.extend(self.parameters.iter().map(|name| parameter_column(name, &all_but_parameters)));
        names.extend(RESULTS.map(str::to_owned));
        names.extend(self.metrics.iter().map(|name| metric_column(name, &fixed)));
        names.iter().map(|name| cell(Value::string(name))).collect()
    }

    fn row(&self, result: &TaskTuning, trial: &TrialSummary) -> Vec<String> {
        let mut cells = Vec::new();
        if self.has_labels {
            cells.extend([&result.task, &result.device].map(|name| cell(Value::string(name))));
        }
        cells.extend(self.parameters.iter().map(|name| trial.config.get(*name).copied().map(cell).unwrap_or_default()));
        cells.push(trial.time_ns.map(|time| milliseconds(time as f64).to_string()).unwrap_or_default());
        cells.push(trial.outcome.clone());
        cells.extend(self.metrics.iter().map(|name| trial.metrics.get(*name).map(f64::to_string).unwrap_or_default()));
        cells
    }
}

fn cell(value: Value) -> String {
    ConfigurationTable::<Vec<u8>>::cell(value)
}

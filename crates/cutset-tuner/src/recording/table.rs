//! A CSV table: a column for each parameter, `time_ms`, and `status` and other metrics if it has them.

use cutset_model::expr::Value;

use super::{ENERGY_NAMES, Outcome, Recording, measurement};
use crate::measurement::{self as trial, Measurement};

const TIME: &str = "time_ms";
/// They are about the tuner's own work, and no property of a configuration.
const OVERHEADS: [&str; 2] = ["compile_ms", "benchmark_ms"];

pub(super) fn read(text: &str) -> Outcome<Recording> {
    // A title, or a spreadsheet's `sep=;`, may stand above the header.
    let above = text.split_inclusive('\n').take_while(|line| !line.to_lowercase().contains(TIME));
    let (skipped, start) = above.fold((0, 0), |(lines, bytes), line| (lines + 1, bytes + line.len()));
    let header = text[start..].lines().next().ok_or("no line names a column `time_ms`")?;
    let delimiter = [b';', b'\t'].into_iter().find(|delimiter| header.as_bytes().contains(delimiter)).unwrap_or(b',');
    let mut table = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(&text.as_bytes()[start..]);
    let names = table.headers()?.clone();
    let find = |wanted: &str| names.iter().position(|column| column.eq_ignore_ascii_case(wanted));
    let (time, status) = (find(TIME).ok_or("its header names no column `time_ms`")?, find("status"));
    // Spreadsheets put semicolons between cells where numbers have a decimal comma.
    let as_number =
        |cell: &str| if delimiter == b';' { cell.replacen(',', ".", 1) } else { cell.to_owned() }.parse::<f64>().ok();
    let value = |cell: &str| match Value::from_bare(cell) {
        // The apostrophe is what kept a spreadsheet from running the text.
        Value::Str(text) => as_number(text)
            .filter(|_| text.contains(','))
            .map_or_else(|| Value::string(text.strip_prefix('\'').unwrap_or(text)), Value::Float),
        other => other,
    };
    // Before the time, only an energy is taken for a metric, so that a parameter which the model lacks is noticed.
    let (settings, others): (Vec<_>, Vec<_>) = (0..names.len())
        .filter(|at| *at != time && Some(*at) != status && !OVERHEADS.contains(&&names[*at]))
        .partition(|at| *at < time && !ENERGY_NAMES.contains(&&names[*at]));
    let columns = || settings.iter().chain(&others).copied();
    let mut rows = Vec::new();
    for record in table.records() {
        let record = record?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let located =
            |cause: String| format!("line {}: {cause}", skipped + record.position().map_or(0, csv::Position::line));
        if record.len() <= time.max(status.unwrap_or(0)) || record.iter().skip(names.len()).any(|cell| !cell.is_empty())
        {
            return Err(located(format!("it has {} cells, and the header has {}", record.len(), names.len())).into());
        }
        let others = others.iter().filter_map(|at| Some((&names[*at], as_number(record.get(*at)?)?)));
        let measurement = match outcome(&record[time], status.map_or("", |at| &record[at])).map_err(located)? {
            trial::Outcome::Ok => as_number(&record[time])
                .and_then(|milliseconds| measurement(milliseconds * 1e6, others))
                .ok_or_else(|| located(format!("`{}` is not a time in milliseconds", &record[time])))?,
            failure => Measurement::failed(failure, String::new()),
        };
        rows.push((columns().map(|at| value(record.get(at).unwrap_or(""))).collect(), measurement));
    }
    Ok(Recording {
        columns: columns().map(|at| names[at].to_owned()).collect(),
        spare_columns: others.len(),
        rows,
        ..Recording::default()
    })
}

fn outcome(time: &str, status: &str) -> Result<trial::Outcome, String> {
    match (status.to_lowercase().as_str(), time) {
        ("compile", _) => Ok(trial::Outcome::BuildFailed),
        ("runtime", _) | ("", "") => Ok(trial::Outcome::LaunchFailed),
        ("", _) => Ok(trial::Outcome::Ok),
        (other, _) => serde_json::from_value(other.into())
            .map_err(|_| format!("the status `{status}` is not ok, compile or runtime")),
    }
}

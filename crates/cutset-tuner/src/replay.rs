//! A recording in place of a device.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::space::{Configuration, Space};
use cutset_model::units::Nanos;
use cutset_space::Index;
use rustc_hash::FxHashMap;

use crate::measurement::{Measurement, Outcome};
use crate::search::{Bench, search};
use crate::strategy::Candidates;
use crate::study::{Reference, Study};
use crate::{Error, Options};

const MAX_BYTES: u64 = 1 << 30;

/// A CSV table, gzipped or not: a column for each parameter, then `time_ms`, and optionally `status`.
pub struct Recording {
    name: String,
    columns: Vec<String>,
    rows: Vec<(Vec<Value>, Measurement)>,
}

impl Recording {
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        let name = path.display().to_string();
        Self::read(path, &name).map_err(|cause| format!("{name}: {cause}").into())
    }

    fn read(path: &Path, name: &str) -> Result<Self, Box<dyn std::error::Error>> {
        let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
        let is_packed = path.extension().is_some_and(|extension| extension == "gz");
        let source: Box<dyn Read> =
            if is_packed { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) };
        if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(format!("it is past the limit of {} GiB", MAX_BYTES >> 30).into());
        }
        let header = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let delimiter = [b';', b'\t'].into_iter().find(|delimiter| header.contains(delimiter)).unwrap_or(b',');
        let mut table = csv::ReaderBuilder::new().delimiter(delimiter).trim(csv::Trim::All).from_reader(&bytes[..]);
        let mut columns: Vec<_> = table.headers()?.iter().map(str::to_owned).collect();
        let find = |wanted: &str| columns.iter().position(|column| column.eq_ignore_ascii_case(wanted));
        let (time, status) = (find("time_ms").ok_or("its first line names no column `time_ms`")?, find("status"));
        columns.truncate(time);
        let mut rows = Vec::new();
        for record in table.records() {
            let record = record?;
            if record.iter().all(str::is_empty) {
                continue;
            }
            let line = record.position().map_or(0, csv::Position::line);
            let measurement = measurement(&record[time], status.map_or("", |at| &record[at]))
                .map_err(|cause| format!("line {line}: {cause}"))?;
            rows.push((record.iter().take(time).map(Value::from_bare).collect(), measurement));
        }
        Ok(Self { name: name.to_owned(), columns, rows })
    }

    /// Searches the feasible configurations that the recording covers.
    pub fn tune(&self, kernel: &Kernel, index: &Arc<Index>, options: &Options) -> Result<Study, Error> {
        let mut bench = Replay { rows: self.rows_in(index)?, submitted: None };
        let mut only: Vec<_> = bench.rows.keys().cloned().collect();
        only.sort_unstable();
        let candidates = Candidates { index: index.clone(), only: Some(only) };
        let (baseline, mut trials) =
            (kernel.baseline.as_ref().and_then(|values| index.space().locate(values)), Vec::new());
        match search(&candidates, baseline.as_ref(), options, &mut bench, &mut trials, &mut |_| Ok(())) {
            Ok(()) | Err(Error::Interrupted) => Ok(Study {
                index: index.clone(),
                trials,
                baseline,
                reference: Reference::Recording,
                timer_resolution: 1,
            }),
            Err(error) => Err(error),
        }
    }

    fn rows_in(&self, index: &Index) -> Result<FxHashMap<Configuration, &Measurement>, Diagnostics> {
        let Space { parameters, .. } = index.space();
        let mistake = |message: String| Diagnostic::error(format!("{}: {message}", self.name));
        let columns: Vec<_> = parameters
            .iter()
            .map(|parameter| self.columns.iter().position(|column| *column == parameter.name))
            .collect();
        if let Some((missing, _)) =
            parameters.iter().zip(&columns).find(|(parameter, column)| column.is_none() && parameter.values.len() > 1)
        {
            return Err(
                mistake(format!("there is no column for the parameter `{}` before `time_ms`", missing.name)).into()
            );
        }
        let varies = |at: &usize| self.rows.iter().any(|(values, _)| values[*at] != self.rows[0].0[*at]);
        if let Some(extra) = (0..self.columns.len()).filter(|at| !columns.contains(&Some(*at))).find(varies) {
            return Err(mistake(format!(
                "the column `{}` varies, but it is not a parameter of the model",
                self.columns[extra]
            ))
            .into());
        }
        let located = self.rows.iter().filter_map(|(values, measurement)| {
            let positions = parameters
                .iter()
                .zip(&columns)
                .map(|(parameter, column)| column.map_or(Some(0), |at| parameter.position(values[at])));
            Some((Configuration(positions.collect::<Option<_>>()?), measurement))
                .filter(|(configuration, _)| index.contains(configuration))
        });
        let rows: FxHashMap<_, _> = located.collect();
        if rows.is_empty() && !index.is_empty() {
            Err(mistake("none of its rows is a feasible configuration".into()).into())
        } else {
            Ok(rows)
        }
    }
}

fn measurement(time_ms: &str, status: &str) -> Result<Measurement, String> {
    let outcome = match (status.to_lowercase().as_str(), time_ms) {
        ("compile", _) => Outcome::BuildFailed,
        ("runtime", _) | ("", "") => Outcome::LaunchFailed,
        ("", _) => Outcome::Ok,
        (other, _) => serde_json::from_value(other.into())
            .map_err(|_| format!("the status `{status}` is not ok, compile or runtime"))?,
    };
    if outcome != Outcome::Ok {
        return Ok(Measurement::failed(outcome, String::new()));
    }
    let time = time_ms.parse().ok().filter(|time| (0.0..1e12).contains(time));
    let time: f64 =
        time.ok_or_else(|| format!("`{time_ms}` is not a time in milliseconds, with a point for decimals"))?;
    Ok(Measurement { samples: vec![(time * 1e6).round() as Nanos], ..Measurement::default() })
}

struct Replay<'a> {
    rows: FxHashMap<Configuration, &'a Measurement>,
    submitted: Option<Configuration>,
}

impl Bench for Replay<'_> {
    fn capacity(&self) -> usize {
        1
    }

    fn submit(&mut self, configuration: Configuration) -> Result<(), Error> {
        self.submitted = Some(configuration);
        Ok(())
    }

    fn next(&mut self, _: Option<Nanos>) -> Result<(Configuration, Option<Measurement>), Error> {
        let configuration = self.submitted.take().expect("the search submits before it waits");
        let measurement = self.rows[&configuration].clone();
        Ok((configuration, Some(measurement)))
    }
}

//! Measurements that were made before, by any tuner: a CSV table, T4 results, or Kernel Tuner's or KTT's own JSON.

mod json;
mod table;

use std::io::Read;
use std::path::Path;

use cutset_model::diagnostic::Diagnostics;
use cutset_model::expr::Value;
use cutset_model::metric;
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_space::Index;
use indexmap::{IndexMap, IndexSet};

use crate::measurement::Measurement;

const MAX_BYTES: u64 = 1 << 30;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// What recordings call the energy of one run, in joules.
const ENERGY_NAMES: [&str; 5] = [metric::ENERGY, "energy_j", "nvml_energy", "ps_energy", "pmt_energy"];

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Debug, Default)]
pub struct Recording {
    pub name: String,
    /// Whether the file ends before it should, as an interrupted tuner leaves it. Its whole entries count.
    pub is_cut_short: bool,
    columns: Vec<String>,
    /// So many of the last columns are metrics, unless the model has parameters of their names.
    spare_columns: usize,
    rows: Vec<(Vec<Value>, Measurement)>,
}

impl Recording {
    /// It may be gzipped.
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        let name = path.display().to_string();
        Self::read(path)
            .map(|recording| Self { name: name.clone(), ..recording })
            .map_err(|cause| format!("{name}: {cause}").into())
    }

    fn read(path: &Path) -> Outcome<Self> {
        let mut bytes = limited(std::fs::File::open(path)?)?;
        if bytes.starts_with(&GZIP_MAGIC) {
            bytes = limited(flate2::read::MultiGzDecoder::new(&bytes[..]))?;
        }
        let text = str::from_utf8(&bytes)
            .map_err(|_| "it is not UTF-8 text; save it as UTF-8")?
            .trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('{') { json::read(text) } else { table::read(text) }
    }

    /// The time, and every other metric that a correct row has.
    pub(crate) fn metrics(&self) -> Vec<&str> {
        let names = self.rows.iter().flat_map(|(_, measurement)| measurement.metrics.keys().map(String::as_str));
        [metric::TIME].into_iter().chain(names).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// The rows that are feasible configurations. Of two for one, the later counts.
    pub(crate) fn rows_in(&self, index: &Index) -> Result<IndexMap<Configuration, Measurement>, Diagnostics> {
        let (parameters, mistake) =
            (&index.space().parameters, |message: String| Err(format!("{}: {message}", self.name).into()));
        let column = |name: &str| {
            let exact = self.columns.iter().position(|column| column == name);
            let is_free = |column: &String| parameters.iter().all(|parameter| parameter.name != *column);
            exact
                .or_else(|| self.columns.iter().position(|column| column.eq_ignore_ascii_case(name) && is_free(column)))
        };
        let columns: Vec<_> = parameters.iter().map(|parameter| column(&parameter.name)).collect();
        if let Some((missing, _)) =
            parameters.iter().zip(&columns).find(|(parameter, column)| column.is_none() && parameter.values.len() > 1)
        {
            return mistake(format!("it has no parameter `{}`; its own are {}", missing.name, self.columns.join(", ")));
        }
        let varies = |at: &usize| self.rows.iter().any(|(values, _)| values[*at] != self.rows[0].0[*at]);
        let settings = 0..self.columns.len() - self.spare_columns;
        if let Some(extra) = settings.filter(|at| !columns.contains(&Some(*at))).find(varies) {
            return mistake(format!(
                "the column `{}` varies, but it is not a parameter of the model",
                self.columns[extra]
            ));
        }
        let located = self.rows.iter().filter_map(|(values, measurement)| {
            let positions = parameters
                .iter()
                .zip(&columns)
                .map(|(parameter, column)| column.map_or(Some(0), |at| parameter.position(values[at])));
            let configuration =
                positions.collect::<Option<_>>().map(Configuration).filter(|own| index.contains(own))?;
            let mut measurement = measurement.clone();
            measurement.metrics.retain(|name, _| columns.iter().flatten().all(|at| self.columns[*at] != *name));
            Some((configuration, measurement))
        });
        let rows: IndexMap<_, _> = located.collect();
        if rows.is_empty() && !index.is_empty() {
            mistake("none of its rows is a feasible configuration".into())
        } else {
            Ok(rows)
        }
    }
}

fn limited(source: impl Read) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(format!("it is past the limit of {} GiB", MAX_BYTES >> 30).into());
    }
    Ok(bytes)
}

/// A correct row. `time` is in nanoseconds.
fn measurement<'a>(time: f64, others: impl Iterator<Item = (&'a str, f64)>) -> Option<Measurement> {
    let mut metrics = IndexMap::new();
    for (name, value) in others.filter(|(name, value)| value.is_finite() && *name != metric::TIME) {
        metrics.entry(if ENERGY_NAMES.contains(&name) { metric::ENERGY } else { name }.to_owned()).or_insert(value);
    }
    (0.0..1e18).contains(&time).then(|| Measurement {
        samples: vec![time.round() as Nanos],
        metrics,
        ..Measurement::default()
    })
}

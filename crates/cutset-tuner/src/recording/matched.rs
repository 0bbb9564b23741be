//! The rows of a recording that are configurations of one space, held compactly.

use std::ops::Range;
use std::sync::Arc;

use cutset_model::metric;
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_store::{Measurement, Outcome, WorkerTime};
use indexmap::IndexSet;

use super::error::{MAX_NAMES, ReadError};
use super::notes::{Concern, Notes, Place};
use super::row::RowResult;
use crate::configuration_list::{ConfigurationList, RowId};
use crate::precedent::{Precedent, PrecedentTrial};

/// A recording as one space sees it.
pub(crate) struct MatchedRows {
    pub configurations: Arc<ConfigurationList>,
    /// There is one row for each distinct configuration, in the order of the configurations.
    pub sorted_rows: Vec<RowId>,
    results: Results,
}

/// The result of each row, in the order of the file.
#[derive(Default)]
pub(super) struct Results {
    rows: Vec<CompactResult>,
    metric_names: IndexSet<String>,
    metrics: Vec<CompactMetric>,
}

#[derive(Clone)]
struct CompactResult {
    place: Place,
    outcome: Outcome,
    time: Nanos,
    spread: Nanos,
    spent: WorkerTime,
    /// The row's part of [`Results::metrics`].
    metrics: Range<u32>,
}

struct CompactMetric {
    /// A position in [`Results::metric_names`].
    name: usize,
    value: f64,
}

impl MatchedRows {
    /// Of two rows for one configuration, the later counts, and `notes` hears of it.
    pub(super) fn new(
        configurations: ConfigurationList,
        mut results: Results,
        notes: &mut Notes,
    ) -> Result<Self, ReadError> {
        let noun = notes.counting().singular();
        let is_same = |a: &RowId, b: &RowId| configurations.positions(*a) == configurations.positions(*b);
        let mut sorted_rows = configurations.sorted_rows()?;
        for equal_rows in sorted_rows.chunk_by(is_same) {
            let first = equal_rows[0] as usize;
            for later in &equal_rows[1..] {
                let later = results.rows[*later as usize].clone();
                let replaced = results.rows[first].place;
                notes.row(Concern::Repeated, later.place, || Some(format!("repeats {noun} {replaced}")));
                results.rows[first] = later;
            }
        }
        sorted_rows.dedup_by(|a, b| is_same(a, b));
        Ok(Self { configurations: Arc::new(configurations), sorted_rows, results })
    }

    /// Returns the names of the time, and of every other metric that a correct row has.
    pub fn metric_names(&self) -> Vec<&str> {
        std::iter::once(metric::TIME).chain(self.results.metric_names.iter().map(String::as_str)).collect()
    }

    /// Whether every correct row has this metric.
    pub fn always_has(&self, name: &str) -> bool {
        let Some(name) = self.results.metric_names.get_index_of(name) else { return false };
        let rows = self.sorted_rows.iter().map(|row| &self.results.rows[*row as usize]);
        let mut correct = rows.filter(|row| row.outcome == Outcome::Ok);
        correct.all(|row| self.results.metrics_of(row).iter().any(|metric| metric.name == name))
    }

    /// Returns what the recording says of a configuration, if it has a row for it.
    pub fn measurement(&self, configuration: &Configuration) -> Option<Measurement> {
        let row = &self.results.rows[self.configurations.find(&self.sorted_rows, configuration)? as usize];
        if row.outcome != Outcome::Ok {
            return Some(Measurement { spent: row.spent, ..Measurement::failed(row.outcome, String::new()) });
        }
        let mut measurement = Measurement { samples: vec![row.time], spent: row.spent, ..Measurement::default() };
        for metric in self.results.metrics_of(row) {
            measurement.metrics.entry(self.results.metric_names[metric.name].clone()).or_insert(metric.value);
        }
        if row.spread > 0 {
            measurement.noise.insert(metric::TIME.to_owned(), row.spread as f64);
        }
        Some(measurement)
    }

    /// Keeps only the times, in the order of the file.
    pub fn into_precedent(mut self) -> Precedent {
        self.sorted_rows.sort_unstable();
        let trial = |&row: &RowId| {
            let CompactResult { outcome, time, .. } = self.results.rows[row as usize];
            PrecedentTrial { row, time: (outcome == Outcome::Ok && time > 0).then_some(time) }
        };
        Precedent { trials: self.sorted_rows.iter().map(trial).collect(), configurations: self.configurations }
    }
}

impl Results {
    pub fn push(&mut self, place: Place, result: &RowResult) -> Result<(), ReadError> {
        let start = self.metrics.len() as u32;
        self.metrics.try_reserve(result.metrics.len())?;
        for metric in &result.metrics {
            let name = self.position_of(metric.name)?;
            self.metrics.push(CompactMetric { name, value: metric.value });
        }
        let metrics = start..self.metrics.len() as u32;
        let &RowResult { outcome, time, spread, spent, .. } = result;
        self.rows.try_reserve(1)?;
        self.rows.push(CompactResult { place, outcome, time, spread, spent, metrics });
        Ok(())
    }

    /// Returns the position of a metric's name, and gives a new one the next.
    fn position_of(&mut self, name: &str) -> Result<usize, ReadError> {
        match self.metric_names.get_index_of(name) {
            Some(position) => Ok(position),
            None if self.metric_names.len() == MAX_NAMES => Err(ReadError::too_many("metrics", MAX_NAMES)),
            None => Ok(self.metric_names.insert_full(name.to_owned()).0),
        }
    }

    fn metrics_of(&self, row: &CompactResult) -> &[CompactMetric] {
        &self.metrics[row.metrics.start as usize..row.metrics.end as usize]
    }
}

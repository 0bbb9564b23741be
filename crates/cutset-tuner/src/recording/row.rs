//! One row of a recording as its file has it, whatever the format, before any model is applied to it.

use std::borrow::Cow;

use cutset_model::metric;
use cutset_model::units::Nanos;
use cutset_store::{Outcome, WorkerTime};

use super::error::ReadError;
use super::notes::{Concern, Notes, Place};

pub(super) const MILLISECOND: f64 = 1e6;
/// A time must stay well within the range of [`Nanos`].
const MAX_TIME: f64 = 1e18;
/// Recordings have these names for the energy of one run, in joules.
pub(super) const ENERGY_NAMES: [&str; 5] = [metric::ENERGY, "energy_j", "nvml_energy", "ps_energy", "pmt_energy"];

/// Reads the rows of one file.
pub(super) trait RowReader: Send + Sync {
    /// Returns the columns that may be parameters.
    fn columns(&self) -> &[Column];

    /// Returns what there is to warn of before any row is read.
    fn notes(&self) -> Notes;

    /// Returns the metric that the file's tuner searched for, if it says so and that is not the time.
    fn other_objective(&self) -> Option<&str> {
        None
    }

    /// Returns what follows the message about a column that varies and is no parameter.
    fn advice_on_a_stray_column(&self) -> &'static str {
        ""
    }

    /// Shows each row to `visit`. `is_parameter` says of each column whether the model has claimed it.
    fn read(&self, is_parameter: &[bool], visit: &mut dyn FnMut(Row) -> Result<(), ReadError>)
    -> Result<(), ReadError>;
}

pub(super) struct Column {
    pub name: String,
    /// Whether the file means it as a parameter. If the model has none of its name, it may not vary.
    pub is_setting: bool,
}

pub(super) struct Row<'a> {
    pub place: Place,
    /// There is a cell for each column. It is `None` if the row has a parameter that is no column.
    pub cells: Option<Vec<Cow<'a, str>>>,
    pub result: RowResult<'a>,
}

/// What a row says about its configuration.
#[derive(Default)]
pub(super) struct RowResult<'a> {
    pub outcome: Outcome,
    pub time: Nanos,
    pub spread: Nanos,
    /// What the trial took its tuner.
    pub spent: WorkerTime,
    pub metrics: Vec<RowMetric<'a>>,
    /// The names of the fields that have a value and are not read.
    pub unread: Vec<&'a str>,
    /// Why the row is not taken as the file has it.
    pub concern: Option<Concern>,
}

pub(super) struct RowMetric<'a> {
    pub name: &'a str,
    pub value: f64,
}

impl<'a> RowResult<'a> {
    pub fn failed(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }

    /// Makes the result of a row that claims to be correct, but cannot be taken as that.
    pub fn doubtful(concern: Concern) -> Self {
        Self { concern: Some(concern), ..Self::failed(Outcome::LaunchFailed) }
    }

    /// Makes a correct result, unless the number is no time.
    pub fn timed(nanoseconds: f64) -> Option<Self> {
        (0.0..MAX_TIME).contains(&nanoseconds).then(|| Self { time: nanoseconds.round() as Nanos, ..Self::default() })
    }

    /// Adds a metric. One that is not finite has no value.
    pub fn add_metric(&mut self, name: &'a str, value: f64) {
        if value.is_finite() && name != metric::TIME {
            self.metrics.push(RowMetric { name, value });
        }
    }

    /// Renames the first energy to `energy`, unless a metric already has that name.
    pub fn name_the_energy(&mut self) {
        if self.metrics.iter().all(|own| own.name != metric::ENERGY)
            && let Some(energy) = self.metrics.iter_mut().find(|own| ENERGY_NAMES.contains(&own.name))
        {
            energy.name = metric::ENERGY;
        }
    }
}

/// Takes milliseconds. A number that is no time counts as nothing.
pub(super) fn spent(building: Option<f64>, timing: Option<f64>) -> WorkerTime {
    let nanos = |given: Option<f64>| RowResult::timed(given.unwrap_or(0.0) * MILLISECOND).map_or(0, |own| own.time);
    WorkerTime { building: nanos(building), verifying: 0, timing: nanos(timing) }
}

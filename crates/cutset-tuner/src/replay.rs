//! Searches recordings in place of devices.

use std::sync::Arc;
use std::time::Duration;

use cutset_model::device::Device;
use cutset_model::kernel::Kernel;
use cutset_model::metric::{LOCAL_MEMORY, MEASURED};
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_space::Index;
use cutset_store::Reference;
use indexmap::IndexMap;

use crate::bench::{Bench, BenchResult, Capacity};
use crate::candidates::Candidates;
use crate::error::TuneError;
use crate::goals::Goals;
use crate::options::TunerOptions;
use crate::precedent::Precedent;
use crate::progress::Progress;
use crate::recording::{MatchedRows, Recording};
use crate::search::Search;
use crate::steering::{Prospect, Quota, Searches};
use crate::study::Study;
use crate::task_tuning::TaskOnDevice;
use crate::trial::Trial;

/// A recording does not say how fine its timer was.
const TIMER_RESOLUTION: Nanos = 1;

/// A search for each recording, among the feasible configurations that it covers.
pub struct Replays<'a> {
    options: &'a TunerOptions,
    progress: &'a dyn Progress,
    searches: IndexMap<TaskOnDevice, Replay<'a>>,
}

struct Replay<'a> {
    kernel: &'a Kernel,
    rows: MatchedRows,
    candidates: Candidates,
    goals: Goals,
    baseline: Option<Configuration>,
    /// Those of the options' recordings.
    precedents: Vec<Precedent>,
    trials: Vec<Trial>,
}

impl<'a> Replays<'a> {
    pub fn new(options: &'a TunerOptions, progress: &'a dyn Progress) -> Self {
        Self { options, progress, searches: IndexMap::new() }
    }

    pub fn add(
        &mut self,
        place: TaskOnDevice,
        recording: &Recording,
        kernel: &'a Kernel,
        device: &Device,
        index: &Arc<Index>,
    ) -> Result<(), TuneError> {
        let Self { options, progress, .. } = *self;
        let precedents = Recording::precedents(&options.precedents, index, &options.stop, progress)?;
        let rows = recording.rows_in(index, &options.stop, progress)?;
        let goals = goals(recording, &rows, kernel, device, options)?;
        if let Some(objective) = recording.other_objective().filter(|_| options.objectives.is_default()) {
            let name = recording.name();
            progress
                .warn(&format!("{name} was tuned for `{objective}`; this search is for time, unless --metrics says"));
        }
        let candidates = Candidates::listed(index, &rows.configurations, &rows.sorted_rows, options.shard);
        let baseline = kernel.baseline.as_ref().and_then(|values| index.space().locate(values));
        self.searches
            .insert(place, Replay { kernel, rows, candidates, goals, baseline, precedents, trials: Vec::new() });
        Ok(())
    }

    /// Runs every search until it has the quota. After an interruption they keep their trials so far.
    pub fn search_all(&mut self, quota: Quota) -> Result<(), TuneError> {
        for place in self.searches.keys().copied().collect::<Vec<_>>() {
            match self.search(place, quota) {
                Ok(()) | Err(TuneError::Interrupted) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn study(&self, place: TaskOnDevice) -> Study {
        let Replay { candidates, trials, baseline, goals, .. } = &self.searches[&place];
        let trials = trials.clone();
        Study::new(&candidates.index, trials, baseline.clone(), Reference::Recording, TIMER_RESOLUTION, goals.clone())
    }

    fn search(&mut self, place: TaskOnDevice, quota: Quota) -> Result<(), TuneError> {
        let mut trials = std::mem::take(&mut self.searches[&place].trials);
        let mut bench = RecordedBench { rows: &self.searches[&place].rows, submitted: None, skipped_time: 0 };
        let ending = self.with_search(place, quota, |search| search.run(&mut bench, &mut trials, &mut |_| Ok(())));
        self.searches[&place].trials = trials;
        ending
    }

    fn with_search<T>(&self, place: TaskOnDevice, quota: Quota, work: impl FnOnce(&Search) -> T) -> T {
        let own = &self.searches[&place];
        let mut precedents = own.precedents.clone();
        // On devices, the store would have the kernel's other searches.
        if self.options.uses_stored_precedents {
            let others = self.searches.iter().filter(|(other, _)| **other != place).map(|(_, other)| other);
            precedents
                .extend(others.filter(|other| other.kernel.name == own.kernel.name).map(|other| own.view_of(other)));
        }
        work(&Search {
            options: self.options,
            candidates: &own.candidates,
            budget: self.options.trials_among(&own.rows.sorted_rows.len().into()).min(quota.trials),
            time: quota.time_within(self.options),
            reference: None,
            baseline: own.baseline.as_ref(),
            goals: &own.goals,
            precedents: &precedents,
        })
    }
}

impl Searches for Replays<'_> {
    fn extend(&mut self, place: TaskOnDevice, quota: Quota) -> Result<Prospect, TuneError> {
        self.search(place, quota)?;
        let trials = &self.searches[&place].trials;
        Ok(self.with_search(place, quota, |search| Prospect::of(search, trials, Capacity::ONE)))
    }

    fn skipped_time(&self) -> Duration {
        let trials = self.searches.values().flat_map(|search| &search.trials);
        Duration::from_nanos(trials.map(|trial| trial.measurement.spent.total()).fold(0, Nanos::saturating_add))
    }
}

impl Replay<'_> {
    fn view_of(&self, other: &Self) -> Precedent {
        let space = self.candidates.index.space();
        let time = |trial: &Trial| {
            let settings = other.candidates.index.space().settings(&trial.configuration);
            Some((space.locate_settings(&settings)?, trial.measurement.competing_time()))
        };
        Precedent::new(space.parameters.len(), other.trials.iter().filter_map(time))
    }
}

/// Returns the objectives, if the recording has all that they are worked out from.
fn goals(
    recording: &Recording,
    rows: &MatchedRows,
    kernel: &Kernel,
    device: &Device,
    options: &TunerOptions,
) -> Result<Goals, TuneError> {
    let recorded = rows.metric_names();
    let mut offered = recorded.clone();
    if options.objectives.is_default() && !rows.always_has(LOCAL_MEMORY) {
        // As the front's second axis by default, it would keep the rows that lack it from winning.
        offered.retain(|name| *name != LOCAL_MEMORY);
    }
    let goals = Goals::new(&options.objectives.on(device), kernel, device, &offered)?;
    if let Some(lacking) = MEASURED.iter().find(|name| goals.needs(name) && !recorded.contains(name)) {
        let message = format!("{} has no `{lacking}`; it has: {}", recording.name(), recorded.join(", "));
        return Err(TuneError::Input(message.into()));
    }
    Ok(goals)
}

/// Answers each configuration at once, with its row.
struct RecordedBench<'a> {
    rows: &'a MatchedRows,
    submitted: Option<Configuration>,
    skipped_time: Nanos,
}

impl Bench for RecordedBench<'_> {
    fn capacity(&self) -> Capacity {
        Capacity::ONE
    }

    fn submit(&mut self, configuration: Configuration) -> Result<(), TuneError> {
        self.submitted = Some(configuration);
        Ok(())
    }

    fn next(&mut self, _: Option<Nanos>) -> Result<BenchResult, TuneError> {
        let configuration = self.submitted.take().expect("the search submits before it waits");
        let measurement = self.rows.measurement(&configuration).expect("every candidate has a row");
        self.skipped_time = self.skipped_time.saturating_add(measurement.spent.total());
        Ok(BenchResult::Measured(Box::new(Trial { configuration, measurement })))
    }

    fn skipped_time(&self) -> Duration {
        Duration::from_nanos(self.skipped_time)
    }
}

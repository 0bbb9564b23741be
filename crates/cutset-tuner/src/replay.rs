//! Searches a recording in place of a device.

use std::sync::Arc;

use cutset_model::device::Device;
use cutset_model::kernel::Kernel;
use cutset_model::metric::{LOCAL_MEMORY, MEASURED};
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_space::Index;
use cutset_store::Reference;

use crate::bench::{Bench, BenchResult, Capacity};
use crate::candidates::Candidates;
use crate::error::TuneError;
use crate::goals::Goals;
use crate::options::TunerOptions;
use crate::progress::Progress;
use crate::recording::{MatchedRows, Recording};
use crate::search::Search;
use crate::study::Study;
use crate::trial::Trial;

/// A recording does not say how fine its timer was.
const TIMER_RESOLUTION: Nanos = 1;

/// Searches the feasible configurations that a recording covers. After an interruption it returns the trials so far.
pub fn replay(
    recording: &Recording,
    kernel: &Kernel,
    device: &Device,
    index: &Arc<Index>,
    options: &TunerOptions,
    progress: &dyn Progress,
) -> Result<Study, TuneError> {
    let precedents = Recording::precedents(&options.precedents, index, &options.stop, progress)?;
    let rows = recording.rows_in(index, &options.stop, progress)?;
    let goals = goals(recording, &rows, kernel, device, options)?;
    if let Some(objective) = recording.other_objective().filter(|_| options.objectives.is_default()) {
        let name = recording.name();
        progress.warn(&format!("{name} was tuned for `{objective}`; this search is for time, unless --metrics says"));
    }

    let baseline = kernel.baseline.as_ref().and_then(|values| index.space().locate(values));
    let search = Search {
        options,
        candidates: &Candidates::listed(index, &rows.configurations, &rows.sorted_rows, options.shard),
        budget: options.trials_among(&rows.sorted_rows.len().into()),
        reference: None,
        baseline: baseline.as_ref(),
        goals: &goals,
        precedents: &precedents,
    };
    let mut trials = Vec::new();
    match search.run(&mut RecordedBench { rows: &rows, submitted: None }, &mut trials, &mut |_| Ok(())) {
        Ok(()) | Err(TuneError::Interrupted) => {}
        Err(error) => return Err(error),
    }
    Ok(Study::new(index, trials, baseline, Reference::Recording, TIMER_RESOLUTION, goals))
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
    let goals = Goals::new(&options.objectives, kernel, device, &offered)?;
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
}

impl Bench for RecordedBench<'_> {
    fn capacity(&self) -> Capacity {
        Capacity { at_once: 1, queued: 0 }
    }

    fn submit(&mut self, configuration: Configuration) -> Result<(), TuneError> {
        self.submitted = Some(configuration);
        Ok(())
    }

    fn next(&mut self, _: Option<Nanos>) -> Result<BenchResult, TuneError> {
        let configuration = self.submitted.take().expect("the search submits before it waits");
        let measurement = self.rows.measurement(&configuration).expect("every candidate has a row");
        Ok(BenchResult::Measured(Box::new(Trial { configuration, measurement })))
    }
}

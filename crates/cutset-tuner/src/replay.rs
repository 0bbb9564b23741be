//! A recording in place of a device.

use std::sync::Arc;

use cutset_model::device::Device;
use cutset_model::kernel::Kernel;
use cutset_model::metric::MEASURED;
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_space::Index;
use indexmap::IndexMap;

use crate::candidates::Candidates;
use crate::goals::Goals;
use crate::measurement::Measurement;
use crate::recording::Recording;
use crate::search::{Bench, Search, recorded_precedents};
use crate::study::{Reference, Study};
use crate::{TuneError, TunerOptions};

impl Recording {
    /// Searches the feasible configurations that the recording covers.
    pub fn tune(
        &self,
        kernel: &Kernel,
        device: &Device,
        index: &Arc<Index>,
        options: &TunerOptions,
    ) -> Result<Study, TuneError> {
        let (mut bench, has) = (Replay { rows: self.rows_in(index)?, submitted: None }, self.metrics());
        let goals = Goals::new(&options.objectives, kernel, device, &has)?;
        if let Some(lacking) = MEASURED.iter().find(|name| goals.needs(name) && !has.contains(name)) {
            return Err(TuneError::Input(
                format!("{} has no `{lacking}`; it has: {}", self.name, has.join(", ")).into(),
            ));
        }
        let candidates = Candidates::listed(index, bench.rows.keys().cloned().collect(), options.shard);
        let (baseline, mut trials) =
            (kernel.baseline.as_ref().and_then(|values| index.space().locate(values)), Vec::new());
        let search = Search {
            budget: options.shard.share_of(options.budget.of(&bench.rows.len().into())),
            candidates: &candidates,
            baseline: baseline.as_ref(),
            goals: &goals,
            precedents: recorded_precedents(options, index)?,
        };
        match search.run(options, &mut bench, &mut trials, &mut |_| Ok(())) {
            Ok(()) | Err(TuneError::Interrupted) => {
                Ok(Study::new(index, trials, baseline, Reference::Recording, 1, goals))
            }
            Err(error) => Err(error),
        }
    }
}

struct Replay {
    rows: IndexMap<Configuration, Measurement>,
    submitted: Option<Configuration>,
}

impl Bench for Replay {
    fn capacity(&self) -> [usize; 2] {
        [1, 0]
    }

    fn submit(&mut self, configuration: Configuration) -> Result<(), TuneError> {
        self.submitted = Some(configuration);
        Ok(())
    }

    fn next(&mut self, _: Option<Nanos>) -> Result<(Configuration, Option<Measurement>), TuneError> {
        let configuration = self.submitted.take().expect("the search submits before it waits");
        let measurement = self.rows[&configuration].clone();
        Ok((configuration, Some(measurement)))
    }
}

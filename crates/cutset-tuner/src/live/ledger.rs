//! The stored trials of one task on one device, as the model now sees them.

use std::sync::Arc;

use cutset_model::device::Device;
use cutset_model::kernel::Kernel;
use cutset_model::launch::Launch;
use cutset_model::metric::ENERGY;
use cutset_model::model::{Model, TaskId};
use cutset_model::space::Configuration;
use cutset_space::Index;

use super::keys;
use super::worker::{Site, deadlines};
use crate::Error;
use crate::measurement::{Outcome, Trial};
use crate::store::{Store, StoredTrial, StudyId};
use crate::strategy::Precedent;

const MAX_PRECEDENTS: u32 = 8;

pub(super) struct Ledger<'a> {
    pub model: &'a Model,
    pub task: TaskId,
    pub kernel: &'a Kernel,
    pub device: &'a Device,
    pub index: &'a Arc<Index>,
    pub store: &'a Store,
    pub site: Arc<Site>,
    pub wants_energy: bool,
}

impl Ledger<'_> {
    pub fn open(&self, keys: &[&str]) -> Result<StudyId, Error> {
        Ok(self.store.open_study(keys, &self.kernel.name, &self.device.hardware.identity())?)
    }

    pub fn launch(&self, configuration: &Configuration) -> Result<Launch, Error> {
        super::launch(self.model, self.task, self.kernel, &self.index.space().values(configuration), self.device)
    }

    /// Those that are still candidates, still launch as they did, and are not due for another try.
    pub fn trials(&self, study: StudyId) -> Result<Vec<Trial>, Error> {
        let (options, mut trials) = (&self.site.options, Vec::new());
        for StoredTrial { key, settings, measurement } in self.store.trials(study)? {
            let had_less_time = measurement
                .deadlines
                .is_some_and(|had| had.iter().zip(deadlines(options)).any(|(had, has)| *had < has));
            let lacks_energy =
                self.wants_energy && measurement.outcome == Outcome::Ok && !measurement.metrics.contains_key(ENERGY);
            let is_due = lacks_energy
                || (self.device.address.is_some()
                    && (had_less_time || (options.retry_failed && measurement.outcome != Outcome::Ok)));
            if let Some(configuration) =
                self.index.space().locate_settings(&settings).filter(|found| !is_due && self.index.contains(found))
                && key == keys::trial(&settings, &self.launch(&configuration)?, self.device)
            {
                trials.push(Trial { configuration, measurement });
            }
        }
        Ok(trials)
    }

    /// The kernel's other studies, and those trials of its `own` that are not among the `current` ones.
    pub fn precedents(&self, own: StudyId, current: &[Trial]) -> Result<Vec<Precedent>, Error> {
        let current: rustc_hash::FxHashSet<_> = current.iter().map(|trial| &trial.configuration).collect();
        let of = |study| {
            let trials =
                self.store.trials(study)?.into_iter().filter_map(|StoredTrial { settings, measurement, .. }| {
                    Some((
                        self.index.space().locate_settings(&settings)?,
                        measurement.competing_time().map(|time| time as f64),
                    ))
                });
            Ok(trials.filter(|(configuration, _)| study != own || !current.contains(configuration)).collect())
        };
        self.store.studies_of(&self.kernel.name, MAX_PRECEDENTS)?.into_iter().map(of).collect()
    }

    pub fn save(&self, study: StudyId, trial: &Trial) -> Result<(), Error> {
        let settings = self.index.space().settings(&trial.configuration);
        let key = keys::trial(&settings, &self.launch(&trial.configuration)?, self.device);
        Ok(self.store.save(
            study,
            &StoredTrial { key, settings, measurement: trial.measurement.clone() },
            self.site.options.seed,
        )?)
    }

    /// Whether a search ended with exactly these trials, and compared their finalists.
    pub fn is_settled(&self, study: StudyId, trials: &[Trial]) -> Result<bool, Error> {
        Ok(self.store.settled(study)? == Some(self.digest(trials)))
    }

    pub fn settle(&self, study: StudyId, trials: &[Trial]) -> Result<(), Error> {
        Ok(self.store.settle(study, &self.digest(trials))?)
    }

    fn digest(&self, trials: &[Trial]) -> String {
        let mut each: Vec<_> =
            trials.iter().map(|trial| (trial.measurement.outcome, &trial.measurement.samples)).collect();
        each.sort_unstable();
        keys::digest(&each)
    }
}

//! The stored trials of one task on one device, as the model now sees them.

use std::sync::Arc;

use cutset_model::device::Device;
use cutset_model::kernel::Kernel;
use cutset_model::metric::ENERGY;
use cutset_model::model::{Model, TaskId};
use cutset_model::space::Configuration;
use cutset_plan::launch::Launch;
use cutset_space::Index;

use super::worker::{Site, deadlines};
use crate::TuneError;
use crate::measurement::{Measurement, Outcome, Trial};
use crate::store::{Store, StoredTrial, StudyId, keys};
use crate::strategy::Precedent;

const MAX_PRECEDENTS: u32 = 8;

pub(super) struct Ledger<'a> {
    pub model: &'a Model,
    pub task: TaskId,
    pub kernel: &'a Kernel,
    pub device: &'a Device,
    pub index: &'a Arc<Index>,
    pub store: &'a Store,
    pub site: Arc<Site<'a>>,
    pub wants_energy: bool,
}

impl Ledger<'_> {
    pub fn open(&self, keys: &[&str]) -> Result<StudyId, TuneError> {
        Ok(self.store.open_study(keys, &self.kernel.name, &self.device.hardware.identity())?)
    }

    pub fn launch(&self, configuration: &Configuration) -> Result<Launch, TuneError> {
        super::launch(self.model, self.task, self.kernel, &self.index.space().values(configuration), self.device)
    }

    pub fn is_present(&self) -> bool {
        self.device.address.is_some()
    }

    pub fn rule(&self) -> String {
        keys::rule(self.model, &self.model[self.task])
    }

    pub fn key_of(&self, configuration: &Configuration) -> Result<String, TuneError> {
        let settings = self.index.space().settings(configuration);
        Ok(keys::trial(&settings, &self.launch(configuration)?, &self.device.hardware))
    }

    /// Those that are still candidates, still launch as they did, and are not due for another try.
    pub fn trials(&self, study: StudyId) -> Result<Vec<Trial>, TuneError> {
        let mut trials = Vec::new();
        for StoredTrial { key, settings, measurement } in self.store.trials(study)? {
            let Some(configuration) = self.index.space().locate_settings(&settings) else { continue };
            let lacks_energy =
                self.wants_energy && measurement.outcome == Outcome::Ok && !measurement.metrics.contains_key(ENERGY);
            let is_due = lacks_energy || (self.is_present() && self.deserves_another_try(&measurement));
            if !is_due && self.index.contains(&configuration) && key == self.key_of(&configuration)? {
                trials.push(Trial { configuration, measurement });
            }
        }
        Ok(trials)
    }

    /// Whether a stored failure might not be one now.
    pub fn deserves_another_try(&self, stored: &Measurement) -> bool {
        let options = &self.site.options;
        let had_less_time = stored.deadlines.is_some_and(|had| had.allows_less_than(deadlines(options)));
        let had_a_stricter_rule =
            stored.outcome == Outcome::WrongOutput && !stored.rule.is_empty() && stored.rule != self.rule();
        had_less_time || had_a_stricter_rule || (options.retry_failed && stored.outcome != Outcome::Ok)
    }

    pub fn retire(&self, study: StudyId, trials: &[Trial]) -> Result<(), TuneError> {
        let keys = trials.iter().map(|trial| self.key_of(&trial.configuration)).collect::<Result<Vec<_>, _>>()?;
        Ok(self.store.retire(study, &keys)?)
    }

    /// The kernel's other studies, and those trials of its `own` that are not among the `current` ones.
    pub fn precedents(&self, own: StudyId, current: &[Trial]) -> Result<Vec<Precedent>, TuneError> {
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

    pub fn save(&self, study: StudyId, trial: &Trial) -> Result<(), TuneError> {
        let settings = self.index.space().settings(&trial.configuration);
        let key = self.key_of(&trial.configuration)?;
        Ok(self.store.save(
            study,
            &StoredTrial { key, settings, measurement: trial.measurement.clone() },
            self.site.options.seed,
        )?)
    }

    /// Whether a search ended with exactly these trials, and compared their finalists.
    pub fn is_settled(&self, study: StudyId, trials: &[Trial]) -> Result<bool, TuneError> {
        Ok(self.store.settled(study)? == Some(keys::trials(trials.iter().map(|trial| &trial.measurement))))
    }

    pub fn settle(&self, study: StudyId, trials: &[Trial]) -> Result<(), TuneError> {
        Ok(self.store.settle(study, &keys::trials(trials.iter().map(|trial| &trial.measurement)))?)
    }
}

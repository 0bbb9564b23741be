//! A study in the store, as today's model and options see it.

use cutset_device::machine::{self, MachineFailure};
use cutset_model::metric::ENERGY;
use cutset_store::{Measurement, Outcome, Store, StoredTrial, StudyId, keys};
use rustc_hash::FxHashSet;

use super::target::Target;
use crate::error::TuneError;
use crate::precedent::Precedent;
use crate::trial::Trial;

/// A search starts from at most so many of its kernel's studies.
const MAX_PRECEDENTS: u32 = 8;

pub(super) struct StoredStudy<'a> {
    target: Target<'a>,
    id: StudyId,
}

impl<'a> StoredStudy<'a> {
    /// Returns the study that has this key.
    pub fn find(target: &Target<'a>, key: &str) -> Result<Option<Self>, TuneError> {
        Ok(target.context.store.find_study(key)?.map(|id| Self { target: target.clone(), id }))
    }

    /// Returns the study that has one of these keys, or else a new one.
    pub fn open(target: &Target<'a>, keys: &[&str]) -> Result<Self, TuneError> {
        let id = target.context.store.open_study(keys, &target.kernel.name, &target.device.hardware.identity())?;
        Ok(Self { target: target.clone(), id })
    }

    /// Returns the trials that are still candidates, still launch as they did, and are not due for another try.
    pub fn trials(&self, wants_energy: bool) -> Result<Vec<Trial>, TuneError> {
        let target = &self.target;
        let mut trials = Vec::new();
        for StoredTrial { key, settings, measurement } in self.store().trials(self.id)? {
            let Some(configuration) = target.index.space().locate_settings(&settings) else { continue };
            let lacks_energy = measurement.outcome == Outcome::Ok && !measurement.metrics.contains_key(ENERGY);
            let is_due =
                (wants_energy && lacks_energy) || (target.is_present() && deserves_another_try(target, &measurement));
            if !is_due && target.index.contains(&configuration) && key == target.trial_key(&configuration)? {
                trials.push(Trial { configuration, measurement });
            }
        }
        Ok(trials)
    }

    pub fn save(&self, trial: &Trial) -> Result<(), TuneError> {
        let stored = StoredTrial {
            key: self.target.trial_key(&trial.configuration)?,
            settings: self.target.index.space().settings(&trial.configuration),
            measurement: trial.measurement.clone(),
        };
        Ok(self.store().save(self.id, &stored, self.target.context.options().seed)?)
    }

    /// Sets trials aside, so that they are measured again.
    pub fn retire(&self, trials: &[Trial]) -> Result<(), TuneError> {
        let keys = trials.iter().map(|trial| self.target.trial_key(&trial.configuration));
        Ok(self.store().retire(self.id, &keys.collect::<Result<Vec<_>, _>>()?)?)
    }

    /// Whether a search ended with exactly these trials, and compared their finalists.
    pub fn is_settled(&self, trials: &[Trial]) -> Result<bool, TuneError> {
        Ok(self.store().settled(self.id)? == Some(digest(trials)))
    }

    /// Notes that a search has ended with these trials, and has compared their finalists.
    pub fn settle(&self, trials: &[Trial]) -> Result<(), TuneError> {
        Ok(self.store().settle(self.id, &digest(trials))?)
    }

    fn store(&self) -> &'a Store {
        self.target.context.store
    }
}

/// Returns the kernel's other studies, and those of the `own` study's trials that are not among the `current` ones.
pub(super) fn precedents(
    target: &Target,
    own: Option<&StoredStudy>,
    current: &[Trial],
) -> Result<Vec<Precedent>, TuneError> {
    let store = target.context.store;
    let space = target.index.space();
    let current: FxHashSet<_> = current.iter().map(|trial| &trial.configuration).collect();
    let mut precedents = Vec::new();
    for study in store.studies_of(&target.kernel.name, MAX_PRECEDENTS)? {
        let times = store.trials(study)?.into_iter().filter_map(|trial| {
            let configuration = space.locate_settings(&trial.settings)?;
            let is_current = own.is_some_and(|own| own.id == study) && current.contains(&configuration);
            (!is_current).then(|| (configuration, trial.measurement.competing_time()))
        });
        precedents.push(Precedent::new(space.parameters.len(), times));
    }
    Ok(precedents)
}

/// Whether a stored failure might not be one now.
pub(super) fn deserves_another_try(target: &Target, stored: &Measurement) -> bool {
    if stored.outcome == Outcome::Ok {
        return false;
    }
    let options = target.context.options();
    let had_less_time = stored.deadlines.is_some_and(|had| had.allows_less_than(options.deadlines()));
    let had_less_memory = stored.memory_limit.is_some_and(|had| machine::memory_limit().is_none_or(|has| had < has));
    let had_less_stack = stored.stack_limit.is_some_and(|had| machine::stack_limit().is_none_or(|has| had < has));
    let had_another_rule =
        stored.outcome == Outcome::WrongOutput && !stored.rule.is_empty() && stored.rule != target.comparison_key();
    // An earlier release stored the machine's failures too.
    let source = target.kernel.source_for(&target.device.hardware).map_or("", |text| &**text);
    let was_the_machines =
        stored.outcome.could_be_the_machines() && MachineFailure::in_log(&stored.log, source).is_some();
    options.retry_failed || had_less_time || had_less_memory || had_less_stack || had_another_rule || was_the_machines
}

fn digest(trials: &[Trial]) -> String {
    keys::trials(trials.iter().map(|trial| &trial.measurement))
}

//! Makes sure that nothing wins for a task unless it was verified for that task, under today's rule.
//!
//! Tasks of one size share their times, but not their verdicts: a shortcut may be right for one task's scalars or data
//! alone. And a stored trial may have passed a weaker comparison. So the front and the baseline are verified for each
//! task, and one that fails gives way to the next best.

use cutset_model::data::Weakness;
use cutset_model::model::TaskId;
use rustc_hash::FxHashSet;

use super::Tuner;
use super::absent::Note;
use super::job::Job;
use super::ledger::Ledger;
use crate::TuneError;
use crate::measurement::{Measurement, Outcome, Trial};
use crate::store::keys;
use crate::study::{Reference, Study};

/// A job's study as it holds for one task.
pub(super) struct Confirmed {
    pub study: Study,
    /// Why its winners cannot be called verified, if they cannot.
    pub unverified: Option<&'static str>,
    /// Why their verification says little.
    pub caveats: Vec<String>,
}

const ONLY_FOR_ANOTHER_TASK: &str = "not verified: its configuration ran only for another task of the same size";
const ONLY_BY_AN_OLD_RULE: &str = "not verified: its configuration passed only a weaker comparison than today's";
const NOTHING_COMPARED: &str = "not verified: the model compares none of its outputs";

impl<'a> Tuner<'a> {
    /// `trials` were made for the job's own task, which `task` may be.
    pub(super) fn confirm(&mut self, task: TaskId, job: &Job<'a>, trials: Vec<Trial>) -> Result<Confirmed, TuneError> {
        let study = job.study_of(trials, job.reference.clone());
        let mut confirmed = Confirmed { study, unverified: None, caveats: Vec::new() };
        if confirmed.study.best().is_none() {
            return Ok(confirmed);
        }
        match self.verify_winners(task, job, &mut confirmed) {
            Ok(true) if self.compares_nothing(task) => confirmed.unverified = Some(NOTHING_COMPARED),
            Ok(true) => {}
            Ok(false) | Err(TuneError::Interrupted) => {
                let is_shared = task != job.ledger.task;
                confirmed.unverified = Some(if is_shared { ONLY_FOR_ANOTHER_TASK } else { ONLY_BY_AN_OLD_RULE });
            }
            Err(error) => return Err(error),
        }
        Ok(confirmed)
    }

    /// Returns whether every winner that is left has a verdict. Only the store can give one for an absent device.
    fn verify_winners(&mut self, task: TaskId, job: &Job<'a>, confirmed: &mut Confirmed) -> Result<bool, TuneError> {
        let ledger = self.ledger(task, job.devices[0]);
        let Some(Note { study: study_key, reference }) = self.note_of(&ledger)? else {
            if ledger.is_present() {
                // No reference runs for this task, so nothing can be right for it.
                confirmed.study = job.study_of(Vec::new(), Reference::None);
            }
            return Ok(ledger.is_present());
        };
        confirmed.study.reference = reference;

        let rule = ledger.rule();
        let was_verified = |trial: &Trial| task == job.ledger.task && trial.measurement.rule == rule;
        let mut judged = FxHashSet::default();
        let mut all_have_verdicts = true;
        loop {
            let study = &confirmed.study;
            let lacks_a_verdict = |trial: &&Trial| !was_verified(trial) && !judged.contains(&trial.configuration);
            let Some(winner) = study.front().chain(study.working_baseline()).find(lacks_a_verdict) else { break };
            judged.insert(winner.configuration.clone());
            match self.verdict(&ledger, &study_key, winner)? {
                None => all_have_verdicts = false,
                Some(verdict) if verdict.outcome == Outcome::Ok => {}
                Some(failure) => {
                    let mut trials = study.trials.clone();
                    let position = trials.iter().position(|trial| trial.configuration == winner.configuration);
                    trials[position.expect("a winner is among the trials")].measurement = failure;
                    confirmed.study = job.study_of(trials, study.reference.clone());
                }
            }
        }
        confirmed.caveats = self.caveats(&ledger, &study_key)?;
        Ok(all_have_verdicts)
    }

    /// How a trial's configuration does on the ledger's task, from the store or else from a launch.
    fn verdict(&mut self, ledger: &Ledger, study_key: &str, trial: &Trial) -> Result<Option<Measurement>, TuneError> {
        let key = keys::fact::verdict(study_key, &ledger.key_of(&trial.configuration)?, &ledger.rule());
        let stored = self.store.fact::<Measurement>(&key)?;
        if !ledger.is_present() {
            return Ok(stored);
        }
        let may_reuse = self.may_reuse(&key);
        if let Some(verdict) = stored.filter(|verdict| may_reuse && !ledger.deserves_another_try(verdict)) {
            return Ok(Some(verdict));
        }
        let supply = self.supply(ledger.task)?;
        let launch = ledger.launch(&trial.configuration)?;
        let verdict = self.crews[&ledger.device.hardware].verify(&supply, &trial.configuration, launch)?;
        self.spent += verdict.spent;
        self.store.set_fact(&key, &verdict)?;
        Ok(Some(verdict))
    }

    /// The store keeps the weak outputs, so that a later command warns too without running the reference.
    fn caveats(&mut self, ledger: &Ledger, study_key: &str) -> Result<Vec<String>, TuneError> {
        let key = format!("weak outputs of {study_key} {}", ledger.rule());
        let weak_ports: Vec<(usize, Weakness)> = match self.store.fact(&key)? {
            Some(known) => known,
            None if ledger.is_present() => {
                let found = self.supply(ledger.task)?.weak_ports();
                self.store.set_fact(&key, &found)?;
                found
            }
            None => Vec::new(),
        };
        let buffer = |port: usize| Some(&self.model[self.model[ledger.task].ports.get(port)?.buffer()]);
        Ok(weak_ports.into_iter().filter_map(|(port, weakness)| Some(weakness.caveat(&buffer(port)?.name))).collect())
    }

    fn compares_nothing(&self, task: TaskId) -> bool {
        let mut outputs = self.model[task].ports.iter().filter_map(|port| port.to);
        outputs.all(|output| self.model[output].tolerance.is_none())
    }
}

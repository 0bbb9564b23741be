//! Makes sure that nothing wins for a task unless it was verified for that task, under today's rule.
//!
//! Tasks of one size share their times, but not their verdicts: a shortcut may be right for one task's scalars or data
//! alone. And a stored trial may have passed a weaker comparison. So the front and the baseline are verified for each
//! task, and one that fails gives way to the next best.

use std::sync::Arc;

use cutset_model::data::Weakness;
use cutset_model::expr::Variable;
use cutset_model::model::TaskId;
use cutset_model::space::Configuration;
use cutset_store::{Measurement, Outcome, Reference, WorkerTime, keys};
use rustc_hash::FxHashSet;

use super::job::Job;
use super::pool::WorkerPools;
use super::references::References;
use super::stored_study::deserves_another_try;
use super::study_note::StudyNote;
use super::target::Target;
use crate::error::TuneError;
use crate::study::Study;
use crate::task_tuning::TaskTuning;
use crate::trial::Trial;
use crate::verification::{Unverified, Verification};

/// Verifies the winners of a finished job, for its own task or for one that shares its tuning.
pub(super) struct Verifier<'v, 'a> {
    pub job: &'v Job<'a>,
    pub references: &'v mut References<'a>,
    pub pools: &'v mut WorkerPools<'a>,
    pub spent: &'v mut WorkerTime,
}

impl<'a> Verifier<'_, 'a> {
    /// Returns the job's result as it holds for `task`. The trials were made for the job's own task.
    pub fn confirm(&mut self, task: TaskId, trials: Vec<Trial>) -> Result<TaskTuning, TuneError> {
        let target = Target::new(&self.job.target.context, task, self.job.target.device_id);
        let mut study = self.job.study_of(trials, self.job.reference.clone());
        let mut caveats = Vec::new();
        let mut verification = Verification::default();
        if study.best().is_some() {
            let has_verdicts = match self.verify(&target, &mut study, &mut caveats) {
                Err(TuneError::Interrupted) => false,
                result => result?,
            };
            verification = if !has_verdicts && task != self.job.target.task {
                Verification::Unverified(Unverified::OnlyForAnotherTask)
            } else if !has_verdicts {
                Verification::Unverified(Unverified::OnlyByAnOldRule)
            } else if study.reference == Reference::None {
                Verification::default()
            } else {
                Verification::of_passed(target.context.model, task)
            };
        }
        let result = TaskTuning::new(task, target.device_id, Arc::new(study));
        Ok(TaskTuning { measured: 0, verification, caveats, ..result })
    }

    /// Returns whether every winner that is left has a verdict. Only the store can give one for an absent device.
    fn verify(&mut self, target: &Target<'a>, study: &mut Study, caveats: &mut Vec<String>) -> Result<bool, TuneError> {
        let Some(note) = StudyNote::of(target, self.references, self.pools)? else {
            if target.is_present() {
                // No reference runs for this task, so nothing can be right for it.
                *study = self.job.study_of(Vec::new(), Reference::None);
            }
            return Ok(target.is_present());
        };
        study.reference = note.reference;

        let mut judged = FxHashSet::default();
        let mut all_have_verdicts = true;
        while let Some(winner) = self.winner_without_a_verdict(target, study, &judged) {
            match self.verdict(target, &note.study, &winner)? {
                None => all_have_verdicts = false,
                Some(verdict) if verdict.outcome == Outcome::Ok => {}
                Some(failure) => *study = self.with_failure(study, &winner, failure),
            }
            judged.insert(winner);
        }
        *caveats = self.caveats(target, &note.study)?;
        Ok(all_have_verdicts)
    }

    fn winner_without_a_verdict(
        &self,
        target: &Target,
        study: &Study,
        judged: &FxHashSet<Configuration>,
    ) -> Option<Configuration> {
        let rule = target.comparison_key();
        let passed_as_it_was_timed =
            |trial: &Trial| target.task == self.job.target.task && trial.measurement.rule == rule;
        let mut winners = study.front().chain(study.working_baseline());
        let winner = winners.find(|trial| !passed_as_it_was_timed(trial) && !judged.contains(&trial.configuration))?;
        Some(winner.configuration.clone())
    }

    /// Returns a study in which one configuration has failed.
    fn with_failure(&self, study: &Study, configuration: &Configuration, failure: Measurement) -> Study {
        let mut trials = study.trials.clone();
        let trial = trials.iter_mut().find(|trial| trial.configuration == *configuration);
        trial.expect("a winner is among the trials").measurement = failure;
        self.job.study_of(trials, study.reference.clone())
    }

    /// Returns how a configuration does on the target's task, from the store or else from a launch.
    fn verdict(
        &mut self,
        target: &Target<'a>,
        study_key: &str,
        configuration: &Configuration,
    ) -> Result<Option<Measurement>, TuneError> {
        let store = target.context.store;
        let key = keys::fact::verdict(study_key, &target.trial_key(configuration)?, &target.comparison_key());
        let stored = store.fact::<Measurement>(&key)?;
        if !target.is_present() {
            return Ok(stored);
        }
        if !target.context.begin_renewal(&key)
            && let Some(verdict) = stored
            && !deserves_another_try(target, &verdict)
        {
            return Ok(Some(verdict));
        }

        let data = self.references.runner.task_data(target.task, self.pools)?;
        let measurer = self.pools[&target.device.hardware].measurer_for(configuration);
        let mut attempt = target.attempt(configuration)?;
        let ending = attempt.with_retry(measurer, |attempt, measurer| {
            attempt.load(measurer, &data)?;
            attempt.verify(measurer)
        });
        let verdict = attempt.conclude(ending)?;
        *self.spent += verdict.spent;
        store.set_fact(&key, &verdict)?;
        Ok(Some(verdict))
    }

    /// The store keeps the weak outputs, so that a later command warns too without running the reference.
    fn caveats(&mut self, target: &Target<'a>, study_key: &str) -> Result<Vec<String>, TuneError> {
        let model = target.context.model;
        let store = target.context.store;
        let key = keys::fact::weak_outputs(study_key, &target.comparison_key());
        let weak_ports: Vec<(usize, Weakness)> = match store.fact(&key)? {
            Some(known) => known,
            None if target.is_present() => {
                let found = self.references.runner.task_data(target.task, self.pools)?.weak_ports();
                store.set_fact(&key, &found)?;
                found
            }
            None => Vec::new(),
        };
        let caveat = |(position, weakness): (usize, Weakness)| {
            let port = model[target.task].ports.get(position)?;
            Some(weakness.caveat(&model[port.buffer()].name))
        };
        let mut caveats: Vec<_> = weak_ports.into_iter().filter_map(caveat).collect();
        if model.input_sets == 1 && target.kernel.launch_reads(Variable::Frame) {
            caveats.push(format!(
                "`{}` reads `frame`, and is verified only where that is 0; set `input_sets = 2` under [tuning]",
                target.task_name()
            ));
        }
        Ok(caveats)
    }
}

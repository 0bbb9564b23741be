//! One study on real devices: the search, and then the comparison of its finalists.

use std::sync::Arc;

use cutset_model::space::Configuration;

use super::crew::Crew;
use super::ledger::Ledger;
use super::supply::Supply;
use crate::candidates::Candidates;
use crate::goals::Goals;
use crate::measurement::{Trial, WorkerTime};
use crate::search::{Search, recorded_precedents};
use crate::store::StudyId;
use crate::study::{Reference, Study};
use crate::{TuneError, timing};

/// If the finalists turn out slower than they seemed, another trial leads, and must be compared in its turn.
const MAX_COMPARISONS: usize = 3;

pub(super) struct Job<'a> {
    pub ledger: Ledger<'a>,
    /// The devices that share the result. The ledger's is the first.
    pub devices: Vec<usize>,
    pub baseline: Option<Configuration>,
    pub goals: Goals,
    pub reference: Reference,
    pub study: Option<StudyId>,
    pub trials: Vec<Trial>,
    pub measured: usize,
    pub spent: WorkerTime,
}

impl Job<'_> {
    pub fn candidates(&self) -> Candidates {
        Candidates::new(self.ledger.index, self.ledger.site.options.shard)
    }

    pub fn budget(&self) -> u64 {
        let options = &self.ledger.site.options;
        options.shard.share_of(options.budget.of(self.ledger.index.count()))
    }

    pub fn resume(&mut self, study: StudyId) -> Result<(), TuneError> {
        (self.study, self.trials) = (Some(study), self.ledger.trials(study)?);
        // A store may hold other shards' trials too.
        let candidates = self.candidates();
        self.trials.retain(|trial| candidates.contains(&trial.configuration));
        Ok(())
    }

    /// Has the study's stored trials measured again, but for those of other shards.
    pub fn start_afresh(&mut self, study: StudyId) -> Result<(), TuneError> {
        self.resume(study)?;
        self.ledger.retire(study, &std::mem::take(&mut self.trials))
    }

    pub fn study_of(&self, trials: Vec<Trial>, reference: Reference) -> Study {
        let resolution = self.ledger.device.hardware.timer_resolution;
        Study::new(self.ledger.index, trials, self.baseline.clone(), reference, resolution, self.goals.clone())
    }

    pub fn is_done(&self) -> Result<bool, TuneError> {
        let Some(study) = self.study else { return Ok(self.ledger.index.is_empty()) };
        let has_a_winner = self.trials.iter().any(|trial| trial.measurement.competing_time().is_some());
        let has_enough =
            self.trials.len() as u64 >= self.budget() || (self.ledger.site.options.accept_finished && has_a_winner);
        Ok(has_enough && self.ledger.is_settled(study, &self.trials)?)
    }

    pub fn run(&mut self, crew: &mut Crew, supply: &Arc<Supply>) -> Result<(), TuneError> {
        let progress = self.ledger.site.progress;
        let (study, budget, candidates) =
            (self.study.expect("a job is resumed before it runs"), self.budget(), self.candidates());
        let Self { ledger, baseline, goals, trials, measured, spent, .. } = self;
        let mut precedents = recorded_precedents(&ledger.site.options, ledger.index)?;
        precedents.extend(if ledger.site.options.uses_stored_precedents {
            ledger.precedents(study, trials)?
        } else {
            Vec::new()
        });
        let search = Search { candidates: &candidates, budget, baseline: baseline.as_ref(), goals, precedents };
        let (compile, device) = (|configuration: &Configuration| ledger.launch(configuration), &ledger.device.name);
        progress.started(&ledger.model[ledger.task].name, device, trials.len() as u64, budget);
        let mut record = |trial: &Trial| {
            ledger.save(study, trial)?;
            *measured += 1;
            *spent += trial.measurement.spent;
            progress.measured(device, trial);
            Ok(())
        };
        let left = budget.saturating_sub(trials.len() as u64);
        let searched = crew.run(supply, &compile, left, ledger.wants_energy, |bench| {
            search.run(&ledger.site.options, bench, trials, &mut record)
        });
        let result = searched.and_then(|()| self.compare_finalists(crew, supply, study));
        progress.finished(&self.ledger.device.name);
        result
    }

    fn compare_finalists(&mut self, crew: &mut Crew, supply: &Arc<Supply>, study: StudyId) -> Result<(), TuneError> {
        let mut compared = Vec::new();
        for _ in 0..MAX_COMPARISONS {
            let mut finalists = timing::finalists(&self.trials);
            if finalists.first().is_none_or(|leader| compared.contains(leader)) {
                break;
            }
            let is_baseline = |trial: &Trial| {
                Some(&trial.configuration) == self.baseline.as_ref() && trial.measurement.time().is_some()
            };
            finalists.extend(self.trials.iter().position(is_baseline).filter(|at| !finalists.contains(at)));
            let entrants: Vec<_> = finalists.iter().map(|at| &self.trials[*at]).collect();
            let (measurements, spent) =
                crew.compare(supply, &|configuration| self.ledger.launch(configuration), &entrants)?;
            self.spent += spent;
            for (at, measurement) in finalists.iter().zip(measurements) {
                self.trials[*at].measurement = measurement;
                self.ledger.save(study, &self.trials[*at])?;
            }
            compared.extend(finalists);
        }
        self.ledger.settle(study, &self.trials)
    }
}

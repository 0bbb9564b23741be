//! One study on real devices: the search, and then the comparison of its finalists.

use std::sync::Arc;

use cutset_device::worker::has_a_meter;
use cutset_model::device::DeviceId;
use cutset_model::diagnostic::Diagnostic;
use cutset_model::metric::{ENERGY, GENERAL, MEASURED, OF_CUDA};
use cutset_model::space::Configuration;
use cutset_store::{Reference, WorkerTime};

use super::finalists::{self, Retimed};
use super::pool::WorkerPool;
use super::pool_bench::{Workload, with_bench};
use super::sampling::UntilSteady;
use super::setback::no_meter;
use super::stored_study::{StoredStudy, precedents};
use super::target::Target;
use super::task_data::TaskData;
use crate::bench::Capacity;
use crate::candidates::Candidates;
use crate::error::TuneError;
use crate::goals::Goals;
use crate::recording::Recording;
use crate::search::Search;
use crate::steering::{Prospect, Quota};
use crate::study::Study;
use crate::timing;
use crate::trial::Trial;

/// If the finalists turn out slower than they seemed, another trial leads, and must be compared in its turn.
const MAX_COMPARISONS: usize = 3;

/// The tuning of one task on one kind of device.
pub(super) struct Job<'a> {
    pub target: Target<'a>,
    /// These devices are identical to the target's, and share its result.
    pub twins: Vec<DeviceId>,
    pub baseline: Option<Configuration>,
    goals: Goals,
    pub quota: Quota,
    /// Whether more trials may follow, so that its finalists are not compared yet.
    pub is_provisional: bool,
    pub reference: Reference,
    stored: Option<StoredStudy<'a>>,
    pub trials: Vec<Trial>,
    /// How many of the trials were not in the store.
    pub measured: usize,
    pub spent: WorkerTime,
}

impl<'a> Job<'a> {
    /// Fails if the objectives make no sense for the target.
    pub fn new(target: Target<'a>, quota: Quota) -> Result<Self, TuneError> {
        let Target { kernel, device, index, .. } = target;
        let measured = if device.hardware.is_cuda() { &MEASURED } else { GENERAL };
        let goals = Goals::new(&target.context.options().objectives.on(device), kernel, device, measured)?;
        if let Some(lacking) = OF_CUDA.iter().find(|name| goals.needs(name) && !measured.contains(name))
            && !index.is_empty()
        {
            let name = &device.name;
            let message = format!("only CUDA tells `{lacking}`, and `{name}` is not reached through it");
            return Err(Diagnostic::error(message).help("leave the metric out, or the device".to_owned()).into());
        }
        if goals.needs(ENERGY) && !has_a_meter(device) {
            return Err(no_meter(device, "only NVIDIA's GPUs, and CPUs whose RAPL is readable, have a counter"));
        }
        Ok(Self {
            target,
            twins: Vec::new(),
            baseline: kernel.baseline.as_ref().and_then(|values| index.space().locate(values)),
            goals,
            quota,
            is_provisional: false,
            reference: Reference::None,
            stored: None,
            trials: Vec::new(),
            measured: 0,
            spent: WorkerTime::default(),
        })
    }

    /// Goes on from a study in the store. Its trials replace the job's.
    pub fn resume(&mut self, stored: StoredStudy<'a>) -> Result<(), TuneError> {
        self.trials = self.own_trials(&stored)?;
        self.stored = Some(stored);
        Ok(())
    }

    /// Returns a study's trials, but for those of other shards.
    pub fn own_trials(&self, stored: &StoredStudy) -> Result<Vec<Trial>, TuneError> {
        let candidates = self.candidates();
        let mut trials = stored.trials(self.goals.needs(ENERGY))?;
        trials.retain(|trial| candidates.contains(&trial.configuration));
        Ok(trials)
    }

    /// Whether the store already has all that a run would add.
    pub fn is_done(&self) -> Result<bool, TuneError> {
        let Some(stored) = &self.stored else { return Ok(self.target.index.is_empty()) };
        let has_a_winner = self.trials.iter().any(|trial| trial.measurement.competing_time().is_some());
        let has_enough = self.trials_left() == 0 || (self.target.context.options().accept_finished && has_a_winner);
        Ok(has_enough && (self.is_provisional || stored.is_settled(&self.trials)?))
    }

    pub fn trials_left(&self) -> u64 {
        self.budget().saturating_sub(self.trials.len() as u64)
    }

    /// Searches, and compares the finalists. Each result is saved as it arrives.
    pub fn run(&mut self, pool: &mut WorkerPool, data: &Arc<TaskData>) -> Result<(), TuneError> {
        let progress = self.target.context.environment.progress;
        let device = &self.target.device.name;
        progress.started(self.target.task_name(), device, self.trials.len() as u64, self.budget());
        let mut result = self.search(pool, data);
        if result.is_ok() && !self.is_provisional {
            result = self.compare_finalists(pool, data);
        }
        progress.finished(device);
        result
    }

    /// Returns the candidates that its search will start with, as far as the store's trials are known.
    pub fn opening(&self, capacity: Capacity) -> Result<Vec<Configuration>, TuneError> {
        self.with_search(|search| Ok(search.opening(&self.trials, capacity)))
    }

    pub fn prospect(&self, capacity: Capacity) -> Result<Prospect, TuneError> {
        self.with_search(|search| Ok(Prospect::of(search, &self.trials, capacity)))
    }

    /// Makes a study of some trials, with this job's space and objectives.
    pub fn study_of(&self, trials: Vec<Trial>, reference: Reference) -> Study {
        let resolution = self.target.device.hardware.timer_resolution;
        Study::new(self.target.index, trials, self.baseline.clone(), reference, resolution, self.goals.clone())
    }

    fn search(&mut self, pool: &mut WorkerPool, data: &Arc<TaskData>) -> Result<(), TuneError> {
        let target = &self.target;
        let environment = &target.context.environment;
        let stored = self.stored.as_ref().expect("a job is resumed before it runs");
        let procedure = &UntilSteady::new(target, self.goals.needs(ENERGY));
        let workload = Workload { procedure, environment, data, candidates: self.trials_left() };
        let mut record = |trial: &Trial| {
            stored.save(trial)?;
            environment.progress.measured(&target.device.name, trial);
            Ok(())
        };
        let mut trials = self.trials.clone();
        let result =
            self.with_search(|search| with_bench(pool, &workload, |bench| search.run(bench, &mut trials, &mut record)));
        for new in &trials[self.trials.len()..] {
            self.measured += 1;
            self.spent += new.measurement.spent;
        }
        self.trials = trials;
        result
    }

    fn with_search<T>(&self, work: impl FnOnce(&Search) -> Result<T, TuneError>) -> Result<T, TuneError> {
        let target = &self.target;
        let options = target.context.options();
        let progress = target.context.environment.progress;
        let mut known = Recording::precedents(&options.precedents, target.index, &options.stop, progress)?;
        if options.uses_stored_precedents {
            known.extend(precedents(target, self.stored.as_ref(), &self.trials)?);
        }
        let reference = match &self.reference {
            Reference::FirstToRun { config } => target.index.space().locate_settings(config),
            _ => None,
        };
        work(&Search {
            options,
            candidates: &self.candidates(),
            budget: self.budget(),
            time: self.quota.time_within(options),
            reference: reference.as_ref(),
            baseline: self.baseline.as_ref(),
            goals: &self.goals,
            precedents: &known,
        })
    }

    fn compare_finalists(&mut self, pool: &mut WorkerPool, data: &Arc<TaskData>) -> Result<(), TuneError> {
        let stored = self.stored.as_ref().expect("a job is resumed before it runs");
        let mut compared = Vec::new();
        for _ in 0..MAX_COMPARISONS {
            let mut positions = timing::finalists(&self.trials);
            if positions.first().is_none_or(|leader| compared.contains(leader)) {
                break;
            }
            positions.extend(self.working_baseline().filter(|baseline| !positions.contains(baseline)));
            let trials: Vec<_> = positions.iter().map(|position| &self.trials[*position]).collect();
            let Retimed { measurements, spent } = finalists::retime(&trials, &self.target, data, pool)?;
            self.spent += spent;
            for (position, measurement) in positions.iter().zip(measurements) {
                self.trials[*position].measurement = measurement;
                stored.save(&self.trials[*position])?;
            }
            compared.extend(positions);
        }
        stored.settle(&self.trials)
    }

    /// Returns the position of the baseline's trial, if it ran correctly.
    fn working_baseline(&self) -> Option<usize> {
        let baseline = self.baseline.as_ref()?;
        self.trials.iter().position(|trial| trial.configuration == *baseline && trial.measurement.time().is_some())
    }

    fn candidates(&self) -> Candidates {
        Candidates::new(self.target.index, self.target.context.options().shard)
    }

    fn budget(&self) -> u64 {
        self.target.context.options().trials_among(self.target.index.count()).min(self.quota.trials)
    }
}

//! Tunes a model's tasks group by group, and gives each task on each device its result.

use std::sync::Arc;
use std::time::Duration;

use cutset_model::device::{Device, DeviceId};
use cutset_model::model::{Loop, Model, TaskId};
use cutset_store::{Store, WorkerTime};
use rustc_hash::FxHashMap;

use super::calibration::{Calibration, Calibrator};
use super::context::{Indexes, TuningContext};
use super::environment::Environment;
use super::groups::{Group, groups};
use super::job::Job;
use super::jobs;
use super::loop_timing::LoopTimer;
use super::loops::LoopTime;
use super::pool::{WorkerPool, WorkerPools, pools_for};
use super::references::References;
use super::target::Target;
use super::verdicts::Verifier;
use crate::error::TuneError;
use crate::options::TunerOptions;
use crate::progress::Progress;
use crate::steering::{Prospect, Quota, Searches};
use crate::task_tuning::{TaskOnDevice, TaskTuning};
use crate::trial::Trial;
use crate::verification::Verification;

/// Tunes one model on one platform. Its workers live as long as it does.
pub struct Tuner<'a> {
    context: Arc<TuningContext<'a>>,
    pools: WorkerPools<'a>,
    references: References<'a>,
    spent: WorkerTime,
    /// How many trials of each search were not in the store.
    measured: FxHashMap<TaskOnDevice, usize>,
}

impl<'a> Tuner<'a> {
    pub fn new(
        model: &'a Model,
        devices: &'a [Device],
        indexes: &'a Indexes,
        store: &'a Store,
        options: TunerOptions,
        progress: &'a dyn Progress,
    ) -> Result<Self, TuneError> {
        let environment = Environment::new(options, progress)?;
        let pools = pools_for(devices, &environment);
        let context =
            Arc::new(TuningContext { model, devices, indexes, store, environment, renewed: Default::default() });
        let references = References::new(&context);
        Ok(Self { references, context, pools, spent: WorkerTime::default(), measured: FxHashMap::default() })
    }

    /// Returns how many searches these tasks have on the devices that are present.
    pub fn search_count(&self, tasks: &[TaskId]) -> Result<usize, TuneError> {
        let mut count = 0;
        for group in groups(&self.context, tasks) {
            let jobs = jobs::for_task(&self.context, group.leader, Quota::WHOLE)?;
            count += jobs.iter().filter(|job| job.target.is_present() && !job.target.index.is_empty()).count();
        }
        Ok(count)
    }

    /// Tunes tasks, which all have kernels, on each device that is present or recalled, is open to them, and has no
    /// time written by hand. After an interruption it returns what is known so far.
    pub fn tune(&mut self, tasks: &[TaskId], quota: Quota) -> Result<Vec<TaskTuning>, TuneError> {
        let groups = groups(&self.context, tasks);
        // All jobs are made first, so that a mistake in the objectives shows before anything is tuned.
        let all_jobs = groups.iter().map(|group| jobs::for_task(&self.context, group.leader, quota));
        let all_jobs = all_jobs.collect::<Result<Vec<_>, _>>()?;
        let mut results = Vec::new();
        for (group, jobs) in groups.iter().zip(all_jobs) {
            let of_group = self.tune_group(group, jobs)?;
            if self.context.options().stop.is_due() {
                results.extend(of_group);
                break;
            }
            self.warn_of_weak_checks(&of_group);
            results.extend(of_group);
        }
        results.sort_by_key(|result| (result.task, result.device));
        Ok(results)
    }

    /// Returns a device's times for a launch, and for copies and duplicates of these sizes. It measures what the store
    /// lacks, which is an error for a device that is not present.
    pub fn calibrate(
        &mut self,
        device: DeviceId,
        copied: &[u64],
        duplicated: &[u64],
    ) -> Result<Calibration, TuneError> {
        self.calibrator(device).calibrate(copied, duplicated)
    }

    /// Returns the watts that a device's counter shows while nothing runs, from the store if it has them.
    pub fn idle_power(&mut self, device: DeviceId) -> Result<f64, TuneError> {
        self.calibrator(device).idle_power()
    }

    /// Returns what a loop takes on a device with a chosen trial for each of its tasks, if that can be known.
    pub fn time_loop(
        &mut self,
        own: &Loop,
        device: DeviceId,
        chosen: &[&Trial],
    ) -> Result<Option<LoopTime>, TuneError> {
        let Self { context, references, pools, .. } = self;
        LoopTimer { context, references, pools }.time(own, device, chosen)
    }

    /// Returns the time spent on candidates so far, summed over all workers.
    pub fn spent(&self) -> WorkerTime {
        self.spent
    }

    pub fn spent_on_references(&self) -> Duration {
        self.references.runner.spent
    }

    fn calibrator(&mut self, device: DeviceId) -> Calibrator<'_, 'a> {
        let device = self.context.device(device);
        let pool = self.pools.get_mut(&device.hardware).filter(|_| device.address.is_some());
        Calibrator { context: &self.context, device, worker: pool.map(WorkerPool::first_measurer) }
    }

    /// `jobs` are those of the group's leader.
    fn tune_group(&mut self, group: &Group, jobs: Vec<Job<'a>>) -> Result<Vec<TaskTuning>, TuneError> {
        let (mut present, mut absent): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.target.is_present());
        match self.fill_jobs(group.leader, &mut present, &mut absent) {
            Ok(()) | Err(TuneError::Interrupted) => {}
            Err(error) => return Err(error),
        }
        let mut results = Vec::new();
        for job in present.iter().chain(&absent) {
            let measured = self.account_for(job);
            let leaders = self.confirm(job, group.leader, job.trials.clone())?;
            let mut of_job = with_twins(TaskTuning { measured, ..leaders.clone() }, job);
            for &sharer in &group.sharers {
                of_job.extend(self.share(job, &leaders, sharer)?);
            }
            drop_needless_caveats(&mut of_job, &leaders);
            results.extend(of_job);
        }
        Ok(results)
    }

    /// Returns how many trials the job's search has added to the store so far.
    fn account_for(&mut self, job: &Job) -> usize {
        self.spent += job.spent;
        let place = TaskOnDevice { task: job.target.task, device: job.target.device_id };
        let measured = self.measured.entry(place).or_default();
        *measured += job.measured;
        *measured
    }

    fn fill_jobs(&mut self, task: TaskId, present: &mut [Job<'a>], absent: &mut [Job<'a>]) -> Result<(), TuneError> {
        for job in absent {
            jobs::recall(job, &mut self.references, &mut self.pools)?;
        }
        jobs::complete(task, present, &mut self.references, &mut self.pools)
    }

    /// Returns the results of a task that shares a job, on each of the job's devices.
    fn share(&mut self, job: &Job<'a>, leaders: &TaskTuning, task: TaskId) -> Result<Vec<TaskTuning>, TuneError> {
        let mut shared = self.confirm(job, task, leaders.study.trials.clone())?;
        if shared.study.best().is_none() && leaders.study.best().is_some() {
            return self.tune_apart(task, job.target.device_id, job.quota);
        }
        let is_alike = shared.study.trials == leaders.study.trials && shared.study.reference == leaders.study.reference;
        if is_alike {
            // Thousands of tasks may share one study, so they hold one copy of it.
            shared.study = leaders.study.clone();
        }
        shared.shared_with = Some(TaskOnDevice { task: leaders.task, device: leaders.device });
        shared.has_own_verdicts = !is_alike || shared.verification != leaders.verification;
        Ok(with_twins(shared, job))
    }

    /// Tunes a task on a device where nothing that its group found is right for it.
    fn tune_apart(&mut self, task: TaskId, device: DeviceId, quota: Quota) -> Result<Vec<TaskTuning>, TuneError> {
        let mut jobs = jobs::for_task(&self.context, task, quota)?;
        jobs.retain(|job| job.target.device_id == device);
        self.tune_group(&Group { leader: task, sharers: Vec::new() }, jobs)
    }

    fn confirm(&mut self, job: &Job<'a>, task: TaskId, trials: Vec<Trial>) -> Result<TaskTuning, TuneError> {
        let Self { references, pools, spent, .. } = self;
        Verifier { job, references, pools, spent }.confirm(task, trials)
    }

    /// The tasks of a group are alike, so the first with something to say speaks for all.
    fn warn_of_weak_checks(&self, group: &[TaskTuning]) {
        let is_unverified = |result: &&TaskTuning| matches!(result.verification, Verification::Unverified(_));
        if let Some(result) = group.iter().find(is_unverified) {
            let task = &self.context.model[result.task].name;
            let device = &self.context.device(result.device).name;
            self.context.warn(&format!("`{task}` on `{device}` is {}", result.verification()));
        }
        if let Some(result) = group.iter().find(|result| !result.caveats.is_empty()) {
            for caveat in &result.caveats {
                self.context.warn(caveat);
            }
        }
    }
}

/// The next call of [`Tuner::tune`] compares the finalists of the searches that were extended.
impl Searches for Tuner<'_> {
    fn extend(&mut self, place: TaskOnDevice, quota: Quota) -> Result<Prospect, TuneError> {
        let mut job = Job::new(Target::new(&self.context, place.task, place.device), quota)?;
        job.is_provisional = true;
        let ending = jobs::complete(place.task, std::slice::from_mut(&mut job), &mut self.references, &mut self.pools);
        self.account_for(&job);
        ending?;
        job.prospect(self.pools[&job.target.device.hardware].capacity())
    }
}

/// A weak check needs no warning if the same winners have passed a strong one, on the data of a task that shares them.
fn drop_needless_caveats(results: &mut [TaskTuning], leaders: &TaskTuning) {
    let has_the_leaders_winners = |result: &TaskTuning| Arc::ptr_eq(&result.study, &leaders.study);
    let is_strong =
        |result: &TaskTuning| result.caveats.is_empty() && !matches!(result.verification, Verification::Unverified(_));
    if results.iter().any(|result| has_the_leaders_winners(result) && is_strong(result)) {
        for result in results.iter_mut().filter(|result| has_the_leaders_winners(result)) {
            result.caveats.clear();
        }
    }
}

/// Returns a result, and the same for each device that is identical to its own.
fn with_twins(first: TaskTuning, job: &Job) -> Vec<TaskTuning> {
    let source = match first.shared_with {
        Some(source) if !first.has_own_verdicts => source,
        _ => TaskOnDevice { task: first.task, device: first.device },
    };
    let twin = |&device: &DeviceId| TaskTuning {
        device,
        measured: 0,
        shared_with: Some(source),
        has_own_verdicts: false,
        ..first.clone()
    };
    std::iter::once(first.clone()).chain(job.twins.iter().map(twin)).collect()
}

//! Tuning on real devices.

mod absent;
mod calibration;
mod confirm;
mod crew;
mod expected;
mod job;
mod ledger;
mod reference;
mod sharing;
mod supply;
mod trial;
mod truth;
mod worker;

use std::sync::Arc;
use std::time::Duration;

pub use calibration::Calibration;
use crew::Crew;
use cutset_device::process::Scratch;

use cutset_model::device::{Attribute, Device, Hardware};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::{Value, Variable};
use cutset_model::kernel::Kernel;
use cutset_model::metric::{ENERGY, MEASURED};
use cutset_model::model::{Model, TaskId};
use cutset_model::space::describe;
use cutset_plan::launch::Launch;

use indexmap::IndexMap;
use job::Job;
use ledger::Ledger;
use rustc_hash::FxHashSet;
pub use worker::discover;
use worker::{Site, Worker};

use crate::goals::Goals;
use crate::measurement::WorkerTime;
use crate::store::Store;
use crate::study::Reference;
use crate::{Indexes, Progress, TaskTuning, TuneError, TunerOptions};

/// Tunes one model on one platform. Its workers live as long as it does.
pub struct Tuner<'a> {
    model: &'a Model,
    devices: &'a [Device],
    indexes: &'a Indexes,
    store: &'a Store,
    site: Arc<Site<'a>>,
    crews: IndexMap<&'a Hardware, Crew<'a>>,
    truth: truth::Truth,
    /// The keys of the facts that a fresh run has measured again.
    renewed: FxHashSet<String>,
    /// Summed over all workers.
    pub spent: WorkerTime,
    pub spent_on_references: Duration,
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
        let scratch =
            Scratch::new().map_err(|error| TuneError::Machine(format!("cannot make a temporary folder: {error}")))?;
        let site = Arc::new(Site { options, progress, scratch, crowd: 0.into() });
        let mut kinds: IndexMap<&Hardware, Vec<&Device>> = IndexMap::new();
        devices
            .iter()
            .filter(|device| device.address.is_some())
            .for_each(|device| kinds.entry(&device.hardware).or_default().push(device));
        // Different GPUs tune at once, so they divide the cores. A CPU has its turn alone.
        let at_once = kinds.values().filter(|alike| !alike[0].is_cpu()).count();
        let cores = |device: &Device| site.options.jobs / if device.is_cpu() { 1 } else { at_once };
        let crews =
            kinds.into_iter().map(|(hardware, alike)| (hardware, Crew::new(&site, &alike, cores(alike[0])))).collect();
        Ok(Self {
            model,
            devices,
            indexes,
            store,
            site,
            crews,
            truth: truth::Truth::default(),
            renewed: FxHashSet::default(),
            spent: WorkerTime::default(),
            spent_on_references: Duration::ZERO,
        })
    }

    /// A result for each of these tasks, which have kernels, on each device that is present or recalled, is open to it,
    /// and has no time written by hand. After an interruption, what is known so far.
    pub fn tune(&mut self, tasks: &[TaskId]) -> Result<Vec<TaskTuning>, TuneError> {
        let groups = self.groups(tasks);
        // A mistake in the wishes shows before anything is tuned.
        let all_jobs = groups.iter().map(|tasks| self.jobs(tasks[0])).collect::<Result<Vec<_>, _>>()?;
        let mut results = Vec::new();
        for (tasks, jobs) in groups.iter().zip(all_jobs) {
            let of_group = self.tune_group(tasks, jobs)?;
            if self.site.options.stop.is_due() {
                results.extend(of_group);
                break;
            }
            self.warn_of_weak_checks(&of_group);
            results.extend(of_group);
        }
        results.sort_by_key(|result| (result.task, result.device));
        Ok(results)
    }

    /// `jobs` are those of the first task.
    fn tune_group(&mut self, tasks: &[TaskId], jobs: Vec<Job<'a>>) -> Result<Vec<TaskTuning>, TuneError> {
        let (mut present, mut absent): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.ledger.is_present());
        for job in &mut absent {
            self.recall(job)?;
        }
        match self.run_jobs(tasks[0], &mut present) {
            Ok(()) | Err(TuneError::Interrupted) => {}
            Err(error) => return Err(error),
        }
        let mut results = Vec::new();
        for job in present.iter().chain(&absent) {
            self.spent += job.spent;
            results.extend(self.share_out(job, &tasks[1..])?);
        }
        Ok(results)
    }

    /// The tasks of a group are alike, so the first with something to say speaks for all.
    fn warn_of_weak_checks(&self, group: &[TaskTuning]) {
        if let Some((result, reason)) = group.iter().find_map(|result| Some((result, result.unverified?))) {
            let task = &self.model[result.task].name;
            self.site.progress.warn(&format!("`{task}` on `{}` is {reason}", self.devices[result.device.0].name));
        }
        for caveat in
            group.iter().map(|result| &result.caveats).find(|caveats| !caveats.is_empty()).into_iter().flatten()
        {
            self.site.progress.warn(caveat);
        }
    }

    /// Whether the store's fact of this key may be used. A fresh run measures each again, once.
    fn may_reuse(&mut self, key: &str) -> bool {
        !self.site.options.is_fresh || !self.renewed.insert(key.to_owned())
    }

    fn targets(&self, task: TaskId) -> Vec<usize> {
        let (task, devices) = (&self.model[task], self.devices.iter().enumerate());
        let is_target = |device: &Device| {
            (device.address.is_some() || device.is_recalled())
                && task.may_use(&device.name)
                && task.written_time(&device.name).is_none()
        };
        devices.filter(|(_, device)| is_target(device)).map(|(at, _)| at).collect()
    }

    /// Identical devices share one job.
    fn jobs(&self, task: TaskId) -> Result<Vec<Job<'a>>, TuneError> {
        let (kernel, mut jobs) = (self.kernel(task), Vec::<Job>::new());
        let tells_twins_apart = kernel.launch_reads(Variable::Device(Attribute::Name));
        for device in self.targets(task) {
            let goals = Goals::new(&self.site.options.objectives, kernel, &self.devices[device], &MEASURED)?;
            let ledger = Ledger { wants_energy: goals.needs(ENERGY), ..self.ledger(task, device) };
            if ledger.wants_energy && !ledger.device.hardware.vendor.contains("NVIDIA") {
                return Err(worker::no_meter(ledger.device, "only NVIDIA's GPUs have a counter that cutset reads"));
            }
            let is_twin = |job: &&mut Job| {
                job.ledger.device.hardware == ledger.device.hardware
                    && job.ledger.device.is_recalled() == ledger.device.is_recalled()
                    && Arc::ptr_eq(job.ledger.index, ledger.index)
            };
            if let Some(twin) = jobs.iter_mut().find(is_twin).filter(|_| !tells_twins_apart) {
                twin.devices.push(device);
                continue;
            }
            let baseline = kernel.baseline.as_ref().and_then(|values| ledger.index.space().locate(values));
            if baseline.as_ref().is_some_and(|baseline| !ledger.index.contains(baseline) && !ledger.index.is_empty()) {
                self.site.progress.warn(&format!(
                    "the baseline of `{}` is infeasible on `{}`, and is skipped there",
                    self.model[task].name, ledger.device.name
                ));
            }
            jobs.push(Job {
                ledger,
                devices: vec![device],
                baseline,
                goals,
                reference: Reference::None,
                study: None,
                trials: Vec::new(),
                measured: 0,
                spent: WorkerTime::default(),
            });
        }
        Ok(jobs)
    }

    fn run_jobs(&mut self, task: TaskId, jobs: &mut [Job<'a>]) -> Result<(), TuneError> {
        if jobs.iter().all(|job| job.ledger.index.is_empty()) {
            return Ok(());
        }
        let recipe = self.recipe(task);
        let mut failures: Vec<_> =
            jobs.iter().map(|job| self.truth.failures.remove(&(task, job.devices[0])).unwrap_or_default()).collect();
        jobs.iter_mut()
            .zip(&failures)
            .for_each(|(job, (trials, new))| (job.trials, job.measured) = (trials.clone(), *new));
        let Some(recipe) = recipe? else { return Ok(()) };
        let reference = &recipe.reference;
        if self.kernel(task).baseline.is_some() && matches!(reference, Reference::FirstToRun { .. }) {
            self.site.progress.warn(&format!(
                "the baseline of `{}` runs on no device, so it is not the reference",
                self.model[task].name
            ));
        }

        let mut open = Vec::new();
        for (job, (failures, _)) in jobs.iter_mut().zip(&mut failures) {
            let key = self.note_of(&job.ledger)?.expect("the task has a recipe").study;
            job.reference = reference.clone();
            if let Some(study) = self.store.find_study(&key)?.filter(|_| !self.site.options.is_fresh) {
                job.resume(study)?;
            }
            if !job.is_done()? {
                self.crews[&job.ledger.device.hardware].wake(job.budget().saturating_sub(job.trials.len() as u64))?;
                open.push((job, key, failures));
            }
        }
        if open.is_empty() {
            return Ok(());
        }
        let (supply, mut waiting) = (self.supply(task)?, Vec::new());
        for (job, key, failures) in open {
            let study =
                job.ledger.open(&[&key, &supply.content_key(job.ledger.kernel, &job.ledger.device.hardware)])?;
            if self.site.options.is_fresh {
                job.start_afresh(study)?;
            }
            failures.iter().try_for_each(|trial| job.ledger.save(study, trial))?;
            job.resume(study)?;
            if !job.is_done()? {
                waiting.push(job);
            }
        }

        let mut jobs_of = |hardware: &Hardware| {
            waiting.extract_if(.., |job| job.ledger.device.hardware == *hardware).collect::<Vec<_>>()
        };
        let by_crew: Vec<_> = self.crews.iter_mut().map(|(hardware, crew)| (crew, jobs_of(hardware))).collect();
        let supply = &supply;
        let work =
            move |(crew, jobs): (&mut Crew, Vec<&mut Job>)| jobs.into_iter().try_for_each(|job| job.run(crew, supply));
        let (cpus, others): (Vec<_>, Vec<_>) =
            by_crew.into_iter().partition(|(crew, _)| crew.measurers[0].device.is_cpu());
        std::thread::scope(|scope| {
            let threads: Vec<_> = others.into_iter().map(|crew| scope.spawn(move || work(crew))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        cpus.into_iter().try_for_each(work)
    }

    fn kernel(&self, task: TaskId) -> &'a Kernel {
        self.model[task].kernel.as_deref().expect("only a task with a kernel is tuned")
    }

    fn ledger(&self, task: TaskId, device: usize) -> Ledger<'a> {
        let (model, store, kernel, site) = (self.model, self.store, self.kernel(task), self.site.clone());
        Ledger {
            model,
            task,
            kernel,
            device: &self.devices[device],
            index: &self.indexes[task.0][device],
            store,
            site,
            wants_energy: false,
        }
    }

    fn worker(&mut self, device: usize) -> &mut Worker<'a> {
        &mut self.crews[&self.devices[device].hardware].measurers[0]
    }
}

/// A feasible configuration that cannot be worked out is a mistake in the model.
fn launch(
    model: &Model,
    task: TaskId,
    kernel: &Kernel,
    values: &[Value],
    device: &Device,
) -> Result<Launch, TuneError> {
    Launch::new(model, &model[task], kernel, values, device).map_err(|cause| {
        let message = format!("{cause}, at {}", describe(&kernel.settings(values)));
        TuneError::Input(Diagnostic::error(message).at(kernel.location.clone()).into())
    })
}

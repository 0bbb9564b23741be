//! Tuning on real devices.

mod absent;
mod calibration;
mod crew;
mod expected;
mod job;
mod keys;
mod ledger;
mod reference;
mod trial;
mod truth;
mod worker;

use std::sync::Arc;
use std::time::Duration;

pub use calibration::Calibration;
use crew::Crew;
use cutset_device::process::Scratch;
pub use keys::digest;

use cutset_model::device::{Attribute, Device, Hardware};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::{Value, Variable};
use cutset_model::kernel::Kernel;
use cutset_model::launch::Launch;
use cutset_model::metric::{ENERGY, MEASURED};
use cutset_model::model::{Model, TaskId};
use cutset_model::space::describe;

use indexmap::IndexMap;
use job::Job;
use ledger::Ledger;
pub use worker::discover;
use worker::{Site, Worker};

use crate::goals::Goals;
use crate::measurement::Spent;
use crate::store::Store;
use crate::study::{Reference, Study};
use crate::{Error, Indexes, Options, Progress, Tuned};

/// Tunes one model on one platform. Its workers live as long as it does.
pub struct Tuner<'a> {
    model: &'a Model,
    devices: &'a [Device],
    indexes: &'a Indexes,
    store: &'a Store,
    progress: &'a dyn Progress,
    site: Arc<Site>,

    crews: IndexMap<&'a Hardware, Crew>,
    truth: truth::Truth,
    /// Summed over all workers.
    pub spent: Spent,
    pub spent_on_references: Duration,
}

impl<'a> Tuner<'a> {
    pub fn new(
        model: &'a Model,
        devices: &'a [Device],
        indexes: &'a Indexes,
        store: &'a Store,
        options: Options,
        progress: &'a dyn Progress,
    ) -> Result<Self, Error> {
        let scratch =
            Scratch::new().map_err(|error| Error::Machine(format!("cannot make a temporary folder: {error}")))?;
        let site = Arc::new(Site { options, scratch, crowd: 0.into() });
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
        let (truth, spent, spent_on_references) = Default::default();
        Ok(Self { model, devices, indexes, store, progress, site, crews, truth, spent, spent_on_references })
    }

    /// A result for each of these tasks, which have kernels, on each device that is present or recalled, is open to it,
    /// and has no time written by hand. After an interruption, what is known so far.
    pub fn tune(&mut self, tasks: &[TaskId]) -> Result<Vec<Tuned>, Error> {
        let mut groups: IndexMap<String, Vec<TaskId>> = IndexMap::new();
        for &id in tasks {
            let (task, kernel) = (&self.model[id], self.kernel(id));
            let spaces: Vec<_> = self.indexes[id.0].iter().map(Arc::as_ptr).collect();
            let key = format!("{} {spaces:?} {:?}", keys::sizes(self.model, task, kernel), self.targets(id));
            // An expected output is checked only by tuning the task that writes it.
            let has_expectations =
                task.ports.iter().filter_map(|port| port.to).any(|buffer| self.model[buffer].expected.is_some());
            groups
                .entry(if task.share_tuning && !has_expectations { key } else { task.name.clone() })
                .or_default()
                .push(id);
        }
        let mut results = Vec::new();
        // A mistake in the wishes shows before anything is tuned.
        let all_jobs = groups.values().map(|tasks| self.jobs(tasks[0])).collect::<Result<Vec<_>, _>>()?;
        for (tasks, jobs) in groups.values().zip(all_jobs) {
            let (mut jobs, mut absent): (Vec<_>, Vec<_>) =
                jobs.into_iter().partition(|job| job.ledger.device.address.is_some());
            absent.iter_mut().try_for_each(|job| self.recall(job))?;
            let ending = self.run_jobs(tasks[0], &mut jobs);
            for Job { ledger, devices, baseline, goals, reference, trials, measured, spent, .. } in
                jobs.into_iter().chain(absent)
            {
                let resolution = ledger.device.hardware.timer_resolution;
                let study = Arc::new(Study::new(ledger.index, trials, baseline, reference, resolution, goals));
                let first = (tasks[0], devices[0]);
                results.extend(tasks.iter().flat_map(|task| devices.iter().map(move |device| (*task, *device))).map(
                    |(task, device)| {
                        let shared_with = ((task, device) != first).then_some(first);
                        Tuned {
                            task,
                            device,
                            study: study.clone(),
                            measured: if shared_with.is_none() { measured } else { 0 },
                            shared_with,
                        }
                    },
                ));
                self.spent += spent;
            }
            match ending {
                Err(Error::Interrupted) => break,
                other => other?,
            }
        }
        results.sort_by_key(|result| (result.task, result.device));
        Ok(results)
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
    fn jobs(&self, task: TaskId) -> Result<Vec<Job<'a>>, Error> {
        let (kernel, mut jobs) = (self.kernel(task), Vec::<Job>::new());
        let tells_twins_apart = kernel.launch_reads(Variable::Device(Attribute::Name));
        for device in self.targets(task) {
            let goals = Goals::new(&self.site.options.wishes, kernel, &self.devices[device], &MEASURED)?;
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
                self.progress.warn(&format!(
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
                spent: Spent::default(),
            });
        }
        Ok(jobs)
    }

    fn run_jobs(&mut self, task: TaskId, jobs: &mut [Job<'a>]) -> Result<(), Error> {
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
            self.progress.warn(&format!(
                "the baseline of `{}` runs on no device, so it is not the reference",
                self.model[task].name
            ));
        }

        let mut open = Vec::new();
        for (job, (failures, _)) in jobs.iter_mut().zip(&mut failures) {
            let key = keys::by_recipe(&recipe.key, job.ledger.device);
            job.reference = reference.clone();
            self.leave_note(job, &key, reference)?;
            self.store.find_study(&key)?.map_or(Ok(()), |study| job.resume(study))?;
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
            let study = job.ledger.open(&[&key, &keys::by_content(job.ledger.kernel, job.ledger.device, &supply)])?;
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
        let (progress, supply) = (self.progress, &supply);
        let work = move |(crew, jobs): (&mut Crew, Vec<&mut Job>)| {
            jobs.into_iter().try_for_each(|job| job.run(crew, supply, progress))
        };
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

    fn worker(&mut self, device: usize) -> &mut Worker {
        &mut self.crews[&self.devices[device].hardware].measurers[0]
    }
}

/// A feasible configuration that cannot be worked out is a mistake in the model.
fn launch(model: &Model, task: TaskId, kernel: &Kernel, values: &[Value], device: &Device) -> Result<Launch, Error> {
    Launch::new(model, &model[task], kernel, values, device).map_err(|cause| {
        let message = format!("{cause}, at {}", describe(&kernel.settings(values)));
        Error::Input(Diagnostic::error(message).at(kernel.location.clone()).into())
    })
}

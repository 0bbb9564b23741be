mod summary;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use cutset_model::device::DeviceId;
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::Value;
use cutset_model::model::TaskId;
use cutset_model::units::Nanos;
use cutset_report::tune as report;
use cutset_store::Store;
use cutset_tuner::{
    Budget, Calibration, ObjectiveOptions, Recording, Shard, StrategyKind, Study, TuneError, Tuner, TunerOptions,
};

use crate::arguments::{TuneFlags, split_list};
use crate::console::Console;
use crate::failure::{Failure, Kind};
use crate::project::Project;

#[derive(Default)]
pub struct Tuned {
    /// Sorted by task and device.
    pub results: Vec<cutset_tuner::TaskTuning>,
    /// By device, for those that are present or recalled.
    pub calibrations: BTreeMap<usize, Calibration>,
    /// `None` if no device was used.
    pub store: Option<Store>,
    spent: report::TimeSpent,
    is_interrupted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The budget is filled, with this shard of the work.
    Tuning(Shard),
    /// A finished tuning in the store is enough, unless the flags ask for more.
    LaterStep,
}

pub fn tune(
    project: &Project,
    store: &Path,
    flags: &TuneFlags,
    purpose: Purpose,
    console: &Console,
) -> Result<Tuned, Failure> {
    let (model, began) = (&project.model, Instant::now());
    let everything =
        (flags.strategy == Some(StrategyKind::Exhaustive) || flags.tune_time.is_some()).then_some(Budget::Share(1.0));
    let options = TunerOptions {
        launcher: crate::launcher(),
        strategy: flags.strategy.unwrap_or_default(),
        budget: flags.budget.or(everything).or(model.budget.map(Budget::Count)).unwrap_or(Budget::DEFAULT),
        time: flags.tune_time,
        seed: flags.seed,
        build_timeout: flags.build_timeout,
        launch_timeout: flags.timeout,
        jobs: flags.jobs(),
        objectives: ObjectiveOptions {
            metrics: flags.metrics.iter().flat_map(|list| split_list(list)).map(str::to_owned).collect(),
            pick: flags.pick.clone(),
            within: flags.within.clone(),
        },
        shard: if let Purpose::Tuning(shard) = purpose { shard } else { Shard::WHOLE },
        uses_stored_precedents: !flags.cold,
        precedents: flags.warm_start.iter().map(|path| recording(path, console)).collect::<Result<_, _>>()?,
        accept_finished: purpose == Purpose::LaterStep
            && flags.budget.is_none()
            && everything.is_none()
            && !flags.retry_failed,
        retry_failed: flags.retry_failed,
        is_fresh: flags.fresh,
        stop: console.stop(),
    };
    let mut tuned = match &flags.replay {
        Some(path) => replay(project, &recording(path, console)?, &options)?,
        None => on_devices(project, store, options, console)?,
    };
    (tuned.spent.wall_ns, tuned.is_interrupted) = (began.elapsed().as_nanos() as Nanos, console.stop().is_due());
    Ok(tuned)
}

fn recording(path: &Path, console: &Console) -> Result<Recording, Failure> {
    let recording = Recording::load(path)?;
    if recording.is_cut_short {
        console.warn(format!("{} is cut short; the entries before the cut are used", recording.name));
    }
    Ok(recording)
}

fn replay(project: &Project, recording: &Recording, options: &TunerOptions) -> Result<Tuned, Failure> {
    let (&[task], 1) = (&project.tasks[..], project.devices.len()) else {
        return Err(
            "a recording is of one task on one device; choose them with `cutset tune --task NAME --device NAME`"
                .to_owned()
                .into(),
        );
    };
    let kernel = project.model[task].kernel.as_ref().expect("the project's tasks have kernels");
    let study = Arc::new(recording.tune(kernel, &project.devices[0], &project.indexes[task.0][0], options)?);
    Ok(Tuned {
        results: vec![cutset_tuner::TaskTuning {
            measured: study.trials.len(),
            ..cutset_tuner::TaskTuning::new(task, DeviceId(0), study)
        }],
        ..Tuned::default()
    })
}

fn on_devices(project: &Project, store: &Path, options: TunerOptions, console: &Console) -> Result<Tuned, Failure> {
    let Project { model, devices, indexes, tasks, .. } = project;
    let known: Vec<_> =
        (0..devices.len()).filter(|at| devices[*at].address.is_some() || devices[*at].is_recalled()).collect();
    if let Some(task) = tasks.iter().find(|task| model[**task].times.is_empty()).filter(|_| known.is_empty()) {
        let lack = if store.exists() { "has results for none" } else { "does not exist" };
        let help =
            format!("the store {} {lack}; use a device that is present, another --store, or --replay", store.display());
        return Err(Diagnostic::error(format!(
            "no device of this platform is present, so `{}` cannot be tuned",
            model[*task].name
        ))
        .help(help)
        .into());
    } else if known.is_empty() {
        return Ok(Tuned::default());
    }
    model.unrunnable.clone().map_or(Ok(()), Err)?;
    if let Some(kernel) =
        model.tasks.iter().filter_map(|task| task.kernel.as_ref()).find(|kernel| kernel.sources.is_empty())
    {
        return Err(Diagnostic::error(format!(
            "`{}` is `space_only`, so it can be pruned and replayed, but not run",
            kernel.name
        ))
        .at(kernel.location.clone())
        .into());
    }
    for absent in devices.iter().filter(|device| {
        device.address.is_none()
            && !device.is_recalled()
            && tasks.iter().all(|task| model[*task].written_time(&device.name).is_none())
    }) {
        console.warn(format!("`{}` is not present, so nothing is tuned on it", absent.name));
    }

    for buffer in model.buffers.iter().filter(|buffer| buffer.expected.is_some()) {
        if let Some((task, time)) =
            buffer.writer.and_then(|writer| Some((&model[writer].name, model[writer].times.first()?)))
        {
            console.warn(format!(
                "`{task}` is not tuned on `{}`, so `{}` is not compared with its expected output there",
                time.device, buffer.name
            ));
        }
    }

    let store = Store::open(store)?;
    let mut tuner = Tuner::new(model, devices, indexes, &store, options, console)?;
    let mut tuned = Tuned { results: tuner.tune(tasks)?, ..Tuned::default() };
    for device in known {
        // Only what some task could have on this device: the rest may not even fit there.
        let can_run = |task: &&TaskId| {
            tuned.chosen(project, **task, device).is_some()
                || model[**task].written_time(&devices[device].name).is_some()
        };
        let copied = model.buffers.iter().filter(|buffer| {
            buffer.bytes > 0 && buffer.readers.iter().chain(&buffer.writer).any(|task| can_run(&task))
        });
        let sizes: Vec<_> = copied
            .map(|buffer| buffer.bytes)
            .filter(|bytes| *bytes <= devices[device].hardware.limits.max_buffer_size)
            .collect();
        let duplicated = model.task_ids().filter(|task| can_run(&task)).flat_map(|task| model.duplicated_by(task));
        let duplicated: Vec<_> = duplicated.map(|buffer| buffer.bytes).filter(|bytes| sizes.contains(bytes)).collect();
        match (!sizes.is_empty() && !console.stop().is_due())
            .then(|| tuner.calibrate(DeviceId(device), &sizes, &duplicated))
        {
            None | Some(Err(TuneError::Interrupted)) => {}
            Some(calibration) => drop(tuned.calibrations.insert(device, calibration?)),
        }
    }
    let (spent, references_ns) = (tuner.spent, tuner.spent_on_references.as_nanos() as Nanos);
    tuned.spent = report::TimeSpent {
        wall_ns: 0,
        references_ns,
        building_ns: spent.building,
        verifying_ns: spent.verifying,
        timing_ns: spent.timing,
    };
    drop(tuner);
    Ok(Tuned { store: Some(store), ..tuned })
}

impl Tuned {
    pub fn study(&self, task: TaskId, device: usize) -> Option<&Study> {
        self.results
            .binary_search_by_key(&(task, device), |result| (result.task, result.device.0))
            .ok()
            .map(|at| &*self.results[at].study)
    }

    /// The parameters' values that a task runs with. Beside a time written by hand, the baseline's or the first.
    pub fn chosen(&self, project: &Project, task: TaskId, device: usize) -> Option<Vec<Value>> {
        let (own, index) = (&project.model[task], project.indexes[task.0].get(device)?);
        let baseline = || {
            own.kernel
                .as_ref()?
                .baseline
                .as_ref()
                .and_then(|values| index.space().locate(values))
                .filter(|found| index.contains(found))
        };
        let configuration = match own.written_time(&project.devices[device].name) {
            Some(_) => baseline().or_else(|| index.first())?,
            None => self.study(task, device)?.chosen()?.configuration.clone(),
        };
        Some(index.space().values(&configuration))
    }

    pub fn require_an_end(&self) -> Result<(), Failure> {
        if self.is_interrupted { Err(Failure::interrupted()) } else { Ok(()) }
    }

    pub fn require_winners(&self, project: &Project) -> Result<(), Failure> {
        self.require_an_end()?;
        let has_none = |task: &&TaskId| {
            project.model[**task].times.is_empty()
                && (0..project.devices.len()).all(|device| self.chosen(project, **task, device).is_none())
        };
        let Some(task) = project.tasks.iter().find(has_none) else { return Ok(()) };
        if project.devices.iter().all(|device| device.address.is_none())
            && self.store.is_some()
            && self.results.iter().all(|result| result.task != *task || result.study.trials.is_empty())
        {
            let help = "tune it where the devices are, with the same model and --set, and merge that store".to_owned();
            return Err(Kind::NoAnswer.because(
                Diagnostic::error(format!("task `{}` has no result on any device", project.model[*task].name))
                    .help(help),
            ));
        }
        let trials = self.results.iter().filter(|result| result.task == *task).flat_map(|result| &result.study.trials);
        let cause = trials
            .clone()
            .find(|trial| !trial.measurement.log.is_empty())
            .map(|trial| format!("{}: {}", trial.measurement.outcome, trial.measurement.log));
        let help = match trials.clone().next() {
            None => Some(
                "nothing was tried: no device is open to it, or a task before it has no correct configuration"
                    .to_owned(),
            ),
            Some(_) if trials.clone().any(|trial| trial.measurement.time() == Some(0)) => {
                Some("it ran too fast for the device's timer; use a larger problem".to_owned())
            }
            Some(_) if trials.clone().any(|trial| trial.measurement.time().is_some()) => {
                return Err(Kind::NoAnswer.because(format!(
                    "no configuration of task `{}` has a value for each of --metrics and is inside every --within",
                    project.model[*task].name
                )));
            }
            Some(_) => cause.map(|cause| format!("the first ended in {cause}")),
        };
        Err(Kind::NoAnswer.because(
            Diagnostic::error(format!("no configuration of task `{}` ran correctly", project.model[*task].name))
                .help(help),
        ))
    }
}

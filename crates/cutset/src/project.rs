//! A model on a platform, with its feasible spaces: what every step starts from.

use std::path::Path;
use std::sync::Arc;

use cutset_model::device::Device;
use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile, did_you_mean, differ_only_in_number, unknown};
use cutset_model::model::{Model, TaskId, is_instance};
use cutset_model::platform::{Platform, every_device};
use cutset_space::Index;

use crate::arguments::{Input, Only};
use crate::console::Console;
use crate::failure::Failure;

pub struct Project {
    pub model: Model,
    pub overrides: Vec<cutset_model::Override>,
    pub devices: Vec<Device>,
    /// For each task, for each device. A task without a kernel has none.
    pub indexes: Vec<Vec<Arc<Index>>>,
    /// The tasks with kernels that the user asked about.
    pub tasks: Vec<TaskId>,
}

/// What to do without `--platform`.
#[derive(Clone, Copy, PartialEq)]
pub enum Hardware {
    Required,
    /// As `Required`, even if every task has its times written by hand.
    ToRun,
    /// Without OpenCL, go on with the device `none`.
    Welcome,
    Unused,
}

impl Project {
    pub fn open(
        file: &Arc<SourceFile>,
        input: &Input,
        only: &Only,
        hardware: Hardware,
        console: &Console,
    ) -> Result<Self, Failure> {
        let platform =
            input.platform.as_deref().filter(|path| *path != Path::new("none")).map(Platform::load).transpose();
        let (model, platform) = both(Model::from_file(file, &input.overrides), platform)?;
        console.report(&model.warnings);
        let will_run = hardware == Hardware::ToRun && model.tasks.iter().all(|task| task.kernel.is_some());
        let is_written_by_hand = !will_run && model.tasks.iter().all(|task| !task.times.is_empty());
        let mut devices = match platform {
            Some(platform) => resolve(&platform, Some(&input.store))?,
            None if is_written_by_hand => named_devices(&model, console),
            None if input.platform.is_some() || hardware == Hardware::Unused => vec![Device::imaginary("none")],
            None => match cutset_tuner::discover(&crate::launcher()) {
                Err(error) if hardware == Hardware::Welcome => {
                    console.warn(format!("{error}. Until then no device's limits apply, as with --platform none"));
                    vec![Device::imaginary("none")]
                }
                found => every_device(&found?),
            },
        };
        if input.platform.is_some() || matches!(hardware, Hardware::Required | Hardware::ToRun) {
            check_mentions(&model, &devices, console)?;
        }

        let device_names: Vec<_> = devices.iter().map(|device| device.name.clone()).collect();
        let kept = select_all("device", &only.devices, &device_names)?;
        devices.retain(|device| kept.is_empty() || kept.iter().any(|at| device_names[*at] == device.name));
        let task_names: Vec<_> = model.tasks.iter().map(|task| task.name.clone()).collect();
        let chosen = select_all("task", &only.tasks, &task_names)?;
        let tasks = model
            .task_ids()
            .filter(|id| model[*id].kernel.is_some() && (chosen.is_empty() || chosen.contains(&id.0)))
            .collect();

        let kernels = model.tasks.iter().filter_map(|task| task.kernel.as_ref());
        let spaces: Vec<_> =
            kernels.flat_map(|kernel| devices.iter().map(|device| model.space(kernel, device))).collect();
        let mut built = Index::of_each(&spaces).into_iter();
        let of_task = |task: &cutset_model::model::Task| {
            built.by_ref().take(if task.kernel.is_some() { devices.len() } else { 0 }).collect()
        };
        let indexes = model.tasks.iter().map(of_task).collect::<Result<_, _>>()?;
        Ok(Self { model, overrides: input.overrides.clone(), devices, indexes, tasks })
    }
}

pub fn resolve(platform: &Platform, store: Option<&Path>) -> Result<Vec<Device>, Failure> {
    let found = if platform.needs_hardware() { cutset_tuner::discover(&crate::launcher())? } else { Vec::new() };
    let store = store.filter(|path| platform.needs_a_store() && path.exists());
    let stored = store.map(|path| cutset_store::Store::open(path)?.devices()).transpose()?;
    Ok(platform.resolve(&found, &stored.unwrap_or_default())?)
}

/// The positions of the names that `wanted` stands for. `step` stands for every `step[...]`.
pub fn select(what: &str, wanted: &str, names: &[String]) -> Result<Vec<usize>, Failure> {
    let found: Vec<_> = (0..names.len()).filter(|at| is_instance(&names[*at], wanted.trim())).collect();
    if found.is_empty() {
        Err(unknown(what, wanted.trim(), names.iter().map(String::as_str)).into())
    } else {
        Ok(found)
    }
}

fn select_all(what: &str, wanted: &[String], names: &[String]) -> Result<Vec<usize>, Failure> {
    Ok(wanted.iter().map(|name| select(what, name, names)).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Both values, or the mistakes of both.
fn both<A, B>(a: Result<A, Diagnostics>, b: Result<B, Diagnostics>) -> Result<(A, B), Diagnostics> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok((a, b)),
        (a, b) => Err(Diagnostics(a.err().into_iter().chain(b.err()).flat_map(|mistakes| mistakes.0).collect())),
    }
}

/// A model with all its times written by hand needs no platform: its devices are those that the times name.
fn named_devices(model: &Model, console: &Console) -> Vec<Device> {
    let names: indexmap::IndexSet<_> =
        model.tasks.iter().flat_map(|task| &task.times).map(|time| &time.device).collect();
    for (task, time) in model.tasks.iter().flat_map(|task| task.times.iter().map(move |time| (task, time))) {
        let earlier = names.iter().take_while(|name| ***name != time.device).map(|name| name.as_str());
        let is_only_here =
            model.tasks.iter().filter(|other| other.written_time(&time.device).is_some()).take(2).count() == 1;
        let lacking =
            earlier.filter(|name| task.written_time(name).is_none() && !differ_only_in_number(name, &time.device));
        if let Some(help) = did_you_mean(&time.device, lacking).filter(|_| is_only_here) {
            console.report(
                &Diagnostic::warning(format!("only this task has a time on `{}`", time.device))
                    .at(time.location.clone())
                    .help(help)
                    .into(),
            );
        }
    }
    names.into_iter().map(|name| Device::imaginary(name)).collect()
}

/// A model may serve several platforms, so an unknown device is only a warning. But a pin must be met.
fn check_mentions(model: &Model, devices: &[Device], console: &Console) -> Result<(), Failure> {
    let mut seen = std::collections::HashSet::new();
    let is_unknown = |name: &str| devices.iter().all(|device| device.name != name);
    let stray = |name, location: &cutset_model::diagnostic::Location| {
        unknown("device", name, devices.iter().map(|device| &device.name[..])).at(location.clone())
    };
    if let Some(pin) = model
        .tasks
        .iter()
        .filter_map(|task| task.pin.as_ref())
        .find(|pin| is_unknown(&pin.device) && devices[0].name != "none")
    {
        return Err(stray(&pin.device, &pin.location).into());
    }
    let strays = model.device_mentions().into_iter().filter(|(name, _)| is_unknown(name) && seen.insert(*name));
    console.report(&Diagnostics(
        strays.map(|(name, location)| Diagnostic { is_error: false, ..stray(name, location) }).collect(),
    ));
    Ok(())
}

//! Decides which devices a call works with: those of a platform file, those found, or those that a model names.

use std::collections::HashSet;
use std::path::Path;

use cutset_model::device::{Api, Device, DeviceKind, Hardware};
use cutset_model::diagnostic::{
    Diagnostic, Diagnostics, Location, SourceFile, did_you_mean, differ_only_in_number, unknown,
};
use cutset_model::model::Model;
use cutset_model::platform::{Card, Platform as PlatformFile, cards, every_card, every_device};
use cutset_store::Store;
use indexmap::IndexSet;

use super::search::{DeviceSearch, Warn};
use crate::context::Context;
use crate::failure::Failure;
use crate::options::{Platform, TuneOptions};
use crate::workers::Workers;

const IMAGINARY: &str = "none";

/// How much a step needs real devices, if the options name no platform.
#[derive(Clone, Copy, PartialEq)]
pub enum HardwareNeed {
    /// It needs them even if every task has its times written by hand.
    ToRun,
    /// It needs them unless every task has its times written by hand.
    ToMeasure,
    /// It uses their limits if there are any, and else goes on with an imaginary device.
    Optional,
    Unused,
}

impl HardwareNeed {
    pub fn of_tuning(options: &TuneOptions) -> Self {
        if options.replay.is_some() { Self::Unused } else { Self::ToMeasure }
    }
}

pub fn load_platform(platform: &Platform) -> Result<Option<PlatformFile>, Diagnostics> {
    match platform {
        Platform::Found | Platform::Imaginary => Ok(None),
        Platform::File(path) => PlatformFile::load(path).map(Some),
        Platform::Text(text) => PlatformFile::from_file(&SourceFile::new(Path::new("platform.toml"), text)).map(Some),
    }
}

pub fn for_model(
    context: &Context,
    model: &Model,
    platform: Option<&PlatformFile>,
    need: HardwareNeed,
) -> Result<Vec<Device>, Failure> {
    let is_chosen = context.options.platform != Platform::Found;
    let will_run = need == HardwareNeed::ToRun && model.tasks.iter().all(|task| task.kernel.is_some());
    let is_written_by_hand = !will_run && model.tasks.iter().all(|task| !task.times.is_empty());
    let warn = |message| context.warn(message);
    let search = DeviceSearch::for_model(model, context.launcher, &warn);
    let mut devices = match platform {
        Some(platform) => resolve(platform, Some(context.store), search)?,
        None if is_written_by_hand => named_by_times(context, model),
        None if is_chosen || need == HardwareNeed::Unused => vec![Device::imaginary(IMAGINARY)],
        None => match search.run() {
            Err(_) if model.is_all_native() => Vec::new(),
            Err(error) if need == HardwareNeed::Optional => {
                context.warn(format!("{error}. Until then no device's limits apply, as with --platform none"));
                vec![Device::imaginary(IMAGINARY)]
            }
            found => every_card(&found?, search.preferred),
        },
    };
    add_the_host(model, &mut devices);
    if is_chosen || matches!(need, HardwareNeed::ToMeasure | HardwareNeed::ToRun) {
        check_mentions(context, model, &devices)?;
    }
    Ok(devices)
}

/// Native functions need a CPU. If the platform has none, they get this machine's without any driver.
pub fn add_the_host(model: &Model, devices: &mut Vec<Device>) {
    let stands_in = |device: &Device| {
        device.is_cpu() || device.hardware.kind == DeviceKind::None || device.name == Hardware::HOST_PLATFORM
    };
    let is_named = model.device_mentions().iter().any(|(name, _)| *name == Hardware::HOST_PLATFORM);
    if (model.has_native_code() || is_named) && !devices.iter().any(stands_in) {
        devices.push(Device::host(cutset_device::host::hardware()));
    }
}

/// The devices that a platform file makes of the machine's hardware, and of that which the store has results for.
pub fn resolve(platform: &PlatformFile, store: Option<&Path>, search: DeviceSearch) -> Result<Vec<Device>, Failure> {
    let found = search.for_platform(platform).run()?;
    let stored = match store {
        Some(path) if platform.needs_a_store() && path.exists() => Store::open(path)?.devices()?,
        _ => Vec::new(),
    };
    Ok(platform.resolve(&found, &stored, search.preferred)?)
}

/// The hardware that a store has results for, or without a store the machine's.
pub fn find_hardware(store: Option<&Path>, workers: &Workers, warn: Warn) -> Result<Vec<Hardware>, Failure> {
    match store {
        Some(path) => Ok(Store::open_existing(path)?.devices()?),
        None => Ok(DeviceSearch::for_all(&workers.launcher, warn).run()?),
    }
}

/// A device, with every API that reaches it.
pub struct ListedDevice {
    pub device: Device,
    pub apis: Vec<Api>,
}

/// The devices of a platform file, or without one those of [`find_hardware`].
pub fn list_devices(
    platform: Option<&Path>,
    store: Option<&Path>,
    workers: &Workers,
    warn: Warn,
) -> Result<Vec<ListedDevice>, Failure> {
    let as_it_is = |device: Device| ListedDevice { apis: vec![device.hardware.api], device };
    if let Some(path) = platform {
        let devices = resolve(&PlatformFile::load(path)?, store, DeviceSearch::for_all(&workers.launcher, warn))?;
        return Ok(devices.into_iter().map(as_it_is).collect());
    }
    let found = find_hardware(store, workers, warn)?;
    if store.is_some() {
        return Ok(every_device(&found)
            .into_iter()
            .map(|device| as_it_is(Device { address: None, ..device }))
            .collect());
    }
    let listed = |(device, card): (Device, Card)| ListedDevice {
        device,
        apis: card.positions().iter().map(|position| found[*position].api).collect(),
    };
    Ok(every_card(&found, Api::OpenCl).into_iter().zip(cards(&found)).map(listed).collect())
}

/// A model with all its times written by hand needs no platform: its devices are those that the times name.
fn named_by_times(context: &Context, model: &Model) -> Vec<Device> {
    let times = model.tasks.iter().flat_map(|task| &task.times);
    let names: IndexSet<&str> = times.map(|time| time.device.as_str()).collect();
    warn_of_misspelt_names(context, model, &names);
    names.into_iter().map(Device::imaginary).collect()
}

/// A name is suspect if only one task uses it, and that task lacks a time on an earlier device of a similar name.
fn warn_of_misspelt_names(context: &Context, model: &Model, names: &IndexSet<&str>) {
    for task in &model.tasks {
        for time in &task.times {
            let name = time.device.as_str();
            let mut users = model.tasks.iter().filter(|other| other.written_time(name).is_some());
            if users.nth(1).is_some() {
                continue;
            }
            let earlier = names.iter().copied().take_while(|other| *other != name);
            let lacking =
                earlier.filter(|other| task.written_time(other).is_none() && !differ_only_in_number(other, name));
            if let Some(help) = did_you_mean(name, lacking) {
                let warning = Diagnostic::warning(format!("only this task has a time on `{name}`"));
                context.warn_of(&warning.at(time.location.clone()).help(help).into());
            }
        }
    }
}

/// A model may serve several platforms, so an unknown device is only a warning. But a pin must be met.
fn check_mentions(context: &Context, model: &Model, devices: &[Device]) -> Result<(), Failure> {
    let names = || devices.iter().map(|device| device.name.as_str());
    let is_known = |name: &str| names().any(|known| known == name);
    let unknown_at = |name, location: &Location| unknown("device", name, names()).at(location.clone());

    if devices[0].name != IMAGINARY {
        let mut pins = model.tasks.iter().filter_map(|task| task.pin.as_ref());
        if let Some(pin) = pins.find(|pin| !is_known(&pin.device)) {
            return Err(unknown_at(&pin.device, &pin.location).into());
        }
    }
    let mut reported = HashSet::new();
    let mut warnings = Diagnostics::default();
    for (name, location) in model.device_mentions() {
        if !is_known(name) && reported.insert(name) {
            warnings.0.push(Diagnostic { is_error: false, ..unknown_at(name, location) });
        }
    }
    context.warn_of(&warnings);
    Ok(())
}

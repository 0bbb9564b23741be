//! `devices`.

use std::path::Path;

use cutset_model::device::{Device, Limits};
use cutset_model::platform::{self, Platform};
use cutset_model::units::format_bytes;
use cutset_store::Store;
use serde_json::json;

use crate::console::Console;
use crate::failure::Failure;
use crate::project;

pub fn devices(
    as_toml: bool,
    platform: Option<&Path>,
    store: Option<&Path>,
    console: &mut Console,
) -> Result<(), Failure> {
    let hardware = || {
        Ok::<_, Failure>(if let Some(path) = store {
            Store::open_existing(path)?.devices()?
        } else {
            cutset_tuner::discover(&crate::launcher())?
        })
    };
    if as_toml {
        let text = if store.is_some() { platform::to_absent_toml } else { platform::to_toml }(&hardware()?);
        console.show("devices", &(), || text.trim_end().to_owned());
        return Ok(());
    }
    let mut devices = match platform {
        Some(path) => project::resolve(&Platform::load(path)?, store)?,
        None => platform::every_device(&hardware()?),
    };
    devices.iter_mut().filter(|_| store.is_some() && platform.is_none()).for_each(|device| device.address = None);
    let describe = |device: &Device| json!({ "name": device.name, "context": device.context, "present": device.address.is_some(), "hardware": device.hardware });
    console.show("devices", &json!({ "devices": devices.iter().map(describe).collect::<Vec<_>>() }), || {
        device_table(&devices)
    });
    Ok(())
}

fn device_table(devices: &[Device]) -> String {
    let limit =
        |amount: u64, show: fn(u64) -> String| if amount == Limits::UNLIMITED { "-".into() } else { show(amount) };
    let row = |Device { name, hardware, address, .. }: &Device| {
        let limits = &hardware.limits;
        [
            name.clone(),
            hardware.kind.to_string(),
            hardware.compute_units.to_string(),
            limit(limits.max_work_group_size, |size| size.to_string()),
            limit(limits.local_memory, format_bytes),
            limit(limits.global_memory, format_bytes),
            hardware.product.clone(),
            format!(
                "{} {}{}",
                hardware.platform,
                hardware.driver,
                if address.is_some() { "" } else { " (not present)" }
            )
            .trim()
            .to_owned(),
        ]
    };
    cutset_report::table(
        ["name", "type", ">units", ">work-group", ">local memory", ">global memory", "product", "driver"],
        devices.iter().map(row),
    )
}

//! `devices`: lists devices as a table, or as a platform file.

use std::path::Path;

use cutset::{Failure, Workers};
use cutset_engine::tools::{self, ListedDevice};
use cutset_model::device::{Device, Limits};
use cutset_model::platform;
use cutset_model::units::format_bytes;
use serde_json::{Value, json};

use crate::console::Console;

const HEADER: [&str; 8] =
    ["name", "type", ">units", ">work-group", ">local memory", ">global memory", "product", "driver"];

pub fn show(devices: &[ListedDevice], console: &Console) {
    let described: Vec<_> = devices.iter().map(to_json).collect();
    console.show(&json!({ "devices": described }), || cutset_report::table(HEADER, devices.iter().map(row)));
}

/// A store's devices are written as absent ones.
pub fn show_as_platform(store: Option<&Path>, workers: &Workers, console: &Console) -> Result<(), Failure> {
    let hardware = tools::find_hardware(store, workers, &|message| console.warn(message))?;
    let text = if store.is_some() { platform::to_absent_toml(&hardware) } else { platform::to_toml(&hardware) };
    console.show(&(), || text.trim_end().to_owned());
    Ok(())
}

fn to_json(ListedDevice { device, apis }: &ListedDevice) -> Value {
    json!({
        "name": device.name,
        "context": device.context,
        "present": device.address.is_some(),
        "apis": apis,
        "hardware": device.hardware,
    })
}

fn row(ListedDevice { device: Device { name, hardware, address, .. }, apis }: &ListedDevice) -> [String; 8] {
    let other_api = if apis.len() > 1 { ", and CUDA" } else { "" };
    let limits = &hardware.limits;
    let absence = if address.is_some() { "" } else { " (not present)" };
    [
        name.clone(),
        hardware.kind.to_string(),
        hardware.compute_units.to_string(),
        limit(limits.max_work_group_size, |size| size.to_string()),
        limit(limits.local_memory, format_bytes),
        limit(limits.global_memory, format_bytes),
        hardware.product.clone(),
        format!("{} {}{other_api}{absence}", hardware.platform, hardware.driver).trim().to_owned(),
    ]
}

fn limit(amount: u64, format: fn(u64) -> String) -> String {
    if amount == Limits::UNLIMITED { "-".into() } else { format(amount) }
}

//! Finds the device that an entry of a platform file means.

use super::cards::cards;
use super::entry::DeviceEntry;
use crate::device::{Address, Api, Device, DeviceKind, Hardware};
use crate::diagnostic::Diagnostics;

#[derive(Debug, thiserror::Error)]
pub enum PlatformError {
    /// The file is sound, but asks for something that this machine lacks.
    #[error("{0}")]
    Missing(Diagnostics),
    #[error("{0}")]
    Invalid(Diagnostics),
}

/// The whole device, before it is divided and before the entry's limits apply.
pub(super) fn device_for(
    entry: &DeviceEntry,
    found: &[Hardware],
    stored: &[Hardware],
    preferred: Api,
) -> Result<Device, PlatformError> {
    let mut device = Device::imaginary(&entry.name);
    device.context = entry.context.unwrap_or(&entry.name).to_owned();
    device.links = entry.links;
    device.power = entry.power;
    device.lanes = entry.lanes;
    device.has_a_fixed_size = entry.compute_units.is_some() || entry.share.is_some();
    if entry.is_present {
        let position = position_on_this_machine(entry, found, preferred)?;
        device.hardware = found[position].clone();
        device.address = Some(Address::among(found, position));
    } else if let Some(hardware) = in_the_store(entry, stored, preferred)? {
        device.hardware = hardware.clone();
    } else {
        device.hardware.kind = entry.kind.unwrap_or(DeviceKind::Accelerator);
        device.hardware.api = entry.api.unwrap_or(if entry.may_be_a_gpu() { preferred } else { Api::OpenCl });
        device.hardware.product = entry.product.unwrap_or(&entry.name).to_owned();
        device.hardware.compute_units = entry.compute_units.unwrap_or(1);
    }
    Ok(device)
}

fn position_on_this_machine(entry: &DeviceEntry, found: &[Hardware], preferred: Api) -> Result<usize, PlatformError> {
    let mut matching =
        cards(found).into_iter().filter_map(|card| card.pick(found, preferred, |own| entry.matches(own)));
    matching.nth(entry.index).ok_or_else(|| {
        let described = |hardware: &Hardware| {
            let through = if hardware.is_cuda() { " through CUDA" } else { "" };
            format!("{} ({}{through})", hardware.product, hardware.kind)
        };
        let listed: Vec<_> = found.iter().map(described).collect();
        let mistake = entry.error(format!("no device of this machine matches `{}`", entry.name));
        PlatformError::Missing(mistake.help(format!("it has: {}", listed.join(", "))).into())
    })
}

fn in_the_store<'a>(
    entry: &DeviceEntry,
    stored: &'a [Hardware],
    preferred: Api,
) -> Result<Option<&'a Hardware>, PlatformError> {
    let is_meant = |hardware: &&Hardware| {
        entry.product.is_some()
            && entry.matches(hardware)
            && entry.compute_units.is_none_or(|units| units == hardware.compute_units)
    };
    let mut matching = least_confined(stored.iter().filter(is_meant).collect());
    if matching.iter().any(|hardware| hardware.api == preferred) {
        matching.retain(|hardware| hardware.api == preferred);
    }
    if matching.len() > 1 {
        let listed: Vec<_> = matching.iter().map(|hardware| hardware.identity()).collect();
        let mistake =
            entry.error(format!("`{}` matches several of the store's devices: {}", entry.name, listed.join("; ")));
        return Err(PlatformError::Invalid(mistake.help("add `driver` or `compute_units`".to_owned()).into()));
    }
    Ok(matching.first().copied())
}

/// Of a device that was tuned on several numbers of cores, keeps the tuning that had the most.
fn least_confined(mut stored: Vec<&Hardware>) -> Vec<&Hardware> {
    let unconfined = |hardware: &Hardware| Hardware { usable_cores: None, ..hardware.clone() }.identity();
    stored.sort_by_cached_key(|hardware| (unconfined(hardware), std::cmp::Reverse(hardware.working_units())));
    stored.dedup_by_key(|hardware| unconfined(hardware));
    stored
}

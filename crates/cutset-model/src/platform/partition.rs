//! Divides one device between the entries that picked it.

use super::entry::DeviceEntry;
use super::matching::PlatformError;
use crate::device::{Device, Hardware};

/// Shares such as 0.1 and 0.7 are not exact, and must not lose a compute unit by that.
const ROUNDING: f64 = 1e-9;

/// An entry, with the device that it picked.
pub(super) struct User<'a> {
    pub entry: &'a DeviceEntry,
    pub device: &'a mut Device,
}

/// Makes each user's device a part of `whole`, unless one user takes all of it.
pub(super) fn divide(whole: &Hardware, users: Vec<User>) -> Result<(), PlatformError> {
    let Some(last) = users.last().map(|user| user.entry) else { return Ok(()) };
    let is_divided = |user: &User| {
        let has_fewer_units = user.entry.compute_units.is_some_and(|units| units != whole.compute_units);
        users.len() > 1 || has_fewer_units || user.entry.share.is_some_and(|share| share < 1.0)
    };
    if let Some(User { entry, .. }) = users.iter().find(|user| user.device.hardware.is_cuda() && is_divided(user)) {
        let mistake =
            entry.error(format!("`{}` is reached through CUDA, so it is all of {}", entry.name, whole.product));
        let help = "a GPU is one device, whichever API reaches it; give it one entry, with `lanes` for several frames";
        return Err(PlatformError::Invalid(mistake.help(help.to_owned()).into()));
    }
    let of_share = |share: f64| (share * whole.compute_units as f64 + ROUNDING) as u64;
    let units = users.iter().map(|user| user.entry.compute_units.or(user.entry.share.map(of_share)));
    let partition = match units.collect::<Option<Vec<u64>>>() {
        Some(partition) => partition,
        None if users.len() == 1 => return Ok(()),
        None => {
            let mistake = last.error(format!("`{}` picks {}, as another entry does", last.name, whole.product));
            let help = "give each a `share` or `compute_units` to split it, or an `index` to pick another";
            return Err(PlatformError::Invalid(mistake.help(help.to_owned()).into()));
        }
    };
    if users.iter().filter_map(|user| user.entry.share).sum::<f64>() > 1.0 + ROUNDING {
        return Err(PlatformError::Invalid(last.error("the shares of this device add up to more than 1").into()));
    }
    if partition.contains(&0) || partition.iter().copied().fold(0, u64::saturating_add) > whole.compute_units {
        let message = format!(
            "{} has {} compute units, which do not split into {partition:?}",
            whole.product, whole.compute_units
        );
        return Err(PlatformError::Missing(last.error(message).into()));
    }
    if partition == [whole.compute_units] {
        return Ok(());
    }
    for (part, User { device, .. }) in users.into_iter().enumerate() {
        let address = device.address.as_mut().expect("a device that was picked is present");
        address.partition = partition.clone();
        address.part = part;
        device.hardware.compute_units = partition[part];
        // Each part reports all of the memory, but they share it.
        device.hardware.limits.global_memory /= partition.len() as u64;
    }
    Ok(())
}

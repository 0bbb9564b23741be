//! Platform files: which devices to use, under which names, and with which limits.

mod cards;
mod entry;
mod matching;
mod naming;
mod partition;
#[cfg(test)]
mod tests;
mod writing;

use std::path::Path;
use std::sync::Arc;

pub use cards::{Card, cards};
use entry::{DeviceEntry, FORMAT_VERSION};
pub use matching::PlatformError;
pub use naming::{every_card, every_device};
pub use writing::{to_absent_toml, to_toml};

use crate::device::{Address, Api, Device, Hardware};
use crate::diagnostic::{Diagnostics, SourceFile};
use crate::document::Node;
use crate::reader::{Reader, all};

const MAX_DEVICES: usize = 1024;

/// A platform file, not yet matched with the machine's devices.
#[derive(Debug)]
pub struct Platform {
    entries: Vec<DeviceEntry>,
}

impl Platform {
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        Self::from_file(&SourceFile::read(path)?)
    }

    pub fn from_file(file: &Arc<SourceFile>) -> Result<Self, Diagnostics> {
        let root = Node::parse_toml(file)?;
        let reader = Reader::new(file);
        let entries = read_entries(&reader, &root);
        let (entries, _) = reader.finish(entries)?;
        Ok(Self { entries })
    }

    /// Whether the file is meant as a platform, and not as a model.
    pub fn is_meant_by(file: &Arc<SourceFile>) -> bool {
        let Ok(root) = Node::parse_toml(file) else { return false };
        root.get("devices").is_some() && root.get("kernels").is_none() && root.get("tasks").is_none()
    }

    /// Whether a present device may be reached through `api`, if one whose entry names none prefers `preferred`.
    pub fn may_use(&self, api: Api, preferred: Api) -> bool {
        let mut present = self.entries.iter().filter(|entry| entry.is_present);
        present.any(|entry| match entry.api {
            Some(named) => named == api,
            None => api == Api::OpenCl || (api == preferred && entry.may_be_a_gpu()),
        })
    }

    /// Whether an entry must be reached through CUDA.
    pub fn needs_cuda(&self) -> bool {
        self.may_use(Api::Cuda, Api::OpenCl)
    }

    /// Gives an API to the entry of a device, or of what it is a part of, unless that names one.
    pub fn settle_api(&mut self, device: &str, api: Api) {
        let whole = device.rsplit_once('.').map_or(device, |(whole, _)| whole);
        for entry in self.entries.iter_mut().filter(|entry| entry.name == device || entry.name == whole) {
            entry.api.get_or_insert(api);
        }
    }

    /// Whether it names a product that is not present, which a store may know.
    pub fn needs_a_store(&self) -> bool {
        self.entries.iter().any(|entry| !entry.is_present && entry.product.is_some())
    }

    /// Matches each entry with one of the devices `found` on this machine, or if it is absent with one that is `stored`.
    /// An entry that names no API gets the `preferred` one where there is a choice.
    pub fn resolve(
        &self,
        found: &[Hardware],
        stored: &[Hardware],
        preferred: Api,
    ) -> Result<Vec<Device>, PlatformError> {
        let matched = self.entries.iter().map(|entry| matching::device_for(entry, found, stored, preferred));
        let mut devices = matched.collect::<Result<Vec<_>, _>>()?;
        for card in cards(found) {
            let is_at = |device: &Device, position: usize| {
                device.hardware.api == found[position].api && device.address == Some(Address::among(found, position))
            };
            let picks_it = |device: &Device| card.positions().iter().any(|position| is_at(device, *position));
            let whole = &found[card.positions()[0]];
            let users = self.entries.iter().zip(&mut devices).filter(|(_, device)| picks_it(device));
            partition::divide(whole, users.map(|(entry, device)| partition::User { entry, device }).collect())?;
        }
        for (entry, device) in self.entries.iter().zip(&mut devices) {
            entry.limits.apply(&mut device.hardware.limits);
        }
        self.check_contexts(&devices)?;
        Ok(devices)
    }

    /// Only the devices of one driver can share a context.
    fn check_contexts(&self, devices: &[Device]) -> Result<(), PlatformError> {
        let present = self.entries.iter().zip(devices).filter(|(_, device)| device.address.is_some());
        for (entry, device) in present.clone() {
            for (_, other) in present.clone() {
                if other.context == device.context && other.name != device.name && device.hardware.is_cuda() {
                    let message = format!("`{}` is reached through CUDA, so it cannot share a context", device.name);
                    return Err(PlatformError::Invalid(entry.error(message).into()));
                }
                if other.context == device.context && other.hardware.platform != device.hardware.platform {
                    let message = format!(
                        "`{}` and `{}` have different drivers, so they cannot share a context",
                        device.name, other.name
                    );
                    return Err(PlatformError::Invalid(entry.error(message).into()));
                }
            }
        }
        Ok(())
    }
}

fn read_entries(reader: &Reader, root: &Node) -> Option<Vec<DeviceEntry>> {
    let table = reader.table(root)?;
    reader.version(&table, FORMAT_VERSION)?;
    let entries = reader.entries_up_to(table.get("devices"), MAX_DEVICES, "devices")?;
    if entries.is_empty() {
        return reader.advise(
            &(0..0),
            "the platform has no device",
            "`cutset devices --toml` writes one for this machine",
        );
    }
    all(entries.iter().map(|entry| DeviceEntry::read(reader, entry)))
}

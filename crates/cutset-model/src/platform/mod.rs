//! Platform files: which devices to use, under which names, and with which limits.

mod writing;

use std::path::Path;
use std::sync::Arc;

pub use writing::{to_absent_toml, to_toml};

use crate::device::{Address, BothWays, Device, DeviceKind, Hardware, Limits, Link};
use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile};
use crate::document::{Entry, Node};
use crate::reader::{Reader, Table, all};
use crate::units;

const FORMAT_VERSION: u64 = 1;

/// A platform file, not yet matched with the machine's devices.
#[derive(Debug)]
pub struct Platform {
    requests: Vec<Request>,
}

#[derive(Debug)]
struct Request {
    name: String,
    location: Location,
    is_present: bool,
    kind: Option<DeviceKind>,
    product: Option<&'static str>,
    platform: Option<&'static str>,
    driver: Option<&'static str>,
    index: usize,
    compute_units: Option<u64>,
    share: Option<f64>,
    context: Option<&'static str>,
    limits: LimitChanges,
    links: BothWays<Option<Link>>,
}

#[derive(Debug, Default)]
struct LimitChanges {
    max_work_group_size: Option<u64>,
    max_work_item_sizes: Option<[u64; 3]>,
    memories: [Option<u64>; 4],
    fp64: Option<bool>,
    fp16: Option<bool>,
}

const MEMORY_KEYS: [&str; 4] = ["local_memory", "constant_memory", "max_buffer_size", "global_memory"];

#[derive(Debug, thiserror::Error)]
pub enum PlatformError {
    /// The file is sound, but asks for something that this machine lacks.
    #[error("{0}")]
    Missing(Diagnostics),
    #[error("{0}")]
    Invalid(Diagnostics),
}

impl Platform {
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        Self::from_file(&SourceFile::read(path)?)
    }

    pub fn from_file(file: &Arc<SourceFile>) -> Result<Self, Diagnostics> {
        let (root, reader) = (Node::parse_toml(file)?, Reader::new(file));
        let requests = reader.table(&root).and_then(|table| {
            reader.version(&table, FORMAT_VERSION)?;
            match reader.entries(table.get("devices")) {
                [] => reader.advise(
                    &(0..0),
                    "the platform has no device",
                    "`cutset devices --toml` writes one for this machine",
                ),
                entries => all(entries.iter().map(|entry| request(&reader, entry))),
            }
        });
        reader.finish(requests).map(|(requests, _)| Self { requests })
    }

    /// Whether the file is meant as a platform, and not as a model.
    pub fn is_meant_by(file: &Arc<SourceFile>) -> bool {
        let has = |root: &Node, key: &str| root.entries().iter().any(|entry| entry.key == key);
        Node::parse_toml(file).is_ok_and(|root| has(&root, "devices") && !has(&root, "kernels") && !has(&root, "tasks"))
    }

    pub fn needs_hardware(&self) -> bool {
        self.requests.iter().any(|request| request.is_present)
    }

    /// Whether it names a product that is not present, which a store may know.
    pub fn needs_a_store(&self) -> bool {
        self.requests.iter().any(|request| !request.is_present && request.product.is_some())
    }

    /// Matches each entry with one of the devices `found` on this machine, or if it is absent with one that is `stored`.
    pub fn resolve(&self, found: &[Hardware], stored: &[Hardware]) -> Result<Vec<Device>, PlatformError> {
        let mut devices =
            self.requests.iter().map(|request| request.device(found, stored)).collect::<Result<Vec<_>, _>>()?;
        for (index, whole) in found.iter().enumerate() {
            let users = (0..devices.len())
                .filter(|at| devices[*at].address.as_ref().is_some_and(|address| address.index == index));
            self.partition(&users.collect::<Vec<_>>(), whole, &mut devices)?;
        }
        for (request, device) in self.requests.iter().zip(&mut devices) {
            request.limits.apply(&mut device.hardware.limits);
        }
        for (request, device) in self.requests.iter().zip(&devices) {
            let is_foreign = |other: &&Device| {
                other.context == device.context && other.hardware.platform != device.hardware.platform
            };
            if let Some(other) =
                devices.iter().filter(|other| other.address.is_some() && device.address.is_some()).find(is_foreign)
            {
                let message = format!(
                    "`{}` and `{}` have different drivers, so they cannot share a context",
                    device.name, other.name
                );
                return Err(PlatformError::Invalid(request.error(message).into()));
            }
        }
        Ok(devices)
    }

    /// Divides one device between the entries that picked it.
    fn partition(&self, users: &[usize], whole: &Hardware, devices: &mut [Device]) -> Result<(), PlatformError> {
        let by_share = |share: f64| (share * whole.compute_units as f64 + 1e-9) as u64;
        let units = |at: &usize| self.requests[*at].compute_units.or(self.requests[*at].share.map(by_share));
        let Some(last) = users.last().map(|at| &self.requests[*at]) else { return Ok(()) };
        let Some(partition) = users.iter().map(units).collect::<Option<Vec<u64>>>() else {
            let twice = last.error(format!("`{}` picks {}, as another entry does", last.name, whole.product));
            let help = "give each a `share` or `compute_units` to split it, or an `index` to pick another".to_owned();
            return if users.len() == 1 { Ok(()) } else { Err(PlatformError::Invalid(twice.help(help).into())) };
        };
        if users.iter().filter_map(|at| self.requests[*at].share).sum::<f64>() > 1.0 + 1e-9 {
            return Err(PlatformError::Invalid(
                last.error("the shares of this device add up to more than 1".into()).into(),
            ));
        }
        if partition.contains(&0)
            || partition.iter().fold(0, |sum: u64, units| sum.saturating_add(*units)) > whole.compute_units
        {
            let message = format!(
                "{} has {} compute units, which do not split into {partition:?}",
                whole.product, whole.compute_units
            );
            return Err(PlatformError::Missing(last.error(message).into()));
        }
        for (part, at) in users.iter().enumerate().filter(|_| partition != [whole.compute_units]) {
            let device = &mut devices[*at];
            device.address =
                device.address.take().map(|address| Address { partition: partition.clone(), part, ..address });
            device.hardware.compute_units = partition[part];
            // Each part reports all of the memory, but they share it.
            device.hardware.limits.global_memory /= partition.len() as u64;
        }
        Ok(())
    }
}

/// Every device found, each in its own context, named `cpu`, `gpu`, or `gpu0`, `gpu1` where a kind has several.
pub fn every_device(found: &[Hardware]) -> Vec<Device> {
    let device = |(index, hardware): (usize, &Hardware)| {
        let alike = |among: &[Hardware]| among.iter().filter(|other| other.kind == hardware.kind).count();
        let number = if alike(found) > 1 { alike(&found[..index]).to_string() } else { String::new() };
        let address = Some(Address { index, partition: Vec::new(), part: 0 });
        Device { hardware: hardware.clone(), address, ..Device::imaginary(&format!("{}{number}", hardware.kind)) }
    };
    found.iter().enumerate().map(device).collect()
}

/// Of a device that was tuned on several numbers of cores, keeps the tuning that had the most.
fn least_confined(mut stored: Vec<&Hardware>) -> Vec<&Hardware> {
    let unconfined = |hardware: &Hardware| Hardware { usable_cores: None, ..hardware.clone() }.identity();
    stored.sort_by_cached_key(|hardware| (unconfined(hardware), std::cmp::Reverse(hardware.working_units())));
    stored.dedup_by_key(|hardware| unconfined(hardware));
    stored
}

fn mentions(text: &str, part: &str) -> bool {
    text.to_lowercase().contains(&part.to_lowercase())
}

impl Request {
    fn device(&self, found: &[Hardware], stored: &[Hardware]) -> Result<Device, PlatformError> {
        let mut device = Device {
            context: self.context.unwrap_or(&self.name).to_owned(),
            links: self.links,
            ..Device::imaginary(&self.name)
        };
        if !self.is_present {
            let is_it = |hardware: &&Hardware| {
                self.product.is_some()
                    && self.matches(hardware)
                    && self.compute_units.is_none_or(|units| units == hardware.compute_units)
            };
            match least_confined(stored.iter().filter(is_it).collect())[..] {
                [] => {}
                [only] => return Ok(Device { hardware: only.clone(), ..device }),
                ref several => {
                    let listed: Vec<_> = several.iter().map(|hardware| hardware.identity()).collect();
                    let error = self.error(format!(
                        "`{}` matches several of the store's devices: {}",
                        self.name,
                        listed.join("; ")
                    ));
                    return Err(PlatformError::Invalid(
                        error.help("add `driver` or `compute_units`".to_owned()).into(),
                    ));
                }
            }
            device.hardware.kind = self.kind.unwrap_or(DeviceKind::Accelerator);
            device.hardware.product = self.product.unwrap_or(&self.name).to_owned();
            device.hardware.compute_units = self.compute_units.unwrap_or(1);
            return Ok(device);
        }
        let mut matching = found.iter().enumerate().filter(|(_, hardware)| self.matches(hardware));
        let Some((index, hardware)) = matching.nth(self.index) else {
            let listed: Vec<_> =
                found.iter().map(|hardware| format!("{} ({})", hardware.product, hardware.kind)).collect();
            let error = self.error(format!("no device of this machine matches `{}`", self.name));
            return Err(PlatformError::Missing(error.help(format!("it has: {}", listed.join(", "))).into()));
        };
        Ok(Device {
            hardware: hardware.clone(),
            address: Some(Address { index, partition: Vec::new(), part: 0 }),
            ..device
        })
    }

    fn matches(&self, hardware: &Hardware) -> bool {
        let texts =
            [(self.product, &hardware.product), (self.platform, &hardware.platform), (self.driver, &hardware.driver)];
        self.kind.is_none_or(|kind| kind == hardware.kind)
            && texts.iter().all(|(part, text)| part.is_none_or(|part| mentions(text, part)))
    }

    fn error(&self, message: String) -> Diagnostic {
        Diagnostic::error(message).at(self.location.clone())
    }
}

impl LimitChanges {
    fn read(reader: &Reader, table: &Table) -> Self {
        let sizes = |node: &Node| {
            let sizes = all(node.one_or_many().iter().map(|size| reader.whole(size, 1)))?;
            sizes.try_into().ok().or_else(|| reader.error(&node.span, "expected three sizes"))
        };
        Self {
            max_work_group_size: table.get("max_work_group_size").and_then(|node| reader.whole(node, 1)),
            max_work_item_sizes: table.get("max_work_item_sizes").and_then(sizes),
            memories: MEMORY_KEYS.map(|key| table.get(key).and_then(|node| reader.bytes(node))),
            fp64: table.flag("fp64"),
            fp16: table.flag("fp16"),
        }
    }

    fn apply(&self, limits: &mut Limits) {
        let memories = [
            &mut limits.local_memory,
            &mut limits.constant_memory,
            &mut limits.max_buffer_size,
            &mut limits.global_memory,
        ];
        memories.into_iter().zip(self.memories).for_each(|(limit, change)| *limit = change.unwrap_or(*limit));
        limits.max_work_group_size = self.max_work_group_size.unwrap_or(limits.max_work_group_size);
        limits.max_work_item_sizes = self.max_work_item_sizes.unwrap_or(limits.max_work_item_sizes);
        limits.fp64 = self.fp64.unwrap_or(limits.fp64);
        limits.fp16 = self.fp16.unwrap_or(limits.fp16);
    }
}

fn request(reader: &Reader, entry: &Entry) -> Option<Request> {
    let table = reader.table(&entry.value)?;
    let share = |node: &Node| match reader.amount(node)? {
        _ if table.get("compute_units").is_some() => {
            reader.error(&node.span, "give `share` or `compute_units`, not both")
        }
        share if share > 0.0 && share <= 1.0 => Some(share),
        _ => reader.error(&node.span, "expected a share above 0 and up to 1, such as 0.5"),
    };
    let link = |key| {
        let link = reader.table(table.get(key)?)?;
        let latency = link.get("latency").map_or(Some(0), |node| reader.time(node));
        let bandwidth = link.require("bandwidth").and_then(|node| reader.parsed(node, units::parse_bandwidth));
        Some(Link { latency: latency?, bandwidth: bandwidth? })
    };
    let limits = table.get("limits").and_then(|node| reader.table(node));
    Some(Request {
        name: entry.key.clone(),
        location: reader.location(&entry.key_span),
        is_present: table.flag("present").unwrap_or(true),
        kind: table.get("type").and_then(|node| reader.choice(node, "device type", &DeviceKind::NAMED)),
        product: table.string("name"),
        platform: table.string("platform"),
        driver: table.string("driver"),
        index: table.get("index").and_then(|node| reader.whole(node, 0)).unwrap_or(0) as usize,
        compute_units: table.get("compute_units").and_then(|node| reader.whole(node, 1)),
        share: table.get("share").and_then(share),
        context: table.string("context"),
        limits: limits.map(|limits| LimitChanges::read(reader, &limits)).unwrap_or_default(),
        links: BothWays { h2d: link("h2d"), d2h: link("d2h") },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<Hardware> {
        let device = |kind, product: &str, platform: &str, compute_units| Hardware {
            kind,
            product: product.into(),
            platform: platform.into(),
            compute_units,
            ..Device::imaginary("").hardware
        };
        vec![
            device(DeviceKind::Gpu, "Big \"GPU\"", "a", 100),
            device(DeviceKind::Cpu, "Some CPU", "b", 16),
            device(DeviceKind::Gpu, "Big \"GPU\"", "a", 100),
        ]
    }

    fn resolve(text: &str) -> Result<Vec<Device>, PlatformError> {
        Platform::from_file(&SourceFile::new(Path::new("p.toml"), text)).unwrap().resolve(&machine(), &[])
    }

    #[test]
    fn the_written_file_picks_the_same_devices() {
        assert_eq!(resolve(&to_toml(&machine())).unwrap(), every_device(&machine()));
    }

    #[test]
    fn the_written_file_describes_absent_devices_once_uncommented() {
        let text = to_toml(&machine()).replace("# To", "#To").replace("\n# ", "\n");
        let described = resolve(&text).unwrap();
        assert!(
            described
                .iter()
                .zip(machine())
                .all(|(device, real)| device.address.is_none() && device.hardware.limits == real.limits)
        );
    }

    #[test]
    fn a_cpu_splits_by_count_and_by_share() {
        let devices =
            resolve("[devices]\na = { type = 'cpu', share = 0.5 }\nb = { name = 'some', compute_units = 4 }").unwrap();
        assert_eq!(devices[1].address, Some(Address { index: 1, partition: vec![8, 4], part: 1 }));
        assert_eq!(devices[1].hardware.compute_units, 4);
    }

    #[test]
    fn what_the_machine_lacks_is_told_apart_from_a_bad_file() {
        assert!(matches!(resolve("devices.a = { type = 'accelerator' }"), Err(PlatformError::Missing(_))));
        assert!(matches!(resolve("devices.a = { type = 'cpu', compute_units = 17 }"), Err(PlatformError::Missing(_))));
        assert!(matches!(resolve("devices.a.type = 'cpu'\ndevices.b.type = 'cpu'"), Err(PlatformError::Invalid(_))));
        let across_drivers = "devices.a = { type = 'cpu', context = 'c' }\ndevices.b = { type = 'gpu', context = 'c' }";
        assert!(matches!(resolve(across_drivers), Err(PlatformError::Invalid(_))));
    }
}

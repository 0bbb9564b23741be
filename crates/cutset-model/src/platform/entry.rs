//! One `[devices.NAME]` of a platform file.

use crate::device::{Api, BothWays, Device, DeviceKind, Hardware, Limits, Link, WrittenPower};
use crate::diagnostic::{Diagnostic, Location};
use crate::document::{Entry, Node};
use crate::reader::{Reader, Table, all};
use crate::units;

pub(super) const FORMAT_VERSION: u64 = 1;

#[derive(Debug)]
pub(super) struct DeviceEntry {
    pub name: String,
    location: Location,
    pub is_present: bool,
    pub kind: Option<DeviceKind>,
    pub api: Option<Api>,
    pub product: Option<&'static str>,
    platform: Option<&'static str>,
    driver: Option<&'static str>,
    /// Which of the devices that match is meant.
    pub index: usize,
    pub compute_units: Option<u64>,
    pub share: Option<f64>,
    pub context: Option<&'static str>,
    pub lanes: Option<usize>,
    pub limits: LimitChanges,
    pub links: BothWays<Option<Link>>,
    pub power: WrittenPower,
}

/// The limits that replace the device's own.
#[derive(Debug, Default)]
pub(super) struct LimitChanges {
    max_work_group_size: Option<u64>,
    max_work_item_sizes: Option<[u64; 3]>,
    local_memory: Option<u64>,
    constant_memory: Option<u64>,
    max_buffer_size: Option<u64>,
    global_memory: Option<u64>,
    fp64: Option<bool>,
    fp16: Option<bool>,
}

impl DeviceEntry {
    pub fn read(reader: &Reader, entry: &Entry) -> Option<Self> {
        let table = reader.table(&entry.value)?;
        let link = |key| table.table(key).and_then(|link| read_link(reader, &link));
        Some(Self {
            name: entry.key.clone(),
            location: reader.location(&entry.key_span),
            limits: table.table("limits").map(|limits| LimitChanges::read(reader, &limits)).unwrap_or_default(),
            is_present: table.flag("present").unwrap_or(true),
            kind: table.get("type").and_then(|node| reader.choice(node, "device type", &DeviceKind::NAMED)),
            api: table.get("api").and_then(|node| reader.choice(node, "API", &Api::NAMED)),
            product: table.string("name"),
            platform: table.string("platform"),
            driver: table.string("driver"),
            index: table.get("index").and_then(|node| reader.whole(node, 0)).unwrap_or(0) as usize,
            compute_units: table.get("compute_units").and_then(|node| reader.whole(node, 1)),
            share: read_share(reader, &table),
            context: table.string("context"),
            lanes: table.get("lanes").and_then(|node| read_lanes(reader, node)),
            links: BothWays { h2d: link("h2d"), d2h: link("d2h") },
            power: read_power(reader, &table),
        })
    }

    pub fn matches(&self, hardware: &Hardware) -> bool {
        self.kind.is_none_or(|kind| kind == hardware.kind)
            && self.api.is_none_or(|api| api == hardware.api)
            && self.product.is_none_or(|part| mentions(&hardware.product, part))
            && self.platform.is_none_or(|part| mentions(&hardware.platform, part))
            && self.driver.is_none_or(|part| mentions(&hardware.driver, part))
    }

    pub fn may_be_a_gpu(&self) -> bool {
        self.kind.is_none_or(|kind| kind == DeviceKind::Gpu)
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.location.clone())
    }
}

/// Whether `part` is in `text`, in any letter case.
pub(super) fn mentions(text: &str, part: &str) -> bool {
    text.to_lowercase().contains(&part.to_lowercase())
}

fn read_share(reader: &Reader, table: &Table) -> Option<f64> {
    let node = table.get("share")?;
    if table.get("compute_units").is_some() {
        return reader.error(&node.span, "give `share` or `compute_units`, not both");
    }
    let share = reader.scalar(node)?.as_float().filter(|share| *share > 0.0 && *share <= 1.0);
    share.or_else(|| reader.error(&node.span, "expected a share above 0 and up to 1, such as 0.5"))
}

fn read_lanes(reader: &Reader, node: &Node) -> Option<usize> {
    let lanes = reader.whole(node, 1)?;
    if lanes > Device::MAX_LANES as u64 {
        return reader.error(&node.span, format!("the limit is {} lanes", Device::MAX_LANES));
    }
    Some(lanes as usize)
}

fn read_power(reader: &Reader, table: &Table) -> WrittenPower {
    let watts = |key| table.get(key).and_then(|node| reader.parsed(node, units::parse_power));
    let power = WrittenPower { busy: watts("power"), idle: watts("idle_power") };
    if let Some(node) = table.get("idle_power").filter(|_| power.busy.is_some() && power.busy < power.idle) {
        reader.error::<()>(&node.span, "`idle_power` is above `power`, which includes it");
    }
    power
}

fn read_link(reader: &Reader, table: &Table) -> Option<Link> {
    let latency = table.get("latency").map_or(Some(0), |node| reader.time(node));
    let bandwidth = table.require("bandwidth").and_then(|node| reader.parsed(node, units::parse_bandwidth));
    Some(Link { latency: latency?, bandwidth: bandwidth? })
}

impl LimitChanges {
    fn read(reader: &Reader, table: &Table) -> Self {
        let sizes = |node: &Node| {
            let sizes = all(node.one_or_many().iter().map(|size| reader.whole(size, 1)))?;
            sizes.try_into().ok().or_else(|| reader.error(&node.span, "expected three sizes"))
        };
        let bytes = |key| table.get(key).and_then(|node| reader.bytes(node));
        Self {
            max_work_group_size: table.get("max_work_group_size").and_then(|node| reader.whole(node, 1)),
            max_work_item_sizes: table.get("max_work_item_sizes").and_then(sizes),
            local_memory: bytes("local_memory"),
            constant_memory: bytes("constant_memory"),
            max_buffer_size: bytes("max_buffer_size"),
            global_memory: bytes("global_memory"),
            fp64: table.flag("fp64"),
            fp16: table.flag("fp16"),
        }
    }

    pub fn apply(&self, limits: &mut Limits) {
        limits.max_work_group_size = self.max_work_group_size.unwrap_or(limits.max_work_group_size);
        limits.max_work_item_sizes = self.max_work_item_sizes.unwrap_or(limits.max_work_item_sizes);
        limits.local_memory = self.local_memory.unwrap_or(limits.local_memory);
        limits.constant_memory = self.constant_memory.unwrap_or(limits.constant_memory);
        limits.max_buffer_size = self.max_buffer_size.unwrap_or(limits.max_buffer_size);
        limits.global_memory = self.global_memory.unwrap_or(limits.global_memory);
        limits.fp64 = self.fp64.unwrap_or(limits.fp64);
        limits.fp16 = self.fp16.unwrap_or(limits.fp16);
    }
}

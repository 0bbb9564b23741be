//! Platform files for the devices that a machine or a store has.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::entry::{FORMAT_VERSION, mentions};
use super::naming::{every_card, every_device};
use crate::device::{Api, Device, Hardware, Limits};

/// A platform file that picks every device found.
pub fn to_toml(found: &[Hardware]) -> String {
    let mut text = version_line();
    let devices = every_card(found, Api::OpenCl);
    for (position, Device { name, hardware, .. }) in devices.iter().enumerate() {
        let is_alike = |Device { hardware: other, .. }: &&Device| {
            other.kind == hardware.kind && mentions(&other.product, &hardware.product)
        };
        let mut entry = Table::new();
        entry["type"] = value(hardware.kind.to_string());
        entry["name"] = value(&hardware.product);
        entry["index"] = whole(devices[..position].iter().filter(is_alike).count() as u64);
        if hardware.is_cuda() {
            entry["api"] = value("cuda");
        }
        text += &format!("\n{}", section(&["devices", name], entry));

        let mut absent = Table::new();
        absent["present"] = value(false);
        absent["compute_units"] = whole(hardware.compute_units);
        let description = absent.to_string() + &section(&["devices", name, "limits"], limits(&hardware.limits));
        text += "# To describe this device on a machine that lacks it, uncomment the rest.\n";
        for line in description.lines() {
            text += &format!("# {line}\n");
        }
    }
    text
}

/// A platform file of a store's devices, as absent ones.
pub fn to_absent_toml(stored: &[Hardware]) -> String {
    let mut text = version_line();
    for Device { name, hardware, .. } in &every_device(stored) {
        let mut entry = Table::new();
        entry["present"] = value(false);
        entry["name"] = value(&hardware.product);
        entry["driver"] = value(&hardware.driver);
        entry["compute_units"] = whole(hardware.compute_units);
        text += &format!("\n{}", section(&["devices", name], entry));
    }
    text
}

fn version_line() -> String {
    Table::from_iter([("version", whole(FORMAT_VERSION))]).to_string()
}

fn limits(limits: &Limits) -> Table {
    let mut table = Table::new();
    table["max_work_group_size"] = whole(limits.max_work_group_size);
    table["max_work_item_sizes"] = value(Array::from_iter(limits.max_work_item_sizes.map(signed)));
    table["local_memory"] = whole(limits.local_memory);
    table["constant_memory"] = whole(limits.constant_memory);
    table["max_buffer_size"] = whole(limits.max_buffer_size);
    table["global_memory"] = whole(limits.global_memory);
    table["fp64"] = value(limits.fp64);
    table["fp16"] = value(limits.fp16);
    table
}

/// The text of `table` under the header `path`.
fn section(path: &[&str], mut table: Table) -> String {
    for key in path.iter().rev() {
        table = Table::from_iter([(*key, Item::Table(table))]);
        table.set_implicit(true);
    }
    DocumentMut::from(table).to_string()
}

fn whole(number: u64) -> Item {
    value(signed(number))
}

/// TOML's integers are signed, and their largest stands for no limit.
fn signed(number: u64) -> i64 {
    number.min(Limits::UNLIMITED) as i64
}

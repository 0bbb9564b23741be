//! Platform files for the devices that a machine or a store has.

use super::{FORMAT_VERSION, MEMORY_KEYS, every_device, mentions};
use crate::device::{Device, Hardware};
use crate::document::{toml_key, toml_string};

/// A platform file that picks every device found.
pub fn to_toml(found: &[Hardware]) -> String {
    let mut text = format!("version = {FORMAT_VERSION}\n");
    for (at, Device { name, hardware, .. }) in every_device(found).iter().enumerate() {
        let (limits, product) = (&hardware.limits, toml_string(&hardware.product));
        let picks = |other: &&Hardware| other.kind == hardware.kind && mentions(&other.product, &hardware.product);
        text += &format!("\n[devices.{}]\ntype = \"{}\"\nname = {product}\n", toml_key(name), hardware.kind);
        text += &format!("index = {}\n", found[..at].iter().filter(picks).count());
        text += "# To describe this device on a machine that lacks it, uncomment the rest.\n# present = false\n";
        text += &format!("# compute_units = {}\n# [devices.{}.limits]\n", hardware.compute_units, toml_key(name));
        text += &format!(
            "# max_work_group_size = {}\n# max_work_item_sizes = {:?}\n",
            limits.max_work_group_size, limits.max_work_item_sizes
        );
        for (key, bytes) in MEMORY_KEYS.iter().zip([
            limits.local_memory,
            limits.constant_memory,
            limits.max_buffer_size,
            limits.global_memory,
        ]) {
            text += &format!("# {key} = {bytes}\n");
        }
        text += &format!("# fp64 = {}\n# fp16 = {}\n", limits.fp64, limits.fp16);
    }
    text
}

/// A platform file of a store's devices, as absent ones.
pub fn to_absent_toml(stored: &[Hardware]) -> String {
    let entry = |Device { name, hardware, .. }: &Device| {
        let [product, driver] = [&hardware.product, &hardware.driver].map(|text| toml_string(text));
        let (name, units) = (toml_key(name), hardware.compute_units);
        format!("\n[devices.{name}]\npresent = false\nname = {product}\ndriver = {driver}\ncompute_units = {units}\n")
    };
    format!("version = {FORMAT_VERSION}\n{}", every_device(stored).iter().map(entry).collect::<String>())
}

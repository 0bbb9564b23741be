//! The platform that applies where no file gives one.

use crate::device::{Address, Device, Hardware};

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

//! The platform that applies where no file gives one.

use super::cards::cards;
use crate::device::{Address, Api, Device, Hardware};

/// Every device found, each in its own context, named `cpu`, `gpu`, or `gpu0`, `gpu1` where a kind has several.
pub fn every_device(found: &[Hardware]) -> Vec<Device> {
    named(found, &Vec::from_iter(0..found.len()))
}

/// As [`every_device`], but a GPU that both APIs list is there once, through the `preferred` one.
pub fn every_card(found: &[Hardware], preferred: Api) -> Vec<Device> {
    let positions: Vec<_> = cards(found).iter().filter_map(|card| card.pick(found, preferred, |_| true)).collect();
    named(found, &positions)
}

fn named(found: &[Hardware], positions: &[usize]) -> Vec<Device> {
    let device = |(rank, &position): (usize, &usize)| {
        let hardware = found[position].clone();
        let alike = |among: &[usize]| among.iter().filter(|other| found[**other].kind == hardware.kind).count();
        let number = if alike(positions) > 1 { alike(&positions[..rank]).to_string() } else { String::new() };
        let name = format!("{}{number}", hardware.kind);
        Device { hardware, address: Some(Address::among(found, position)), ..Device::imaginary(&name) }
    };
    positions.iter().enumerate().map(device).collect()
}

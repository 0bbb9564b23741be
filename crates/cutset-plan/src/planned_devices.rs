//! Finds a plan's devices on the machine that is to run it, which may list them in another order.

use std::collections::BTreeSet;

use cutset_model::device::{Address, Device, Hardware};
use cutset_model::diagnostic::{Diagnostic, Diagnostics};

use crate::plan::{Plan, PlannedDevice};

impl Plan {
    /// The plan's devices, with their addresses among the hardware that was `found` on this machine.
    pub fn devices_among(&self, found: &[Hardware]) -> Result<Vec<Device>, Diagnostics> {
        let addresses: Vec<_> = (0..self.devices.len()).map(|at| self.planned_address(at, found)).collect();
        let mut devices = Vec::new();
        for (planned, address) in self.devices.iter().zip(&addresses) {
            if planned.hardware.is_host() {
                devices.push(Device { lanes: planned.lanes, ..Device::host(planned.hardware.clone()) });
                continue;
            }
            let rank = self.rank_among_alike(&planned.hardware, address, &addresses);
            let needed_units = address.partition.iter().copied().fold(0, u64::saturating_add);
            let position = (0..found.len())
                .filter(|position| is_the_product(&found[*position], &planned.hardware))
                .nth(rank)
                .filter(|position| found[*position].compute_units >= needed_units)
                .ok_or_else(|| missing(planned))?;
            let index = Address::among(found, position).index;
            devices.push(Device {
                context: planned.context.clone(),
                hardware: planned.hardware.clone(),
                address: Some(Address { index, ..address.clone() }),
                lanes: planned.lanes,
                ..Device::imaginary(&planned.name)
            });
        }
        Ok(devices)
    }

    /// A platform's devices, with what the plan has decided where the platform says nothing: their lanes, and the
    /// parts that they are divided into.
    pub fn arrange(&self, platform: &[Device]) -> Vec<Device> {
        let mut devices = platform.to_vec();
        for whole in platform.iter().filter(|device| device.address.is_some() && !device.has_a_fixed_size) {
            let is_a_part = |planned: &&PlannedDevice| {
                let number = planned.name.strip_prefix(&whole.name).and_then(|rest| rest.strip_prefix('.'));
                number.is_some_and(|number| number.parse::<usize>().is_ok())
            };
            let planned = self.devices.iter().filter(is_a_part);
            let of_the_cpu = planned.clone().filter_map(|part| Some(part.address.as_ref()?.partition.len()));
            let parts = of_the_cpu.fold(planned.count(), usize::max);
            if parts > 0 && (!whole.is_cpu() || parts as u64 <= whole.hardware.working_units()) {
                devices.extend(whole.divided(parts));
            }
        }
        for device in &mut devices {
            let planned = self.devices.iter().find(|planned| planned.name == device.name);
            device.lanes = device.lanes.or(planned.and_then(|planned| planned.lanes));
        }
        devices
    }

    /// How many whole devices of this product came before `own` on the machine that made the plan.
    fn rank_among_alike(&self, hardware: &Hardware, own: &Address, addresses: &[Address]) -> usize {
        let alike = self
            .devices
            .iter()
            .zip(addresses)
            .filter(|(other, _)| is_the_product(&other.hardware, hardware) && !other.hardware.is_host());
        let earlier: BTreeSet<_> = alike.map(|(_, other)| other.index).filter(|index| *index < own.index).collect();
        earlier.len()
    }

    /// A device that was absent when the plan was made has no address, and gets one after all the real ones. If it
    /// is smaller than the product that is found, it is a part of that, beside the other absent devices that are.
    fn planned_address(&self, at: usize, found: &[Hardware]) -> Address {
        let planned = &self.devices[at];
        if let Some(address) = &planned.address {
            return address.clone();
        }
        let is_sibling =
            |other: &PlannedDevice| other.hardware.product == planned.hardware.product && is_absent_part(other, found);
        let mut parts = Vec::new();
        if is_absent_part(planned, found) {
            parts.extend((0..self.devices.len()).filter(|other| is_sibling(&self.devices[*other])));
        }
        Address {
            index: usize::MAX - self.devices.len() + parts.first().unwrap_or(&at),
            partition: parts.iter().map(|part| self.devices[*part].hardware.compute_units).collect(),
            part: parts.partition_point(|part| *part < at),
        }
    }
}

fn is_the_product(one: &Hardware, other: &Hardware) -> bool {
    one.product == other.product && one.api == other.api
}

fn is_absent_part(planned: &PlannedDevice, found: &[Hardware]) -> bool {
    let own = &planned.hardware;
    let is_its_whole = |whole: &Hardware| whole.product == own.product && whole.compute_units > own.compute_units;
    planned.address.is_none() && found.iter().any(is_its_whole)
}

fn missing(planned: &PlannedDevice) -> Diagnostic {
    let product = &planned.hardware.product;
    let through = if planned.hardware.is_cuda() { " through CUDA" } else { "" };
    Diagnostic::error(format!("the plan's `{}` is {product}{through}, which this machine lacks", planned.name))
        .help("give a platform file that has a device of that name".to_owned())
}

//! The ways to run. The store holds them, so fields and variants may only be added.

use cutset_mapper::Mode;
use cutset_model::device::Device;
use cutset_plan::DeviceSet;
use cutset_plan::ids::{DeviceId, TaskId};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::map::name_of_mode;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub stages: ShapeOfStages,
    /// For each of the platform's devices.
    pub lanes: Vec<usize>,
    pub division: Option<Division>,
    #[serde(default)]
    pub stragglers: Vec<Straggler>,
}

/// One of the platform's devices, which is kept off some tasks with all its parts. It would be a far slower replica.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Straggler {
    pub device: DeviceId,
    pub tasks: Vec<TaskId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ShapeOfStages {
    /// Everything is on this one of the platform's devices.
    Alone(DeviceId),
    One {
        overlap: bool,
    },
    Many {
        overlap: bool,
    },
    Replicated,
}

/// One of the platform's devices as equal parts. See [`Device::divided`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Division {
    pub device: DeviceId,
    pub parts: usize,
    /// If not, the parts have the configurations of the whole device.
    pub is_tuned: bool,
}

impl Shape {
    /// The devices are as the platform has them.
    pub fn plain(stages: ShapeOfStages, platform: &[Device]) -> Self {
        Self::new(stages, platform.iter().map(Device::lane_count).collect(), None)
    }

    pub fn new(stages: ShapeOfStages, lanes: Vec<usize>, division: Option<Division>) -> Self {
        Self { stages, lanes, division, stragglers: Vec::new() }
    }

    /// The device's name, if the shape is to do nothing: everything on one device as the platform has it.
    pub fn alone_on(&self, platform: &[Device]) -> Option<String> {
        let ShapeOfStages::Alone(device) = self.stages else { return None };
        (self.lanes[device.0] == platform[device.0].lane_count()).then(|| platform[device.0].name.clone())
    }

    pub fn mode(&self) -> Mode {
        match self.stages {
            ShapeOfStages::Alone(_) => Mode::Throughput { one_stage_each: true, overlap: false },
            ShapeOfStages::One { overlap } => Mode::Throughput { one_stage_each: true, overlap },
            ShapeOfStages::Many { overlap } => Mode::Throughput { one_stage_each: false, overlap },
            ShapeOfStages::Replicated => Mode::Replicated,
        }
    }

    /// Its devices, each with the one of the platform's that it is, or is a part of.
    pub fn devices(&self, platform: &[Device]) -> Vec<(Device, DeviceId)> {
        let mut devices = Vec::new();
        for ((whole, lanes), origin) in platform.iter().zip(&self.lanes).zip((0..).map(DeviceId)) {
            let whole = Device { lanes: Some(*lanes), ..whole.clone() };
            match self.division.filter(|division| division.device == origin) {
                Some(division) => devices.extend(whole.divided(division.parts).into_iter().map(|part| (part, origin))),
                None => devices.push((whole, origin)),
            }
        }
        devices
    }

    pub fn name(&self, platform: &[Device]) -> String {
        let mut name = match self.stages {
            ShapeOfStages::Alone(device) => format!("all on {}", platform[device.0].name),
            _ => name_of_mode(self.mode()).to_owned(),
        };
        if let Some(Division { device, parts, is_tuned }) = self.division {
            let device = &platform[device.0];
            let noun = match (device.is_cpu(), is_tuned) {
                (false, _) => "contexts",
                (true, false) => "parts",
                (true, true) => "tuned parts",
            };
            name += &format!(", {} in {parts} {noun}", device.name);
        }
        for ((device, lanes), id) in platform.iter().zip(&self.lanes).zip((0..).map(DeviceId)) {
            match self.stages {
                _ if *lanes == 1 => {}
                ShapeOfStages::Alone(only) if only == id => name += &format!(", {lanes} lanes"),
                ShapeOfStages::Alone(_) => {}
                _ => name += &format!(", {lanes} lanes on {}", device.name),
            }
        }
        let stragglers: IndexSet<_> = self.stragglers.iter().map(|own| &platform[own.device.0].name).collect();
        for straggler in stragglers {
            name += &format!(", {straggler} left out");
        }
        name
    }
}

/// One core has nothing to do for a second frame while it works on the first.
pub fn may_have_lanes(device: &Device) -> bool {
    device.lanes.is_none() && (!device.is_cpu() || device.hardware.working_units() > 1)
}

/// The contexts of a GPU are a kind of lanes, so a platform that gives it lanes has ruled them out. CUDA's streams
/// need none.
pub fn may_be_divided(device: &Device) -> bool {
    let is_open = !device.has_a_fixed_size && !device.hardware.is_host() && device.address.is_some();
    is_open
        && if device.is_cpu() {
            device.hardware.working_units() > 1
        } else {
            device.lanes.is_none() && !device.hardware.is_cuda()
        }
}

/// The numbers of parts worth trying for so many cores, beside so many other devices: the most, about their square
/// root, and the fewest. Each uses every core, unless the cores are too many to have a part each.
pub(super) fn numbers_of_parts(cores: usize, other_devices: usize) -> Vec<usize> {
    let room = DeviceSet::CAPACITY.saturating_sub(other_devices).max(1);
    let most = cores / cores.div_ceil(room);
    let divisors = || (2..most).filter(|parts| cores.is_multiple_of(*parts));
    let middle = divisors().rfind(|parts| parts * parts <= cores);
    let mut numbers: Vec<_> = [Some(most), middle, divisors().next()].into_iter().flatten().collect();
    numbers.dedup();
    numbers.retain(|parts| *parts > 1);
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cpu_is_divided_finely_first_and_within_the_limit_on_devices() {
        assert_eq!(numbers_of_parts(2, 0), [2]);
        assert_eq!(numbers_of_parts(7, 1), [7]);
        assert_eq!(numbers_of_parts(16, 1), [16, 4, 2]);
        assert_eq!(numbers_of_parts(64, 0), [64, 8, 2]);
        assert_eq!(numbers_of_parts(64, 1), [32, 8, 2]);
        assert_eq!(numbers_of_parts(8, 63), [0; 0]);
    }
}

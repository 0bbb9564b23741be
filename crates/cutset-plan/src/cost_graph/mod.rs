//! The cost graph: all that the mapper knows. `docs/mapping.md` defines the format.

mod choices;
mod file;
mod json;
mod mistakes;

use std::ops::Add;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub use self::choices::{Choice, Energy, Pick};
use crate::DeviceSet;
use crate::ids::{DeviceId, PerBuffer, PerDevice, PerTask, TaskId};

/// Version 2 added energies and alternatives.
const NEWEST_VERSION: u64 = 2;
pub const MAX_TASKS: usize = 100_000;

/// A time in the graph's unit.
pub type Cost = u64;

/// A field for the file's author. It is accepted, and neither kept nor written.
pub type Note = Option<IgnoredAny>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostGraph {
    #[serde(default = "first_version", deserialize_with = "json::whole")]
    pub version: u64,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub unit: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub energy_unit: String,
    #[serde(serialize_with = "json::write_list", deserialize_with = "json::devices")]
    pub devices: PerDevice<CostDevice>,
    #[serde(serialize_with = "json::write_list", deserialize_with = "json::tasks::<_, _, MAX_TASKS>")]
    pub tasks: PerTask<CostTask>,
    #[serde(default, serialize_with = "json::write_list", deserialize_with = "json::list")]
    pub buffers: PerBuffer<CostBuffer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allocations: Vec<CostAllocation>,
    /// Groups of tasks that must share a device.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "json::task_groups")]
    pub together: Vec<Vec<TaskId>>,
    #[serde(default, skip_serializing)]
    pub seed: Note,
    #[serde(default, skip_serializing)]
    pub source_ids: Note,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostDevice {
    pub name: String,
    /// A device without a context shares one with no other device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "json::whole_or_null")]
    pub memory: Option<u64>,
    /// In units of energy for each unit of time, while it runs a task that states no energy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power: Option<f64>,
    /// What it draws all the time, also if it has no task.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle_power: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostTask {
    pub name: String,
    /// The time is `None` on a device that cannot run the task.
    #[serde(serialize_with = "json::write_list", deserialize_with = "json::per_device_or_null")]
    pub time: PerDevice<Option<Cost>>,
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "json::whole")]
    pub memory: u64,
    /// The name of the only device that the task may use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin: Option<String>,
    /// Whether a frame needs what the task kept of the last one, so that only one device can run it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stateful: bool,
    /// What a run takes beyond the device's idle power. The list may be empty.
    #[serde(default, skip_serializing_if = "is_default")]
    #[serde(serialize_with = "json::write_list", deserialize_with = "json::per_device_or_null")]
    pub energy: PerDevice<Option<Energy>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
    #[serde(default, skip_serializing)]
    pub source_ids: Note,
}

/// Another way to run a task on a device for which it has a time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alternative {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub device: String,
    #[serde(deserialize_with = "json::whole")]
    pub time: Cost,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "json::whole_or_null")]
    pub energy: Option<Energy>,
    /// The default is the task's own.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "json::whole_or_null")]
    pub memory: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostBuffer {
    #[serde(default)]
    pub name: String,
    /// An input from the host has no producer. A file must say so, with `null`.
    #[serde(deserialize_with = "json::task_or_null")]
    pub producer: Option<TaskId>,
    #[serde(deserialize_with = "json::task_list")]
    pub consumers: Vec<TaskId>,
    #[serde(serialize_with = "json::write_list", deserialize_with = "json::per_device")]
    pub h2d: PerDevice<Cost>,
    #[serde(serialize_with = "json::write_list", deserialize_with = "json::per_device")]
    pub d2h: PerDevice<Cost>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: bool,
    /// The size counts once on each device that writes or reads the buffer.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "json::whole")]
    pub bytes: u64,
}

/// Memory that several tasks share, or that differs from one device to another.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostAllocation {
    #[serde(default)]
    pub name: String,
    #[serde(deserialize_with = "json::task_list")]
    pub tasks: Vec<TaskId>,
    /// What the allocation takes on a device if any of its tasks is there.
    #[serde(serialize_with = "json::write_list", deserialize_with = "json::per_device")]
    pub bytes: PerDevice<u64>,
}

/// A task, and one that reads what it writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: TaskId,
    pub to: TaskId,
}

/// What a device or a stage does for one frame.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Load {
    pub run: Cost,
    pub copy_in: Cost,
    pub copy_out: Cost,
}

impl CostGraph {
    pub fn new(
        name: &str,
        unit: &str,
        devices: PerDevice<CostDevice>,
        tasks: PerTask<CostTask>,
        buffers: PerBuffer<CostBuffer>,
    ) -> Self {
        Self {
            version: first_version(),
            name: name.to_owned(),
            unit: unit.to_owned(),
            energy_unit: String::new(),
            devices,
            tasks,
            buffers,
            allocations: Vec::new(),
            together: Vec::new(),
            seed: None,
            source_ids: None,
        }
    }

    #[inline]
    pub fn task_ids(&self) -> impl DoubleEndedIterator<Item = TaskId> + Clone + use<> {
        (0..self.tasks.len()).map(TaskId)
    }

    #[inline]
    pub fn device_ids(&self) -> impl DoubleEndedIterator<Item = DeviceId> + Clone + use<> {
        (0..self.devices.len()).map(DeviceId)
    }

    pub fn device_named(&self, name: &str) -> Option<DeviceId> {
        self.devices.position(|device| device.name == name)
    }

    /// For each device, the devices in its context, itself included.
    pub fn peers(&self) -> PerDevice<DeviceSet> {
        let all = DeviceSet::all(self.devices.len());
        let peers_of = |device: DeviceId| match &self.devices[device].context {
            None => DeviceSet::only(device),
            context => all.filter(|other| self.devices[other].context == *context),
        };
        self.device_ids().map(peers_of).collect()
    }

    /// Each producer with each of its consumers. Two buffers between the same tasks give the edge twice.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        let produced = self.buffers.iter().filter_map(|buffer| Some((buffer.producer?, &buffer.consumers)));
        produced.flat_map(|(from, consumers)| consumers.iter().map(move |&to| Edge { from, to }))
    }

    /// The tasks in their own order as far as the edges allow, or else a task on a cycle.
    pub fn topological_order(&self) -> Result<Vec<TaskId>, TaskId> {
        topological_order(self.tasks.len(), self.edges())
    }
}

/// So many tasks in their own order as far as `edges` allow, or else a task on a cycle.
pub fn topological_order(tasks: usize, edges: impl Iterator<Item = Edge>) -> Result<Vec<TaskId>, TaskId> {
    let order = cutset_model::order::topological(tasks, edges.map(|edge| (edge.from.0, edge.to.0))).map_err(TaskId)?;
    Ok(order.into_iter().map(TaskId).collect())
}

impl CostBuffer {
    /// The tasks that write or read the buffer.
    pub fn users(&self) -> impl Iterator<Item = TaskId> {
        self.producer.into_iter().chain(self.consumers.iter().copied())
    }
}

impl Load {
    /// How long the load takes if its parts follow one another.
    #[inline]
    pub fn sum(self) -> Cost {
        self.run + self.copy_in + self.copy_out
    }

    /// How long the load takes if copies run beside kernels.
    #[inline]
    pub fn largest_part(self) -> Cost {
        self.run.max(self.copy_in).max(self.copy_out)
    }
}

impl Add for Load {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            run: self.run + other.run,
            copy_in: self.copy_in + other.copy_in,
            copy_out: self.copy_out + other.copy_out,
        }
    }
}

fn first_version() -> u64 {
    1
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

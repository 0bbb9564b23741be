//! The cost graph: all that the mapper knows. `docs/mapping.md` defines the format.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use cutset_model::whole;

const FORMAT_VERSION: u64 = 1;
const MAX_DEVICES: usize = 64;
pub const MAX_TASKS: usize = 100_000;
/// For all costs together, and for all sizes together. It keeps every sum exact, also as a float.
const MAX_TOTAL: u128 = 1 << 53;

/// In the graph's unit.
pub type Cost = u64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostGraph {
    #[serde(default = "format_version")]
    pub version: u64,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub unit: String,
    pub devices: Vec<CostDevice>,
    pub tasks: Vec<CostTask>,
    #[serde(default)]
    pub buffers: Vec<CostBuffer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allocations: Vec<CostAllocation>,
    /// Groups of tasks that must share a device.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub together: Vec<Vec<usize>>,
    /// Notes, which mean nothing to the mapper.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<serde_json::Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_ids: Option<serde_json::Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostDevice {
    pub name: String,
    /// Without one, the device shares a context with no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole::one_or_null")]
    pub memory: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostTask {
    pub name: String,
    /// `None` where it cannot run.
    #[serde(deserialize_with = "whole::each_or_null")]
    pub time: Vec<Option<Cost>>,
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "whole::one")]
    pub memory: u64,
    /// The name of the only device that it may use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_ids: Option<serde_json::Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostBuffer {
    #[serde(default)]
    pub name: String,
    /// `None` for an input from the host. A file must say so, with `null`.
    #[serde(deserialize_with = "Option::deserialize")]
    pub producer: Option<usize>,
    pub consumers: Vec<usize>,
    #[serde(deserialize_with = "whole::each")]
    pub h2d: Vec<Cost>,
    #[serde(deserialize_with = "whole::each")]
    pub d2h: Vec<Cost>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: bool,
    /// Counted once on each device that writes or reads it.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "whole::one")]
    pub bytes: u64,
}

/// Memory that several tasks share, or that differs from one device to another.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostAllocation {
    #[serde(default)]
    pub name: String,
    pub tasks: Vec<usize>,
    /// For each device, what it takes there if any of the tasks is on it.
    #[serde(deserialize_with = "whole::each")]
    pub bytes: Vec<u64>,
}

fn format_version() -> u64 {
    FORMAT_VERSION
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl CostGraph {
    pub fn new(
        name: &str,
        unit: &str,
        devices: Vec<CostDevice>,
        tasks: Vec<CostTask>,
        buffers: Vec<CostBuffer>,
    ) -> Self {
        Self {
            version: FORMAT_VERSION,
            name: name.to_owned(),
            unit: unit.to_owned(),
            devices,
            tasks,
            buffers,
            allocations: Vec::new(),
            together: Vec::new(),
            seed: None,
            source_ids: None,
        }
    }

    /// `None` if the file is not meant as a cost graph, as a model or a T1 file is not.
    pub fn from_file(file: &Arc<SourceFile>) -> Option<Result<Self, Diagnostics>> {
        #[derive(Deserialize)]
        struct Outline {
            version: Option<serde_json::Value>,
            tasks: Option<serde::de::IgnoredAny>,
            devices: Option<serde::de::IgnoredAny>,
        }
        let outline: Outline = serde_json::from_str(&file.text).ok()?;
        outline.tasks.or(outline.devices)?;
        let located = |message: String| Diagnostic::error(format!("{}: {message}", file.path.display()));
        if let Some(newer) =
            outline.version.and_then(|version| version.as_u64()).filter(|version| *version > FORMAT_VERSION)
        {
            return Some(Err(located(format!("format version {newer} needs a newer cutset")).into()));
        }
        Some(serde_json::from_str(&file.text).map_err(|error| file.json_error(&error).into()).and_then(
            |graph: Self| {
                let mistakes: Vec<_> = graph.mistakes().into_iter().map(located).collect();
                if mistakes.is_empty() { Ok(graph) } else { Err(Diagnostics(mistakes)) }
            },
        ))
    }

    /// All that makes this graph unfit for the mapper.
    pub fn mistakes(&self) -> Vec<String> {
        let devices = self.devices.len();
        let tasks = self.tasks.len();
        if !(1..=MAX_DEVICES).contains(&devices) || !(1..=MAX_TASKS).contains(&tasks) {
            return vec![format!(
                "a graph has 1 to {MAX_DEVICES} devices and 1 to {MAX_TASKS} tasks, not {devices} and {tasks}"
            )];
        }
        let mut found = [self.repeated_names(), self.wrong_lengths(), self.stray_references()].concat();
        if self.total_cost().max(self.total_size()) > MAX_TOTAL {
            found.push("the costs or the sizes add up past the limit of 2^53; use a coarser unit".into());
        }
        if found.is_empty()
            && let Err(task) = self.topological_order()
        {
            found.push(format!("the tasks form a cycle, which `{}` is on", self.tasks[task].name));
        }
        found
    }

    fn repeated_names(&self) -> Vec<String> {
        let devices = self.devices.iter().map(|device| ("devices", &device.name));
        let tasks = self.tasks.iter().map(|task| ("tasks", &task.name));
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        for (what, name) in devices.chain(tasks) {
            if !seen.insert((what, name)) {
                found.push(format!("two {what} are named `{name}`"));
            }
        }
        found
    }

    /// The arrays that do not have an entry for each device.
    fn wrong_lengths(&self) -> Vec<String> {
        let devices = self.devices.len();
        let times = self.tasks.iter().map(|task| (&task.name, "time", task.time.len()));
        let copies = self
            .buffers
            .iter()
            .flat_map(|buffer| [(&buffer.name, "h2d", buffer.h2d.len()), (&buffer.name, "d2h", buffer.d2h.len())]);
        let sizes = self.allocations.iter().map(|allocation| (&allocation.name, "bytes", allocation.bytes.len()));
        let wrong = times.chain(copies).chain(sizes).filter(|(.., length)| *length != devices);
        wrong
            .map(|(owner, key, length)| format!("`{key}` of `{owner}` has {length} entries for {devices} devices"))
            .collect()
    }

    /// The references to devices and tasks that do not exist.
    fn stray_references(&self) -> Vec<String> {
        let mut found = Vec::new();
        for task in &self.tasks {
            if let Some(pin) = task.pin.as_ref().filter(|pin| self.device_named(pin).is_none()) {
                found.push(format!("`{}` is pinned to `{pin}`, which is not a device", task.name));
            }
        }
        let last = self.tasks.len() - 1;
        let mut check = |owner: &str, tasks: &[usize]| {
            for task in tasks.iter().filter(|task| **task > last) {
                found.push(format!("`{owner}` refers to task {task}, but they are numbered 0 to {last}"));
            }
        };
        for buffer in &self.buffers {
            check(&buffer.name, buffer.producer.as_slice());
            check(&buffer.name, &buffer.consumers);
        }
        for allocation in &self.allocations {
            check(&allocation.name, &allocation.tasks);
        }
        for group in &self.together {
            check("together", group);
        }
        found
    }

    fn total_cost(&self) -> u128 {
        let times = self.tasks.iter().flat_map(|task| task.time.iter().flatten());
        let copies = self.buffers.iter().flat_map(|buffer| buffer.h2d.iter().chain(&buffer.d2h));
        times.chain(copies).map(|cost| u128::from(*cost)).sum()
    }

    fn total_size(&self) -> u128 {
        let tasks = self.tasks.iter().map(|task| task.memory);
        let buffers = self.buffers.iter().map(|buffer| buffer.bytes);
        let allocations = self.allocations.iter().filter_map(|allocation| allocation.bytes.iter().copied().max());
        tasks.chain(buffers).chain(allocations).map(u128::from).sum()
    }

    pub fn device_named(&self, name: &str) -> Option<usize> {
        self.devices.iter().position(|device| device.name == name)
    }

    pub fn share_context(&self, a: usize, b: usize) -> bool {
        a == b || (self.devices[a].context.is_some() && self.devices[a].context == self.devices[b].context)
    }

    /// Each producer with each of its consumers.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let produced = self.buffers.iter().filter_map(|buffer| Some((buffer.producer?, &buffer.consumers)));
        produced.flat_map(|(producer, consumers)| consumers.iter().map(move |consumer| (producer, *consumer)))
    }

    /// The tasks in their own order as far as the edges allow, or else a task on a cycle.
    pub fn topological_order(&self) -> Result<Vec<usize>, usize> {
        cutset_model::order::topological(self.tasks.len(), self.edges())
    }
}

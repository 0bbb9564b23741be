//! The cost graph: all that the mapper knows. `docs/mapping.md` defines the format.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use crate::whole;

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
        let (name, unit) = (name.to_owned(), unit.to_owned());
        Self {
            version: FORMAT_VERSION,
            name,
            unit,
            devices,
            tasks,
            buffers,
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
        let (devices, tasks) = (self.devices.len(), self.tasks.len());
        if !(1..=MAX_DEVICES).contains(&devices) || !(1..=MAX_TASKS).contains(&tasks) {
            return vec![format!(
                "a graph has 1 to {MAX_DEVICES} devices and 1 to {MAX_TASKS} tasks, not {devices} and {tasks}"
            )];
        }
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        let names = self
            .devices
            .iter()
            .map(|device| ("devices", &device.name))
            .chain(self.tasks.iter().map(|task| ("tasks", &task.name)));
        found.extend(
            names.filter(|name| !seen.insert(*name)).map(|(what, name)| format!("two {what} are named `{name}`")),
        );
        let mut per_device = |owner: &str, key: &str, length: usize| {
            found.extend(
                (length != devices).then(|| format!("`{key}` of `{owner}` has {length} entries for {devices} devices")),
            );
        };
        self.tasks.iter().for_each(|task| per_device(&task.name, "time", task.time.len()));
        for buffer in &self.buffers {
            per_device(&buffer.name, "h2d", buffer.h2d.len());
            per_device(&buffer.name, "d2h", buffer.d2h.len());
        }
        for (task, pin) in self.tasks.iter().filter_map(|task| Some((&task.name, task.pin.as_ref()?))) {
            found.extend(
                self.device_named(pin)
                    .is_none()
                    .then(|| format!("`{task}` is pinned to `{pin}`, which is not a device")),
            );
        }
        let used = self
            .buffers
            .iter()
            .flat_map(|buffer| buffer.producer.iter().chain(&buffer.consumers).map(|task| (&buffer.name[..], task)));
        let strays = used
            .chain(self.together.iter().flatten().map(|task| ("together", task)))
            .filter(|(_, task)| **task >= tasks);
        found.extend(
            strays.map(|(owner, task)| {
                format!("`{owner}` refers to task {task}, but they are numbered 0 to {}", tasks - 1)
            }),
        );

        let times = self.tasks.iter().flat_map(|task| task.time.iter().flatten());
        let costs: u128 = times
            .chain(self.buffers.iter().flat_map(|buffer| buffer.h2d.iter().chain(&buffer.d2h)))
            .map(|cost| u128::from(*cost))
            .sum();
        let sizes = self.tasks.iter().map(|task| task.memory).chain(self.buffers.iter().map(|buffer| buffer.bytes));
        if costs.max(sizes.map(u128::from).sum()) > MAX_TOTAL {
            found.push("the costs or the sizes add up past the limit of 2^53; use a coarser unit".into());
        }
        if found.is_empty()
            && let Err(task) = self.topological_order()
        {
            found.push(format!("the tasks form a cycle, which `{}` is on", self.tasks[task].name));
        }
        found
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
        crate::order::topological(self.tasks.len(), self.edges())
    }
}

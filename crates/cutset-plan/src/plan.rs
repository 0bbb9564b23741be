//! All the decisions about a model, as a file: enough to run it with no store. `docs/exports.md` defines the format.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use cutset_model::Override;
use cutset_model::device::{Address, Api, Device, Hardware};
use cutset_model::diagnostic::{Diagnostics, SourceFile};
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::{Model, TaskId};
use cutset_model::space::{Settings, describe};
use cutset_model::units::Nanos;
use serde::{Deserialize, Serialize};

use crate::cost_graph::Load;
pub use crate::flow::Flow;
use crate::launch::{Launch, StepLaunch};

/// Version 2 added the host as a device, and tasks that the embedding program supplies. Version 3 added replicas,
/// lanes and split tasks. Version 4 added CUDA and a least period.
const NEWEST_VERSION: u64 = 4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub version: u64,
    pub model: String,
    /// The constants that `--set` replaced.
    pub set: Vec<Override>,
    pub flow: Flow,
    pub predicted_period_ns: Nanos,
    /// The period by the times that were measured one at a time, before any rehearsal.
    pub isolated_period_ns: Nanos,
    /// The latency of a frame that has the pipeline to itself.
    pub predicted_latency_ns: Nanos,
    /// Frames enter no faster, so that the pipeline keeps to a limit on power.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub least_period_ns: Option<Nanos>,
    pub devices: Vec<PlannedDevice>,
    /// A stage reads only from earlier ones.
    pub stages: Vec<PlanStage>,
    /// The run that frames are verified against. A task whose kernel has a `reference` runs that instead.
    pub reference: Vec<PlanStage>,
    /// For `cutset launch`. A reader that does not know them loses nothing else.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resizings: Vec<Resizing>,
}

/// A baseline's launch, as a program would make it, and the work-group size that tuning has found for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resizing {
    pub task: String,
    /// Of the source and its headers.
    pub fingerprint: String,
    /// The options other than `-D` and `-I`.
    pub flags: Vec<String>,
    pub macros: BTreeMap<String, String>,
    /// Those that the source does not name. A program may define them so, or not at all.
    pub unused_macros: BTreeMap<String, String>,
    pub product: String,
    pub driver: String,
    pub compute_units: u64,
    #[serde(flatten)]
    pub sizes: Sizes,
    pub offset: Vec<usize>,
    pub tuned_local: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedDevice {
    pub name: String,
    pub context: String,
    pub hardware: Hardware,
    /// A device that was absent when the plan was made has none.
    pub address: Option<Address>,
    /// It has none if it works on one frame at a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lanes: Option<usize>,
}

/// Tasks that one device runs in a row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanStage {
    pub device: String,
    pub predicted: Work,
    pub tasks: Vec<PlannedTask>,
    /// The same tasks on further devices, which take some of the frames. They have no replicas of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replicas: Vec<PlanStage>,
}

/// What a stage takes in each frame.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub h2d_ns: Nanos,
    pub run_ns: Nanos,
    pub d2h_ns: Nanos,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlannedTask {
    pub task: String,
    pub config: Settings,
    /// A task without a kernel has none.
    pub launches: Vec<Sizes>,
    /// If the task is split, its parts. The first is that of its stage's device.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<PlannedPart>,
}

/// The work-items of a split task that one device runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedPart {
    pub device: String,
    pub config: Settings,
    /// Those of the whole task in this configuration.
    pub launches: Vec<Sizes>,
    /// Its work-items along the kernel's `split` dimension, counted from the launch's own offset.
    pub items: Range<usize>,
}

/// The sizes of one of a task's launches.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sizes {
    pub entry: String,
    pub global: Vec<usize>,
    /// The list is empty if the driver chooses.
    pub local: Vec<usize>,
}

impl Plan {
    /// The oldest version that can hold it.
    pub fn needed_version(&self) -> u64 {
        if self.uses(Api::Cuda) || self.least_period_ns.is_some() {
            return 4;
        }
        let tasks = || self.stages.iter().flat_map(|stage| &stage.tasks);
        let has_replicas = self.stages.iter().any(|stage| !stage.replicas.is_empty());
        let has_lanes = self.devices.iter().any(|device| device.lanes.is_some());
        if has_replicas || has_lanes || tasks().any(|task| !task.parts.is_empty()) {
            return 3;
        }
        let has_the_host = self.devices.iter().any(|device| device.hardware.is_host());
        if has_the_host || tasks().any(|task| task.launches.is_empty()) { 2 } else { 1 }
    }

    /// Whether any of its devices is reached through this API's driver.
    pub fn uses(&self, api: Api) -> bool {
        self.devices.iter().any(|device| device.hardware.api == api && !device.hardware.is_host())
    }

    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        Self::from_file(&SourceFile::read(path)?)
    }

    pub fn from_file(file: &Arc<SourceFile>) -> Result<Self, Diagnostics> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let path = &file.path;
        let not_a_plan = |error| file.json_error(&error).help("`cutset export --plan` writes a plan".to_owned());
        let Versioned { version } = serde_json::from_str(&file.text).map_err(not_a_plan)?;
        if !(1..=NEWEST_VERSION).contains(&version) {
            let path = path.display();
            return Err(
                format!("{path} has format version {version}, and this cutset reads up to {NEWEST_VERSION}").into()
            );
        }
        let plan: Self = serde_json::from_str(&file.text).map_err(not_a_plan)?;
        let allowed = 1..=Device::MAX_LANES;
        if let Some(device) = plan.devices.iter().find(|device| device.lanes.is_some_and(|own| !allowed.contains(&own)))
        {
            return Err(format!("{}: `{}` must have 1 to {} lanes", path.display(), device.name, allowed.end()).into());
        }
        Ok(plan)
    }
}

impl PlanStage {
    /// The stage on each of its devices, its own first.
    pub fn on_each_device(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::once(self).chain(&self.replicas)
    }

    /// Whether the device does any of its work.
    pub fn uses(&self, device: &str) -> bool {
        let mut parts = self.tasks.iter().flat_map(|task| &task.parts);
        self.on_each_device().any(|own| own.device == device) || parts.any(|part| part.device == device)
    }
}

/// How many frames some devices take, on average, while the slowest takes one. Each has its time for a frame.
pub fn spread(times: impl Iterator<Item = Nanos> + Clone) -> usize {
    let slowest = times.clone().max().unwrap_or(0).max(1) as f64;
    let frames: f64 = times.clone().map(|time| slowest / time.max(1) as f64).sum();
    (frames / times.count() as f64).round() as usize
}

impl PlannedTask {
    /// A plan is a file, which may be old or edited, so this fails unless the model still gives the planned launch.
    pub fn launch(&self, model: &Model, task: TaskId, device: &Device) -> Result<Launch, String> {
        let kernel = model[task].kernel.as_ref().ok_or("it has no kernel")?;
        let values = self.values_for(kernel).ok_or("its kernel has other parameters")?;
        if model.space(kernel, device).is_feasible(&values) != Ok(true) {
            return Err(format!("{} is infeasible on `{}`", describe(&self.config), device.name));
        }
        let launch = Launch::new(model, &model[task], kernel, &values, device)?;
        if Sizes::of(&launch) != self.launches {
            return Err("its launch sizes have changed".into());
        }
        Ok(launch)
    }

    /// Returns `None` unless the configuration has exactly the kernel's parameters.
    fn values_for(&self, kernel: &Kernel) -> Option<Vec<Value>> {
        if kernel.parameters.len() != self.config.len() {
            return None;
        }
        kernel.parameters.iter().map(|parameter| self.config.get(&parameter.name).copied()).collect()
    }
}

impl PlannedDevice {
    /// Of the device's image formats, it keeps those that `model` has.
    pub fn new(device: &Device, model: &Model) -> Self {
        let Device { name, context, mut hardware, address, .. } = device.clone();
        let used = model.image_formats();
        if let Some(images) = &mut hardware.limits.images {
            images.formats.retain(|format| used.contains(format));
        }
        Self { name, context, hardware, address, lanes: device.lanes.filter(|lanes| *lanes > 1) }
    }
}

impl Work {
    /// How long the work keeps a device from starting the same work on the next frame.
    pub fn load(self, flow: Flow) -> Nanos {
        match flow {
            Flow::Overlapped => self.run_ns.max(self.h2d_ns).max(self.d2h_ns),
            Flow::Scheduled => self.run_ns,
            Flow::Pipelined | Flow::Sequential => self.total(),
        }
    }

    pub fn total(self) -> Nanos {
        self.h2d_ns.saturating_add(self.run_ns).saturating_add(self.d2h_ns)
    }
}

/// The load must be in nanoseconds, as those of a model's cost graph are.
impl From<Load> for Work {
    fn from(load: Load) -> Self {
        Self { h2d_ns: load.copy_in, run_ns: load.run, d2h_ns: load.copy_out }
    }
}

impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(works: I) -> Self {
        works.fold(Self::default(), |sum, work| Self {
            h2d_ns: sum.h2d_ns.saturating_add(work.h2d_ns),
            run_ns: sum.run_ns.saturating_add(work.run_ns),
            d2h_ns: sum.d2h_ns.saturating_add(work.d2h_ns),
        })
    }
}

impl Sizes {
    pub fn of(launch: &Launch) -> Vec<Self> {
        launch.steps.iter().map(Self::of_step).collect()
    }

    pub fn of_step(step: &StepLaunch) -> Self {
        Self { entry: step.entry.clone(), global: step.global.clone(), local: step.local.clone() }
    }
}

//! A mapping as plain data, which serialised is its JSON.

use cutset_model::space::Settings;
use cutset_plan::cost_graph::Cost;
use cutset_plan::plan::Work;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::energy::EnergySummary;

/// A placement with its proof state. Costs are integers in `unit`.
#[derive(Debug, Clone, Serialize)]
pub struct Mapping {
    pub objective: MappingObjective,
    pub status: Status,
    pub value: Cost,
    /// No placement has a lower value.
    pub bound: Cost,
    /// The share of the value that might still be saved.
    pub gap: f64,
    pub unit: String,
    /// What gave the bound.
    pub method: &'static str,
    pub solve_seconds: f64,
    /// Each task's device.
    pub placement: IndexMap<String, String>,
    /// When each task starts, under the makespan.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub start: IndexMap<String, Cost>,
    /// Each task's time on its device.
    pub time: IndexMap<String, Cost>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub configs: IndexMap<String, Settings>,
    pub stages: Vec<StageSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loops: Vec<LoopSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub splits: Vec<SplitSummary>,
    /// The buffers that cross each boundary between stages.
    pub cut_sets: Vec<Vec<String>>,
    pub loads: Vec<DeviceLoad>,
    pub bottleneck: String,
    pub comparison: Vec<Rival>,
    pub best_single_device: Option<String>,
    pub gain_over_best_single_device: Option<f64>,
    /// A period that a quick search reached with several stages on a device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with_many_stages: Option<Cost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sweep: Vec<ScaledMapping>,
    /// How many placements were run briefly, and the paces that the costs have from that.
    pub rehearsals: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paces: Vec<DevicePace>,
    /// Whether the rehearsals gave no times that repeat. Without `shapes`, every pace is then 1.
    pub noisy: bool,
    /// The ways to run that `--stages auto` has looked at. The proof is then of the chosen one's placement.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<ShapeSummary>,
    /// What `--stages auto` would try that could gain here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untried: Vec<&'static str>,
    /// The alternative of each task of a cost graph that does not run as its own entry has it.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub alternatives: IndexMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy: Option<EnergySummary>,
}

/// One way to run. The store holds it, so fields may only be added.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShapeSummary {
    pub name: String,
    pub chosen: bool,
    /// The device, if the shape is to do nothing: everything on one device as the platform has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alone_on: Option<String>,
    /// Whether it is proved that its placement is the best of this shape, at the costs that were known.
    pub proved: bool,
    pub predicted: Option<Cost>,
    /// The median period of its passes.
    pub measured: Option<Cost>,
    pub passes: usize,
    /// Why it was not run, or not chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// A task whose work-items several devices share. The parts have been run, and gave what the whole does.
#[derive(Debug, Clone, Serialize)]
pub struct SplitSummary {
    pub task: String,
    /// Each device's part of them.
    pub shares: IndexMap<String, f64>,
}

/// What a mapping has minimised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MappingObjective {
    Throughput,
    Latency,
    Makespan,
}

/// The mapper's verdict on a placement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It is proved that no placement has a lower value.
    Optimal,
    Feasible,
}

/// How many times as long a device's work takes in the pipeline as it does alone.
#[derive(Debug, Clone, Serialize)]
pub struct DevicePace {
    pub device: String,
    pub h2d: f64,
    pub run: f64,
    pub d2h: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct StageSummary {
    /// The first of `devices`.
    pub device: String,
    pub tasks: Vec<String>,
    /// With several, each takes some of the frames.
    pub devices: Vec<String>,
    /// What its kernels and copies take for each frame, on all its devices together.
    pub time: Cost,
}

/// A loop in one frame. Its tasks' times are shares of its own.
#[derive(Debug, Clone, Serialize)]
pub struct LoopSummary {
    pub name: String,
    pub tasks: Vec<String>,
    pub device: String,
    /// The mean over the input sets.
    pub rounds: f64,
    pub time: Cost,
}

/// What one device does in each frame.
#[derive(Debug, Clone, Serialize)]
pub struct DeviceLoad {
    pub device: String,
    pub load: Cost,
    pub run: Cost,
    pub h2d: Cost,
    pub d2h: Cost,
    pub memory: u64,
    /// The part of the frames that it takes. Its load is that of one of those.
    pub share: f64,
    /// How many frames it works on at once.
    pub lanes: usize,
}

impl DeviceLoad {
    pub(crate) fn work(&self) -> Work {
        Work { h2d_ns: self.h2d, run_ns: self.run, d2h_ns: self.d2h }
    }
}

/// A simple placement that the answer is compared with.
#[derive(Debug, Clone, Serialize)]
pub struct Rival {
    pub name: String,
    #[serde(skip)]
    pub is_single_device: bool,
    pub value: Option<Cost>,
    /// Why it has no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub illegal: Option<String>,
}

/// The answer with the cost of every copy multiplied by a factor.
#[derive(Debug, Clone, Serialize)]
pub struct ScaledMapping {
    pub transfer_scale: f64,
    pub status: Status,
    pub value: Cost,
    pub bound: Cost,
    pub placement: IndexMap<String, String>,
    pub comparison: Vec<Rival>,
}

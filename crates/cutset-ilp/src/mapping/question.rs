//! What a mapping's program is to decide.

use cutset_plan::cost_graph::{Cost, CostGraph, Energy};
use cutset_plan::ids::DeviceId;

#[derive(Debug, Clone, Copy)]
pub struct MappingQuestion<'a> {
    pub graph: &'a CostGraph,
    pub objective: MappingObjective<'a>,
    pub max_devices: usize,
    /// Only placements of at most this value are wanted.
    pub cutoff: Cost,
    /// Whether to keep the graph's own unit, as a file for people should.
    pub unscaled: bool,
    /// With it, the program also picks among the tasks' alternatives. It is for a period only.
    pub trade_off: Option<TradeOffQuestion>,
}

#[derive(Debug, Clone, Copy)]
pub struct TradeOffQuestion {
    /// Whether the energy is minimised in place of the period.
    pub minimises_energy: bool,
    /// Only frames of at most this energy are wanted.
    pub energy_cutoff: Energy,
    pub max_power: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub enum MappingObjective<'a> {
    Period { overlap: bool, stages: StageOrder<'a> },
    Latency,
    Makespan,
}

#[derive(Debug, Clone, Copy)]
pub enum StageOrder<'a> {
    /// These devices are the first stages, in this order, and any others come later in no order. With all devices
    /// this is one stage for each, and with none it is any number.
    Given(&'a [DeviceId]),
    /// Each device has one stage, in an order that the program chooses. This is much slower to solve.
    Free,
}

//! What a mapping's program is to decide.

use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::DeviceId;

#[derive(Debug, Clone, Copy)]
pub struct MappingQuestion<'a> {
    /// The graph's pins must already be in its times.
    pub graph: &'a CostGraph,
    pub objective: MappingObjective<'a>,
    pub max_devices: usize,
    /// Only placements of at most this value are wanted.
    pub cutoff: Cost,
    /// Whether to keep the graph's own unit, as a file for people should.
    pub unscaled: bool,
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

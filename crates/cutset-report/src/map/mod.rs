//! A placement of tasks on devices, and what is proved about it.

mod cost;
mod data;
mod energy;
mod shapes;
mod text;

pub use cost::{format_cost, ratio};
pub use data::{
    DeviceLoad, DevicePace, LoopSummary, Mapping, MappingObjective, Rival, ScaledMapping, ShapeSummary, SplitSummary,
    StageSummary, Status,
};
pub use energy::{EnergyPoint, EnergySummary, front_csv};

//! The trials of each task on each device, and the best of them.

mod data;
mod metrics;
mod notes;
mod overview;
mod steering;
mod text;

pub use data::{
    Chosen, CopyCost, DeviceCosts, LinkCost, ObjectiveResult, ObjectiveSummary, Point, TaskTuning, TimeSpent,
    TrialSummary, Tuning,
};
pub(crate) use metrics::{format_metric, metric_label};
pub use notes::gist;
pub use steering::{Steering, SteeringEnd, SteeringStep};

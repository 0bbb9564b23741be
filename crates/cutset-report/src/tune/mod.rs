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
pub(crate) use metrics::{figures_to_tell_apart, format_metric, format_to_figures, metric_label, told_apart};
pub use notes::gist;
pub use steering::{Steering, SteeringEnd, SteeringStep};

//! Schedules of one frame, with all devices at work at once.

mod annealing;
mod branching;
mod heft;
mod idle_times;
mod paths;
mod timing;

pub(crate) use annealing::anneal;
pub(crate) use branching::search;
pub(crate) use heft::{heft, scheduled};
pub(crate) use paths::critical_path;
pub(crate) use timing::{in_order, order_of_starts};

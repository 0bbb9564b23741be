//! The order of the steps in each call to a session.

mod export;
mod reporting;
mod running;
mod single_steps;

pub use export::{Format, export};
pub use reporting::{explore, report};
pub use running::{run, run_plan};
pub use single_steps::{map, prune, tune, write_configurations};

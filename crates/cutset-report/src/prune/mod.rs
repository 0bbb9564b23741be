//! The feasible configurations of each task on each device, and the rules that remove the others.

mod data;
mod groups;
mod text;

pub use data::{Broken, Conflict, ExtremeAnswer, Pruning, Quote, RuleCount, SpaceFindings, SpaceSummary, Why};

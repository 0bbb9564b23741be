//! The report: one page that needs no network. maud escapes every name and log.

mod answer;
mod bottleneck;
mod chart;
mod energy;
mod front;
mod importance;
mod loads;
mod page;
mod placement;
mod progress;
mod pruning;
mod report;
mod scale;
mod search;
mod steering;
mod sweeps;
mod timeline;
mod trials;
mod widgets;

pub use report::Report;

//! Each step calls its crate, and turns what comes back into a report.

pub mod costs;
pub mod demands;
pub mod list;
pub mod map;
pub mod prune;
pub mod run;
pub mod tune;

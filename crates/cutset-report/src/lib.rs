//! What each step found, as plain data. Serialised it is the step's JSON, and displayed it is the step's text.
//!
//! This crate knows results, never devices or solvers. Programs rely on the JSON, so fields may only be added.

pub mod capture;
pub mod graph;
pub mod host;
pub mod html;
pub mod map;
mod palette;
pub mod prune;
pub mod run;
mod table;
mod text;
mod trace;
pub mod trials;
pub mod tune;

pub use table::{ConfigurationTable, parameter_column};
pub use text::{abridged, percent, table};
pub use trace::trace;

//! Models, platforms and cost graphs: from a user's files to validated values.
//!
//! This crate knows nothing of solvers or of OpenCL's API. Every other crate builds on it.

pub mod atomic;
mod attachments;
pub mod circuit;
pub mod cost_graph;
pub mod data;
pub mod device;
pub mod diagnostic;
mod document;
pub mod draft;
pub mod expr;
mod id;
pub mod kernel;
pub mod launch;
mod load;
pub mod metric;
pub mod model;
mod opencl_c;
pub mod order;
pub mod plan;
pub mod platform;
pub mod quality;
mod reader;
mod rules;
pub mod space;
pub mod stop;
pub mod timeline;
pub mod units;
mod whole;

pub use attachments::Attachments;
pub use load::{Override, t1_to_toml};

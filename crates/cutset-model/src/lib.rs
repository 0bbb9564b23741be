//! Models and platforms: from a user's files to validated values.
//!
//! This crate knows nothing of solvers or of OpenCL's API. Every other crate builds on it.

pub mod atomic;
mod attachments;
pub mod circuit;
pub mod cuda;
pub mod data;
pub mod device;
pub mod diagnostic;
mod document;
pub mod draft;
mod id;
pub mod image;
pub mod kernel;
mod load;
pub mod metric;
pub mod model;
mod opencl_c;
pub mod order;
pub mod platform;
pub mod quality;
mod reader;
mod rules;
pub mod space;
pub mod stop;
mod tokens;
pub mod units;

pub use attachments::{Attachments, SuppliedReference};
pub use cutset_expr as expr;
pub use load::{Conversion, Override, t1_to_toml};

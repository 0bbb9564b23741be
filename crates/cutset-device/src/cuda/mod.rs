//! The CUDA back end, on the driver API and NVRTC. Both are loaded at run time.
//!
//! `compiler` makes cubins and needs no GPU. The rest loads and launches them.
#![allow(unsafe_code)]

mod arrays;
mod compiler;
mod context;
mod discovery;
mod driver;
pub(crate) mod errors;
mod events;
mod graph;
mod kernel;
mod memory;
mod module;
mod queue;

pub use driver::Cuda;

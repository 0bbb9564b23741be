//! The OpenCL back end, on opencl3. The library is loaded at run time.
//!
//! A kernel is the user's code and can do anything to a CPU device's memory. That is what worker processes are for.
#![allow(unsafe_code)]

mod context;
mod discovery;
mod driver;
mod enqueue;
pub(crate) mod errors;
mod images;
mod kernel;
mod owned;
mod pinned;
mod program;
mod queue;
mod signature;
mod structs;

pub use driver::OpenCl;

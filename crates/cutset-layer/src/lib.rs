//! The OpenCL layer that `capture` and `launch` put under a program, and the data that it exchanges with cutset.
//!
//! The layer runs inside other people's processes, so it uses only the standard library, prints nothing, and lets every
//! call through. It knows nothing of models: it records what it sees, or replaces the sizes that it is told to.

pub mod counters;
#[doc(hidden)]
pub mod hooks;
pub mod recipe;
pub mod settings;
pub mod trace;
pub mod wire;

/// This crate as a shared library, for `OPENCL_LAYERS`.
#[cfg(not(in_loader))]
pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so"));

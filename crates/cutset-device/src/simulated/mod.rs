//! GPUs that exist only in this process's memory, for tests. Their kernels are Rust functions.
//!
//! No flag, file or variable selects them. Only a program that makes a [`SimulatedDriver`] has one.

mod behaviour;
mod commands;
mod driver;
mod memory;
mod queue;

pub use behaviour::{KernelCall, SimulatedAction};
pub use driver::SimulatedDriver;

//! Native functions: C and C++ that the system's compiler builds, and closures that a host program supplies.
//!
//! They run on a CPU device, in turn with its other commands, on its cores and in its buffers. A function is the user's
//! code and can do anything to this process. That is what worker processes are for.
#![allow(unsafe_code)]

mod caller;
mod compiler;
mod cores;
mod function;
mod glue;
mod library;
mod queue;

pub(crate) use function::supplied_function;
pub use function::{SuppliedTask, supplied_task};
pub(crate) use queue::NativeQueue;

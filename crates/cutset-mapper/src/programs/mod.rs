//! Puts a problem to the integer programs, which `cutset-ilp` encodes and solves.

mod encoding;
mod orders;
mod replicated;

pub use encoding::integer_program;
pub(crate) use encoding::size;
pub(crate) use orders::DeviceOrders;
pub(crate) use replicated::solve_replicated;

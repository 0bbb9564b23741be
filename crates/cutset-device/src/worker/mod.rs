//! The worker process that builds, verifies and times candidates, and what is said to it.

mod builder;
mod calibration;
mod candidate;
mod comparer;
mod energy;
mod fenced;
mod fixture;
mod fixture_port;
mod loop_bench;
mod mirror;
mod own_kernels;
mod poison;
mod programs;
mod protocol;
mod server;
mod test_bench;
#[cfg(test)]
mod tests;

pub use energy::has_a_meter;
pub use protocol::{
    CellData, LoopRequest, PortData, PortSet, ROLE, Requirement, WorkerFailure, WorkerReply, WorkerRequest,
};
pub use server::serve;

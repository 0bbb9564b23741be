//! OpenCL devices: finding them, building and launching on them, and doing so in another process.
//!
//! This crate carries out what it is told. It knows nothing of searching or of mapping.

mod error;
pub mod lock;
pub mod opencl;
pub mod process;
pub mod worker;

pub use error::DeviceError;

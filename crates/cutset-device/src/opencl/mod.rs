//! A safe face on opencl3.
//!
//! A kernel is the user's code and can do anything to a CPU device's memory. That is what worker processes are for.
#![allow(unsafe_code)]

mod devices;
mod memory;
mod owned;
mod program;
mod signature;

pub(crate) use devices::uuid_of;
pub use devices::{Handle, discover, open};
pub use memory::{Command, Memory, Pinned, Queue};
use opencl3::error_codes::ClError;
use owned::Owned;
pub use program::{Built, Runnable};

pub(crate) use crate::DeviceError;

trait During<T> {
    fn during(self, action: &str) -> Result<T, DeviceError>;
}

impl<T> During<T> for Result<T, ClError> {
    fn during(self, action: &str) -> Result<T, DeviceError> {
        self.map_err(|error| DeviceError::Driver(format!("{action} failed with {error} ({})", error.0)))
    }
}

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
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    #[error(
        "no OpenCL {0} was found. Install one: `sudo apt-get install ocl-icd-libopencl1 pocl-opencl-icd` gives a CPU \
         device on Debian and Ubuntu, and a GPU's comes with its driver"
    )]
    NotInstalled(String),
    /// With the compiler's log.
    #[error("{0}")]
    Build(String),
    /// The source and the model disagree about a kernel's name or arguments.
    #[error("{0}")]
    Signature(String),
    /// The built kernel is past a limit of the device.
    #[error("{0}")]
    Infeasible(String),
    /// After this, nothing in the context can be trusted.
    #[error("{0}")]
    Driver(String),
}

trait During<T> {
    fn during(self, action: &str) -> Result<T, Error>;
}

impl<T> During<T> for Result<T, ClError> {
    fn during(self, action: &str) -> Result<T, Error> {
        self.map_err(|error| Error::Driver(format!("{action} failed with {error} ({})", error.0)))
    }
}

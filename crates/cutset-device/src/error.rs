//! How a device can fail.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum DeviceError {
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

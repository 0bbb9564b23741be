//! Turns OpenCL's status codes into errors that say what was being done.

use opencl3::error_codes::ClError;

use crate::error::DeviceError;

// These are how the codes that may be no kernel's fault show in a failure's log.
pub(crate) const HOST_IS_FULL: &str = "CL_OUT_OF_HOST_MEMORY";
pub(crate) const DEVICE_IS_FULL: &str = "CL_MEM_OBJECT_ALLOCATION_FAILURE";
pub(crate) const UNAVAILABLE: [&str; 2] = ["CL_DEVICE_NOT_AVAILABLE", "CL_COMPILER_NOT_AVAILABLE"];

pub(super) trait During<T> {
    /// `action` reads like "creating a queue".
    fn during(self, action: &str) -> Result<T, DeviceError>;
}

impl<T, Status: Into<ClError>> During<T> for Result<T, Status> {
    fn during(self, action: &str) -> Result<T, DeviceError> {
        self.map_err(|status| {
            let error = status.into();
            DeviceError::Driver(format!("{action} failed with {error} ({})", error.0))
        })
    }
}

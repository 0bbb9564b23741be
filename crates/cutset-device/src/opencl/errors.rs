//! Turns OpenCL's status codes into errors that say what was being done.

use opencl3::error_codes::ClError;

use crate::error::DeviceError;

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

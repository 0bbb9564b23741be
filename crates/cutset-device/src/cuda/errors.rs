//! Turns the driver's results into errors that say what was being done.

use std::ffi::CStr;
use std::ptr;

use cudarc::driver::sys::{self, CUresult};

use crate::error::DeviceError;

// These are how the results that may be no kernel's fault show in a failure's log.
pub(crate) const DEVICE_IS_FULL: &str = "CUDA_ERROR_OUT_OF_MEMORY";
pub(crate) const UNAVAILABLE: [&str; 2] = ["CUDA_ERROR_DEVICE_UNAVAILABLE", "CUDA_ERROR_ECC_UNCORRECTABLE"];

pub(super) trait During {
    /// `action` reads like "creating a stream".
    fn during(self, action: &str) -> Result<(), DeviceError>;
}

impl During for CUresult {
    fn during(self, action: &str) -> Result<(), DeviceError> {
        if self == CUresult::CUDA_SUCCESS {
            return Ok(());
        }
        let name = describe(self, sys::cuGetErrorName);
        let meaning = describe(self, sys::cuGetErrorString);
        Err(DeviceError::Driver(format!("{action} failed with {name} ({meaning})")))
    }
}

fn describe(result: CUresult, ask: unsafe fn(CUresult, *mut *const std::ffi::c_char) -> CUresult) -> String {
    let mut text = ptr::null();
    // SAFETY: the driver sets the pointer to a static string, or to null for a result that it does not know.
    unsafe {
        ask(result, &mut text);
        if text.is_null() { (result as u32).to_string() } else { CStr::from_ptr(text).to_string_lossy().into_owned() }
    }
}

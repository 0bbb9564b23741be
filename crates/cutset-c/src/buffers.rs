//! Memory and strings that C hands over.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use crate::status::{Failure, bad_input};

/// Bytes that are only read, laid out as on the device.
#[repr(C)]
pub struct Input {
    pub data: *const c_void,
    pub bytes: usize,
}

/// Bytes that are written, laid out as on the device.
#[repr(C)]
pub struct Output {
    pub data: *mut c_void,
    pub bytes: usize,
}

/// `items` is null, or points to so many.
pub unsafe fn list<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    match (count, items.is_null()) {
        (0, _) => Ok(&[]),
        (_, true) => Err(null(name)),
        // SAFETY: the caller vouches for it.
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

/// `text` is null, or ends with a NUL.
pub unsafe fn string<'a>(text: *const c_char, name: &str) -> Result<&'a OsStr, Failure> {
    if text.is_null() {
        return Err(null(name));
    }
    // SAFETY: the caller vouches for it.
    Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()))
}

pub fn null(name: &str) -> Failure {
    bad_input(format!("`{name}` is NULL"))
}

/// Fails unless there is memory of the right size for each port.
pub fn check(
    ports: &[cutset::Port],
    given: impl ExactSizeIterator<Item = (*const c_void, usize)>,
    kind: &str,
) -> Result<(), Failure> {
    if given.len() != ports.len() {
        return Err(bad_input(format!("the pipeline has {} {kind}, not {}", ports.len(), given.len())));
    }
    for (port, (data, bytes)) in ports.iter().zip(given) {
        if data.is_null() {
            return Err(bad_input(format!("the data of `{}` is NULL", port.name())));
        }
        if bytes != port.bytes() {
            return Err(bad_input(format!("`{}` has {} bytes, not {bytes}", port.name(), port.bytes())));
        }
    }
    Ok(())
}

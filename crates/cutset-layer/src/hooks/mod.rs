//! The part that runs in the program: the functions that a loader calls in place of the driver's.
//!
//! The entry points follow the extension `cl_loader_layers`. Every hook has the contract of the OpenCL function that it
//! stands for, and the program upholds that.

#![allow(unsafe_code)]

mod api;
mod kernels;
mod launch_call;
mod programs;
mod queries;
mod record;
mod resize;
mod state;

use std::ffi::c_void;
use std::path::PathBuf;

use api::{Status, Table};
use state::{STATE, State};

use crate::counters::{Counter, Counters};
use crate::settings::{FOLDER_VARIABLE, SETTINGS_FILE, Settings};
use crate::wire::Wire;

const LAYER_API_VERSION: u32 = 0x4240;
const VERSION_100: u32 = 100;

/// # Safety
///
/// `value` has room for `size` bytes, and `needed` for a size. Either may be null.
#[cfg_attr(in_loader, unsafe(export_name = "clGetLayerInfo"))]
pub unsafe extern "C" fn get_layer_info(name: u32, size: usize, value: *mut c_void, needed: *mut usize) -> Status {
    if name != LAYER_API_VERSION {
        return api::INVALID_VALUE;
    }
    // SAFETY: the caller promises the room.
    unsafe { queries::answer(&VERSION_100.to_ne_bytes(), size, value, needed) }
}

/// # Safety
///
/// `next` has `count` functions in the order of `cl_icd_dispatch`. The other two can be written.
#[cfg_attr(in_loader, unsafe(export_name = "clInitLayer"))]
pub unsafe extern "C" fn init_layer(
    count: u32,
    next: *const usize,
    own_count: *mut u32,
    own: *mut *const usize,
) -> Status {
    // SAFETY: the caller promises the functions.
    let next = unsafe { std::slice::from_raw_parts(next, count as usize) };
    let Some(table) = start(next) else { return api::INVALID_VALUE };
    // SAFETY: the caller promises the room.
    unsafe {
        own_count.write(count);
        own.write(table.leak());
    }
    api::SUCCESS
}

/// It is `None` once cutset has gone, and for a second loader in one process. Then the loader goes on without a layer.
fn start(next: &[usize]) -> Option<Table> {
    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
    let settings = Settings::take(&mut &std::fs::read(folder.join(SETTINGS_FILE)).ok()?[..])?;
    let counters = Counters::map_in(&folder)?;
    let mut table = Table::over(next)?;
    programs::install(&mut table);
    kernels::install(&mut table);
    match settings {
        Settings::Record(_) => record::install(&mut table),
        Settings::Resize(_) => resize::install(&mut table),
    }
    STATE.set(State { settings, counters }).ok()?;
    counters.add(Counter::Starts, 1);
    Some(table)
}

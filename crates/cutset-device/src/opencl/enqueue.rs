//! The calls that every frame of a pipeline makes. opencl3 always asks for an event, which some drivers make at a
//! cost above that of a small launch.

use std::ptr;

use cl3::OpenClRuntime;
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_SUCCESS, ClError, DLOPEN_FUNCTION_NOT_AVAILABLE, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::event::Event;
use opencl3::types::{CL_BLOCKING, cl_event, cl_int, cl_kernel, cl_mem};

/// The sizes of one launch. `offset` and `local` are empty, or as long as `global`.
pub(super) struct Range<'a> {
    pub offset: &'a [usize],
    pub global: &'a [usize],
    pub local: &'a [usize],
}

/// # Safety
/// Every argument of the kernel is set, to memory that is alive.
pub(super) unsafe fn kernel(
    queue: &CommandQueue,
    kernel: cl_kernel,
    range: Range,
    wants_an_event: bool,
) -> Result<Option<Event>, ClError> {
    let dimensions = range.global.len() as u32;
    let [offset, global, local] = [range.offset, range.global, range.local]
        .map(|sizes| if sizes.is_empty() { ptr::null() } else { sizes.as_ptr() });
    let mut event: cl_event = ptr::null_mut();
    let place = if wants_an_event { &raw mut event } else { ptr::null_mut() };
    call(|api| {
        api.clEnqueueNDRangeKernel(queue.get(), kernel, dimensions, offset, global, local, 0, ptr::null(), place)
    })?;
    Ok(wants_an_event.then(|| Event::new(event)))
}

/// Returns when the bytes are there. The driver checks the range.
pub(super) fn read(queue: &CommandQueue, buffer: cl_mem, offset: usize, bytes: &mut [u8]) -> Result<(), ClError> {
    let length = bytes.len();
    let target = bytes.as_mut_ptr().cast();
    call(|api| {
        api.clEnqueueReadBuffer(
            queue.get(),
            buffer,
            CL_BLOCKING,
            offset,
            length,
            target,
            0,
            ptr::null(),
            ptr::null_mut(),
        )
    })
}

/// Returns when the driver no longer needs the bytes, which may be before they are on the device. It checks the range.
pub(super) fn write(queue: &CommandQueue, buffer: cl_mem, offset: usize, bytes: &[u8]) -> Result<(), ClError> {
    let source = bytes.as_ptr().cast();
    call(|api| {
        api.clEnqueueWriteBuffer(
            queue.get(),
            buffer,
            CL_BLOCKING,
            offset,
            bytes.len(),
            source,
            0,
            ptr::null(),
            ptr::null_mut(),
        )
    })
}

fn call(function: impl FnOnce(&OpenClRuntime) -> Option<cl_int>) -> Result<(), ClError> {
    let api = cl3::load_library().as_ref().map_err(|_| DLOPEN_RUNTIME_LOAD_FAILED)?;
    match function(api).unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
        CL_SUCCESS => Ok(()),
        status => Err(ClError(status)),
    }
}

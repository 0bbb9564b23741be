//! Pinned host memory: a buffer that the driver allocates on the host, and that stays mapped.

use std::ops::{Deref, DerefMut};
use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};

use super::context::{DeviceContext, RawBuffer};
use super::errors::During;
use super::owned::Owned;
use crate::error::DeviceError;

pub(super) struct Pinned {
    start: *mut u8,
    bytes: usize,
    buffer: RawBuffer,
    /// It has a queue of its own, so that unmapping never waits for a kernel.
    queue: Owned<CommandQueue>,
}

impl Pinned {
    pub fn zeroed(context: &DeviceContext, bytes: usize) -> Result<Self, DeviceError> {
        let buffer = context.create_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let queue = context.create_queue()?;
        let mut start: cl_mem = ptr::null_mut();
        let access = CL_MAP_READ | CL_MAP_WRITE;
        // SAFETY: the range is the whole buffer, which stays mapped until `Pinned` is dropped.
        let mapped = unsafe { queue.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, bytes, &mut start, &[]) };
        Owned::from(mapped.during("pinning host memory")?).wait().during("pinning host memory")?;
        // SAFETY: the mapping is writable and this long. Zeroing it makes it fit to be seen as a slice.
        unsafe { start.cast::<u8>().write_bytes(0, bytes) };
        Ok(Self { start: start.cast(), bytes, buffer, queue })
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping is live, initialised and this long, and the device never uses the buffer behind it.
        unsafe { std::slice::from_raw_parts(self.start, self.bytes) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

// SAFETY: the mapping is ordinary host memory that this value alone owns, as a `Vec` owns its own.
unsafe impl Send for Pinned {}
// SAFETY: a shared reference only reads the mapping.
unsafe impl Sync for Pinned {}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `start` is this buffer's mapping, and no slice of it is left.
        let unmapped = unsafe { self.queue.enqueue_unmap_mem_object(self.buffer.get(), self.start.cast(), &[]) };
        // Nothing can be done about a failure, and the buffer is released either way.
        if let Ok(event) = unmapped {
            _ = Owned::from(event).wait();
        }
    }
}

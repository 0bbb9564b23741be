//! Memory on the GPU, and pinned memory on the host.

use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdeviceptr, CUstream};

use super::context::{Context, Handle};
use super::errors::During;
use crate::error::DeviceError;

/// The driver aligns an allocation at least so, and a kernel may count on that.
pub(super) const ALIGNMENT: usize = 256;

/// An allocation, or a part of one.
#[derive(Clone)]
pub(super) struct Buffer {
    pub address: CUdeviceptr,
    _whole: Arc<Allocation>,
}

struct Allocation {
    context: Context,
    address: CUdeviceptr,
}

impl Buffer {
    pub fn allocate(context: Context, bytes: usize) -> Result<Self, DeviceError> {
        let _current = context.enter();
        let mut address = 0;
        // SAFETY: the driver writes one address.
        unsafe { sys::cuMemAlloc_v2(&mut address, bytes) }.during(&format!("allocating {bytes} bytes"))?;
        Ok(Self { address, _whole: Arc::new(Allocation { context, address }) })
    }

    pub fn starting_at(&self, offset: usize) -> Self {
        Self { address: self.address + offset as u64, ..self.clone() }
    }

    /// Queues a fill of its first `bytes` with whole patterns. The context is current.
    pub fn fill(&self, stream: CUstream, bytes: usize, pattern: &[u8]) -> Result<(), DeviceError> {
        const ACTION: &str = "filling a buffer";
        let address = self.address;
        let count = bytes / pattern.len();
        // SAFETY: each call sets no more than `bytes` bytes, and the driver checks that they are in an allocation.
        unsafe {
            match *pattern {
                [first, ..] if pattern.iter().all(|byte| *byte == first) => {
                    sys::cuMemsetD8Async(address, first, bytes, stream).during(ACTION)
                }
                [a, b] => sys::cuMemsetD16Async(address, u16::from_ne_bytes([a, b]), count, stream).during(ACTION),
                [a, b, c, d] => {
                    sys::cuMemsetD32Async(address, u32::from_ne_bytes([a, b, c, d]), count, stream).during(ACTION)
                }
                // Each byte of a longer pattern is a column, in rows of the pattern's length.
                _ => pattern.iter().zip(address..).try_for_each(|(byte, column)| {
                    sys::cuMemsetD2D8Async(column, pattern.len(), *byte, 1, count, stream).during(ACTION)
                }),
            }
        }
    }
}

/// Nothing can be done about a failure here or in any other release. After a fault, each of them fails.
impl Drop for Allocation {
    fn drop(&mut self) {
        let _current = self.context.enter();
        // SAFETY: this is the only release, and the driver waits for the commands that use the memory.
        unsafe { sys::cuMemFree_v2(self.address) };
    }
}

pub(super) struct Pinned {
    context: Context,
    start: Handle<*mut u8>,
    bytes: usize,
}

impl Pinned {
    pub fn zeroed(context: Context, bytes: usize) -> Result<Self, DeviceError> {
        let _current = context.enter();
        let mut start = ptr::null_mut();
        // Another GPU may copy from it too.
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE;
        // SAFETY: the driver writes one address.
        unsafe { sys::cuMemHostAlloc(&mut start, bytes.max(1), flags) }.during("pinning host memory")?;
        // SAFETY: the allocation is this long. Zeroing it makes it fit to be seen as a slice.
        unsafe { start.cast::<u8>().write_bytes(0, bytes) };
        Ok(Self { context, start: Handle(start.cast()), bytes })
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the memory is live, initialised and this long, and no copy outlives the slice that it was given.
        unsafe { std::slice::from_raw_parts(self.start.0, self.bytes) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start.0, self.bytes) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let _current = self.context.enter();
        // SAFETY: this is the only release, and no slice is left.
        unsafe { sys::cuMemFreeHost(self.start.0.cast()) };
    }
}

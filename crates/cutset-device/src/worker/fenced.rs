//! A buffer between two fences that show stray writes.

use super::WorkerFailure;
use crate::opencl::{DeviceError, Memory, Queue};

/// Wide enough for a write that is several image rows out.
const FENCE_BYTES: usize = 64 << 10;

/// A buffer, as a window into a larger one.
pub(super) struct Fenced {
    name: String,
    pub inner: Memory,
    outer: Memory,
    fence: Vec<u8>,
}

impl Fenced {
    /// Each buffer has its own pattern, so that `y[i] = x[i]` past both ends still changes a fence. The words are
    /// floats in 1..2, so that a stray `+=` does too.
    pub fn new(queue: &Queue, name: &str, bytes: usize, seed: u32) -> Result<Self, DeviceError> {
        let width = queue.handle().margin(bytes, FENCE_BYTES)?;
        let word = |position: u32| 0x3f80_0000 | (position ^ seed << 16).wrapping_mul(0x9e37_79b1) >> 9;
        let fence: Vec<u8> = (0..width as u32 / 4).flat_map(|position| word(position).to_ne_bytes()).collect();
        let outer = queue.handle().allocate(bytes + 2 * width)?;
        if width > 0 {
            queue.write(&outer, 0, &fence)?;
            queue.write(&outer, width + bytes, &fence)?;
        }
        Ok(Self { name: name.to_owned(), inner: outer.window(width, bytes)?, outer, fence })
    }

    pub fn write(&self, queue: &Queue, bytes: &[u8]) -> Result<(), DeviceError> {
        queue.write(&self.inner, 0, bytes)
    }

    pub fn check_fences(&self, queue: &Queue) -> Result<(), WorkerFailure> {
        let width = self.fence.len();
        let stray_write =
            |place| Err(WorkerFailure::OutOfBounds(format!("the kernel wrote up to {place} of `{}`", self.name)));
        if let Some(first) = self.damage(queue, 0)?.first() {
            return stray_write(format!("{} bytes before the start", width - first));
        }
        if let Some(last) = self.damage(queue, width + self.inner.bytes)?.last() {
            return stray_write(format!("{} bytes past the end", last + 1));
        }
        Ok(())
    }

    /// The positions of the changed bytes in the fence at `start`.
    fn damage(&self, queue: &Queue, start: usize) -> Result<Vec<usize>, DeviceError> {
        let mut found = vec![0; self.fence.len()];
        if !found.is_empty() {
            queue.read(&self.outer, start, &mut found)?;
        }
        if found == self.fence {
            return Ok(Vec::new());
        }
        Ok((0..found.len()).filter(|position| found[*position] != self.fence[*position]).collect())
    }
}

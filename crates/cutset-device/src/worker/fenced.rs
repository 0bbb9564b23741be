//! A buffer between two fences that show stray writes.

use cutset_model::image::Image;

use super::protocol::WorkerFailure;
use crate::backend::{Backend, DeviceMemory};
use crate::error::DeviceError;

/// A fence is wide enough for a write that is several image rows out.
const FENCE_BYTES: usize = 64 << 10;

/// A buffer, as a window into a larger one.
pub(super) struct FencedBuffer {
    name: String,
    pub inner: DeviceMemory,
    outer: DeviceMemory,
    /// What each of the two fences holds. It is empty if the device has no room for them.
    fence: Vec<u8>,
}

impl FencedBuffer {
    /// Each of a launch's buffers needs its own `seed`, so that `y[i] = x[i]` past both ends still changes a fence.
    ///
    /// An image has no fences, since it cannot be a window.
    pub fn new(
        backend: &dyn Backend,
        name: &str,
        bytes: usize,
        image: Option<Image>,
        seed: u32,
    ) -> Result<Self, DeviceError> {
        if let Some(image) = image {
            let whole = backend.allocate_image(image)?;
            return Ok(Self { name: name.to_owned(), inner: whole.clone(), outer: whole, fence: Vec::new() });
        }
        let width = backend.window_margin(bytes, FENCE_BYTES)?;
        let fence = pattern(width, seed);
        let outer = backend.allocate(bytes + 2 * width)?;
        if width > 0 {
            backend.write(&outer, 0, &fence)?;
            backend.write(&outer, width + bytes, &fence)?;
        }
        Ok(Self { name: name.to_owned(), inner: backend.window(&outer, width, bytes)?, outer, fence })
    }

    pub fn check_fences(&self, backend: &dyn Backend) -> Result<(), WorkerFailure> {
        let width = self.fence.len();
        if let Some(first) = self.damage(backend, 0)?.first() {
            return Err(self.stray_write(width - first, "before the start"));
        }
        if let Some(last) = self.damage(backend, width + self.inner.bytes())?.last() {
            return Err(self.stray_write(last + 1, "past the end"));
        }
        Ok(())
    }

    /// The positions of the changed bytes in the fence at `start`.
    fn damage(&self, backend: &dyn Backend, start: usize) -> Result<Vec<usize>, DeviceError> {
        let mut found = vec![0; self.fence.len()];
        if !found.is_empty() {
            backend.read(&self.outer, start, &mut found)?;
        }
        if found == self.fence {
            return Ok(Vec::new());
        }
        Ok((0..found.len()).filter(|position| found[*position] != self.fence[*position]).collect())
    }

    fn stray_write(&self, bytes: usize, side: &str) -> WorkerFailure {
        WorkerFailure::OutOfBounds(format!("the kernel wrote up to {bytes} bytes {side} of `{}`", self.name))
    }
}

/// The words are floats from 1 to 2, so that a stray `+=` changes them too.
fn pattern(bytes: usize, seed: u32) -> Vec<u8> {
    let word = |position: u32| {
        let hash = (position ^ (seed << 16)).wrapping_mul(0x9e37_79b1);
        let mantissa = hash >> 9;
        1.0f32.to_bits() | mantissa
    };
    (0..bytes as u32 / 4).flat_map(|position| word(position).to_ne_bytes()).collect()
}

//! A simulated device's buffers. As on real devices, they start with rubbish, and only their own context can use them.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::backend::DeviceMemory;
use crate::error::DeviceError;

const RUBBISH: u8 = 0xcd;

/// The identity of a context. Clones are the same context.
#[derive(Clone, Default)]
pub(super) struct SimulatedContext(Arc<()>);

/// A part of an allocation. Clones share the bytes.
#[derive(Clone)]
pub(super) struct SimulatedBuffer {
    context: SimulatedContext,
    allocation: Arc<Mutex<Vec<u8>>>,
    range: Range<usize>,
}

impl SimulatedContext {
    pub fn allocate(&self, bytes: usize) -> DeviceMemory {
        let allocation = Arc::new(Mutex::new(vec![RUBBISH; bytes]));
        DeviceMemory::new(SimulatedBuffer { context: self.clone(), allocation, range: 0..bytes }, bytes)
    }

    pub fn buffer(&self, memory: &DeviceMemory) -> Result<SimulatedBuffer, DeviceError> {
        self.part(memory, 0, memory.bytes())
    }

    pub fn part(&self, memory: &DeviceMemory, start: usize, bytes: usize) -> Result<SimulatedBuffer, DeviceError> {
        let whole = memory.object::<SimulatedBuffer>();
        if !Arc::ptr_eq(&whole.context.0, &self.0) {
            return Err(DeviceError::Driver("the buffer belongs to another context".into()));
        }
        if start + bytes > memory.bytes() {
            return Err(DeviceError::Driver("the range is outside the buffer".into()));
        }
        let start = whole.range.start + start;
        Ok(SimulatedBuffer { range: start..start + bytes, ..whole.clone() })
    }
}

impl SimulatedBuffer {
    pub fn contents(&self) -> MappedMutexGuard<'_, [u8]> {
        MutexGuard::map(self.allocation.lock(), |allocation| &mut allocation[self.range.clone()])
    }
}

//! The memory of a pipeline: every copy of every ring that its layout lists, and nothing more.

use cutset_device::backend::{DeviceMemory, HostMemory};
use cutset_device::{Backend, DeviceError};
use cutset_model::device::DeviceId;
use cutset_plan::layout::{PipelineLayout, RingCopy};
use parking_lot::RwLock;

/// Both lists have an entry for each ring, which is empty in one of them.
pub(super) struct Rings {
    /// The actors' waits keep a writer and a reader apart, so these locks are never contended.
    on_host: Vec<Vec<RwLock<HostMemory>>>,
    on_device: Vec<Vec<DeviceMemory>>,
}

impl Rings {
    /// `backends` has an entry for each device. All copies start as zeros.
    pub fn allocate(layout: &PipelineLayout, backends: &[Box<dyn Backend>]) -> Result<Self, DeviceError> {
        let mut rings = Self { on_host: Vec::new(), on_device: Vec::new() };
        for ring in &layout.rings {
            let backend = &backends[ring.device.0];
            let mut on_host = Vec::new();
            let mut on_device = Vec::new();
            for _ in 0..ring.depth {
                if ring.is_on_host {
                    on_host.push(RwLock::new(backend.allocate_on_host(ring.bytes as usize)?));
                } else {
                    on_device.push(backend.allocate_zeroed(ring.bytes as usize, ring.image)?);
                }
            }
            rings.on_host.push(on_host);
            rings.on_device.push(on_device);
        }
        Ok(rings)
    }

    pub fn on_device(&self, RingCopy { ring, copy }: RingCopy) -> &DeviceMemory {
        &self.on_device[ring][copy]
    }

    pub fn on_host(&self, ring: usize, frame: u64) -> &RwLock<HostMemory> {
        let copies = &self.on_host[ring];
        &copies[frame as usize % copies.len()]
    }

    /// The smallest buffer that a device has allocated, if it has any.
    pub fn smallest_on(&self, layout: &PipelineLayout, device: DeviceId) -> Option<&DeviceMemory> {
        let own = layout.rings.iter().zip(&self.on_device).filter(|(ring, _)| ring.device == device);
        own.filter_map(|(_, copies)| copies.first()).min_by_key(|memory| memory.bytes())
    }
}

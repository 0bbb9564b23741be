//! An open device, and the queues and buffers that are made in its context.

use std::ptr;
use std::sync::Arc;

use cutset_model::image;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue, create_command_queue};
use opencl3::context::Context;
use opencl3::device as cl;
use opencl3::memory::{Buffer, Sampler};
use opencl3::types::{cl_command_queue_properties, cl_mem_flags};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::errors::During;
use super::owned::Owned;
use crate::error::DeviceError;

pub(super) type RawBuffer = Owned<Buffer<u8>>;

/// A device, with the context that it may share with others.
#[derive(Clone)]
pub(super) struct DeviceContext {
    pub context: Arc<Owned<Context>>,
    pub device: cl::Device,
    /// The limit in bytes, which a platform file may have replaced.
    pub local_memory: u64,
    pub is_cpu: bool,
    /// A hash of each source and struct whose layouts are known to agree.
    pub checked_structs: Arc<Mutex<FxHashSet<u64>>>,
}

impl DeviceContext {
    /// An in-order queue that times its commands.
    pub fn create_queue(&self) -> Result<Owned<CommandQueue>, DeviceError> {
        self.create_queue_on(&self.device, CL_QUEUE_PROFILING_ENABLE)
    }

    pub fn create_untimed_queue(&self) -> Result<Owned<CommandQueue>, DeviceError> {
        self.create_queue_on(&self.device, 0)
    }

    /// A queue of the device that this one is a part of, if the driver has put that in the context. PoCL does.
    pub fn create_parent_queue(&self) -> Option<Owned<CommandQueue>> {
        let parent = self.device.parent_device().ok().filter(|parent| !parent.is_null())?;
        self.create_queue_on(&cl::Device::new(parent), CL_QUEUE_PROFILING_ENABLE).ok()
    }

    fn create_queue_on(
        &self,
        device: &cl::Device,
        properties: cl_command_queue_properties,
    ) -> Result<Owned<CommandQueue>, DeviceError> {
        // SAFETY: the driver refuses a device outside the context. This is the OpenCL 1.2 call, which every driver has.
        let created = unsafe { create_command_queue(self.context.get(), device.id(), properties) };
        let raw = created.during("creating a queue")?;
        Ok(CommandQueue::wrap_cl_command_queue(raw, device).during("creating a queue")?.into())
    }

    /// `flags` must not ask for a host pointer.
    pub fn create_buffer(&self, flags: cl_mem_flags, bytes: usize) -> Result<RawBuffer, DeviceError> {
        // SAFETY: no host pointer is passed, and the driver refuses a flag that asks for one.
        let created = unsafe { Buffer::create(&self.context, flags, bytes, ptr::null_mut()) };
        Ok(created.during(&format!("allocating {bytes} bytes"))?.into())
    }

    pub fn create_sampler(&self, wanted: image::Sampler) -> Result<Owned<Sampler>, DeviceError> {
        let image::Sampler { normalized, addressing, filter } = wanted;
        // This is the OpenCL 1.2 call, which every driver has.
        let created =
            cl3::sampler::create_sampler(self.context.get(), normalized.into(), addressing.code(), filter.code());
        Ok(Sampler::new(created.during("creating a sampler")?).into())
    }

    /// See [`crate::Backend::window_margin`].
    pub fn window_margin(&self, bytes: usize, wanted: usize) -> Result<usize, DeviceError> {
        let alignment_bits = self.device.mem_base_addr_align().during("asking for the alignment")? as usize;
        let alignment = (alignment_bits / 8).max(4);
        let largest = self.device.max_mem_alloc_size().during("asking for the largest allocation")? as usize;
        let room_on_each_side = largest.saturating_sub(bytes) / 2;
        Ok(wanted.max(alignment).min(room_on_each_side) / alignment * alignment)
    }
}

//! Queues, buffers, and copies. Every copy to or from the host blocks, so no command outlives a borrowed slice.

use std::mem::ManuallyDrop;
use std::ptr;

use cutset_model::units::Nanos;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::event::{CL_COMPLETE, CL_RUNNING, Event};
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem, cl_mem_flags};

use super::{DeviceError, During, Handle, Owned};

/// An in-order queue that times its commands.
pub struct Queue {
    pub(super) raw: Owned<CommandQueue>,
    pub(super) handle: Handle,
}

/// A buffer on a device.
pub struct Memory {
    raw: Owned<Buffer<u8>>,
    pub bytes: usize,
}

/// Host memory that a device can reach without a bounce buffer: on a GPU, copies are about four times as fast.
pub struct Pinned {
    start: *mut u8,
    memory: Memory,
    queue: Queue,
}

/// A command that is in a queue, or has left it.
pub struct Command(pub(super) Owned<Event>);

impl Handle {
    pub fn queue(&self) -> Result<Queue, DeviceError> {
        // SAFETY: the device belongs to the context. This is the OpenCL 1.2 call, which every driver has.
        let raw = unsafe {
            opencl3::command_queue::create_command_queue(
                self.context.get(),
                self.device.id(),
                CL_QUEUE_PROFILING_ENABLE,
            )
        };
        let raw = raw.map_err(Into::into).during("creating a queue")?;
        let raw = CommandQueue::wrap_cl_command_queue(raw, &self.device).during("creating a queue")?;
        Ok(Queue { raw: raw.into(), handle: self.clone() })
    }

    pub fn allocate(&self, bytes: usize) -> Result<Memory, DeviceError> {
        self.create(CL_MEM_READ_WRITE, bytes)
    }

    pub fn pin(&self, bytes: usize) -> Result<Pinned, DeviceError> {
        let (memory, queue) = (self.create(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)?, self.queue()?);
        let mut start: cl_mem = ptr::null_mut();
        // SAFETY: the range is the whole buffer, which stays mapped until `Pinned` is dropped.
        let mapping = unsafe {
            queue.raw.enqueue_map_buffer(
                &memory.raw,
                CL_BLOCKING,
                CL_MAP_READ | CL_MAP_WRITE,
                0,
                bytes,
                &mut start,
                &[],
            )
        };
        Command(mapping.during("pinning host memory")?.into()).wait()?;
        // SAFETY: the mapping is writable and this long. Zeroing it makes it fit to be seen as a slice.
        unsafe { start.cast::<u8>().write_bytes(0, bytes) };
        Ok(Pinned { start: start.cast(), memory, queue })
    }

    /// How much of `wanted` can go on each side of `bytes` in one allocation, with a window still able to start there.
    pub fn margin(&self, bytes: usize, wanted: usize) -> Result<usize, DeviceError> {
        let alignment = (self.device.mem_base_addr_align().during("asking for the alignment")? as usize / 8).max(4);
        let largest = self.device.max_mem_alloc_size().during("asking for the largest allocation")? as usize;
        Ok(wanted.max(alignment).min(largest.saturating_sub(bytes) / 2) / alignment * alignment)
    }

    fn create(&self, flags: cl_mem_flags, bytes: usize) -> Result<Memory, DeviceError> {
        // SAFETY: no host pointer is passed, and no flag asks for one.
        let raw = unsafe { Buffer::create(&self.context, flags, bytes, ptr::null_mut()) };
        Ok(Memory { raw: raw.during(&format!("allocating {bytes} bytes"))?.into(), bytes })
    }
}

impl Queue {
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    pub fn write(&self, memory: &Memory, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        // SAFETY: the call blocks, and the driver checks the range.
        let done = unsafe { self.raw.enqueue_write_buffer(&mut memory.alias(), CL_BLOCKING, offset, bytes, &[]) };
        // A blocking write may return once the driver has copied the bytes aside.
        Command(done.during("copying to the device")?.into()).wait()
    }

    pub fn read(&self, memory: &Memory, offset: usize, bytes: &mut [u8]) -> Result<(), DeviceError> {
        // SAFETY: the call blocks, and the driver checks the range.
        let done = unsafe { self.raw.enqueue_read_buffer(&memory.raw, CL_BLOCKING, offset, bytes, &[]) };
        done.during("copying from the device").map(Owned::from).map(drop)
    }

    pub fn copy(&self, from: &Memory, to: &Memory) -> Result<Command, DeviceError> {
        // SAFETY: no host memory is involved, and the driver checks the range.
        let event = unsafe { self.raw.enqueue_copy_buffer(&from.raw, &mut to.alias(), 0, 0, to.bytes, &[]) };
        Ok(Command(event.during("copying on the device")?.into()))
    }

    /// `pattern` is one element, so its length is a power of two.
    pub fn fill(&self, memory: &Memory, pattern: &[u8]) -> Result<Command, DeviceError> {
        // opencl3's method would take the pattern's length from its type.
        let (queue, target, start) = (self.raw.get(), memory.raw.get(), pattern.as_ptr().cast());
        // SAFETY: the driver copies the pattern before it returns, and checks the range.
        let event = unsafe {
            opencl3::command_queue::enqueue_fill_buffer(
                queue,
                target,
                start,
                pattern.len(),
                0,
                memory.bytes,
                0,
                ptr::null(),
            )
        };
        Ok(Command(Event::new(event.map_err(Into::into).during("filling a buffer")?).into()))
    }

    pub fn flush(&self) -> Result<(), DeviceError> {
        self.raw.flush().during("starting the queue")
    }

    pub fn finish(&self) -> Result<(), DeviceError> {
        self.raw.finish().during("waiting for the device")
    }
}

impl Memory {
    /// A part of this buffer, as a buffer.
    pub fn window(&self, start: usize, bytes: usize) -> Result<Self, DeviceError> {
        // SAFETY: the driver checks the range and the alignment, and keeps the parent alive.
        let raw = unsafe { self.raw.create_sub_buffer(CL_MEM_READ_WRITE, start, bytes) };
        Ok(Self { raw: raw.during("creating a sub-buffer")?.into(), bytes })
    }

    pub(super) fn id(&self) -> cl_mem {
        self.raw.get()
    }

    /// opencl3 wants `&mut` to enqueue a write, though only the device's memory changes.
    fn alias(&self) -> ManuallyDrop<Buffer<u8>> {
        ManuallyDrop::new(Buffer::new(self.id()))
    }
}

impl Command {
    pub fn wait(&self) -> Result<(), DeviceError> {
        self.0.wait().during("running a command")
    }

    /// Also true once it has ended, or failed.
    pub(crate) fn has_started(&self) -> Result<bool, DeviceError> {
        Ok(self.0.command_execution_status().during("asking for a command's state")?.0 <= CL_RUNNING)
    }

    /// False also if it has failed.
    pub fn has_succeeded(&self) -> bool {
        self.0.command_execution_status().is_ok_and(|status| status.0 == CL_COMPLETE)
    }

    /// When it was put in the queue, started and ended, by the device's own clock.
    pub fn moments(&self) -> Result<[Nanos; 3], DeviceError> {
        let read = || {
            Ok([self.0.profiling_command_queued()?, self.0.profiling_command_start()?, self.0.profiling_command_end()?])
        };
        read().during("reading a command's time")
    }

    /// By the device's own clock. The command must have ended.
    pub fn duration(&self) -> Result<Nanos, DeviceError> {
        self.moments().map(|[_, start, end]| end.saturating_sub(start))
    }
}

impl std::ops::Deref for Pinned {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping is live, initialised and this long, and the device never uses the buffer behind it.
        unsafe { std::slice::from_raw_parts(self.start, self.memory.bytes) }
    }
}

impl std::ops::DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.memory.bytes) }
    }
}

// SAFETY: the mapping is ordinary host memory that this value alone owns, as a `Vec` owns its own.
unsafe impl Send for Pinned {}
// SAFETY: a shared reference only reads the mapping.
unsafe impl Sync for Pinned {}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `start` is this buffer's mapping, and no slice of it is left.
        let unmapped = unsafe { self.queue.raw.enqueue_unmap_mem_object(self.memory.id(), self.start.cast(), &[]) };
        // Nothing can be done about a failure, and the buffer is released either way.
        _ = unmapped.during("unpinning host memory").and_then(|event| Command(event.into()).wait());
    }
}

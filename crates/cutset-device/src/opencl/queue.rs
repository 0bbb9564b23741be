//! [`Backend`] for one OpenCL queue.

use std::mem::ManuallyDrop;
use std::ptr;

use cutset_model::image::Image;
use cutset_plan::launch::{Program, StepLaunch};
use opencl3::command_queue::{CommandQueue, enqueue_fill_buffer};
use opencl3::error_codes::{CL_PROFILING_INFO_NOT_AVAILABLE, ClError};
use opencl3::event::{CL_COMPLETE, CL_RUNNING, Event};
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_NON_BLOCKING;
use parking_lot::RwLock;

use super::context::{DeviceContext, RawBuffer};
use super::enqueue;
use super::errors::During;
use super::images::{self, ImageCommands};
use super::kernel::StepKernel;
use super::owned::Owned;
use super::pinned::Pinned;
use super::program;
use crate::backend::{
    ArgumentValue, Backend, Built, CommandId, CommandState, DeviceMemory, HostMemory, KernelFunction, Mapping,
    Timestamps,
};
use crate::error::DeviceError;

/// The size of the largest vector.
const MAX_PATTERN_BYTES: usize = 128;

pub(super) struct Queue {
    /// The event of each [`CommandId`]. A lean queue's launches have none.
    events: RwLock<Vec<Option<Owned<Event>>>>,
    is_lean: bool,
    raw: Owned<CommandQueue>,
    /// See [`ImageCommands::parent_queue`].
    parent_queue: Option<Owned<CommandQueue>>,
    context: DeviceContext,
}

impl Queue {
    pub fn new(context: DeviceContext) -> Result<Self, DeviceError> {
        Ok(Self::of(context.create_queue()?, context))
    }

    fn of(raw: Owned<CommandQueue>, context: DeviceContext) -> Self {
        Self { events: RwLock::default(), is_lean: false, raw, parent_queue: context.create_parent_queue(), context }
    }

    fn remember(&self, event: impl Into<Option<Event>>) -> CommandId {
        let mut events = self.events.write();
        events.push(event.into().map(Owned::from));
        CommandId(events.len() - 1)
    }

    fn on_image(&self, memory: &DeviceMemory) -> Option<ImageCommands<'_>> {
        Some(ImageCommands {
            queue: &self.raw,
            parent_queue: self.parent_queue.as_deref(),
            object: raw(memory).get(),
            image: memory.image()?,
        })
    }

    /// OpenCL copies only between images of one format, and fills with a colour, not with bytes. Everything else goes
    /// through a buffer, which the driver keeps until its commands have ended.
    fn through_a_buffer(
        &self,
        image: &DeviceMemory,
        set: impl FnOnce(&DeviceMemory) -> Result<CommandId, DeviceError>,
    ) -> Result<CommandId, DeviceError> {
        let between = self.allocate(image.bytes())?;
        set(&between)?;
        self.copy(&between, image)
    }

    /// Fills with a struct that is no pattern to OpenCL: it writes the first, and copies what there is so far.
    fn fill_by_doubling(&self, memory: &DeviceMemory, pattern: &[u8]) -> Result<CommandId, DeviceError> {
        self.write(memory, 0, pattern)?;
        let mut filled = pattern.len();
        // SAFETY: a marker refers to no memory.
        let mut last =
            self.remember(unsafe { self.raw.enqueue_marker_with_wait_list(&[]) }.during("filling a buffer")?);
        while filled < memory.bytes() {
            let bytes = filled.min(memory.bytes() - filled);
            // SAFETY: no host memory is involved, and the driver checks that the ranges lie apart in the buffer.
            let queued =
                unsafe { self.raw.enqueue_copy_buffer(raw(memory), &mut writable(memory), 0, filled, bytes, &[]) };
            last = self.remember(queued.during("filling a buffer")?);
            filled += bytes;
        }
        Ok(last)
    }
}

impl Backend for Queue {
    fn with_new_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        Ok(Box::new(Self::new(self.context.clone())?))
    }

    fn with_lean_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        Ok(Box::new(Self { is_lean: true, ..Self::of(self.context.create_untimed_queue()?, self.context.clone()) }))
    }

    fn build(&self, program: &Program) -> Result<Built, DeviceError> {
        program::from_source(&self.context, program)
    }

    fn binary(&self, built: &Built) -> Result<Vec<u8>, DeviceError> {
        program::binary(built.object())
    }

    fn load(&self, program: &Program, binary: &[u8]) -> Result<Built, DeviceError> {
        program::from_binary(&self.context, program, binary)
    }

    fn function(&self, built: &Built, step: &StepLaunch) -> Result<KernelFunction, DeviceError> {
        StepKernel::prepare(&self.context, built.object(), step)
    }

    fn allocate(&self, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        Ok(DeviceMemory::new(self.context.create_buffer(CL_MEM_READ_WRITE, bytes)?, bytes))
    }

    fn allocate_image(&self, image: Image) -> Result<DeviceMemory, DeviceError> {
        Ok(DeviceMemory::of_image(images::create(&self.context, image)?, image))
    }

    fn allocate_on_host(&self, bytes: usize) -> Result<HostMemory, DeviceError> {
        Ok(Box::new(Pinned::zeroed(&self.context, bytes)?))
    }

    fn window(&self, memory: &DeviceMemory, start: usize, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        // SAFETY: the driver checks the range and the alignment, and keeps the parent alive.
        let created = unsafe { raw(memory).create_sub_buffer(CL_MEM_READ_WRITE, start, bytes) };
        Ok(DeviceMemory::new(RawBuffer::from(created.during("creating a sub-buffer")?), bytes))
    }

    fn window_margin(&self, bytes: usize, wanted: usize) -> Result<usize, DeviceError> {
        self.context.window_margin(bytes, wanted)
    }

    fn write(&self, memory: &DeviceMemory, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        let written = match self.on_image(memory) {
            Some(image) => image.write(bytes).and_then(|event| Owned::from(event).wait()),
            // A blocking write may return once the driver has copied the bytes aside.
            None => enqueue::write(&self.raw, raw(memory).get(), offset, bytes).and_then(|()| self.raw.finish()),
        };
        written.during("copying to the device")
    }

    fn read(&self, memory: &DeviceMemory, offset: usize, bytes: &mut [u8]) -> Result<(), DeviceError> {
        let read = match self.on_image(memory) {
            Some(image) => image.read(bytes).map(|event| drop(Owned::from(event))),
            None => enqueue::read(&self.raw, raw(memory).get(), offset, bytes),
        };
        read.during("copying from the device")
    }

    fn copy(&self, from: &DeviceMemory, to: &DeviceMemory) -> Result<CommandId, DeviceError> {
        let queued = match (self.on_image(from), self.on_image(to)) {
            (Some(source), Some(target)) if source.image == target.image => source.copy_to_image(target.object),
            (Some(_), Some(_)) => return self.through_a_buffer(to, |between| self.copy(from, between)),
            (Some(source), None) => source.copy_to_buffer(raw(to)),
            (None, Some(target)) => target.copy_from_buffer(raw(from)),
            // SAFETY: no host memory is involved, and the driver checks the range.
            (None, None) => unsafe {
                self.raw.enqueue_copy_buffer(raw(from), &mut writable(to), 0, 0, to.bytes(), &[])
            },
        };
        Ok(self.remember(queued.during("copying on the device")?))
    }

    fn fill(&self, memory: &DeviceMemory, pattern: &[u8]) -> Result<CommandId, DeviceError> {
        match self.on_image(memory) {
            Some(image) if pattern.iter().all(|byte| *byte == 0) => {
                return Ok(self.remember(image.clear().during("filling an image")?));
            }
            Some(_) => return self.through_a_buffer(memory, |between| self.fill(between, pattern)),
            None => {}
        }
        if !pattern.len().is_power_of_two() || pattern.len() > MAX_PATTERN_BYTES {
            return self.fill_by_doubling(memory, pattern);
        }
        let target = raw(memory).get();
        let start = pattern.as_ptr().cast();
        // opencl3's method would take the pattern's length from its type, so this calls the function beneath it.
        // SAFETY: the driver copies the pattern before it returns, and checks the range.
        let queued = unsafe {
            enqueue_fill_buffer(self.raw.get(), target, start, pattern.len(), 0, memory.bytes(), 0, ptr::null())
        };
        Ok(self.remember(Event::new(queued.during("filling a buffer")?)))
    }

    fn map(&self, memory: &DeviceMemory, is_written: bool) -> Result<Mapping, DeviceError> {
        let access = if is_written { CL_MAP_READ | CL_MAP_WRITE } else { CL_MAP_READ };
        let mut start = ptr::null_mut();
        // SAFETY: the range is the whole buffer, and the address is not used before the command has ended.
        let queued = unsafe {
            self.raw.enqueue_map_buffer(raw(memory), CL_NON_BLOCKING, access, 0, memory.bytes(), &mut start, &[])
        };
        let command = self.remember(queued.during("sharing a buffer with the host")?);
        Ok(Mapping { address: start.expose_provenance(), command })
    }

    fn unmap(&self, memory: &DeviceMemory, mapping: Mapping) -> Result<CommandId, DeviceError> {
        let start = ptr::with_exposed_provenance_mut(mapping.address);
        // SAFETY: the driver checks that the address is a mapping of this buffer.
        let queued = unsafe { self.raw.enqueue_unmap_mem_object(raw(memory).get(), start, &[]) };
        Ok(self.remember(queued.during("taking a buffer back from the host")?))
    }

    fn launch<'a>(
        &self,
        function: &mut KernelFunction,
        step: &StepLaunch,
        argument: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<CommandId, DeviceError> {
        let event = function.object::<StepKernel>().launch(&self.raw, step, argument, !self.is_lean)?;
        Ok(self.remember(event))
    }

    fn flush(&self) -> Result<(), DeviceError> {
        self.raw.flush().during("starting the queue")
    }

    fn wait(&self, command: CommandId) -> Result<(), DeviceError> {
        let ended = match &self.events.read()[command.0] {
            Some(event) => event.wait(),
            None => self.raw.finish(),
        };
        ended.during("running a command")
    }

    fn state(&self, command: CommandId) -> Result<CommandState, DeviceError> {
        let events = self.events.read();
        let Some(event) = &events[command.0] else { return Ok(CommandState::Unknown) };
        let status = event.command_execution_status().during("asking for a command's state")?;
        Ok(match status.0 {
            CL_COMPLETE => CommandState::Succeeded,
            CL_RUNNING => CommandState::Running,
            ..CL_COMPLETE => CommandState::Failed,
            _ => CommandState::Queued,
        })
    }

    fn forget_commands(&self) {
        self.events.write().clear();
    }

    fn timestamps(&self, command: CommandId) -> Result<Timestamps, DeviceError> {
        let events = self.events.read();
        events[command.0]
            .as_deref()
            .map_or(Err(ClError(CL_PROFILING_INFO_NOT_AVAILABLE)), profile)
            .during("reading a command's time")
    }
}

fn profile(event: &Event) -> Result<Timestamps, ClError> {
    Ok(Timestamps {
        queued: event.profiling_command_queued()?,
        start: event.profiling_command_start()?,
        end: event.profiling_command_end()?,
    })
}

fn raw(memory: &DeviceMemory) -> &Buffer<u8> {
    memory.object::<RawBuffer>()
}

/// opencl3 wants `&mut` to queue a write, though only the device's memory changes.
fn writable(memory: &DeviceMemory) -> ManuallyDrop<Buffer<u8>> {
    ManuallyDrop::new(Buffer::new(raw(memory).get()))
}

//! What an API must provide for its devices to be tuned and to run pipelines.

use cutset_model::device::{Api, Device, Hardware};
use cutset_model::image::{Image, ImageLimits};
use cutset_plan::launch::{Program, StepLaunch};

use super::handles::{
    ArgumentValue, Built, CardId, CommandId, CommandState, Compiled, DeviceMemory, HostMemory, KernelFunction, Mapping,
    Recording, Timestamps,
};
use crate::error::DeviceError;

/// An open device with one queue, whose commands run in order.
///
/// One thread at a time puts commands in a queue, and another may ask for their state meanwhile. Copying, launching
/// and waiting happen in every frame of a pipeline, so they should not allocate.
///
/// Programs belong to their device, and memory to its context. A method may panic if it is given another API's.
pub trait Backend: Send + Sync {
    /// The same device, with a new queue.
    fn with_new_queue(&self) -> Result<Box<dyn Backend>, DeviceError>;

    /// The same device, with a new queue whose launches cost the least. It need know neither their times nor, until
    /// one has been waited for, their states.
    fn with_lean_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        self.with_new_queue()
    }

    // Build.

    fn build(&self, program: &Program) -> Result<Built, DeviceError>;

    /// The bytes that [`Self::load`] takes, also in another process.
    fn binary(&self, built: &Built) -> Result<Vec<u8>, DeviceError>;

    /// Builds from the binary that a device of the same identity made of `program`.
    fn load(&self, program: &Program, binary: &[u8]) -> Result<Built, DeviceError>;

    /// Finds a step's kernel, and checks all that can be known before a launch.
    fn function(&self, built: &Built, step: &StepLaunch) -> Result<KernelFunction, DeviceError>;

    // Allocate.

    /// The contents are undefined.
    fn allocate(&self, bytes: usize) -> Result<DeviceMemory, DeviceError>;

    /// The contents are undefined. An image is copied and filled as a buffer is, but only as a whole.
    fn allocate_image(&self, _image: Image) -> Result<DeviceMemory, DeviceError> {
        Err(DeviceError::Driver("this device has no images".to_owned()))
    }

    /// Zeroed host memory that this device copies to and from at full speed.
    fn allocate_on_host(&self, bytes: usize) -> Result<HostMemory, DeviceError>;

    /// A part of `memory`, as a buffer.
    fn window(&self, memory: &DeviceMemory, start: usize, bytes: usize) -> Result<DeviceMemory, DeviceError>;

    /// About `wanted` bytes that fit on each side of `bytes` in one allocation, and after which a window can start.
    fn window_margin(&self, bytes: usize, wanted: usize) -> Result<usize, DeviceError>;

    // Copy. A copy to or from the host waits for the queue and for itself, so no command outlives a borrowed slice.

    fn write(&self, memory: &DeviceMemory, offset: usize, bytes: &[u8]) -> Result<(), DeviceError>;

    fn read(&self, memory: &DeviceMemory, offset: usize, bytes: &mut [u8]) -> Result<(), DeviceError>;

    /// Queues a copy between two buffers of one size.
    fn copy(&self, from: &DeviceMemory, to: &DeviceMemory) -> Result<CommandId, DeviceError>;

    /// Queues a fill. `pattern` is one element, or one byte.
    fn fill(&self, memory: &DeviceMemory, pattern: &[u8]) -> Result<CommandId, DeviceError>;

    /// Queues a request to let the host use a buffer in place. Only a CPU is asked for that.
    fn map(&self, _memory: &DeviceMemory, _is_written: bool) -> Result<Mapping, DeviceError> {
        Err(DeviceError::Driver("this device does not share its memory with the host".to_owned()))
    }

    /// Queues the end of a mapping.
    fn unmap(&self, _memory: &DeviceMemory, mapping: Mapping) -> Result<CommandId, DeviceError> {
        Ok(mapping.command)
    }

    // Launch.

    /// Queues the step that `function` was made for. `argument` gives the value at each position.
    fn launch<'a>(
        &self,
        function: &mut KernelFunction,
        step: &StepLaunch,
        argument: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<CommandId, DeviceError>;

    /// Keeps the copies, fills and launches that `enqueue` makes in this lean queue, and does not run them. If the API
    /// cannot, it returns `None` and does not call `enqueue`.
    fn record(&self, _enqueue: &mut dyn FnMut() -> Result<(), DeviceError>) -> Result<Option<Recording>, DeviceError> {
        Ok(None)
    }

    /// Queues what this queue has recorded, as one command. The functions and the memory in it must still be there.
    fn replay(&self, _recording: &Recording) -> Result<CommandId, DeviceError> {
        unreachable!("a queue replays only what it has recorded")
    }

    // Wait.

    /// Makes sure that the queued commands start, without waiting for them.
    fn flush(&self) -> Result<(), DeviceError>;

    /// Waits until this command, and so every earlier one, has ended.
    fn wait(&self, command: CommandId) -> Result<(), DeviceError>;

    fn state(&self, command: CommandId) -> Result<CommandState, DeviceError>;

    /// Releases what the queue keeps about its commands. Every [`CommandId`] so far becomes invalid.
    fn forget_commands(&self);

    // Time.

    /// The command must have ended. [`crate::Clock`] says whether the answer can be trusted.
    fn timestamps(&self, command: CommandId) -> Result<Timestamps, DeviceError>;
}

/// Finds and opens devices.
pub trait Driver: Send + Sync {
    /// Every device of an API. A [`cutset_model::device::Address`] indexes this list.
    fn discover(&self, api: Api) -> Result<Vec<Hardware>, DeviceError>;

    /// What the device at this position in that list can do with images.
    fn image_limits(&self, _api: Api, _index: usize) -> Result<ImageLimits, DeviceError> {
        Ok(ImageLimits::default())
    }

    /// Opens each of these present devices. Those with one context name share their memory.
    fn open(&self, devices: &[Device]) -> Result<Vec<Box<dyn Backend>>, DeviceError>;

    /// What builds for a device without opening it, if its API has such a compiler.
    fn compiler(&self, _device: &Device) -> Option<Box<dyn Compiler>> {
        None
    }

    /// Returns `None` if the driver does not say which card the device is.
    fn card_id(&self, device: &Device) -> Option<CardId>;
}

/// Builds programs for one kind of device.
pub trait Compiler: Send + Sync {
    fn compile(&self, program: &Program) -> Result<Compiled, DeviceError>;
}

impl dyn Backend + '_ {
    /// Sets a buffer to one byte, waits for that, and forgets the queue's commands.
    pub fn fill_and_wait(&self, memory: &DeviceMemory, byte: u8) -> Result<(), DeviceError> {
        let ending = self.wait(self.fill(memory, &[byte])?);
        self.forget_commands();
        ending
    }

    pub fn download(&self, memory: &DeviceMemory) -> Result<Vec<u8>, DeviceError> {
        let mut contents = vec![0; memory.bytes()];
        self.read(memory, 0, &mut contents)?;
        Ok(contents)
    }

    /// An image if there is one, and else a buffer of so many bytes.
    pub fn allocate_as(&self, bytes: usize, image: Option<Image>) -> Result<DeviceMemory, DeviceError> {
        image.map_or_else(|| self.allocate(bytes), |image| self.allocate_image(image))
    }

    /// A new buffer or image of zeros, so that what a kernel leaves unwritten is the same on every device.
    pub fn allocate_zeroed(&self, bytes: usize, image: Option<Image>) -> Result<DeviceMemory, DeviceError> {
        let memory = self.allocate_as(bytes, image)?;
        self.fill_and_wait(&memory, 0)?;
        Ok(memory)
    }
}

//! [`Backend`] for one CUDA stream.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUstream, CUstream_flags};
use cutset_model::image::Image;
use cutset_plan::launch::{Program, StepLaunch};

use super::arrays::{self, Array, Pixels};
use super::compiler::Cubin;
use super::context::{Context, Handle};
use super::errors::During;
use super::events::CommandEvents;
use super::graph::Graph;
use super::kernel::{BlockLimits, StepKernel};
use super::memory::{ALIGNMENT, Buffer, Pinned};
use super::module::Module;
use crate::backend::{
    ArgumentValue, Backend, Built, CommandId, CommandState, Compiled, Compiler, DeviceMemory, HostMemory,
    KernelFunction, Recording, Timestamps,
};
use crate::error::DeviceError;

/// What all streams of a GPU have.
#[derive(Clone)]
pub(super) struct OpenGpu {
    pub context: Context,
    pub compiler: Arc<dyn Compiler>,
    pub limits: BlockLimits,
}

pub(super) struct Queue {
    gpu: OpenGpu,
    stream: Handle<CUstream>,
    /// A lean queue has none.
    events: Option<CommandEvents>,
}

impl Queue {
    pub fn timed(gpu: OpenGpu) -> Result<Self, DeviceError> {
        Self::new(Some(CommandEvents::new(gpu.context)), gpu)
    }

    fn new(events: Option<CommandEvents>, gpu: OpenGpu) -> Result<Self, DeviceError> {
        let _current = gpu.context.enter();
        let mut stream = ptr::null_mut();
        // SAFETY: the driver writes one handle.
        let created = unsafe { sys::cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32) };
        created.during("creating a stream")?;
        Ok(Self { gpu, stream: Handle(stream), events })
    }

    /// Makes one command of all that `enqueue` puts in the stream.
    fn command(&self, enqueue: impl FnOnce(CUstream) -> Result<(), DeviceError>) -> Result<CommandId, DeviceError> {
        let _current = self.gpu.context.enter();
        let stream = self.stream.0;
        match &self.events {
            Some(events) => events.around(stream, || enqueue(stream)),
            None => enqueue(stream).map(|()| CommandId(0)),
        }
    }

    /// The context is current.
    fn finish(&self, action: &str) -> Result<(), DeviceError> {
        // SAFETY: the stream is alive.
        unsafe { sys::cuStreamSynchronize(self.stream.0) }.during(action)
    }

    fn loaded(&self, program: &Program, binary: &[u8], log: String) -> Result<Built, DeviceError> {
        let _current = self.gpu.context.enter();
        Ok(Built::new(Arc::new(Module::load(self.gpu.context, program, Cubin::from_bytes(binary)?)?), log))
    }
}

impl Backend for Queue {
    fn with_new_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        Ok(Box::new(Self::timed(self.gpu.clone())?))
    }

    fn with_lean_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        Ok(Box::new(Self::new(None, self.gpu.clone())?))
    }

    fn build(&self, program: &Program) -> Result<Built, DeviceError> {
        let Compiled { binary, log } = self.gpu.compiler.compile(program)?;
        self.loaded(program, &binary, log)
    }

    fn binary(&self, built: &Built) -> Result<Vec<u8>, DeviceError> {
        Ok(built.object::<Arc<Module>>().cubin.to_bytes())
    }

    fn load(&self, program: &Program, binary: &[u8]) -> Result<Built, DeviceError> {
        self.loaded(program, binary, String::new())
    }

    fn function(&self, built: &Built, step: &StepLaunch) -> Result<KernelFunction, DeviceError> {
        let _current = self.gpu.context.enter();
        StepKernel::prepare(built.object(), step, self.gpu.limits)
    }

    fn allocate(&self, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        Ok(DeviceMemory::new(Buffer::allocate(self.gpu.context, bytes)?, bytes))
    }

    fn allocate_image(&self, image: Image) -> Result<DeviceMemory, DeviceError> {
        let _current = self.gpu.context.enter();
        Ok(DeviceMemory::of_image(Array::create(self.gpu.context, image)?, image))
    }

    fn allocate_on_host(&self, bytes: usize) -> Result<HostMemory, DeviceError> {
        Ok(Box::new(Pinned::zeroed(self.gpu.context, bytes)?))
    }

    fn window(&self, memory: &DeviceMemory, start: usize, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        require_range(memory, start, bytes);
        Ok(DeviceMemory::new(memory.object::<Buffer>().starting_at(start), bytes))
    }

    fn window_margin(&self, _bytes: usize, wanted: usize) -> Result<usize, DeviceError> {
        Ok(wanted.next_multiple_of(ALIGNMENT))
    }

    fn write(&self, memory: &DeviceMemory, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        const ACTION: &str = "copying to the device";
        require_range(memory, offset, bytes.len());
        let _current = self.gpu.context.enter();
        let source = bytes.as_ptr();
        match pixels(memory) {
            // SAFETY: the copy only reads `bytes`, and has ended before this returns.
            Pixels::OnDevice(start) => unsafe {
                sys::cuMemcpyHtoDAsync_v2(start + offset as u64, source.cast(), bytes.len(), self.stream.0)
                    .during(ACTION)?
            },
            // SAFETY: likewise.
            target => unsafe { arrays::copy(self.stream.0, image(memory), Pixels::OnHost(source.cast_mut()), target)? },
        }
        self.finish(ACTION)
    }

    fn read(&self, memory: &DeviceMemory, offset: usize, bytes: &mut [u8]) -> Result<(), DeviceError> {
        const ACTION: &str = "copying from the device";
        require_range(memory, offset, bytes.len());
        let _current = self.gpu.context.enter();
        let target = bytes.as_mut_ptr();
        match pixels(memory) {
            // SAFETY: `bytes` has room for the copy, which has ended before this returns.
            Pixels::OnDevice(start) => unsafe {
                sys::cuMemcpyDtoHAsync_v2(target.cast(), start + offset as u64, bytes.len(), self.stream.0)
                    .during(ACTION)?
            },
            // SAFETY: likewise.
            source => unsafe { arrays::copy(self.stream.0, image(memory), source, Pixels::OnHost(target))? },
        }
        self.finish(ACTION)
    }

    fn copy(&self, from: &DeviceMemory, to: &DeviceMemory) -> Result<CommandId, DeviceError> {
        require_range(from, 0, to.bytes());
        // SAFETY: no host memory is involved, and both ends have so many bytes.
        self.command(|stream| unsafe {
            match (pixels(from), pixels(to)) {
                (Pixels::OnDevice(source), Pixels::OnDevice(target)) => {
                    sys::cuMemcpyDtoDAsync_v2(target, source, to.bytes(), stream).during("copying on the device")
                }
                (source @ Pixels::InArray(own), target @ Pixels::InArray(other)) if own.image != other.image => {
                    let between = Pixels::OnDevice(other.staging()?.address);
                    arrays::copy(stream, own.image, source, between)?;
                    arrays::copy(stream, other.image, between, target)
                }
                (source, target) => arrays::copy(stream, from.image().unwrap_or_else(|| image(to)), source, target),
            }
        })
    }

    fn fill(&self, memory: &DeviceMemory, pattern: &[u8]) -> Result<CommandId, DeviceError> {
        self.command(|stream| {
            let Pixels::InArray(array) = pixels(memory) else {
                return memory.object::<Buffer>().fill(stream, memory.bytes(), pattern);
            };
            let between = array.staging()?;
            between.fill(stream, memory.bytes(), pattern)?;
            // SAFETY: no host memory is involved.
            unsafe { arrays::copy(stream, array.image, Pixels::OnDevice(between.address), Pixels::InArray(array)) }
        })
    }

    fn launch<'a>(
        &self,
        function: &mut KernelFunction,
        step: &StepLaunch,
        argument: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<CommandId, DeviceError> {
        let _current = self.gpu.context.enter();
        let kernel = function.object::<StepKernel>();
        kernel.fill_symbols(self.stream.0, argument)?;
        self.command(kernel.bind(step, argument)?)
    }

    fn record(&self, enqueue: &mut dyn FnMut() -> Result<(), DeviceError>) -> Result<Option<Recording>, DeviceError> {
        if self.events.is_some() {
            return Ok(None);
        }
        let _current = self.gpu.context.enter();
        Ok(Some(Recording::new(Graph::capture(self.gpu.context, self.stream.0, enqueue)?)))
    }

    fn replay(&self, recording: &Recording) -> Result<CommandId, DeviceError> {
        // SAFETY: whoever replays holds the functions and the memory, as whoever launches does.
        self.command(|stream| unsafe { recording.object::<Graph>().launch(stream) })
    }

    /// On Linux, the driver starts each command as it is queued.
    fn flush(&self) -> Result<(), DeviceError> {
        Ok(())
    }

    fn wait(&self, command: CommandId) -> Result<(), DeviceError> {
        let _current = self.gpu.context.enter();
        self.events.as_ref().map_or_else(|| self.finish("running a command"), |events| events.wait(command))
    }

    fn state(&self, command: CommandId) -> Result<CommandState, DeviceError> {
        let _current = self.gpu.context.enter();
        Ok(self.events.as_ref().map_or(CommandState::Unknown, |events| events.state(command)))
    }

    fn forget_commands(&self) {
        if let Some(events) = &self.events {
            events.forget();
        }
    }

    fn timestamps(&self, command: CommandId) -> Result<Timestamps, DeviceError> {
        let _current = self.gpu.context.enter();
        let events = self.events.as_ref().ok_or_else(|| DeviceError::Driver("a lean queue has no times".into()))?;
        events.timestamps(command)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let _current = self.gpu.context.enter();
        // SAFETY: this is the only release, and the driver keeps a stream until its commands have ended.
        unsafe { sys::cuStreamDestroy_v2(self.stream.0) };
    }
}

fn pixels(memory: &DeviceMemory) -> Pixels<'_> {
    match memory.image() {
        Some(_) => Pixels::InArray(memory.object()),
        None => Pixels::OnDevice(memory.object::<Buffer>().address),
    }
}

fn image(memory: &DeviceMemory) -> Image {
    memory.image().expect("what is no buffer is an image")
}

/// The driver knows only whole allocations, and a buffer may be a window.
fn require_range(memory: &DeviceMemory, start: usize, bytes: usize) {
    assert!(start + bytes <= memory.bytes(), "a copy stays inside its buffer");
    assert!(memory.image().is_none() || bytes == memory.bytes(), "an image is copied as a whole");
}

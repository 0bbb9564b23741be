//! The CPU as a device without any driver: plain memory, on which only native functions run.
//!
//! Every command has ended by the time it is queued.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::time::Instant;

use cutset_model::device::{Api, DeviceKind, Hardware, Limits};
use cutset_model::image::ImageLimits;
use cutset_model::units::Nanos;
use cutset_plan::launch::{Program, StepLaunch};
use parking_lot::Mutex;
use rustix::mm::{MapFlags, ProtFlags};

use crate::backend::{
    ArgumentValue, Backend, Built, CommandId, CommandState, DeviceMemory, HostMemory, KernelFunction, Mapping,
    Timestamps,
};
use crate::error::DeviceError;

/// Every buffer starts at a multiple of the largest vector's size, as in OpenCL.
const ALIGNMENT: usize = 128;

pub fn hardware() -> Hardware {
    let description = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let named = description.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let machine = rustix::system::sysinfo();
    let memory = machine.totalram * u64::from(machine.mem_unit);
    Hardware {
        kind: DeviceKind::Cpu,
        product: named.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned(),
        vendor: String::new(),
        platform: Hardware::HOST_PLATFORM.to_owned(),
        driver: "none".to_owned(),
        compute_units: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64),
        usable_cores: None,
        api: Api::OpenCl,
        architecture: None,
        timer_resolution: 1,
        limits: Limits { global_memory: memory, images: Some(ImageLimits::default()), ..Limits::NONE },
    }
}

pub(crate) struct HostQueue {
    epoch: Instant,
    /// The times of each [`CommandId`].
    commands: Mutex<Vec<Timestamps>>,
}

/// A part of an allocation.
struct HostBuffer {
    pages: Arc<Pages>,
    start: usize,
}

struct Pages {
    address: usize,
    bytes: usize,
}

impl HostQueue {
    pub fn new() -> Self {
        Self { epoch: Instant::now(), commands: Mutex::default() }
    }

    fn run(&self, work: impl FnOnce()) -> CommandId {
        let start = self.epoch.elapsed().as_nanos() as Nanos;
        work();
        let mut commands = self.commands.lock();
        commands.push(Timestamps { queued: start, start, end: self.epoch.elapsed().as_nanos() as Nanos });
        CommandId(commands.len() - 1)
    }
}

impl Backend for HostQueue {
    fn with_new_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        Ok(Box::new(Self::new()))
    }

    fn build(&self, _program: &Program) -> Result<Built, DeviceError> {
        Err(has_no_opencl())
    }

    fn binary(&self, _built: &Built) -> Result<Vec<u8>, DeviceError> {
        Err(has_no_opencl())
    }

    fn load(&self, _program: &Program, _binary: &[u8]) -> Result<Built, DeviceError> {
        Err(has_no_opencl())
    }

    fn function(&self, _built: &Built, _step: &StepLaunch) -> Result<KernelFunction, DeviceError> {
        Err(has_no_opencl())
    }

    fn allocate(&self, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        Ok(DeviceMemory::new(HostBuffer { pages: Arc::new(Pages::new(bytes)?), start: 0 }, bytes))
    }

    fn allocate_on_host(&self, bytes: usize) -> Result<HostMemory, DeviceError> {
        let mut memory = Vec::new();
        memory.try_reserve_exact(bytes).map_err(|_| lacks(bytes, rustix::io::Errno::NOMEM))?;
        memory.resize(bytes, 0);
        Ok(Box::new(memory))
    }

    fn window(&self, memory: &DeviceMemory, start: usize, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        assert!(start + bytes <= memory.bytes(), "a window lies in its buffer");
        let whole = memory.object::<HostBuffer>();
        Ok(DeviceMemory::new(HostBuffer { pages: whole.pages.clone(), start: whole.start + start }, bytes))
    }

    fn window_margin(&self, _bytes: usize, wanted: usize) -> Result<usize, DeviceError> {
        Ok(wanted.next_multiple_of(ALIGNMENT))
    }

    fn write(&self, memory: &DeviceMemory, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        // SAFETY: the range is in the buffer, which is no part of any slice that the caller has.
        unsafe { pointer(memory, offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn read(&self, memory: &DeviceMemory, offset: usize, bytes: &mut [u8]) -> Result<(), DeviceError> {
        // SAFETY: as for `write`.
        unsafe { pointer(memory, offset, bytes.len()).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn copy(&self, from: &DeviceMemory, to: &DeviceMemory) -> Result<CommandId, DeviceError> {
        let bytes = to.bytes();
        // SAFETY: both ranges are in their buffers.
        Ok(self.run(|| unsafe { pointer(from, 0, bytes).copy_to(pointer(to, 0, bytes), bytes) }))
    }

    fn fill(&self, memory: &DeviceMemory, pattern: &[u8]) -> Result<CommandId, DeviceError> {
        // SAFETY: the range is the buffer, and no other command uses a buffer while it is written.
        let contents = unsafe { std::slice::from_raw_parts_mut(pointer(memory, 0, memory.bytes()), memory.bytes()) };
        Ok(self.run(|| {
            if pattern.iter().all(|byte| *byte == pattern[0]) {
                return contents.fill(pattern[0]);
            }
            for element in contents.chunks_exact_mut(pattern.len()) {
                element.copy_from_slice(pattern);
            }
        }))
    }

    fn map(&self, memory: &DeviceMemory, _is_written: bool) -> Result<Mapping, DeviceError> {
        Ok(Mapping { address: pointer(memory, 0, 0).expose_provenance(), command: self.run(|| ()) })
    }

    fn launch<'a>(
        &self,
        _function: &mut KernelFunction,
        _step: &StepLaunch,
        _argument: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<CommandId, DeviceError> {
        Err(has_no_opencl())
    }

    fn flush(&self) -> Result<(), DeviceError> {
        Ok(())
    }

    fn wait(&self, _command: CommandId) -> Result<(), DeviceError> {
        Ok(())
    }

    fn state(&self, _command: CommandId) -> Result<CommandState, DeviceError> {
        Ok(CommandState::Succeeded)
    }

    fn forget_commands(&self) {
        self.commands.lock().clear();
    }

    fn timestamps(&self, command: CommandId) -> Result<Timestamps, DeviceError> {
        Ok(self.commands.lock()[command.0])
    }
}

impl Pages {
    fn new(bytes: usize) -> Result<Self, DeviceError> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the system chooses the address, so nothing that is in use is replaced.
        let mapped = unsafe { rustix::mm::mmap_anonymous(std::ptr::null_mut(), bytes, access, MapFlags::PRIVATE) };
        Ok(Self { address: mapped.map_err(|cause| lacks(bytes, cause))?.expose_provenance(), bytes })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and its last buffer is gone.
        _ = unsafe { rustix::mm::munmap(std::ptr::with_exposed_provenance_mut(self.address), self.bytes) };
    }
}

/// The start of a range of so many `bytes` in a buffer.
fn pointer(memory: &DeviceMemory, offset: usize, bytes: usize) -> *mut u8 {
    assert!(offset + bytes <= memory.bytes(), "a range lies in its buffer");
    let HostBuffer { pages, start } = memory.object();
    std::ptr::with_exposed_provenance_mut(pages.address + start + offset)
}

fn lacks(bytes: usize, cause: rustix::io::Errno) -> DeviceError {
    DeviceError::Driver(format!("allocating {bytes} bytes failed: {cause}"))
}

fn has_no_opencl() -> DeviceError {
    DeviceError::Infeasible("the host runs only native functions".to_owned())
}

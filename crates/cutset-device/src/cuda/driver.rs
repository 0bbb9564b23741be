//! Finds and opens CUDA devices.

use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR;
use cutset_model::device::{Api, Device, Hardware};
use cutset_model::image::ImageLimits;
use cutset_plan::launch::Program;

use super::arrays;
use super::compiler::CubinCompiler;
use super::context::Context;
use super::discovery::{self, Gpu};
use super::kernel::BlockLimits;
use super::queue::{OpenGpu, Queue};
use crate::backend::{Backend, CardId, Compiled, Compiler, Driver};
use crate::error::DeviceError;

/// Every GPU that NVIDIA's driver knows.
pub struct Cuda;

impl Driver for Cuda {
    fn discover(&self, _: Api) -> Result<Vec<Hardware>, DeviceError> {
        discovery::list()?.into_iter().map(Gpu::describe).collect()
    }

    fn image_limits(&self, _: Api, index: usize) -> Result<ImageLimits, DeviceError> {
        arrays::limits(discovery::list()?[index])
    }

    fn open(&self, devices: &[Device]) -> Result<Vec<Box<dyn Backend>>, DeviceError> {
        devices.iter().map(open).collect()
    }

    fn compiler(&self, device: &Device) -> Option<Box<dyn Compiler>> {
        Some(Box::new(LazyCompiler { architecture: device.hardware.architecture? }))
    }

    fn card_id(&self, device: &Device) -> Option<CardId> {
        find(device).and_then(Gpu::card_id).ok()
    }
}

/// It loads NVRTC at its first build, which a worker that is given binaries never makes.
#[derive(Clone, Copy)]
struct LazyCompiler {
    architecture: u32,
}

impl Compiler for LazyCompiler {
    fn compile(&self, program: &Program) -> Result<Compiled, DeviceError> {
        CubinCompiler { nvrtc: discovery::nvrtc()?, architecture: self.architecture }.compile(program)
    }
}

fn open(device: &Device) -> Result<Box<dyn Backend>, DeviceError> {
    let gpu = find(device)?;
    let limits = BlockLimits {
        shared_memory: device.hardware.limits.local_memory,
        threads_in_a_multiprocessor: gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
    };
    let compiler = Arc::new(LazyCompiler { architecture: gpu.architecture()? });
    Ok(Box::new(Queue::timed(OpenGpu { context: Context::of(gpu.0)?, compiler, limits })?))
}

fn find(device: &Device) -> Result<Gpu, DeviceError> {
    let listed = discovery::list()?;
    let gpu = device.address.as_ref().and_then(|address| listed.get(address.index));
    let is_the_product = |gpu: &Gpu| gpu.product().is_ok_and(|product| product == device.hardware.product);
    let absence = || DeviceError::Driver(format!("device `{}` is not on this machine", device.name));
    gpu.copied().filter(is_the_product).ok_or_else(absence)
}

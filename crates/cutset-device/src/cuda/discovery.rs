//! Lists the machine's CUDA devices, and describes them.

use std::ffi::CStr;
use std::sync::LazyLock;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute, CUresult};
use cutset_model::device::{Api, DeviceKind, Hardware, Limits};

use super::compiler::{Nvrtc, Version};
use super::errors::During;
use crate::backend::CardId;
use crate::error::DeviceError;

/// The documented resolution of the time between two events.
const TIMER_RESOLUTION: u64 = 500;

/// It is `None` without a driver. Asking starts no GPU.
static DRIVER_VERSION: LazyLock<Option<Version>> = LazyLock::new(|| {
    let mut number = 0;
    // SAFETY: loading the driver runs only its own initialisers, and it writes one number.
    let is_known = unsafe { sys::is_culib_present() && sys::cuDriverGetVersion(&mut number) == CUresult::CUDA_SUCCESS };
    is_known.then_some(Version { major: number / 1000, minor: number % 1000 / 10 })
});

/// The compiler whose cubins this machine's driver can load.
pub(super) fn nvrtc() -> Result<&'static Nvrtc, DeviceError> {
    static FOUND: LazyLock<Result<Nvrtc, DeviceError>> = LazyLock::new(|| Nvrtc::find(*DRIVER_VERSION));
    FOUND.as_ref().map_err(Clone::clone)
}

#[derive(Clone, Copy)]
pub(super) struct Gpu(pub CUdevice);

/// It is empty on a machine without a driver or a GPU.
pub(super) fn list() -> Result<Vec<Gpu>, DeviceError> {
    if DRIVER_VERSION.is_none() {
        return Ok(Vec::new());
    }
    // SAFETY: the driver is there, and the call takes no pointers.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY => return Ok(Vec::new()),
        started => started.during("starting NVIDIA's driver")?,
    }
    let mut count = 0;
    // SAFETY: the driver writes one number.
    unsafe { sys::cuDeviceGetCount(&mut count) }.during("counting the GPUs")?;
    let gpu = |ordinal| {
        let mut device = 0;
        // SAFETY: the driver writes one handle.
        unsafe { sys::cuDeviceGet(&mut device, ordinal) }.during("finding a GPU").map(|()| Gpu(device))
    };
    (0..count).map(gpu).collect()
}

impl Gpu {
    pub fn product(self) -> Result<String, DeviceError> {
        let mut name = [0u8; 256];
        // SAFETY: the driver writes no more than the length that it is told.
        let asked = unsafe { sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, self.0) };
        asked.during("asking for a GPU's name")?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().trim().to_owned())
    }

    pub fn card_id(self) -> Result<CardId, DeviceError> {
        let mut uuid = sys::CUuuid { bytes: [0; 16] };
        // SAFETY: the driver writes one struct.
        unsafe { sys::cuDeviceGetUuid(&mut uuid, self.0) }.during("asking for a GPU's UUID")?;
        Ok(CardId(bytemuck::cast(uuid.bytes)))
    }

    pub fn attribute(self, attribute: CUdevice_attribute) -> Result<u64, DeviceError> {
        let mut value = 0;
        // SAFETY: the driver writes one number.
        unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, self.0) }.during("describing a GPU")?;
        Ok(value as u64)
    }

    pub fn architecture(self) -> Result<u32, DeviceError> {
        let major = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok((10 * major + minor) as u32)
    }

    pub fn describe(self) -> Result<Hardware, DeviceError> {
        let architecture = self.architecture()?;
        let compiler = nvrtc()?;
        compiler.require(architecture)?;
        let driver = DRIVER_VERSION.expect("a driver has listed this GPU");
        Ok(Hardware {
            kind: DeviceKind::Gpu,
            product: self.product()?,
            vendor: "NVIDIA Corporation".to_owned(),
            platform: "CUDA".to_owned(),
            // Another compiler makes other programs.
            driver: format!("{driver} with NVRTC {}", compiler.version),
            compute_units: self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            usable_cores: None,
            timer_resolution: TIMER_RESOLUTION,
            limits: self.limits()?,
            api: Api::Cuda,
            architecture: Some(architecture),
        })
    }

    fn limits(self) -> Result<Limits, DeviceError> {
        let mut memory = 0;
        // SAFETY: the driver writes one number.
        unsafe { sys::cuDeviceTotalMem_v2(&mut memory, self.0) }.during("asking for a GPU's memory")?;
        let with_opt_in = self.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        Ok(Limits {
            max_work_group_size: self.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_work_item_sizes: [
                self.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                self.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                self.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            // It is 0 on a GPU that has no opt-in.
            local_memory: with_opt_in.max(Limits::CUDA_STATIC_SHARED),
            constant_memory: self.attribute(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY)?,
            max_buffer_size: memory as u64,
            global_memory: memory as u64,
            fp64: true,
            fp16: true,
            images: None,
        })
    }
}

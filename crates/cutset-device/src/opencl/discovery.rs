//! Lists the machine's OpenCL devices, and describes them.

use cutset_model::device::{Api, DeviceKind, Hardware, Limits};
use opencl3::device::{self as cl, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use crate::error::DeviceError;

/// A whole device, as its platform lists it.
pub(super) struct Listed {
    platform: Platform,
    pub device: cl::Device,
}

/// Every device of every platform. Finding none is an error.
pub(super) fn list() -> Result<Vec<Listed>, DeviceError> {
    let platforms = match get_platforms() {
        Ok(platforms) => platforms,
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => return Err(not_installed("library")),
        Err(_) => return Err(not_installed("driver")),
    };
    let mut listed = Vec::new();
    for platform in platforms {
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            listed.push(Listed { platform, device: cl::Device::new(id) });
        }
    }
    if listed.is_empty() { Err(not_installed("device")) } else { Ok(listed) }
}

impl Listed {
    pub fn product(&self) -> Result<String, ClError> {
        Ok(self.device.name()?.trim().to_owned())
    }

    pub fn describe(&self) -> Result<Hardware, ClError> {
        let device = &self.device;
        let kind = match device.dev_type()? {
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Accelerator,
        };
        let compute_units = device.max_compute_units()?.into();
        // A driver counts the machine's cores, whatever this process's affinity and quota allow.
        let own_cores = std::thread::available_parallelism().ok().map(|cores| cores.get() as u64);
        Ok(Hardware {
            kind,
            product: self.product()?,
            vendor: device.vendor()?.trim().to_owned(),
            platform: self.platform.name()?.trim().to_owned(),
            driver: with_added_options(device.driver_version()?.trim(), &self.platform.name()?),
            compute_units,
            usable_cores: own_cores.filter(|cores| kind == DeviceKind::Cpu && *cores < compute_units),
            api: Api::OpenCl,
            architecture: None,
            timer_resolution: device.profiling_timer_resolution()? as u64,
            limits: limits(device)?,
        })
    }
}

/// A driver that adds options to every build makes other programs, so it counts as another version of itself.
fn with_added_options(version: &str, platform: &str) -> String {
    let variables: &[&str] = match platform.trim() {
        "Portable Computing Language" => &["POCL_EXTRA_BUILD_FLAGS"],
        "AMD Accelerated Parallel Processing" => &["AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"],
        "Clover" => &["CLOVER_EXTRA_BUILD_OPTIONS"],
        _ => &[],
    };
    let mut described = version.to_owned();
    for variable in variables {
        if let Some(options) = std::env::var_os(variable).filter(|options| !options.is_empty()) {
            described += &format!(" with {variable}={}", options.display());
        }
    }
    described
}

fn limits(device: &cl::Device) -> Result<Limits, ClError> {
    let item_sizes = device.max_work_item_sizes()?;
    let extensions = device.extensions()?;
    Ok(Limits {
        max_work_group_size: device.max_work_group_size()? as u64,
        max_work_item_sizes: [0, 1, 2].map(|axis| item_sizes.get(axis).map_or(1, |size| *size as u64)),
        local_memory: device.local_mem_size()?,
        constant_memory: device.max_constant_buffer_size()?,
        max_buffer_size: device.max_mem_alloc_size()?,
        global_memory: device.global_mem_size()?,
        fp64: extensions.contains("cl_khr_fp64"),
        fp16: extensions.contains("cl_khr_fp16"),
        images: None,
    })
}

fn not_installed(what: &str) -> DeviceError {
    DeviceError::NotInstalled(format!(
        "no OpenCL {what} was found. Install one: `sudo apt-get install ocl-icd-libopencl1 pocl-opencl-icd` gives a \
         CPU device on Debian and Ubuntu, and a GPU's comes with its driver"
    ))
}

//! This machine's devices: OpenCL's, CUDA's and the host. Each CPU among them also runs native functions.

use cutset_model::device::{Api, Device, Hardware};
use cutset_model::image::ImageLimits;

use crate::backend::{Backend, CardId, Compiler, Driver};
use crate::cuda::Cuda;
use crate::error::DeviceError;
use crate::host::HostQueue;
use crate::native::NativeQueue;
use crate::opencl::OpenCl;

pub(crate) struct System;

impl Driver for System {
    /// The host is not listed, since it is used only if no driver has a CPU.
    fn discover(&self, api: Api) -> Result<Vec<Hardware>, DeviceError> {
        driver_of(api).discover(api)
    }

    fn image_limits(&self, api: Api, index: usize) -> Result<ImageLimits, DeviceError> {
        driver_of(api).image_limits(api, index)
    }

    fn open(&self, devices: &[Device]) -> Result<Vec<Box<dyn Backend>>, DeviceError> {
        let mut of_opencl = open_those_of(Api::OpenCl, devices)?.into_iter();
        let mut of_cuda = open_those_of(Api::Cuda, devices)?.into_iter();
        let mut backends = Vec::new();
        for device in devices {
            let own: Box<dyn Backend> = match device.hardware.api {
                _ if device.hardware.is_host() => Box::new(HostQueue::new()),
                Api::OpenCl => of_opencl.next().expect("a driver opens each device"),
                Api::Cuda => of_cuda.next().expect("a driver opens each device"),
            };
            backends.push(if device.is_cpu() { Box::new(NativeQueue::around(own, device)) } else { own });
        }
        Ok(backends)
    }

    fn compiler(&self, device: &Device) -> Option<Box<dyn Compiler>> {
        driver_of(device.hardware.api).compiler(device)
    }

    fn card_id(&self, device: &Device) -> Option<CardId> {
        if device.hardware.is_host() { None } else { driver_of(device.hardware.api).card_id(device) }
    }
}

fn driver_of(api: Api) -> &'static dyn Driver {
    match api {
        Api::OpenCl => &OpenCl,
        Api::Cuda => &Cuda,
    }
}

/// An API without devices among them is not loaded.
fn open_those_of(api: Api, devices: &[Device]) -> Result<Vec<Box<dyn Backend>>, DeviceError> {
    let is_its = |device: &&Device| device.hardware.api == api && !device.hardware.is_host();
    let own: Vec<_> = devices.iter().filter(is_its).cloned().collect();
    if own.is_empty() { Ok(Vec::new()) } else { driver_of(api).open(&own) }
}

//! This machine's devices: OpenCL's and the host. Each CPU among them also runs native functions.

use cutset_model::device::{Device, Hardware};
use cutset_model::image::ImageLimits;

use crate::backend::{Backend, CardId, Driver};
use crate::error::DeviceError;
use crate::host::HostQueue;
use crate::native::NativeQueue;
use crate::opencl::OpenCl;

pub(crate) struct System;

impl Driver for System {
    /// The host is not listed, since it is used only if no driver has a CPU.
    fn discover(&self) -> Result<Vec<Hardware>, DeviceError> {
        OpenCl.discover()
    }

    fn image_limits(&self, index: usize) -> Result<ImageLimits, DeviceError> {
        OpenCl.image_limits(index)
    }

    fn open(&self, devices: &[Device]) -> Result<Vec<Box<dyn Backend>>, DeviceError> {
        let with_a_driver: Vec<_> = devices.iter().filter(|device| !device.hardware.is_host()).cloned().collect();
        let opened = if with_a_driver.is_empty() { Vec::new() } else { OpenCl.open(&with_a_driver)? };
        let mut opened = opened.into_iter();
        let mut backends = Vec::new();
        for device in devices {
            let own: Box<dyn Backend> = if device.hardware.is_host() {
                Box::new(HostQueue::new())
            } else {
                opened.next().expect("a driver opens each device")
            };
            backends.push(if device.is_cpu() { Box::new(NativeQueue::around(own, device)) } else { own });
        }
        Ok(backends)
    }

    fn card_id(&self, device: &Device) -> Option<CardId> {
        if device.hardware.is_host() { None } else { OpenCl.card_id(device) }
    }
}

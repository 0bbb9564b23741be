//! Describes and opens the simulated GPUs.

use std::collections::BTreeMap;
use std::sync::Arc;

use cutset_model::device::{Api, Device, DeviceKind, Hardware, Limits};
use cutset_model::platform;

use super::behaviour::{Behaviour, KernelCall, SimulatedAction};
use super::memory::SimulatedContext;
use super::queue::Queue;
use crate::backend::{Backend, CardId, Compiler, Driver};
use crate::error::DeviceError;

/// Some identical GPUs.
#[derive(Clone)]
pub struct SimulatedDriver {
    gpus: usize,
    behaviour: Behaviour,
}

impl SimulatedDriver {
    pub fn with_gpus(gpus: usize) -> Self {
        Self { gpus, behaviour: Behaviour::default() }
    }

    /// Gives every program a kernel of this name. `body` may sleep to be slow, and return an error to fail.
    pub fn with_kernel(
        mut self,
        entry: &str,
        body: impl Fn(&mut KernelCall) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.behaviour.kernels.insert(entry.to_owned(), Arc::new(body));
        self
    }

    /// `hook` is told each GPU's number and action beforehand. It may record that, delay it, or make it fail.
    pub fn with_hook(
        mut self,
        hook: impl Fn(usize, SimulatedAction) -> Result<(), DeviceError> + Send + Sync + 'static,
    ) -> Self {
        self.behaviour.hook = Arc::new(hook);
        self
    }

    /// Makes the profiling clock run so many times as fast as the host's. At 0 it stands still.
    pub fn with_clock_speed(mut self, speed: f64) -> Self {
        self.behaviour.clock_speed = speed;
        self
    }

    /// Makes its lean queues as ignorant as those of a real GPU.
    pub fn with_lean_queues(mut self) -> Self {
        self.behaviour.has_lean_queues = true;
        self
    }

    /// Makes them devices of CUDA's, which is built for without opening them, and whose lean queues record.
    pub fn through_cuda(mut self) -> Self {
        self.behaviour.api = Api::Cuda;
        self.with_lean_queues()
    }

    /// The GPUs, under the names that they have without a platform file.
    pub fn devices(&self) -> Vec<Device> {
        platform::every_device(&self.hardware())
    }

    fn hardware(&self) -> Vec<Hardware> {
        vec![Hardware { api: self.behaviour.api, ..hardware() }; self.gpus]
    }
}

impl Driver for SimulatedDriver {
    fn discover(&self, api: Api) -> Result<Vec<Hardware>, DeviceError> {
        Ok(if api == self.behaviour.api { self.hardware() } else { Vec::new() })
    }

    fn compiler(&self, _: &Device) -> Option<Box<dyn Compiler>> {
        (self.behaviour.api == Api::Cuda).then(|| Box::new(self.behaviour.clone()) as _)
    }

    fn open(&self, devices: &[Device]) -> Result<Vec<Box<dyn Backend>>, DeviceError> {
        let mut contexts = BTreeMap::<&str, SimulatedContext>::new();
        let mut backends = Vec::<Box<dyn Backend>>::new();
        for device in devices {
            let Some(address) = device.address.as_ref().filter(|address| address.index < self.gpus) else {
                return Err(DeviceError::Driver(format!("device `{}` is not on this machine", device.name)));
            };
            (self.behaviour.hook)(address.index, SimulatedAction::Open)?;
            let context = contexts.entry(&device.context).or_default().clone();
            backends.push(Box::new(Queue::new(address.index, context, self.behaviour.clone())));
        }
        Ok(backends)
    }

    fn card_id(&self, device: &Device) -> Option<CardId> {
        let mut id = *b"simulated GPU ..";
        id[15] = device.address.as_ref()?.index as u8;
        Some(CardId(id))
    }
}

fn hardware() -> Hardware {
    Hardware {
        kind: DeviceKind::Gpu,
        product: "Simulated GPU".into(),
        vendor: "cutset".into(),
        platform: "Simulation".into(),
        driver: "1".into(),
        compute_units: 16,
        usable_cores: None,
        api: Api::OpenCl,
        architecture: None,
        timer_resolution: 1,
        limits: Limits {
            max_work_group_size: 1024,
            max_work_item_sizes: [1024, 1024, 64],
            local_memory: 48 << 10,
            constant_memory: 64 << 10,
            max_buffer_size: 4 << 30,
            global_memory: 16 << 30,
            fp64: true,
            fp16: false,
            images: None,
        },
    }
}

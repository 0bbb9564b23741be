//! Puts a whole [`Launch`] in a queue: its fills, and each step of each iteration. This is the same for every API.

use cutset_plan::launch::{Launch, Passed, StepLaunch, encode_scalar};

use crate::backend::{ArgumentValue, Backend, Built, CommandId, DeviceMemory, KernelFunction};
use crate::error::DeviceError;

/// A launch with its kernels.
pub struct Runnable {
    launch: Launch,
    /// One for each step.
    steps: Vec<PreparedStep>,
}

struct PreparedStep {
    function: KernelFunction,
    /// For each argument, room for its value if that varies, so that a launch allocates nothing.
    scalars: Vec<Vec<u8>>,
}

impl Runnable {
    /// `built` is the launch's program.
    pub fn new(backend: &dyn Backend, built: &Built, launch: Launch) -> Result<Self, DeviceError> {
        let mut steps = Vec::new();
        for step in &launch.steps {
            let function = backend.function(built, step)?;
            steps.push(PreparedStep { function, scalars: vec![Vec::new(); step.arguments.len()] });
        }
        Ok(Self { launch, steps })
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// The most local memory that any step takes.
    pub fn local_memory(&self) -> u64 {
        self.steps.iter().map(|step| step.function.local_memory).max().unwrap_or(0)
    }

    /// Queues the commands of one frame, and hands each to `on_queued`. `buffer_in` gives the buffer in each slot.
    pub fn enqueue<'a>(
        &mut self,
        backend: &dyn Backend,
        buffer_in: impl Fn(usize) -> &'a DeviceMemory,
        frame: u64,
        mut on_queued: impl FnMut(CommandId) -> Result<(), DeviceError>,
    ) -> Result<(), DeviceError> {
        let launch = &self.launch;
        for (slot, pattern) in &launch.fills {
            on_queued(backend.fill(buffer_in(*slot), pattern)?)?;
        }
        for iteration in 0..launch.iterations {
            for (step, PreparedStep { function, scalars }) in launch.steps.iter().zip(&mut self.steps) {
                encode_varying_scalars(step, frame, iteration, scalars)?;
                let argument = |position: usize| match &step.arguments[position].passed {
                    Passed::Slot(slot) => ArgumentValue::Buffer(buffer_in(launch.slot_in(iteration, *slot))),
                    Passed::Bytes(bytes) => ArgumentValue::FixedScalar(bytes),
                    Passed::Varying(_) => ArgumentValue::VaryingScalar(&scalars[position]),
                    Passed::LocalBytes(bytes) => ArgumentValue::LocalArray(*bytes),
                };
                on_queued(backend.launch(function, step, &argument)?)?;
            }
        }
        Ok(())
    }
}

fn encode_varying_scalars(
    step: &StepLaunch,
    frame: u64,
    iteration: u64,
    scalars: &mut [Vec<u8>],
) -> Result<(), DeviceError> {
    for (argument, bytes) in step.arguments.iter().zip(scalars) {
        let Passed::Varying(lanes) = &argument.passed else { continue };
        encode_scalar(&argument.element, lanes, frame, iteration, bytes).map_err(|cause| {
            DeviceError::Driver(format!("argument `{}` of `{}`: {cause}", argument.name, step.entry))
        })?;
    }
    Ok(())
}

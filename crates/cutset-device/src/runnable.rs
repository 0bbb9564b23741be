//! Puts a whole [`Launch`] in a queue: its copies and fills, and each step of each iteration. This is the same for
//! every API.

use cutset_model::expr::Value;
use cutset_plan::launch::{Launch, Moment, Passed, Reading, SlotCopy, StepLaunch};
use serde::{Deserialize, Serialize};

use crate::backend::{ArgumentValue, Backend, Built, CommandId, DeviceMemory, KernelFunction, Resources};
use crate::error::DeviceError;
use crate::native::{self, SuppliedTask};

/// A launch with its kernels.
pub struct Runnable {
    launch: Launch,
    steps: Vec<PreparedStep>,
    /// For each of the launch's readings, its value if that has been fetched in this run.
    values: Vec<Option<Value>>,
}

/// It has room for all that varies, so that a launch allocates nothing.
struct PreparedStep {
    function: KernelFunction,
    /// The step, with the sizes of its latest launch.
    sized: StepLaunch,
    /// For each argument, its latest value if that varies.
    scalars: Vec<Vec<u8>>,
}

/// Which run of a task it is.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Turn {
    pub frame: u64,
    /// The round of the task's loop. A kernel without `iterations` of its own sees it as the iteration.
    pub round: u64,
}

impl Runnable {
    /// `built` has an entry for each of the launch's programs.
    pub fn new(backend: &dyn Backend, built: &[&Built], launch: Launch) -> Result<Self, DeviceError> {
        let functions = launch.steps.iter().map(|step| backend.function(built[step.program], step));
        Ok(Self::of_functions(functions.collect::<Result<_, _>>()?, launch))
    }

    /// `launch` is from [`Launch::supplied`], and runs on a CPU.
    pub fn supplied(task: SuppliedTask, launch: Launch) -> Self {
        Self::of_functions(vec![native::supplied_function(task)], launch)
    }

    fn of_functions(functions: Vec<KernelFunction>, launch: Launch) -> Self {
        let prepare = |(function, step): (KernelFunction, &StepLaunch)| PreparedStep {
            function,
            sized: step.clone(),
            scalars: vec![Vec::new(); step.arguments.len()],
        };
        let steps = functions.into_iter().zip(&launch.steps).map(prepare).collect();
        Self { steps, values: vec![None; launch.readings.len()], launch }
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// The most that any step takes.
    pub fn resources(&self) -> Resources {
        self.steps.iter().map(|step| step.function.resources).reduce(Resources::beside).unwrap_or_default()
    }

    /// Queues the commands of one run, and hands each to `on_queued`. `buffer_in` gives the buffer in each slot.
    pub fn enqueue<'a>(
        &mut self,
        backend: &dyn Backend,
        buffer_in: impl Fn(usize) -> &'a DeviceMemory,
        turn: Turn,
        mut on_queued: impl FnMut(CommandId) -> Result<(), DeviceError>,
    ) -> Result<(), DeviceError> {
        let Self { launch, steps, values } = self;
        for SlotCopy { from, to } in &launch.copies_in {
            on_queued(backend.copy(buffer_in(*from), buffer_in(*to))?)?;
        }
        for (slot, pattern) in &launch.fills {
            on_queued(backend.fill(buffer_in(*slot), pattern)?)?;
        }
        values.fill(None);
        for iteration in 0..launch.iterations {
            let buffer_now = |slot| buffer_in(launch.slot_in(iteration, slot));
            for step in steps.iter_mut() {
                for &position in &step.sized.readings {
                    let reading = &launch.readings[position];
                    if reading.is_rewritten || values[position].is_none() {
                        values[position] = Some(fetch(backend, reading, buffer_now(reading.slot))?);
                    }
                }
                let iteration = if launch.iterations == 1 { turn.round } else { iteration };
                let moment = Moment { frame: turn.frame, iteration, readings: &launch.readings, values };
                if let Some(command) = step.launch(backend, moment, &buffer_now)? {
                    on_queued(command)?;
                }
            }
        }
        for SlotCopy { from, to } in &launch.copies_out {
            on_queued(backend.copy(buffer_in(*from), buffer_in(*to))?)?;
        }
        Ok(())
    }
}

impl PreparedStep {
    /// Returns `None` if it has no work-items now.
    fn launch<'a>(
        &mut self,
        backend: &dyn Backend,
        moment: Moment,
        buffer_in: &dyn Fn(usize) -> &'a DeviceMemory,
    ) -> Result<Option<CommandId>, DeviceError> {
        let Self { function, sized, scalars } = self;
        if let Err(cause) = moment.resize(sized) {
            return Err(DeviceError::Refused(format!("`{}` in iteration {}: {cause}", sized.entry, moment.iteration)));
        } else if sized.global.contains(&0) {
            return Ok(None);
        }
        for (argument, bytes) in sized.arguments.iter().zip(scalars.iter_mut()) {
            let Passed::Varying(lanes) = &argument.passed else { continue };
            moment.encode(&argument.element, lanes, bytes).map_err(|cause| {
                DeviceError::Refused(format!("argument `{}` of `{}`: {cause}", argument.name, sized.entry))
            })?;
        }
        let argument = |position: usize| match &sized.arguments[position].passed {
            Passed::Slot(slot) => ArgumentValue::Buffer(buffer_in(*slot)),
            Passed::Bytes(bytes) => ArgumentValue::FixedScalar(bytes),
            Passed::Varying(_) => ArgumentValue::VaryingScalar(&scalars[position]),
            Passed::LocalBytes(bytes) => ArgumentValue::LocalArray(*bytes),
            Passed::Sampler(_) | Passed::Null => ArgumentValue::Described,
        };
        backend.launch(function, sized, &argument).map(Some)
    }
}

/// Waits for the queue, and returns the number.
pub fn fetch(backend: &dyn Backend, reading: &Reading, memory: &DeviceMemory) -> Result<Value, DeviceError> {
    let mut room = [0; size_of::<u64>()];
    let bytes = &mut room[..reading.scalar.bytes()];
    backend.read(memory, reading.offset, bytes)?;
    reading.decode(bytes).map_err(DeviceError::Refused)
}

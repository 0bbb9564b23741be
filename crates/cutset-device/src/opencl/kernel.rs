//! The OpenCL kernel of one step: the checks before its first launch, its arguments, and the launch.

use std::ffi::c_void;
use std::ptr;

use cutset_model::diagnostic::unknown;
use cutset_plan::launch::{LaunchArgument, Passed, StepLaunch};
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, ClError};
use opencl3::event::Event;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{ClMem, Sampler};

use super::context::{DeviceContext, RawBuffer};
use super::enqueue::{self, Range};
use super::errors::During;
use super::owned::Owned;
use super::program::{BuiltProgram, RawProgram};
use super::{signature, structs};
use crate::backend::{ArgumentValue, KernelFunction};
use crate::error::DeviceError;

/// NVIDIA's driver reports up to one alignment more than a kernel takes: 49168 bytes for one that fills the 49152
/// exactly, and runs. Within this margin, the launch decides.
const LOCAL_MEMORY_SLACK: u64 = 128;

pub(super) struct StepKernel {
    kernel: Owned<Kernel>,
    /// The size of a work-group if the model has none. It is empty if the driver chooses.
    default_local: Vec<usize>,
    /// For each argument, the serial number of the memory that it was last set to.
    bound: Vec<Option<u64>>,
    /// A kernel does not keep its arguments alive.
    _samplers: Vec<Owned<Sampler>>,
}

impl StepKernel {
    /// Checks all that can be known before a launch. Too much local memory would abort some drivers.
    pub fn prepare(
        context: &DeviceContext,
        built: &BuiltProgram,
        step: &StepLaunch,
    ) -> Result<KernelFunction, DeviceError> {
        let program = &built.raw;
        let kernel = Owned::from(Kernel::create(program, &step.entry).map_err(|_| no_such_kernel(program, step))?);
        signature::check(&kernel, step)?;
        structs::check(context, built, &kernel, step)?;
        let _samplers = set_fixed_arguments(context, &kernel, step)?;
        let local_memory = checked_local_memory(context, &kernel, step)?;
        let default_local = work_group_size(context, &kernel, step)?;
        let bound = vec![None; step.arguments.len()];
        Ok(KernelFunction::new(Self { kernel, default_local, bound, _samplers }, local_memory))
    }

    pub fn launch<'a>(
        &mut self,
        queue: &CommandQueue,
        step: &StepLaunch,
        argument: &dyn Fn(usize) -> ArgumentValue<'a>,
        wants_an_event: bool,
    ) -> Result<Option<Event>, DeviceError> {
        for position in 0..step.arguments.len() {
            self.set_changing_argument(position, argument(position)).during("setting an argument")?;
        }
        let group = if step.local.is_empty() { &self.default_local } else { &step.local };
        let range = Range { offset: &step.offset, global: &step.global, local: group };
        // SAFETY: every argument is set, and the caller holds the memory.
        match unsafe { enqueue::kernel(queue, self.kernel.get(), range, wants_an_event) } {
            // The launch decides this. `CL_KERNEL_WORK_GROUP_SIZE` is too low on some GPUs.
            Err(ClError(CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE)) => Err(DeviceError::Infeasible(
                format!("the driver refuses work-groups of {group:?} for `{}`", step.entry),
            )),
            launched => launched.during("launching a kernel"),
        }
    }

    fn set_changing_argument(&mut self, position: usize, value: ArgumentValue) -> Result<(), ClError> {
        match value {
            ArgumentValue::Buffer(memory) if self.bound[position] == Some(memory.serial()) => Ok(()),
            ArgumentValue::Buffer(memory) => {
                let buffer = memory.object::<RawBuffer>().get();
                // SAFETY: the value is a live buffer's handle, and the signature was checked.
                unsafe { self.kernel.set_arg(position as u32, &buffer) }?;
                self.bound[position] = Some(memory.serial());
                Ok(())
            }
            ArgumentValue::VaryingScalar(bytes) => set_scalar(&self.kernel, position, bytes),
            ArgumentValue::FixedScalar(_) | ArgumentValue::LocalArray(_) | ArgumentValue::Described => Ok(()),
        }
    }
}

fn no_such_kernel(program: &RawProgram, step: &StepLaunch) -> DeviceError {
    let names = program.get_kernel_names().unwrap_or_default();
    let mistake = unknown("`__kernel` function", &step.entry, names.split(';').filter(|name| !name.is_empty()));
    DeviceError::Signature(match mistake.help {
        Some(help) => format!("{}; {help}", mistake.message),
        None => mistake.message,
    })
}

/// Sets the arguments that are the same in every launch, and returns the samplers among them.
fn set_fixed_arguments(
    context: &DeviceContext,
    kernel: &Kernel,
    step: &StepLaunch,
) -> Result<Vec<Owned<Sampler>>, DeviceError> {
    let mut samplers = Vec::new();
    for (position, argument) in step.arguments.iter().enumerate() {
        let outcome = match &argument.passed {
            // SAFETY: a null value with a size is how a `__local` argument is set.
            Passed::LocalBytes(bytes) => unsafe { kernel.set_arg_local_buffer(position as u32, *bytes) },
            Passed::Bytes(bytes) => set_scalar(kernel, position, bytes),
            // SAFETY: a null handle is how a null pointer is passed.
            Passed::Null => unsafe { kernel.set_arg(position as u32, &ptr::null_mut::<c_void>()) },
            Passed::Sampler(wanted) => {
                let sampler = samplers.push_mut(context.create_sampler(*wanted)?);
                // SAFETY: the value is a live sampler's handle, and the signature was checked.
                unsafe { kernel.set_arg(position as u32, &sampler.get()) }
            }
            Passed::Varying(_) | Passed::Slot(_) => Ok(()),
        };
        if let Err(error) = outcome {
            let message = format!("`{}` refuses argument `{}`: {error}", step.entry, argument.name);
            return Err(DeviceError::Signature(message));
        }
    }
    Ok(samplers)
}

fn set_scalar(kernel: &Kernel, position: usize, bytes: &[u8]) -> Result<(), ClError> {
    // SAFETY: the driver copies `bytes.len()` bytes before it returns.
    Ok(unsafe { set_kernel_arg(kernel.get(), position as u32, bytes.len(), bytes.as_ptr().cast()) }?)
}

/// The step's local memory, if the device has that much.
fn checked_local_memory(context: &DeviceContext, kernel: &Kernel, step: &StepLaunch) -> Result<u64, DeviceError> {
    // The driver's figure includes the `__local` arguments, since they are set.
    let reported = kernel.get_local_mem_size(context.device.id()).during("asking for local memory")?;
    // PoCL 5 reports 0 for every kernel, which leaves the model's word.
    let needs = if reported == 0 { stated_local_memory(step) } else { reported };
    let has = context.local_memory;
    let slack = if context.is_cpu { 0 } else { LOCAL_MEMORY_SLACK };
    if needs > has.saturating_add(slack) {
        let message = format!("`{}` needs {needs} bytes of local memory, has {has}", step.entry);
        return Err(DeviceError::Infeasible(message));
    }
    Ok(needs)
}

fn stated_local_memory(step: &StepLaunch) -> u64 {
    let array_bytes = |argument: &LaunchArgument| match argument.passed {
        Passed::LocalBytes(bytes) => bytes as u64,
        _ => 0,
    };
    step.arguments.iter().map(array_bytes).fold(step.local_memory, u64::saturating_add)
}

/// The model's size, which must agree with any `reqd_work_group_size`. Without one, it is the required size, which
/// some drivers would not choose by themselves.
fn work_group_size(context: &DeviceContext, kernel: &Kernel, step: &StepLaunch) -> Result<Vec<usize>, DeviceError> {
    let required = kernel.get_compile_work_group_size(context.device.id()).during("asking for the work-group size")?;
    if required.contains(&0) {
        return Ok(step.local.clone());
    }
    let local = if step.local.is_empty() {
        required.iter().copied().take(step.global.len()).collect()
    } else {
        step.local.clone()
    };
    let agrees = required.iter().enumerate().all(|(axis, size)| *size == local.get(axis).copied().unwrap_or(1));
    if !agrees {
        let message = format!("`{}` requires work-groups of {required:?}, not {local:?}", step.entry);
        return Err(DeviceError::Infeasible(message));
    }
    Ok(local)
}

//! Building a [`Launch`], and putting it in a queue.

use std::ffi::CString;
use std::ptr;

use cutset_model::diagnostic::unknown;
use cutset_plan::launch::{self, Launch, LaunchArgument, Passed, StepLaunch, encode_scalar};
use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, ClError};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::program::{Program, build_program};

use super::{Command, DeviceError, During, Handle, Memory, Owned, Queue, signature};

/// NVIDIA's driver reports up to one alignment more than a kernel takes: 49168 bytes for one that fills the 49152
/// exactly, and runs. Within this margin, the launch decides.
const LOCAL_MEMORY_SLACK: u64 = 128;

/// A program built for one device.
pub struct Built {
    program: Owned<Program>,
    pub log: String,
}

/// A launch with its kernels. It belongs to one thread at a time, since arguments are set on the kernels.
pub struct Runnable {
    pub launch: Launch,
    kernels: Vec<Owned<Kernel>>,
    /// Room for one scalar argument, so that a launch allocates nothing.
    scalar: Vec<u8>,
    /// The most that any step uses, as the driver reports it.
    pub local_memory: u64,
}

impl Handle {
    pub fn build(&self, program: &launch::Program) -> Result<Built, DeviceError> {
        let created = Program::create_from_source(&self.context, &program.text()).during("creating a program")?;
        self.finish_build(created.into(), &format!("{} -cl-kernel-arg-info", program.options.join(" ")))
    }

    /// `binary` comes from [`Built::binary`], for a device of the same identity.
    pub fn load(&self, program: &launch::Program, binary: &[u8]) -> Result<Built, DeviceError> {
        // SAFETY: there is one binary for the one device, which belongs to the context.
        let created = unsafe { Program::create_from_binary(&self.context, &[self.device.id()], &[binary]) };
        self.finish_build(
            created.map_err(|error| DeviceError::Build(error.to_string()))?.into(),
            &program.options.join(" "),
        )
    }

    fn finish_build(&self, program: Owned<Program>, options: &str) -> Result<Built, DeviceError> {
        let options =
            CString::new(options.trim()).map_err(|_| DeviceError::Build("an option has a NUL in it".into()))?;
        // Some drivers create no kernel from a program that is built for only some of its context's devices.
        let outcome = build_program(program.get(), self.context.devices(), &options, None, ptr::null_mut());
        let log = program.get_build_log(self.device.id()).unwrap_or_default().trim().to_owned();
        match outcome.map_err(ClError) {
            Ok(()) => Ok(Built { program, log }),
            Err(error) if log.is_empty() => Err(DeviceError::Build(error.to_string())),
            Err(_) => Err(DeviceError::Build(log)),
        }
    }
}

impl Built {
    pub fn binary(&self) -> Result<Vec<u8>, DeviceError> {
        Ok(self.program.get_binaries().during("fetching a binary")?.pop().unwrap_or_default())
    }

    /// Checks all that can be known before a launch. Too much local memory would abort some drivers.
    pub fn prepare(&self, handle: &Handle, launch: Launch) -> Result<Runnable, DeviceError> {
        let (mut kernels, mut local_memory) = (Vec::new(), 0);
        for step in &launch.steps {
            let kernel =
                Owned::from(Kernel::create(&self.program, &step.entry).map_err(|_| self.missing(&step.entry))?);
            signature::check(&kernel, step)?;
            for (position, argument) in step.arguments.iter().enumerate() {
                let set = match &argument.passed {
                    // SAFETY: a null value with a size is how a `__local` argument is set.
                    Passed::LocalBytes(bytes) => unsafe { kernel.set_arg_local_buffer(position as u32, *bytes) },
                    Passed::Bytes(bytes) => set_bytes(&kernel, position, bytes),
                    Passed::Varying(_) | Passed::Slot(_) => Ok(()),
                };
                set.map_err(|error| {
                    DeviceError::Signature(format!("`{}` refuses argument `{}`: {error}", step.entry, argument.name))
                })?;
            }
            local_memory = local_memory.max(check_limits(&kernel, handle, step)?);
            kernels.push(kernel);
        }
        Ok(Runnable { launch, kernels, scalar: Vec::new(), local_memory })
    }

    fn missing(&self, entry: &str) -> DeviceError {
        let names = self.program.get_kernel_names().unwrap_or_default();
        let mistake = unknown("`__kernel` function", entry, names.split(';').filter(|name| !name.is_empty()));
        DeviceError::Signature(
            [Some(mistake.message), mistake.help].into_iter().flatten().collect::<Vec<_>>().join("; "),
        )
    }
}

impl Runnable {
    /// Enqueues the fills and every step of every iteration, and hands each command to `queued`.
    pub fn enqueue<'a>(
        &mut self,
        queue: &Queue,
        slot: impl Fn(usize) -> &'a Memory,
        frame: u64,
        mut queued: impl FnMut(Command),
    ) -> Result<(), DeviceError> {
        for (at, pattern) in &self.launch.fills {
            queued(queue.fill(slot(*at), pattern)?);
        }
        for iteration in 0..self.launch.iterations {
            for (step, kernel) in self.launch.steps.iter().zip(&self.kernels) {
                for (position, argument) in step.arguments.iter().enumerate() {
                    let failed = |cause| {
                        DeviceError::Driver(format!("argument `{}` of `{}`: {cause}", argument.name, step.entry))
                    };
                    let set = match &argument.passed {
                        // SAFETY: the value is a live buffer's handle, and the signature was checked.
                        Passed::Slot(at) => unsafe {
                            kernel.set_arg(position as u32, &slot(self.launch.slot_in(iteration, *at)).id())
                        },
                        Passed::Varying(lanes) => {
                            encode_scalar(argument.element, lanes, frame, iteration, &mut self.scalar)
                                .map_err(failed)?;
                            set_bytes(kernel, position, &self.scalar)
                        }
                        Passed::Bytes(_) | Passed::LocalBytes(_) => Ok(()),
                    };
                    set.during("setting an argument")?;
                }
                queued(launch_step(queue, kernel, step)?);
            }
        }
        Ok(())
    }
}

fn launch_step(queue: &Queue, kernel: &Kernel, step: &StepLaunch) -> Result<Command, DeviceError> {
    let (dimensions, local) =
        (step.global.len() as u32, if step.local.is_empty() { ptr::null() } else { step.local.as_ptr() });
    // SAFETY: both size arrays have `dimensions` entries, and every argument is set.
    match unsafe {
        queue.raw.enqueue_nd_range_kernel(kernel.get(), dimensions, ptr::null(), step.global.as_ptr(), local, &[])
    } {
        // The launch decides this. `CL_KERNEL_WORK_GROUP_SIZE` is too low on some GPUs.
        Err(ClError(CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE)) => Err(DeviceError::Infeasible(format!(
            "the driver refuses work-groups of {:?} for `{}`",
            step.local, step.entry
        ))),
        event => Ok(Command(event.during("launching a kernel")?.into())),
    }
}

fn set_bytes(kernel: &Kernel, position: usize, bytes: &[u8]) -> Result<(), ClError> {
    // SAFETY: the driver copies `bytes.len()` bytes before it returns.
    Ok(unsafe { set_kernel_arg(kernel.get(), position as u32, bytes.len(), bytes.as_ptr().cast()) }?)
}

/// The step's local memory. The driver's figure includes the `__local` arguments, since they are set.
fn check_limits(kernel: &Kernel, handle: &Handle, step: &StepLaunch) -> Result<u64, DeviceError> {
    let array =
        |argument: &LaunchArgument| if let Passed::LocalBytes(bytes) = argument.passed { bytes as u64 } else { 0 };
    let needs = match kernel.get_local_mem_size(handle.device.id()).during("asking for local memory")? {
        // PoCL 5 reports 0 for every kernel, which leaves the model's word.
        0 => step.arguments.iter().map(array).fold(step.local_memory, u64::saturating_add),
        reported => reported,
    };
    let has = handle.limits.local_memory;
    if needs > has.saturating_add(if handle.is_cpu { 0 } else { LOCAL_MEMORY_SLACK }) {
        return Err(DeviceError::Infeasible(format!(
            "`{}` needs {needs} bytes of local memory, has {has}",
            step.entry
        )));
    }
    let required = kernel.get_compile_work_group_size(handle.device.id()).during("asking for the work-group size")?;
    let given: Vec<_> = (0..required.len()).map(|axis| step.local.get(axis).copied().unwrap_or(1)).collect();
    if !required.contains(&0) && required != given {
        return Err(DeviceError::Infeasible(format!(
            "`{}` requires work-groups of {required:?}, not {:?}",
            step.entry, step.local
        )));
    }
    Ok(needs)
}

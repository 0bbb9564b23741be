//! A CPU device's queue, with native calls among its commands.
//!
//! A call maps its buffers, which waits for the commands before it. The next command waits for the call, and unmaps
//! them. On a CPU a mapping is the buffer itself, so nothing is copied.

use cutset_model::device::Device;
use cutset_model::image::Image;
use cutset_model::kernel::Access;
use cutset_plan::launch::{Program, StepLaunch};
use parking_lot::{Mutex, RwLock};

use super::caller::{Caller, Ending};
use super::compiler::{Compiled, compile};
use super::cores::Cores;
use super::function::{NativeArgument, NativeFunction};
use super::library::Library;
use crate::backend::{
    ArgumentValue, Backend, Built, CommandId, CommandState, DeviceMemory, HostMemory, KernelFunction, Mapping,
    Timestamps,
};
use crate::error::DeviceError;

pub(crate) struct NativeQueue {
    inner: Box<dyn Backend>,
    cores: Cores,
    /// What each [`CommandId`] stands for.
    commands: RwLock<Vec<Command>>,
    /// It starts with the first call.
    caller: Mutex<Option<Caller>>,
    open_call: Mutex<Option<OpenCall>>,
}

#[derive(Clone)]
enum Command {
    Inner(CommandId),
    /// It began when the inner command `after` ended.
    Call {
        ending: Ending,
        after: Option<CommandId>,
    },
}

/// A call whose buffers are still mapped.
struct OpenCall {
    ending: Ending,
    mapped: Vec<(DeviceMemory, Mapping)>,
}

impl NativeQueue {
    pub fn around(inner: Box<dyn Backend>, device: &Device) -> Self {
        Self::on(inner, Cores::of(device))
    }

    fn on(inner: Box<dyn Backend>, cores: Cores) -> Self {
        Self { inner, cores, commands: RwLock::default(), caller: Mutex::default(), open_call: Mutex::default() }
    }

    /// The inner queue, once it may be used again.
    fn settled(&self) -> Result<&dyn Backend, DeviceError> {
        let open_call = self.open_call.lock().take();
        if let Some(OpenCall { ending, mapped }) = open_call {
            let outcome = ending.wait().clone();
            let mut last = None;
            for (memory, mapping) in mapped {
                last = Some(self.inner.unmap(&memory, mapping)?);
            }
            last.map_or(Ok(()), |unmapping| self.inner.wait(unmapping))?;
            outcome.map_err(DeviceError::Driver)?;
        }
        Ok(&*self.inner)
    }

    fn remember(&self, command: Command) -> CommandId {
        let mut commands = self.commands.write();
        commands.push(command);
        CommandId(commands.len() - 1)
    }

    fn command(&self, id: CommandId) -> Command {
        self.commands.read()[id.0].clone()
    }

    fn call<'a>(
        &self,
        function: NativeFunction,
        step: &StepLaunch,
        value_of: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<CommandId, DeviceError> {
        let inner = self.settled()?;
        let is_written = |memory: &DeviceMemory| {
            let mut written = (0..step.arguments.len()).filter(|at| step.arguments[*at].access != Access::Read);
            written.any(|at| matches!(value_of(at), ArgumentValue::Buffer(other) if other.is(memory)))
        };
        let mut mapped: Vec<(DeviceMemory, Mapping)> = Vec::new();
        let mut arguments = Vec::new();
        for position in 0..step.arguments.len() {
            arguments.push(match value_of(position) {
                ArgumentValue::Buffer(memory) => {
                    let is_written = is_written(memory);
                    // Two mappings of one buffer must not overlap if either is written.
                    let address = match mapped.iter().find(|(known, _)| known.is(memory)) {
                        Some((_, mapping)) => mapping.address,
                        None => mapped.push_mut((memory.clone(), inner.map(memory, is_written)?)).1.address,
                    };
                    NativeArgument::Buffer { memory: memory.clone(), address, is_written }
                }
                ArgumentValue::FixedScalar(bytes) | ArgumentValue::VaryingScalar(bytes) => NativeArgument::value(bytes),
                ArgumentValue::LocalArray(_) | ArgumentValue::Described => NativeArgument::Null,
            });
        }
        let after = mapped.last().map(|(_, mapping)| mapping.command);
        after.map_or(Ok(()), |mapping| inner.wait(mapping))?;

        let mut caller = self.caller.lock();
        let caller = match &mut *caller {
            Some(running) => running,
            none => none.insert(Caller::start(self.cores.clone())?),
        };
        // SAFETY: the arguments are the step's, and `settled` unmaps the buffers only after the ending is set.
        let ending = unsafe { caller.call(function, arguments) };
        *self.open_call.lock() = Some(OpenCall { ending: ending.clone(), mapped });
        Ok(self.remember(Command::Call { ending, after }))
    }
}

impl Backend for NativeQueue {
    fn with_new_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        Ok(Box::new(Self::on(self.inner.with_new_queue()?, self.cores.clone())))
    }

    fn with_lean_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        Ok(Box::new(Self::on(self.inner.with_lean_queue()?, self.cores.clone())))
    }

    fn build(&self, program: &Program) -> Result<Built, DeviceError> {
        let Some(toolchain) = program.language.toolchain() else { return self.inner.build(program) };
        let Compiled { library, log } = compile(program, toolchain)?;
        Ok(Built::new(Library::load(program, library)?, log))
    }

    fn binary(&self, built: &Built) -> Result<Vec<u8>, DeviceError> {
        if built.holds::<Library>() { Ok(built.object::<Library>().binary.clone()) } else { self.inner.binary(built) }
    }

    fn load(&self, program: &Program, binary: &[u8]) -> Result<Built, DeviceError> {
        match program.language.toolchain() {
            Some(_) => Ok(Built::new(Library::load(program, binary.to_vec())?, String::new())),
            None => self.inner.load(program, binary),
        }
    }

    fn function(&self, built: &Built, step: &StepLaunch) -> Result<KernelFunction, DeviceError> {
        if !built.holds::<Library>() {
            return self.inner.function(built, step);
        }
        Ok(KernelFunction::new(NativeFunction::Compiled(built.object::<Library>().entry_point(step)?), 0))
    }

    fn allocate(&self, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        self.inner.allocate(bytes)
    }

    fn allocate_image(&self, image: Image) -> Result<DeviceMemory, DeviceError> {
        self.inner.allocate_image(image)
    }

    fn allocate_on_host(&self, bytes: usize) -> Result<HostMemory, DeviceError> {
        self.inner.allocate_on_host(bytes)
    }

    fn window(&self, memory: &DeviceMemory, start: usize, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        self.inner.window(memory, start, bytes)
    }

    fn window_margin(&self, bytes: usize, wanted: usize) -> Result<usize, DeviceError> {
        self.inner.window_margin(bytes, wanted)
    }

    fn write(&self, memory: &DeviceMemory, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        self.settled()?.write(memory, offset, bytes)
    }

    fn read(&self, memory: &DeviceMemory, offset: usize, bytes: &mut [u8]) -> Result<(), DeviceError> {
        self.settled()?.read(memory, offset, bytes)
    }

    fn copy(&self, from: &DeviceMemory, to: &DeviceMemory) -> Result<CommandId, DeviceError> {
        Ok(self.remember(Command::Inner(self.settled()?.copy(from, to)?)))
    }

    fn fill(&self, memory: &DeviceMemory, pattern: &[u8]) -> Result<CommandId, DeviceError> {
        Ok(self.remember(Command::Inner(self.settled()?.fill(memory, pattern)?)))
    }

    fn launch<'a>(
        &self,
        function: &mut KernelFunction,
        step: &StepLaunch,
        argument: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<CommandId, DeviceError> {
        if function.holds::<NativeFunction>() {
            return self.call(function.object::<NativeFunction>().clone(), step, argument);
        }
        Ok(self.remember(Command::Inner(self.settled()?.launch(function, step, argument)?)))
    }

    fn flush(&self) -> Result<(), DeviceError> {
        self.inner.flush()
    }

    fn wait(&self, command: CommandId) -> Result<(), DeviceError> {
        match self.command(command) {
            Command::Inner(own) => self.inner.wait(own),
            Command::Call { ending, .. } => {
                let is_open = self.open_call.lock().as_ref().is_some_and(|open| Ending::ptr_eq(&open.ending, &ending));
                if is_open {
                    self.settled()?;
                }
                ending.wait().clone().map(drop).map_err(DeviceError::Driver)
            }
        }
    }

    fn state(&self, command: CommandId) -> Result<CommandState, DeviceError> {
        match self.command(command) {
            Command::Inner(own) => self.inner.state(own),
            Command::Call { ending, .. } => Ok(match ending.get() {
                None => CommandState::Running,
                Some(Ok(_)) => CommandState::Succeeded,
                Some(Err(_)) => CommandState::Failed,
            }),
        }
    }

    fn forget_commands(&self) {
        // A failure was reported to whoever waited for the call.
        _ = self.settled();
        self.commands.write().clear();
        self.inner.forget_commands();
    }

    /// A call is timed by the host, and is put on the device's clock by the end of its last mapping.
    fn timestamps(&self, command: CommandId) -> Result<Timestamps, DeviceError> {
        match self.command(command) {
            Command::Inner(own) => self.inner.timestamps(own),
            Command::Call { ending, after } => {
                let duration = ending.wait().clone().map_err(DeviceError::Driver)?;
                let before = after.map_or(Ok(Timestamps::default()), |mapping| self.inner.timestamps(mapping))?;
                Ok(Timestamps { queued: before.queued, start: before.end, end: before.end + duration })
            }
        }
    }
}

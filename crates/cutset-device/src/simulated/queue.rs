//! [`Backend`] for one queue of a simulated GPU.

use std::sync::Arc;

use cutset_model::device::Api;
use cutset_model::units::Nanos;
use cutset_plan::launch::{Program, StepLaunch};
use parking_lot::Mutex;

use super::behaviour::{Behaviour, KernelBody, KernelCall, SimulatedAction};
use super::commands::CommandThread;
use super::memory::{SimulatedBuffer, SimulatedContext};
use crate::backend::{
    ArgumentValue, Backend, Built, CommandId, CommandState, DeviceMemory, HostMemory, KernelFunction, Recording,
    Timestamps,
};
use crate::error::DeviceError;

pub(super) struct Queue {
    gpu: usize,
    context: SimulatedContext,
    behaviour: Behaviour,
    commands: CommandThread,
    is_lean: bool,
    /// While it records, its commands go here.
    recorded: Mutex<Option<Vec<Command>>>,
}

/// It may run many times.
type Command = Arc<dyn Fn() -> Result<Option<Nanos>, DeviceError> + Send + Sync>;

#[derive(Clone)]
struct SimulatedKernel {
    program: Arc<Program>,
    body: KernelBody,
}

/// An argument of a launch that is in the queue.
enum QueuedArgument {
    Buffer(SimulatedBuffer),
    Bytes(Vec<u8>),
}

impl Queue {
    pub fn new(gpu: usize, context: SimulatedContext, behaviour: Behaviour) -> Self {
        let commands = CommandThread::start(behaviour.clock_speed);
        Self { gpu, context, commands, behaviour, is_lean: false, recorded: Mutex::default() }
    }

    fn enqueue(&self, work: impl Fn() -> Result<Option<Nanos>, DeviceError> + Send + Sync + 'static) -> CommandId {
        let Some(recorded) = &mut *self.recorded.lock() else { return self.commands.enqueue(Box::new(work)) };
        recorded.push(Arc::new(work));
        CommandId(0)
    }

    fn announce(&self, action: SimulatedAction) -> Result<(), DeviceError> {
        (self.behaviour.hook)(self.gpu, action)
    }

    fn capture(&self, value: ArgumentValue) -> Result<QueuedArgument, DeviceError> {
        Ok(match value {
            ArgumentValue::Buffer(memory) => QueuedArgument::Buffer(self.context.buffer(memory)?),
            ArgumentValue::FixedScalar(bytes) | ArgumentValue::VaryingScalar(bytes) => {
                QueuedArgument::Bytes(bytes.to_vec())
            }
            ArgumentValue::LocalArray(bytes) => QueuedArgument::Bytes(vec![0; bytes]),
            ArgumentValue::Described => QueuedArgument::Bytes(Vec::new()),
        })
    }
}

impl Backend for Queue {
    fn with_new_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        Ok(Box::new(Self::new(self.gpu, self.context.clone(), self.behaviour.clone())))
    }

    fn with_lean_queue(&self) -> Result<Box<dyn Backend>, DeviceError> {
        let queue = Self::new(self.gpu, self.context.clone(), self.behaviour.clone());
        Ok(Box::new(Self { is_lean: self.behaviour.has_lean_queues, ..queue }))
    }

    fn build(&self, program: &Program) -> Result<Built, DeviceError> {
        self.announce(SimulatedAction::Build(program))?;
        Ok(Built::new(Arc::new(program.clone()), String::new()))
    }

    /// A program's binary is its text.
    fn binary(&self, built: &Built) -> Result<Vec<u8>, DeviceError> {
        Ok(built.object::<Arc<Program>>().text().into_bytes())
    }

    fn load(&self, program: &Program, binary: &[u8]) -> Result<Built, DeviceError> {
        if binary != program.text().as_bytes() {
            return Err(DeviceError::Build("the binary is another program's".into()));
        }
        self.announce(SimulatedAction::Load(program))?;
        Ok(Built::new(Arc::new(program.clone()), String::new()))
    }

    fn function(&self, built: &Built, step: &StepLaunch) -> Result<KernelFunction, DeviceError> {
        let Some(body) = self.behaviour.kernels.get(&step.entry) else {
            return Err(DeviceError::Signature(format!("the simulated device has no kernel `{}`", step.entry)));
        };
        let kernel = SimulatedKernel { program: built.object::<Arc<Program>>().clone(), body: body.clone() };
        Ok(KernelFunction::new(kernel, step.local_memory))
    }

    fn allocate(&self, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        self.announce(SimulatedAction::Allocate { bytes })?;
        Ok(self.context.allocate(bytes))
    }

    fn allocate_on_host(&self, bytes: usize) -> Result<HostMemory, DeviceError> {
        self.announce(SimulatedAction::AllocateOnHost { bytes })?;
        Ok(Box::new(vec![0; bytes]))
    }

    fn window(&self, memory: &DeviceMemory, start: usize, bytes: usize) -> Result<DeviceMemory, DeviceError> {
        Ok(DeviceMemory::new(self.context.part(memory, start, bytes)?, bytes))
    }

    fn window_margin(&self, _bytes: usize, wanted: usize) -> Result<usize, DeviceError> {
        Ok(wanted)
    }

    fn write(&self, memory: &DeviceMemory, offset: usize, bytes: &[u8]) -> Result<(), DeviceError> {
        self.announce(SimulatedAction::Upload { bytes: bytes.len() })?;
        self.commands.finish()?;
        self.context.part(memory, offset, bytes.len())?.contents().copy_from_slice(bytes);
        Ok(())
    }

    fn read(&self, memory: &DeviceMemory, offset: usize, bytes: &mut [u8]) -> Result<(), DeviceError> {
        self.commands.finish()?;
        bytes.copy_from_slice(&self.context.part(memory, offset, bytes.len())?.contents());
        Ok(())
    }

    fn copy(&self, from: &DeviceMemory, to: &DeviceMemory) -> Result<CommandId, DeviceError> {
        let source = self.context.part(from, 0, to.bytes())?;
        let target = self.context.buffer(to)?;
        Ok(self.enqueue(move || {
            let contents = source.contents().to_vec();
            target.contents().copy_from_slice(&contents);
            Ok(None)
        }))
    }

    fn fill(&self, memory: &DeviceMemory, pattern: &[u8]) -> Result<CommandId, DeviceError> {
        let target = self.context.buffer(memory)?;
        let contents = pattern.repeat(memory.bytes() / pattern.len());
        Ok(self.enqueue(move || {
            target.contents().copy_from_slice(&contents);
            Ok(None)
        }))
    }

    fn launch<'a>(
        &self,
        function: &mut KernelFunction,
        step: &StepLaunch,
        argument: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<CommandId, DeviceError> {
        let kernel = function.object::<SimulatedKernel>().clone();
        self.announce(SimulatedAction::Launch(&kernel.program))?;
        let captured = (0..step.arguments.len()).map(|position| self.capture(argument(position)));
        let arguments: Vec<_> = captured.collect::<Result<_, _>>()?;
        Ok(self.enqueue(move || kernel.clone().run(&arguments)))
    }

    fn record(&self, enqueue: &mut dyn FnMut() -> Result<(), DeviceError>) -> Result<Option<Recording>, DeviceError> {
        if !self.is_lean || self.behaviour.api != Api::Cuda {
            return Ok(None);
        }
        *self.recorded.lock() = Some(Vec::new());
        let queued = enqueue();
        let commands = self.recorded.lock().take().unwrap_or_default();
        queued.map(|()| Some(Recording::new(commands)))
    }

    fn replay(&self, recording: &Recording) -> Result<CommandId, DeviceError> {
        self.announce(SimulatedAction::Replay)?;
        let commands = recording.object::<Vec<Command>>().clone();
        Ok(self.enqueue(move || commands.iter().try_fold(None, |_, command| command())))
    }

    /// The commands start as they are queued.
    fn flush(&self) -> Result<(), DeviceError> {
        Ok(())
    }

    fn wait(&self, command: CommandId) -> Result<(), DeviceError> {
        self.commands.wait(command)?;
        Ok(())
    }

    fn state(&self, command: CommandId) -> Result<CommandState, DeviceError> {
        Ok(if self.is_lean { CommandState::Unknown } else { self.commands.state(command) })
    }

    fn forget_commands(&self) {
        self.commands.forget();
    }

    fn timestamps(&self, command: CommandId) -> Result<Timestamps, DeviceError> {
        if self.is_lean {
            return Err(DeviceError::Driver("a lean queue has no times".into()));
        }
        self.commands.wait(command)
    }
}

impl SimulatedKernel {
    /// The body works on copies, since two arguments may be one buffer.
    fn run(self, arguments: &[QueuedArgument]) -> Result<Option<Nanos>, DeviceError> {
        let before: Vec<_> = arguments.iter().map(QueuedArgument::to_bytes).collect();
        let mut call = KernelCall { program: self.program, arguments: before.clone(), reported_time: None };
        (self.body)(&mut call).map_err(DeviceError::Driver)?;
        for (position, argument) in arguments.iter().enumerate() {
            let after = &call.arguments[position];
            if let QueuedArgument::Buffer(buffer) = argument
                && *after != before[position]
            {
                buffer.contents().copy_from_slice(after);
            }
        }
        Ok(call.reported_time)
    }
}

impl QueuedArgument {
    fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Buffer(buffer) => buffer.contents().to_vec(),
            Self::Bytes(bytes) => bytes.clone(),
        }
    }
}

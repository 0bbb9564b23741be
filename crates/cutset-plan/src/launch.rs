//! One configuration of one task on one device, worked out to the last number.
//!
//! The tuner's worker and the runtime both execute a [`Launch`], so what is measured is what later runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use cutset_model::data::Type;
use cutset_model::device::Device;
use cutset_model::expr::{Shape, Term, Value, Variable};
use cutset_model::kernel::{Argument, Derived, Kernel, MAX_LAUNCHES, Role, Step};
use cutset_model::model::{Model, Task};

/// Its buffers are numbered slots: first the task's ports, in order, then the private ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub program: Program,
    pub private: Vec<PrivateBuffer>,
    /// Slots to fill before the first step, each with one element's bytes.
    pub fills: Vec<(usize, Vec<u8>)>,
    pub steps: Vec<StepLaunch>,
    pub iterations: u64,
    pub swaps: Vec<Swap>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    /// Only those that the source can use, so that configurations which differ in no other share a build.
    pub macros: Vec<(String, String)>,
    pub source: Arc<str>,
    pub options: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PrivateBuffer {
    pub name: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepLaunch {
    pub entry: String,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    /// Of the `__local` arrays in the source, as the model states it.
    pub local_memory: u64,
    pub arguments: Vec<LaunchArgument>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LaunchArgument {
    pub name: String,
    pub element: Type,
    pub passed: Passed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Passed {
    Slot(usize),
    LocalBytes(usize),
    Bytes(Vec<u8>),
    /// A scalar that reads the frame or the iteration.
    Varying(Vec<Term>),
}

/// Iterations alternate between `written` and `spare`, ending on `written`, so that `read` is never overwritten.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Swap {
    pub read: usize,
    pub written: usize,
    pub spare: usize,
}

impl Launch {
    /// `kernel` is the task's own or its reference, and `values` are those of its parameters.
    pub fn new(model: &Model, task: &Task, kernel: &Kernel, values: &[Value], device: &Device) -> Result<Self, String> {
        let configured = Configured { kernel, values, device };
        let program = configured.program()?;

        let mut slots = Slots { model, task, private: Vec::new(), fills: Vec::new() };
        let mut arguments = Vec::new();
        for argument in &kernel.arguments {
            let passed = configured.pass(argument, &mut slots)?;
            arguments.push(LaunchArgument { name: argument.name.clone(), element: argument.element.clone(), passed });
        }
        let mut swaps = Vec::new();
        for swapped in &kernel.swaps {
            swaps.push(slots.add_spare(&arguments[swapped.read], &arguments[swapped.written]));
        }

        let steps: Vec<_> =
            kernel.steps.iter().map(|step| configured.step(step, &arguments)).collect::<Result<_, _>>()?;
        let iterations = configured.count(&kernel.iterations, "`iterations`")?;
        if iterations.saturating_mul(steps.len() as u64) > MAX_LAUNCHES {
            return Err(format!("{iterations} iterations are past the limit of {MAX_LAUNCHES} launches for one task"));
        }
        Ok(Self { program, private: slots.private, fills: slots.fills, steps, iterations, swaps })
    }

    /// The slot that stands in for `slot` in this iteration.
    pub fn slot_in(&self, iteration: u64, slot: usize) -> usize {
        let written_in = |swap: &Swap, iteration: u64| {
            let iterations_left = self.iterations - iteration;
            if iterations_left % 2 == 1 { swap.written } else { swap.spare }
        };
        for swap in &self.swaps {
            if slot == swap.written {
                return written_in(swap, iteration);
            }
            if slot == swap.read && iteration > 0 {
                return written_in(swap, iteration - 1);
            }
        }
        slot
    }

    /// How many commands it puts in a queue.
    pub fn commands(&self) -> u64 {
        self.fills.len() as u64 + self.iterations * self.steps.len() as u64
    }

    pub fn reads_the_frame(&self) -> bool {
        let mut arguments = self.steps.iter().flat_map(|step| &step.arguments);
        arguments.any(|argument| match &argument.passed {
            Passed::Varying(lanes) => lanes.iter().any(|lane| lane.reads(Variable::Frame)),
            _ => false,
        })
    }
}

/// A kernel with a value for each parameter, on a device.
struct Configured<'a> {
    kernel: &'a Kernel,
    values: &'a [Value],
    device: &'a Device,
}

impl Configured<'_> {
    fn program(&self) -> Result<Program, String> {
        let kernel = self.kernel;
        let source = kernel.source_for(self.device.hardware.kind).ok_or("the kernel has no source for this device")?;
        let mut macros = Vec::new();
        for (parameter, value) in kernel.parameters.iter().zip(self.values) {
            macros.push((parameter.name.clone(), kernel.macro_body(&parameter.name, *value)));
        }
        for Derived { name, term } in &kernel.derived {
            let value = self.value(term, &format!("`{name}`"))?;
            macros.push((name.clone(), kernel.macro_body(name, value)));
        }
        Ok(Program::new(macros, source.clone(), kernel.options.clone()))
    }

    fn pass(&self, argument: &Argument, slots: &mut Slots) -> Result<Passed, String> {
        Ok(match &argument.role {
            Role::Local(elements) => Passed::LocalBytes(self.bytes(argument, elements)? as usize),
            Role::Scalar(lanes) => self.scalar(argument, lanes)?,
            Role::Scratch { elements, fill } => {
                let slot = slots.add_private(&argument.name, self.bytes(argument, elements)?);
                slots.fill(slot, &argument.element, *fill)?;
                Passed::Slot(slot)
            }
            Role::Buffer { .. } => Passed::Slot(slots.use_port(argument)?),
        })
    }

    fn scalar(&self, argument: &Argument, lanes: &[Term]) -> Result<Passed, String> {
        let lanes: Vec<_> = lanes.iter().map(|lane| self.settle(lane)).collect();
        // A varying scalar is encoded once too, so that a mistake in it shows before anything runs.
        let mut bytes = Vec::new();
        encode_scalar(&argument.element, &lanes, 0, 0, &mut bytes)
            .map_err(|cause| format!("argument `{}`: {cause}", argument.name))?;
        let is_fixed = lanes.iter().all(|lane| matches!(lane.shape(), Shape::Constant(_)));
        Ok(if is_fixed { Passed::Bytes(bytes) } else { Passed::Varying(lanes) })
    }

    fn step(&self, step: &Step, arguments: &[LaunchArgument]) -> Result<StepLaunch, String> {
        let stated = step.local_memory.as_ref().and_then(|term| self.value(term, "`local_memory`").ok()?.as_float());
        Ok(StepLaunch {
            entry: step.entry.clone(),
            global: self.sizes(&step.global, "a global size")?,
            local: self.sizes(&step.local, "a local size")?,
            local_memory: stated.map_or(0, |bytes| bytes.ceil() as u64),
            arguments: step.arguments.iter().map(|at| arguments[*at].clone()).collect(),
        })
    }

    fn sizes(&self, terms: &[Term], what: &str) -> Result<Vec<usize>, String> {
        terms.iter().map(|term| Ok(self.count(term, what)? as usize)).collect()
    }

    fn bytes(&self, argument: &Argument, elements: &Term) -> Result<u64, String> {
        let elements = self.count(elements, &format!("the size of `{}`", argument.name))?;
        Ok(elements.saturating_mul(argument.element.bytes() as u64))
    }

    /// `what` names the term in an error.
    fn count(&self, term: &Term, what: &str) -> Result<u64, String> {
        let value = self.value(term, what)?;
        let whole = value.as_whole().and_then(|int| u64::try_from(int).ok()).filter(|int| *int > 0);
        whole.ok_or_else(|| format!("{what} is {value}, which is not a positive whole number"))
    }

    fn value(&self, term: &Term, what: &str) -> Result<Value, String> {
        self.settle(term).evaluate(&|_| None).map_err(|fault| format!("{fault} in {what}"))
    }

    /// Puts in the device's properties and the parameters' values. Only the frame and the iteration stay open.
    fn settle(&self, term: &Term) -> Term {
        self.device.specialise(term).substitute(&|variable| match variable {
            Variable::Parameter(at) => Some(self.values[at]),
            _ => None,
        })
    }
}

/// Numbers a launch's buffers, and notes which are filled.
struct Slots<'a> {
    model: &'a Model,
    task: &'a Task,
    private: Vec<PrivateBuffer>,
    fills: Vec<(usize, Vec<u8>)>,
}

impl Slots<'_> {
    fn use_port(&mut self, argument: &Argument) -> Result<usize, String> {
        let ports = &self.task.ports;
        let slot = ports.iter().position(|port| port.argument == argument.name).expect("each buffer has a port");
        let fill = ports[slot].to.and_then(|buffer| self.model[buffer].fill);
        self.fill(slot, &argument.element, fill)?;
        Ok(slot)
    }

    fn add_private(&mut self, name: &str, bytes: u64) -> usize {
        let slot = self.task.ports.len() + self.private.len();
        self.private.push(PrivateBuffer { name: name.to_owned(), bytes });
        slot
    }

    fn fill(&mut self, slot: usize, element: &Type, value: Option<Value>) -> Result<(), String> {
        let Some(value) = value else { return Ok(()) };
        let mut pattern = element.encode(&[value])?;
        // A driver fills fastest with a short pattern.
        if element.as_struct().is_some() && pattern.iter().all(|byte| *byte == pattern[0]) {
            pattern.truncate(1);
        }
        self.fills.push((slot, pattern));
        Ok(())
    }

    /// Adds a buffer like the written one, with the same fill.
    fn add_spare(&mut self, read: &LaunchArgument, written: &LaunchArgument) -> Swap {
        let (&Passed::Slot(read_slot), &Passed::Slot(written_slot)) = (&read.passed, &written.passed) else {
            unreachable!("only buffers are swapped")
        };
        let bytes = self.model[self.task.ports[written_slot].buffer()].bytes;
        let spare = self.add_private(&written.name, bytes);
        if let Some((_, pattern)) = self.fills.iter().find(|(slot, _)| *slot == written_slot) {
            self.fills.push((spare, pattern.clone()));
        }
        Swap { read: read_slot, written: written_slot, spare }
    }
}

/// Replaces `bytes` with a scalar's. A single term fills every lane.
pub fn encode_scalar(
    element: &Type,
    lanes: &[Term],
    frame: u64,
    iteration: u64,
    bytes: &mut Vec<u8>,
) -> Result<(), String> {
    let lookup = |variable| Some(if variable == Variable::Frame { frame } else { iteration }.into());
    let number = |position: usize| lanes[position % lanes.len()].evaluate(&lookup).map_err(|fault| fault.to_string());
    element.encode_each(number, bytes)
}

impl Program {
    fn new(mut macros: Vec<(String, String)>, source: Arc<str>, options: Vec<String>) -> Self {
        // Token pasting and spliced lines can spell a name that is nowhere in the text.
        if !source.contains("##") && !source.contains("\\\n") {
            let bodies: String =
                macros.iter().map(|(_, body)| &body[..]).chain(options.iter().map(String::as_str)).collect();
            macros.retain(|(name, _)| source.contains(name) || bodies.contains(name));
        }
        Self { macros, source, options }
    }

    /// Macros go in the text, because a `-D` option cannot hold a space.
    pub fn text(&self) -> String {
        self.definitions() + &self.source
    }

    /// The lines that come before the source.
    pub fn definitions(&self) -> String {
        self.macros.iter().map(|(name, body)| format!("#define {name} {body}\n")).collect()
    }
}

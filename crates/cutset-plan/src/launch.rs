//! One configuration of one task on one device, worked out to the last number.
//!
//! The tuner's worker and the runtime both execute a [`Launch`], so what is measured is what later runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use cutset_model::data::Element;
use cutset_model::device::Device;
use cutset_model::expr::{Shape, Term, Value, Variable};
use cutset_model::kernel::{Derived, Kernel, Role, SwappedArguments};
use cutset_model::model::{Model, Task};

/// Steps times iterations.
const MAX_LAUNCHES: u64 = 1_000_000;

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
    pub element: Element,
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
        let settle = |term: &Term| {
            device
                .specialise(term)
                .substitute(&|v| if let Variable::Parameter(at) = v { Some(values[at]) } else { None })
        };
        let value =
            |term: &Term, what: &str| settle(term).evaluate(&|_| None).map_err(|fault| format!("{fault} in {what}"));
        let count = |term: &Term, what: &str| {
            let found = value(term, what)?;
            let whole = found.as_whole().and_then(|int| u64::try_from(int).ok()).filter(|int| *int > 0);
            whole.ok_or_else(|| format!("{what} is {found}, which is not a positive whole number"))
        };

        let source = kernel.source_for(device.hardware.kind).ok_or("the kernel has no source for this device")?.clone();
        let mut macros = Vec::new();
        for (parameter, value) in kernel.parameters.iter().zip(values) {
            macros.push((parameter.name.clone(), kernel.macro_body(&parameter.name, *value)));
        }
        for Derived { name, term } in &kernel.derived {
            macros.push((name.clone(), kernel.macro_body(name, value(term, &format!("`{name}`"))?)));
        }
        let program = Program::new(macros, source, kernel.options.clone());

        let (mut private, mut fills, mut passed) = (Vec::new(), Vec::new(), Vec::new());
        for argument in &kernel.arguments {
            let (name, element) = (&argument.name, argument.element);
            let size = |elements| {
                Ok::<_, String>(
                    count(elements, &format!("the size of `{name}`"))?.saturating_mul(element.bytes() as u64),
                )
            };
            let mut slot = |at: usize, fill: Option<Value>| {
                fills.extend(fill.map(|fill| element.encode(&[fill])).transpose()?.map(|bytes| (at, bytes)));
                Ok::<_, String>(Passed::Slot(at))
            };
            passed.push(match &argument.role {
                Role::Local(elements) => Passed::LocalBytes(size(elements)? as usize),
                Role::Scalar(lanes) => {
                    let lanes: Vec<_> = lanes.iter().map(settle).collect();
                    let mut first = Vec::new();
                    encode_scalar(element, &lanes, 0, 0, &mut first)
                        .map_err(|cause| format!("argument `{name}`: {cause}"))?;
                    let is_fixed = lanes.iter().all(|lane| matches!(lane.shape(), Shape::Constant(_)));
                    if is_fixed { Passed::Bytes(first) } else { Passed::Varying(lanes) }
                }
                Role::Scratch { elements, fill } => {
                    private.push(PrivateBuffer { name: name.clone(), bytes: size(elements)? });
                    slot(task.ports.len() + private.len() - 1, *fill)?
                }
                Role::Buffer { .. } => {
                    let at = task.ports.iter().position(|port| port.argument == *name).expect("each buffer has a port");
                    slot(at, task.ports[at].to.and_then(|buffer| model[buffer].fill))?
                }
            });
        }

        let mut swaps = Vec::new();
        for &SwappedArguments { read: from, written: to } in &kernel.swaps {
            let (&Passed::Slot(read), &Passed::Slot(written)) = (&passed[from], &passed[to]) else {
                unreachable!("only buffers are swapped")
            };
            let (spare, name) = (task.ports.len() + private.len(), kernel.arguments[to].name.clone());
            private.push(PrivateBuffer { name, bytes: model[task.ports[written].buffer()].bytes });
            let pattern = fills.iter().find(|(slot, _)| *slot == written).map(|(_, pattern)| pattern.clone());
            fills.extend(pattern.map(|pattern| (spare, pattern)));
            swaps.push(Swap { read, written, spare });
        }

        let sizes = |terms: &[Term], what| {
            terms.iter().map(|term| Ok(count(term, what)? as usize)).collect::<Result<_, String>>()
        };
        let argument = |at: &usize| {
            let argument = &kernel.arguments[*at];
            LaunchArgument { name: argument.name.clone(), element: argument.element, passed: passed[*at].clone() }
        };
        let mut steps = Vec::new();
        for step in &kernel.steps {
            let (global, local) = (sizes(&step.global, "a global size")?, sizes(&step.local, "a local size")?);
            let stated = step.local_memory.as_ref().and_then(|term| value(term, "`local_memory`").ok()?.as_float());
            let local_memory = stated.map_or(0, |bytes| bytes.ceil() as u64);
            steps.push(StepLaunch {
                entry: step.entry.clone(),
                global,
                local,
                local_memory,
                arguments: step.arguments.iter().map(argument).collect(),
            });
        }
        let iterations = count(&kernel.iterations, "`iterations`")?;
        if iterations.saturating_mul(steps.len() as u64) > MAX_LAUNCHES {
            return Err(format!("{iterations} iterations are past the limit of {MAX_LAUNCHES} launches for one task"));
        }
        Ok(Self { program, private, fills, steps, iterations, swaps })
    }

    /// The slot that stands in for `slot` in this iteration.
    pub fn slot_in(&self, iteration: u64, slot: usize) -> usize {
        let target = |swap: &Swap, at: u64| if (self.iterations - at) % 2 == 1 { swap.written } else { swap.spare };
        let swapped = self.swaps.iter().find_map(|swap| match slot {
            _ if slot == swap.written => Some(target(swap, iteration)),
            _ if slot == swap.read && iteration > 0 => Some(target(swap, iteration - 1)),
            _ => None,
        });
        swapped.unwrap_or(slot)
    }

    /// How many commands it puts in a queue.
    pub fn commands(&self) -> u64 {
        self.fills.len() as u64 + self.iterations * self.steps.len() as u64
    }

    pub fn reads_the_frame(&self) -> bool {
        let mut arguments = self.steps.iter().flat_map(|step| &step.arguments);
        arguments.any(|argument| matches!(&argument.passed, Passed::Varying(lanes) if lanes.iter().any(|lane| lane.reads(Variable::Frame))))
    }
}

/// Replaces `bytes` with a scalar's. A single term fills every lane.
pub fn encode_scalar(
    element: Element,
    lanes: &[Term],
    frame: u64,
    iteration: u64,
    bytes: &mut Vec<u8>,
) -> Result<(), String> {
    let lookup = |variable| Some(if variable == Variable::Frame { frame } else { iteration }.into());
    bytes.clear();
    lanes
        .iter()
        .cycle()
        .take(element.stored_lanes())
        .try_for_each(|lane| element.scalar.encode(lane.evaluate(&lookup).map_err(|fault| fault.to_string())?, bytes))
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
        let definitions: String = self.macros.iter().map(|(name, body)| format!("#define {name} {body}\n")).collect();
        definitions + &self.source
    }
}

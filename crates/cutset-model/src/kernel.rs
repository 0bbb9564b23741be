//! A kernel as one task uses it: every constant is already a number.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::data::{Layout, Type};
use crate::device::DeviceKind;
use crate::diagnostic::Location;
use crate::expr::{Scope, Term, Value, Variable};
use crate::metric::Metric;
use crate::space::{Parameter, Rule, Settings, named};

/// The most launches of one task: its steps times its iterations.
pub const MAX_LAUNCHES: u64 = 1_000_000;

#[derive(Debug, Clone)]
pub struct Kernel {
    pub name: String,
    pub location: Location,
    pub parameters: Arc<[Parameter]>,
    pub derived: Vec<Derived>,
    /// The parameters and derived values whose macros are floating literals even where they are whole.
    pub floating: Vec<String>,
    pub constraints: Vec<Rule>,
    /// One value for each parameter. A value need not be among the parameter's candidates.
    pub baseline: Option<Vec<Value>>,
    /// It is empty for a kernel that only describes a space.
    pub sources: Vec<KernelSource>,
    pub options: Vec<String>,
    pub arguments: Vec<Argument>,
    pub steps: Vec<Step>,
    pub iterations: Term,
    pub swaps: Vec<SwappedArguments>,
    pub reference: Option<Arc<Kernel>>,
    pub metrics: Vec<Metric>,
    /// The names that its constraints can use, for expressions on the command line.
    pub scope: Scope,
}

/// A macro whose value is worked out from the parameters.
#[derive(Debug, Clone)]
pub struct Derived {
    pub name: String,
    pub term: Term,
}

#[derive(Debug, Clone)]
pub struct KernelSource {
    /// The kind of device that it is for. `None` stands for every kind without a source of its own.
    pub kind: Option<DeviceKind>,
    /// The text, with its includes expanded.
    pub text: Arc<str>,
    pub includes: IncludePaths,
    pub(crate) in_constant_memory: Vec<ConstantArgument>,
}

/// What a compiler must be told, if it is to expand a source's includes itself.
#[derive(Debug, Clone, Default)]
pub struct IncludePaths {
    /// The folders to search, in order.
    pub folders: Vec<PathBuf>,
    /// The files that come before the source's first line.
    pub forced: Vec<PathBuf>,
}

/// An argument that a source declares `__constant`.
#[derive(Debug, Clone)]
pub(crate) struct ConstantArgument {
    /// A position in the kernel's arguments.
    pub position: usize,
    /// A term that is true for the configurations in which the source does so.
    pub when: Term,
}

/// How a kernel uses a buffer that tasks can share.
#[derive(PartialEq)]
pub(crate) struct BufferArgument {
    pub access: Access,
    pub layout: Layout,
}

/// Two positions in a kernel's arguments. What one iteration writes to `written`, the next reads from `read`.
#[derive(Debug, Clone, Copy)]
pub struct SwappedArguments {
    pub read: usize,
    pub written: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct Argument {
    pub name: String,
    pub element: Type,
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Role {
    /// One term for each number, or one for all.
    Scalar(Vec<Term>),
    /// A `__local` array of so many elements.
    Local(Term),
    /// Private to the task and never verified, so its size may depend on parameters.
    Scratch {
        elements: Term,
        fill: Option<Value>,
    },
    Buffer {
        access: Access,
        shape: Vec<u64>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

/// One launch of one `__kernel` function.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Step {
    pub entry: String,
    /// Already rounded up, if the model asks for that.
    pub global: Vec<Term>,
    /// Empty if the driver chooses.
    pub local: Vec<Term>,
    pub is_rounded: bool,
    /// Bytes of `__local` arrays that the source declares.
    pub local_memory: Option<Term>,
    /// Positions in the kernel's arguments.
    pub arguments: Vec<usize>,
}

impl Kernel {
    /// Whether a macro, a size or a scalar depends on `variable`.
    pub fn launch_reads(&self, variable: Variable) -> bool {
        self.launch_terms().any(|term| term.reads(variable))
    }

    /// The terms of its macros, sizes and scalars.
    pub(crate) fn launch_terms(&self) -> impl Iterator<Item = &Term> {
        let of_arguments = self.arguments.iter().flat_map(|argument| match &argument.role {
            Role::Scalar(lanes) => &lanes[..],
            Role::Local(elements) | Role::Scratch { elements, .. } => std::slice::from_ref(elements),
            Role::Buffer { .. } => &[],
        });
        let of_steps = self.steps.iter().flat_map(|step| step.global.iter().chain(&step.local));
        let derived = self.derived.iter().map(|derived| &derived.term);
        derived.chain(of_arguments).chain(of_steps).chain([&self.iterations])
    }

    pub fn settings(&self, values: &[Value]) -> Settings {
        named(&self.parameters, values)
    }

    /// The body of the macro for the parameter or derived value `name`.
    pub fn macro_body(&self, name: &str, value: Value) -> String {
        if self.floating.iter().any(|floating| floating == name) { value.as_floating_macro() } else { value.as_macro() }
    }

    pub fn source_for(&self, kind: DeviceKind) -> Option<&Arc<str>> {
        self.source_of(kind).map(|source| &source.text)
    }

    pub fn source_of(&self, kind: DeviceKind) -> Option<&KernelSource> {
        let find = |wanted| self.sources.iter().find(|source| source.kind == wanted);
        find(Some(kind)).or_else(|| find(None))
    }
}

impl Argument {
    pub(crate) fn as_buffer(&self) -> Option<BufferArgument> {
        let Role::Buffer { access, shape } = &self.role else { return None };
        Some(BufferArgument { access: *access, layout: Layout { element: self.element.clone(), shape: shape.clone() } })
    }
}

//! A kernel as one task uses it: every constant is already a number.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::data::{Layout, Type};
use crate::device::{Api, DeviceKind, Hardware};
use crate::diagnostic::Location;
use crate::expr::{Binary, Scope, Shape, Stored, Term, Value, Variable};
use crate::image::{Image, Sampler};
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
    /// The dimension along which its work-items are independent, so that devices can share them.
    pub split: Option<usize>,
    pub reference: Option<Arc<Kernel>>,
    pub metrics: Vec<Metric>,
    /// The names that its constraints can use, for expressions on the command line.
    pub scope: Scope,
}

/// A macro whose value is worked out from the parameters.
#[derive(Debug, Clone, PartialEq)]
pub struct Derived {
    pub name: String,
    pub term: Term,
}

#[derive(Debug, Clone)]
pub struct KernelSource {
    /// The kind of device that it is for. `None` stands for every kind without a source of its own.
    pub kind: Option<DeviceKind>,
    pub path: PathBuf,
    /// The text, with its includes expanded.
    pub text: Arc<str>,
    pub includes: IncludePaths,
    /// The kernel's options as far as they suit this language, and then its own.
    pub options: Vec<String>,
    /// The one function that replaces those of the kernel's steps.
    pub entry: Option<String>,
    pub language: Language,
    pub(crate) in_constant_memory: Vec<ConstantArgument>,
}

/// What a source is written in, with what its compiler must know beside the options.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Language {
    #[default]
    OpenCl,
    Cuda {
        /// Where the compiler finds an include that cutset has not expanded.
        include_folders: Vec<PathBuf>,
    },
    Native(Toolchain),
}

/// How the system's compiler builds a native source.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Toolchain {
    pub is_cpp: bool,
    /// A command, which may have several words.
    pub compiler: String,
    pub libraries: Vec<String>,
    /// The model's folder, which paths in the options start from.
    pub folder: PathBuf,
    /// Where the compiler finds an include that cutset has not expanded.
    pub include_folders: Vec<PathBuf>,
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

#[derive(Debug, Clone)]
pub struct Argument {
    pub name: String,
    /// For an image it is the pixel. A sampler and a null pointer have bytes.
    pub element: Type,
    pub role: Role,
    /// Only a buffer or scratch can be an image.
    pub image: Option<Image>,
    /// The largest number that a scalar may take from a buffer.
    pub max: Option<Value>,
    /// In CUDA, the `__constant__` variable that a buffer fills.
    pub symbol: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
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
    Sampler(Sampler),
    Null,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

/// One launch of a kernel function, or one call of a native one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Step {
    pub entry: String,
    /// Already rounded up, if the model asks for that. A native function has no sizes.
    pub global: Vec<Term>,
    /// Empty if the driver chooses.
    pub local: Vec<Term>,
    /// Empty if there is none.
    pub offset: Vec<Term>,
    /// The macros that only this step is built with.
    pub derived: Vec<Derived>,
    pub is_rounded: bool,
    /// Whether a `local` of zeros leaves the size to the driver.
    pub has_auto_local: bool,
    /// Bytes of `__local` arrays that the source declares.
    pub local_memory: Option<Term>,
    /// In CUDA, the bytes of dynamic shared memory.
    pub shared: Option<Term>,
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
            Role::Buffer { .. } | Role::Sampler(_) | Role::Null => &[],
        });
        let of_steps = self.steps.iter().flat_map(|step| step.sizes().chain(&step.shared));
        let derived = self.all_derived().map(|derived| &derived.term);
        derived.chain(of_arguments).chain(of_steps).chain([&self.iterations])
    }

    /// Its own derived values, and those of its steps.
    pub(crate) fn all_derived(&self) -> impl Iterator<Item = &Derived> {
        self.derived.iter().chain(self.steps.iter().flat_map(|step| &step.derived))
    }

    /// The numbers in buffers that its sizes and scalars read.
    pub fn stored(&self) -> Vec<Stored> {
        let numbers: IndexSet<_> = self.launch_terms().flat_map(Term::stored).collect();
        numbers.into_iter().collect()
    }

    /// Its buffer or scratch of this name.
    pub fn memory_named(&self, name: &str) -> Option<&Argument> {
        let is_memory = |argument: &&Argument| matches!(argument.role, Role::Buffer { .. } | Role::Scratch { .. });
        self.arguments.iter().filter(is_memory).find(|argument| argument.name == name)
    }

    /// The steps as `source` takes them. A native function has no sizes, `__local` arrays or samplers.
    pub fn steps_in(&self, source: &KernelSource) -> Cow<'_, [Step]> {
        let mut steps = Cow::from(&self.steps[..]);
        if let Some(entry) = &source.entry {
            let all = Step { arguments: (0..self.arguments.len()).collect(), ..Step::default() };
            let only = if let [only] = &self.steps[..] { only.clone() } else { all };
            steps = vec![Step { entry: entry.clone(), ..only }].into();
        }
        if !source.language.is_native() {
            return steps;
        }
        let is_passed = |at: &usize| !matches!(self.arguments[*at].role, Role::Local(_) | Role::Sampler(_));
        let as_a_call = |step: &Step| Step {
            entry: step.entry.clone(),
            derived: step.derived.clone(),
            arguments: step.arguments.iter().copied().filter(is_passed).collect(),
            ..Step::default()
        };
        steps.iter().map(as_a_call).collect()
    }

    /// Whether a CPU runs it as a native function.
    pub fn is_native_on_a_cpu(&self) -> bool {
        self.source_through(DeviceKind::Cpu, Api::OpenCl).is_some_and(|source| source.language.is_native())
    }

    /// Whether a GPU has a source of it that this API can build.
    pub fn runs_on_a_gpu(&self, api: Api) -> bool {
        self.source_through(DeviceKind::Gpu, api).is_some_and(|source| source.language.api() == Some(api))
    }

    pub fn settings(&self, values: &[Value]) -> Settings {
        named(&self.parameters, values)
    }

    /// The body of the macro for the parameter or derived value `name`.
    pub fn macro_body(&self, name: &str, value: Value) -> String {
        if self.floating.iter().any(|floating| floating == name) { value.as_floating_macro() } else { value.as_macro() }
    }

    pub fn source_for(&self, hardware: &Hardware) -> Option<&Arc<str>> {
        self.source_of(hardware).map(|source| &source.text)
    }

    pub fn source_of(&self, hardware: &Hardware) -> Option<&KernelSource> {
        self.source_through(hardware.kind, hardware.api)
    }

    /// The source for that kind of device comes before the general one, unless it is for the other API.
    fn source_through(&self, kind: DeviceKind, api: Api) -> Option<&KernelSource> {
        let find = |wanted| self.sources.iter().find(|source| source.kind == wanted);
        let is_for_the_other = |source: &&KernelSource| source.language.api().is_some_and(|own| own != api);
        [find(Some(kind)), find(None)].into_iter().flatten().min_by_key(is_for_the_other)
    }
}

impl Language {
    /// A native function needs none.
    pub fn api(&self) -> Option<Api> {
        match self {
            Self::OpenCl => Some(Api::OpenCl),
            Self::Cuda { .. } => Some(Api::Cuda),
            Self::Native(_) => None,
        }
    }

    pub fn is_cuda(&self) -> bool {
        matches!(self, Self::Cuda { .. })
    }

    pub fn is_native(&self) -> bool {
        self.toolchain().is_some()
    }

    pub fn toolchain(&self) -> Option<&Toolchain> {
        if let Self::Native(toolchain) = self { Some(toolchain) } else { None }
    }
}

impl Step {
    pub fn sizes(&self) -> impl Iterator<Item = &Term> {
        self.global.iter().chain(&self.local).chain(&self.offset)
    }

    /// What each global size must be a multiple of. Where the driver chooses, that is 1.
    pub(crate) fn divisors(&self) -> Vec<Term> {
        let divisor = |size: &Term| {
            if self.has_auto_local { size.clone().binary(Binary::Max, Term::constant(1)) } else { size.clone() }
        };
        self.local.iter().map(divisor).collect()
    }

    /// Whether its sizes are known only at the launch.
    pub fn has_varying_sizes(&self) -> bool {
        let varies = |shape: &Shape| matches!(shape, Shape::Variable(Variable::Iteration | Variable::Stored(_)));
        self.sizes().any(|size| size.any(&varies))
    }
}

impl Argument {
    pub(crate) fn as_buffer(&self) -> Option<BufferArgument> {
        let Role::Buffer { access, shape } = &self.role else { return None };
        Some(BufferArgument { access: *access, layout: Layout::new(self.element.clone(), shape.clone()) })
    }
}

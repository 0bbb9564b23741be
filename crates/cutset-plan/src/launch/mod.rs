//! One configuration of one task on one device, worked out to the last number.
//!
//! The tuner's worker and the runtime both execute a [`Launch`], so what is measured is what later runs.

mod configured;
mod moment;
mod parts;
mod program;
mod slots;

use cutset_model::data::{Scalar, Type};
use cutset_model::expr::{Stored, Term, Value, Variable};
use cutset_model::image::{Image, Sampler};
use cutset_model::kernel::Access;
pub use moment::Moment;
pub use program::{Call, CallArgument, Program};
use serde::{Deserialize, Serialize};

/// Its buffers are numbered slots: first the task's ports, in order, then the private ones.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// There are several only if steps have macros of their own. All have one source.
    pub programs: Vec<Program>,
    pub private: Vec<PrivateBuffer>,
    /// A port that is stored as another kind of image or buffer than the kernel takes has a private stand-in. These
    /// copies come before all else.
    pub copies_in: Vec<SlotCopy>,
    /// Slots to fill before the first step, each with one element's bytes.
    pub fills: Vec<(usize, Vec<u8>)>,
    pub steps: Vec<StepLaunch>,
    pub iterations: u64,
    pub swaps: Vec<Swap>,
    /// The copies from stand-ins to their ports, after the last step.
    pub copies_out: Vec<SlotCopy>,
    pub readings: Vec<Reading>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PrivateBuffer {
    pub name: String,
    pub bytes: u64,
    pub image: Option<Image>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SlotCopy {
    pub from: usize,
    pub to: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StepLaunch {
    /// A position among the launch's programs.
    pub program: usize,
    pub entry: String,
    /// Sizes that vary are given as in iteration 0, with each number from a buffer at its bound.
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    pub varying: Option<VaryingSizes>,
    /// Of the `__local` arrays in the source, as the model states it.
    pub local_memory: u64,
    /// In CUDA, the bytes of dynamic shared memory beside those of its local arrays.
    pub shared: u64,
    pub arguments: Vec<LaunchArgument>,
    /// The positions of the launch's readings that its sizes and scalars need.
    pub readings: Vec<usize>,
}

/// The sizes of a step, some of which read the iteration or a buffer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VaryingSizes {
    pub global: Vec<Term>,
    pub local: Vec<Term>,
    pub offset: Vec<Term>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LaunchArgument {
    pub name: String,
    pub element: Type,
    pub passed: Passed,
    /// What the kernel may do with a slot.
    pub access: Access,
    pub image: Option<Image>,
    /// In CUDA, the `__constant__` variable that a slot fills.
    pub symbol: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Passed {
    Slot(usize),
    LocalBytes(usize),
    Bytes(Vec<u8>),
    /// A scalar that reads the frame, the iteration or a buffer.
    Varying(Vec<Term>),
    Sampler(Sampler),
    Null,
}

/// Iterations alternate between `written` and `spare`, ending on `written`, so that `read` is never overwritten.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Swap {
    pub read: usize,
    pub written: usize,
    pub spare: usize,
}

/// A number that the host fetches from a slot before a step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub number: Stored,
    pub slot: usize,
    pub offset: usize,
    pub scalar: Scalar,
    /// Whether the launch itself can change it.
    pub is_rewritten: bool,
    pub bound: Option<Bound>,
}

/// The largest value that a reading may have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub max: Value,
    /// Where it comes from, such as "the shape of `kept`".
    pub origin: String,
}

impl Launch {
    /// The program of its first step.
    pub fn program(&self) -> &Program {
        &self.programs[0]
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

    /// How many commands it puts in a queue, at most.
    pub fn commands(&self) -> u64 {
        let once = self.copies_in.len() + self.fills.len() + self.readings.len() + self.copies_out.len();
        once as u64 + self.iterations * self.steps.len() as u64
    }

    /// Whether queueing a step may wait for the ones before it.
    pub fn waits_between_steps(&self) -> bool {
        self.program().language.is_native() || !self.readings.is_empty()
    }

    pub fn reads_the_frame(&self) -> bool {
        let mut arguments = self.steps.iter().flat_map(|step| &step.arguments);
        arguments.any(|argument| match &argument.passed {
            Passed::Varying(lanes) => lanes.iter().any(|lane| lane.reads(Variable::Frame)),
            _ => false,
        })
    }
}

impl StepLaunch {
    /// In CUDA, its local arrays are parts of the dynamic shared memory.
    pub fn dynamic_shared_bytes(&self) -> u64 {
        let array_bytes = |argument: &LaunchArgument| match argument.passed {
            Passed::LocalBytes(bytes) => bytes as u64,
            _ => 0,
        };
        self.arguments.iter().map(array_bytes).fold(self.shared, u64::saturating_add)
    }
}

impl LaunchArgument {
    /// An argument that is no image, and that the kernel may write if it is a slot.
    pub fn new(name: &str, element: Type, passed: Passed) -> Self {
        Self { name: name.to_owned(), element, passed, access: Access::ReadWrite, image: None, symbol: None }
    }
}

impl Reading {
    /// The value in `bytes`, unless it is past the bound.
    pub fn decode(&self, bytes: &[u8]) -> Result<Value, String> {
        let value = self.scalar.decode(bytes);
        match &self.bound {
            Some(Bound { max, origin }) if !value.compare(*max).is_some_and(std::cmp::Ordering::is_le) => {
                Err(format!("`{}` is {value}, which is past the bound of {max} from {origin}", self.number))
            }
            _ => Ok(value),
        }
    }
}

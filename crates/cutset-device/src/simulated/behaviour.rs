//! What a test decides about its simulated devices: their kernels, their clock, and their delays and failures.

use std::collections::BTreeMap;
use std::sync::Arc;

use cutset_model::device::Api;
use cutset_model::units::Nanos;
use cutset_plan::launch::Program;

use crate::backend::{Compiled, Compiler};
use crate::error::DeviceError;

pub(super) type KernelBody = Arc<dyn Fn(&mut KernelCall) -> Result<(), String> + Send + Sync>;
pub(super) type Hook = Arc<dyn Fn(usize, SimulatedAction) -> Result<(), DeviceError> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Behaviour {
    /// By the name of their entry.
    pub kernels: BTreeMap<String, KernelBody>,
    pub hook: Hook,
    /// The device's nanoseconds in one of the host's.
    pub clock_speed: f64,
    /// Whether a lean queue knows no command's state.
    pub has_lean_queues: bool,
    pub api: Api,
}

/// One launch, as a simulated kernel sees it.
pub struct KernelCall {
    pub program: Arc<Program>,
    /// The bytes of each argument. Changes to a buffer's are written back.
    pub arguments: Vec<Vec<u8>>,
    /// If the kernel sets this, the device reports it as the launch's time.
    pub reported_time: Option<Nanos>,
}

/// What a simulated device is about to do.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SimulatedAction<'a> {
    Open,
    Build(&'a Program),
    /// It builds from a binary.
    Load(&'a Program),
    Allocate {
        bytes: usize,
    },
    AllocateOnHost {
        bytes: usize,
    },
    Upload {
        bytes: usize,
    },
    Launch(&'a Program),
    Replay,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            kernels: BTreeMap::new(),
            hook: Arc::new(|_, _| Ok(())),
            clock_speed: 1.0,
            has_lean_queues: false,
            api: Api::OpenCl,
        }
    }
}

/// A program's binary is its text.
impl Compiler for Behaviour {
    fn compile(&self, program: &Program) -> Result<Compiled, DeviceError> {
        (self.hook)(0, SimulatedAction::Build(program))?;
        Ok(Compiled { binary: program.text().into_bytes(), log: String::new() })
    }
}

//! A worker that builds for others, with no device open.

use cutset_plan::launch::Program;

use super::programs::Recent;
use crate::backend::{Compiled, Compiler};
use crate::error::DeviceError;
use crate::process::Blobs;

pub(super) struct Builder {
    compiler: Box<dyn Compiler>,
    recent: Recent<Compiled>,
}

impl Builder {
    pub fn new(compiler: Box<dyn Compiler>) -> Self {
        Self { compiler, recent: Recent::default() }
    }

    /// Returns the compiler's log, and the binary of each program.
    pub fn compile(&mut self, programs: &[Program]) -> Result<(String, Blobs), DeviceError> {
        let compiled = self.recent.get_or_make(programs, |_, program| self.compiler.compile(program))?;
        let logs: Vec<_> = compiled.iter().map(|own| own.log.as_str()).collect();
        Ok((logs.join("\n").trim().to_owned(), compiled.iter().map(|own| own.binary.clone()).collect()))
    }
}

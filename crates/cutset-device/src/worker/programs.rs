//! The programs that a worker has built lately. Configurations that differ only in their launch sizes share one.

use std::collections::VecDeque;

use cutset_plan::launch::Program;

use crate::backend::{Backend, Built};
use crate::error::DeviceError;

const KEPT_PROGRAMS: usize = 32;

/// The entries are in the order of their last use.
#[derive(Default)]
pub(super) struct ProgramCache(VecDeque<CachedProgram>);

struct CachedProgram {
    program: Program,
    built: Built,
}

impl ProgramCache {
    /// Takes the program from the cache, or else from `binary`, or else from its source.
    pub fn get(
        &mut self,
        backend: &dyn Backend,
        program: &Program,
        binary: Option<&[u8]>,
    ) -> Result<&Built, DeviceError> {
        let position = self.0.iter().position(|entry| entry.program == *program);
        let entry = match position.and_then(|position| self.0.remove(position)) {
            Some(known) => known,
            None => CachedProgram { program: program.clone(), built: build(backend, program, binary)? },
        };
        if self.0.len() == KEPT_PROGRAMS {
            self.0.pop_front();
        }
        self.0.push_back(entry);
        Ok(&self.0[self.0.len() - 1].built)
    }
}

fn build(backend: &dyn Backend, program: &Program, binary: Option<&[u8]>) -> Result<Built, DeviceError> {
    match binary.map(|binary| backend.load(program, binary)) {
        Some(Ok(loaded)) => Ok(loaded),
        // Some drivers cannot load their own binaries.
        Some(Err(_)) | None => backend.build(program),
    }
}

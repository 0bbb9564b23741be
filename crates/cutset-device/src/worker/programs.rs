//! The programs that a worker has built lately. Configurations that differ only in their launch sizes share one.

use std::collections::VecDeque;

use cutset_plan::launch::Program;

use crate::backend::{Backend, Built};
use crate::error::DeviceError;

const KEPT_PROGRAMS: usize = 32;

/// What was made of each program, in the order of their last use.
pub(super) struct Recent<Made>(VecDeque<(Program, Made)>);

pub(super) type ProgramCache = Recent<Built>;

impl<Made> Default for Recent<Made> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<Made> Recent<Made> {
    /// `make` gets each program that is not kept, with its position.
    pub fn get_or_make(
        &mut self,
        programs: &[Program],
        make: impl Fn(usize, &Program) -> Result<Made, DeviceError>,
    ) -> Result<Vec<&Made>, DeviceError> {
        for (number, program) in programs.iter().enumerate() {
            let position = self.0.iter().position(|(kept, _)| kept == program);
            let entry = match position.and_then(|position| self.0.remove(position)) {
                Some(known) => known,
                None => (program.clone(), make(number, program)?),
            };
            self.0.push_back(entry);
        }
        self.0.drain(..self.0.len().saturating_sub(KEPT_PROGRAMS.max(programs.len())));
        Ok(self.0.range(self.0.len() - programs.len()..).map(|(_, made)| made).collect())
    }
}

impl ProgramCache {
    /// Takes each program from the cache, or else from its binary if there are any, or else from its source.
    pub fn get(
        &mut self,
        backend: &dyn Backend,
        programs: &[Program],
        binaries: &[Vec<u8>],
    ) -> Result<Vec<&Built>, DeviceError> {
        self.get_or_make(programs, |number, program| build(backend, program, binaries.get(number).map(Vec::as_slice)))
    }
}

fn build(backend: &dyn Backend, program: &Program, binary: Option<&[u8]>) -> Result<Built, DeviceError> {
    match binary.map(|binary| backend.load(program, binary)) {
        Some(Ok(loaded)) => Ok(loaded),
        // Some drivers cannot load their own binaries.
        Some(Err(_)) | None => backend.build(program),
    }
}

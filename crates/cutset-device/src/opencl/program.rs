//! Builds OpenCL programs, from source or from a binary.

use std::ffi::CString;
use std::ptr;

use cutset_plan::launch;
use opencl3::error_codes::ClError;
use opencl3::program::{Program, build_program};

use super::context::DeviceContext;
use super::errors::During;
use super::owned::Owned;
use crate::backend::Built;
use crate::error::DeviceError;

pub(super) type RawProgram = Owned<Program>;

pub(super) struct BuiltProgram {
    pub raw: RawProgram,
    /// What it was built from, unless that was a binary.
    pub source: Option<launch::Program>,
}

pub(super) fn from_source(context: &DeviceContext, program: &launch::Program) -> Result<Built, DeviceError> {
    let created = Program::create_from_source(&context.context, &program.text()).during("creating a program")?;
    // The option keeps the arguments' types, for the check of a kernel's signature.
    let options = format!("{} -cl-kernel-arg-info", program.options.join(" "));
    build(context, BuiltProgram { raw: created.into(), source: Some(program.clone()) }, &options)
}

pub(super) fn from_binary(
    context: &DeviceContext,
    program: &launch::Program,
    binary: &[u8],
) -> Result<Built, DeviceError> {
    // SAFETY: there is one binary for the one device, which belongs to the context.
    let created = unsafe { Program::create_from_binary(&context.context, &[context.device.id()], &[binary]) };
    let created = created.map_err(|error| DeviceError::Build(error.to_string()))?;
    build(context, BuiltProgram { raw: created.into(), source: None }, &program.options.join(" "))
}

pub(super) fn binary(program: &BuiltProgram) -> Result<Vec<u8>, DeviceError> {
    Ok(program.raw.get_binaries().during("fetching a binary")?.pop().unwrap_or_default())
}

fn build(context: &DeviceContext, program: BuiltProgram, options: &str) -> Result<Built, DeviceError> {
    let options = CString::new(options.trim()).map_err(|_| DeviceError::Build("an option has a NUL in it".into()))?;
    // Some drivers create no kernel from a program that is built for only some of its context's devices.
    let outcome = build_program(program.raw.get(), context.context.devices(), &options, None, ptr::null_mut());
    let log = program.raw.get_build_log(context.device.id()).unwrap_or_default().trim().to_owned();
    match outcome {
        Ok(()) => Ok(Built::new(program, log)),
        Err(status) if log.is_empty() => Err(DeviceError::Build(ClError(status).to_string())),
        Err(_) => Err(DeviceError::Build(log)),
    }
}

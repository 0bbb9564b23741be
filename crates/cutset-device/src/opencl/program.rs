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

pub(super) fn from_source(context: &DeviceContext, program: &launch::Program) -> Result<Built, DeviceError> {
    let created = Program::create_from_source(&context.context, &program.text()).during("creating a program")?;
    // The option keeps the arguments' types, for the check of a kernel's signature.
    build(context, created.into(), &format!("{} -cl-kernel-arg-info", program.options.join(" ")))
}

pub(super) fn from_binary(
    context: &DeviceContext,
    program: &launch::Program,
    binary: &[u8],
) -> Result<Built, DeviceError> {
    // SAFETY: there is one binary for the one device, which belongs to the context.
    let created = unsafe { Program::create_from_binary(&context.context, &[context.device.id()], &[binary]) };
    let created = created.map_err(|error| DeviceError::Build(error.to_string()))?;
    build(context, created.into(), &program.options.join(" "))
}

pub(super) fn binary(program: &RawProgram) -> Result<Vec<u8>, DeviceError> {
    Ok(program.get_binaries().during("fetching a binary")?.pop().unwrap_or_default())
}

fn build(context: &DeviceContext, program: RawProgram, options: &str) -> Result<Built, DeviceError> {
    let options = CString::new(options.trim()).map_err(|_| DeviceError::Build("an option has a NUL in it".into()))?;
    // Some drivers create no kernel from a program that is built for only some of its context's devices.
    let outcome = build_program(program.get(), context.context.devices(), &options, None, ptr::null_mut());
    let log = program.get_build_log(context.device.id()).unwrap_or_default().trim().to_owned();
    match outcome {
        Ok(()) => Ok(Built::new(program, log)),
        Err(status) if log.is_empty() => Err(DeviceError::Build(ClError(status).to_string())),
        Err(_) => Err(DeviceError::Build(log)),
    }
}

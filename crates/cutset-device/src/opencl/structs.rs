//! Asks the device's compiler how it lays out the structs that a kernel takes.

use std::hash::BuildHasher;

use cutset_model::data::{Element, Struct};
use cutset_plan::launch::{Program, StepLaunch};
use opencl3::kernel::Kernel;
use opencl3::memory::{CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;
use rustc_hash::FxBuildHasher;

use super::context::DeviceContext;
use super::errors::During;
use super::owned::Owned;
use super::program::{self, BuiltProgram};
use crate::error::DeviceError;
use crate::struct_layout::{ANSWERS, LayoutProbe, SUBJECT};

const ENTRY: &str = "cutset_layout";

/// Each check takes a build, so a source is checked in its first configuration only. Another that lays a struct out
/// otherwise gives a wrong output.
pub(super) fn check(
    context: &DeviceContext,
    built: &BuiltProgram,
    kernel: &Kernel,
    step: &StepLaunch,
) -> Result<(), DeviceError> {
    // A program that is loaded from a binary was checked where it was built.
    let Some(program) = &built.source else { return Ok(()) };
    for (position, argument) in (0..).zip(&step.arguments) {
        let Some(own) = argument.element.as_struct() else { continue };
        let Ok(type_name) = kernel.get_arg_type_name(position) else { continue };
        let declared = type_name.trim_end_matches('*').trim();
        if declared == "void" || Element::from_c_name(declared).is_some() {
            continue;
        }
        let fingerprint = FxBuildHasher.hash_one((&program.source, declared, own));
        if !context.checked_structs.lock().contains(&fingerprint) {
            check_one(context, program, declared, own)?;
            context.checked_structs.lock().insert(fingerprint);
        }
    }
    Ok(())
}

fn check_one(context: &DeviceContext, program: &Program, declared: &str, own: &Struct) -> Result<(), DeviceError> {
    let probe = LayoutProbe::new(own, true);
    let source = format!(
        "{}\n__kernel void {ENTRY}(__global ulong *{ANSWERS}) {{\n\
         __global {declared} *{SUBJECT} = (__global {declared} *){ANSWERS};\n{}}}\n",
        program.source,
        probe.statements("__global const char *")
    );
    let built = match program::from_source(context, &Program { source: source.into(), ..program.clone() }) {
        Err(DeviceError::Build(log)) if log.contains("error") => return Err(probe.refusal(&log)),
        other => other?,
    };
    probe.judge(&answers(context, built.object(), probe.answer_count())?)
}

fn answers(context: &DeviceContext, built: &BuiltProgram, count: usize) -> Result<Vec<u64>, DeviceError> {
    const ACTION: &str = "asking for a struct's layout";
    let kernel = Owned::from(Kernel::create(&built.raw, ENTRY).during(ACTION)?);
    let mut answers = vec![0u64; count];
    let buffer = context.create_buffer(CL_MEM_READ_WRITE, size_of_val(&answers[..]))?;
    let queue = context.create_queue()?;
    let one = [1].as_ptr();
    // SAFETY: the kernel takes one buffer, which has room for its answers, and the read blocks.
    unsafe {
        kernel.set_arg(0, &buffer.get()).during(ACTION)?;
        let launched = queue.enqueue_nd_range_kernel(kernel.get(), 1, std::ptr::null(), one, one, &[]);
        drop(Owned::from(launched.during(ACTION)?));
        let read = queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, bytemuck::cast_slice_mut(&mut answers), &[]);
        drop(Owned::from(read.during(ACTION)?));
    }
    Ok(answers)
}

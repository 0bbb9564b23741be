//! The functions of a pipeline.

use std::ffi::c_char;

use crate::buffers::{self, Input, Output};
use crate::ports::{Port, Ports};
use crate::status::{Failure, Status, guarded};
use crate::task::Task;

/// A running plan. Frames come out in the order in which they went in. Its kernels run in this process.
pub struct Pipeline {
    running: cutset::Pipeline,
    inputs: Ports,
    outputs: Ports,
}

/// Reads a model and its plan from their files, builds the kernels and starts a thread for each stage.
///
/// `tasks` may be NULL if `task_count` is 0. After a failure, `*pipeline` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cutset_load(
    model: *const c_char,
    plan: *const c_char,
    tasks: *const Task,
    task_count: usize,
    pipeline: *mut *mut Pipeline,
) -> Status {
    // SAFETY: each pointer is null, which is refused, or as the header says.
    guarded(|| unsafe {
        if pipeline.is_null() {
            return Err(buffers::null("pipeline"));
        }
        pipeline.write(std::ptr::null_mut());
        let model = buffers::string(model, "model")?;
        let plan = buffers::string(plan, "plan")?;
        let tasks = buffers::list(tasks, task_count, "tasks")?.iter().map(|task| task.supplied());
        let running = cutset::Pipeline::load_with(model, plan, tasks.collect::<Result<_, _>>()?)?;
        let loaded = Pipeline { inputs: Ports::of(running.inputs()), outputs: Ports::of(running.outputs()), running };
        pipeline.write(Box::into_raw(Box::new(loaded)));
        Ok(())
    })
}

/// Ends a pipeline, with the frames that it still has. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cutset_free(pipeline: *mut Pipeline) {
    guarded(|| {
        if !pipeline.is_null() {
            // SAFETY: it comes from `cutset_load`, and is freed once.
            drop(unsafe { Box::from_raw(pipeline) });
        }
        Ok(())
    });
}

/// What each frame needs, with their number in `*count`. They last as long as the pipeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cutset_inputs(pipeline: *const Pipeline, count: *mut usize) -> *const Port {
    // SAFETY: each pointer is null or as the header says.
    unsafe { listed(pipeline.as_ref().map(|own| &own.inputs), count) }
}

/// What each frame gives, with their number in `*count`. They last as long as the pipeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cutset_outputs(pipeline: *const Pipeline, count: *mut usize) -> *const Port {
    // SAFETY: each pointer is null or as the header says.
    unsafe { listed(pipeline.as_ref().map(|own| &own.outputs), count) }
}

/// Whether a frame must be taken before another is pushed. Keeping it full gives the highest throughput.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cutset_is_full(pipeline: *const Pipeline) -> bool {
    // SAFETY: it is null, or comes from `cutset_load`.
    unsafe { pipeline.as_ref() }.is_some_and(|own| own.running.is_full())
}

/// Copies a frame in. `inputs` has an entry for each of `cutset_inputs`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cutset_push(pipeline: *mut Pipeline, inputs: *const Input, count: usize) -> Status {
    // SAFETY: each pointer is null, which is refused, or as the header says. Each buffer has its port's size.
    guarded(|| unsafe {
        let running = running(pipeline)?;
        let mut inputs = buffers::list(inputs, count, "inputs")?.iter();
        buffers::check(running.inputs(), inputs.clone().map(|own| (own.data, own.bytes)), "inputs")?;
        Ok(running.push(|_, bytes| {
            let input = inputs.next().expect("each port has an entry");
            bytes.as_mut_ptr().copy_from_nonoverlapping(input.data.cast(), input.bytes);
        })?)
    })
}

/// Waits for the oldest frame, and copies it out. `outputs` has an entry for each of `cutset_outputs`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cutset_take(pipeline: *mut Pipeline, outputs: *const Output, count: usize) -> Status {
    // SAFETY: each pointer is null, which is refused, or as the header says. Each buffer has its port's size.
    guarded(|| unsafe {
        let running = running(pipeline)?;
        let mut outputs = buffers::list(outputs, count, "outputs")?.iter();
        buffers::check(running.outputs(), outputs.clone().map(|own| (own.data.cast_const(), own.bytes)), "outputs")?;
        let had_a_frame = running.take(|_, bytes| {
            let output = outputs.next().expect("each port has an entry");
            bytes.as_ptr().copy_to_nonoverlapping(output.data.cast(), output.bytes);
        })?;
        if had_a_frame {
            Ok(())
        } else {
            Err(Failure { status: Status::CutsetEmpty, message: "there is no frame to take".to_owned() })
        }
    })
}

unsafe fn running<'a>(pipeline: *mut Pipeline) -> Result<&'a mut cutset::Pipeline, Failure> {
    // SAFETY: the caller vouches that it is null, or comes from `cutset_load`.
    unsafe { pipeline.as_mut() }.map(|own| &mut own.running).ok_or_else(|| buffers::null("pipeline"))
}

unsafe fn listed(ports: Option<&Ports>, count: *mut usize) -> *const Port {
    let described = ports.map_or(&[][..], |ports| &ports.described);
    if !count.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { count.write(described.len()) };
    }
    if described.is_empty() { std::ptr::null() } else { described.as_ptr() }
}

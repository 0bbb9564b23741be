//! A task that a C function does.

use std::ffi::{c_char, c_int, c_void};

use crate::buffers::{self, Input, Output};
use crate::status::Failure;

/// Does a task for one frame, in one of the pipeline's threads. Frames come in order, and one at a time.
///
/// `inputs` are the buffers that the task only reads, and `outputs` those that it writes or updates, each in the model's
/// order. Any result but 0 ends the pipeline. It must not throw.
pub type Work = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        frame: u64,
        inputs: *const Input,
        input_count: usize,
        outputs: *const Output,
        output_count: usize,
    ) -> c_int,
>;

/// One of the model's tasks, done by a function of the program. The plan must have it on a CPU.
#[repr(C)]
pub struct Task {
    pub name: *const c_char,
    pub work: Work,
    /// It is passed to `work`, until the pipeline is freed.
    pub context: *mut c_void,
}

struct Context(*mut c_void);

// SAFETY: the header says that `work` gets it in another thread.
unsafe impl Send for Context {}

impl Context {
    fn address(&self) -> *mut c_void {
        self.0
    }
}

impl Task {
    /// Its fields are null, or as the header says.
    pub unsafe fn supplied(&self) -> Result<cutset::Task, Failure> {
        // SAFETY: the caller vouches for it.
        let name = unsafe { buffers::string(self.name, "name") }?.to_string_lossy();
        let work = self.work.ok_or_else(|| buffers::null("work"))?;
        let context = Context(self.context);
        Ok(cutset::Task::new(&name, move |frame, inputs, outputs| {
            let input = |own: &&[u8]| Input { data: own.as_ptr().cast(), bytes: own.len() };
            let output = |own: &mut &mut [u8]| Output { data: own.as_mut_ptr().cast(), bytes: own.len() };
            let inputs: Vec<_> = inputs.iter().map(input).collect();
            let outputs: Vec<_> = outputs.iter_mut().map(output).collect();
            // SAFETY: the lists and their buffers outlive the call. The rest is up to the program.
            match unsafe {
                work(context.address(), frame, inputs.as_ptr(), inputs.len(), outputs.as_ptr(), outputs.len())
            } {
                0 => Ok(()),
                result => Err(format!("its function returned {result}")),
            }
        }))
    }
}

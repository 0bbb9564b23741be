//! A cubin that is loaded on a GPU. Its methods need the context to be current.

use std::ffi::CString;
use std::ptr;

use cudarc::driver::sys::{self, CUdeviceptr, CUfunction, CUmodule, CUresult};
use cutset_plan::launch::Program;

use super::compiler::{Cubin, Glue};
use super::context::{Context, Handle};
use super::errors::During;
use super::memory::Buffer;
use crate::error::DeviceError;

pub(super) struct Module {
    context: Context,
    raw: Handle<CUmodule>,
    pub cubin: Cubin,
}

/// A `__constant__` variable.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub address: CUdeviceptr,
    pub bytes: usize,
}

impl Module {
    /// It also checks the layouts of the program's structs.
    pub fn load(context: Context, program: &Program, cubin: Cubin) -> Result<Self, DeviceError> {
        let mut raw = ptr::null_mut();
        // SAFETY: NVRTC has made the image, which says how long it is.
        unsafe { sys::cuModuleLoadData(&mut raw, cubin.image.as_ptr().cast()) }.during("loading a program")?;
        let module = Self { context, raw: Handle(raw), cubin };
        for (name, probe) in Glue::of(program).probes() {
            probe.judge(&module.answers(&name, probe.answer_count())?)?;
        }
        Ok(module)
    }

    /// `name` is as the compiler has lowered it.
    pub fn function(&self, name: &str) -> Result<Handle<CUfunction>, DeviceError> {
        let mut function = ptr::null_mut();
        // SAFETY: the name outlives the call, and the driver writes one handle.
        let found = unsafe { sys::cuModuleGetFunction(&mut function, self.raw.0, c_string(name).as_ptr()) };
        found.during("loading a kernel").map(|()| Handle(function))
    }

    /// `name` is as the source has it.
    pub fn variable(&self, name: &str) -> Result<Option<Variable>, DeviceError> {
        let lowered = c_string(self.cubin.contents.symbols.get(name).map_or(name, String::as_str));
        let mut found = Variable { address: 0, bytes: 0 };
        // SAFETY: the name outlives the call, and the driver writes one number in each place.
        match unsafe { sys::cuModuleGetGlobal_v2(&mut found.address, &mut found.bytes, self.raw.0, lowered.as_ptr()) } {
            CUresult::CUDA_ERROR_NOT_FOUND => Ok(None),
            other => other.during("finding a `__constant__` variable").map(|()| Some(found)),
        }
    }

    fn answers(&self, probe: &str, count: usize) -> Result<Vec<u64>, DeviceError> {
        const ACTION: &str = "asking for a struct's layout";
        let function = self.function(probe)?.0;
        let mut answers = vec![0u64; count];
        let bytes = size_of_val(&answers[..]);
        let buffer = Buffer::allocate(self.context, bytes)?;
        let mut parameters = [(&raw const buffer.address).cast_mut().cast()];
        // SAFETY: the kernel takes one buffer, which has room for its answers. The copy follows it in the default
        // stream, and blocks.
        unsafe {
            let stream = ptr::null_mut();
            sys::cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters.as_mut_ptr(), ptr::null_mut())
                .during(ACTION)?;
            sys::cuMemcpyDtoH_v2(answers.as_mut_ptr().cast(), buffer.address, bytes).during(ACTION)?;
        }
        Ok(answers)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let _current = self.context.enter();
        // SAFETY: this is the only release, and each kernel holds its module.
        unsafe { sys::cuModuleUnload(self.raw.0) };
    }
}

/// A name with a NUL in it becomes one that nothing has.
fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

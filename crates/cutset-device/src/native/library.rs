//! A native program that is loaded into this process.

use std::ffi::{c_int, c_ulong, c_void};

use cutset_plan::launch::{Call, Program, StepLaunch};
use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

use super::compiler::cannot_write;
use super::glue::Glue;
use crate::error::DeviceError;
use crate::process::own_folder;

pub(super) struct Library {
    loaded: unix::Library,
    calls: Vec<Call>,
    pub binary: Vec<u8>,
}

/// Its library is never unloaded, so these stay valid.
#[derive(Clone, Copy)]
pub(super) struct EntryPoint {
    pub call: unsafe extern "C" fn(*const *mut c_void),
    /// `None` unless the library uses OpenMP.
    pub set_threads: Option<unsafe extern "C" fn(c_int)>,
}

impl Library {
    /// Loads what the compiler made of `program`, and checks its structs.
    pub fn load(program: &Program, binary: Vec<u8>) -> Result<Self, DeviceError> {
        // The loader knows a library by its path, so each gets a new one, and with it its own static variables.
        let folder = own_folder().map_err(cannot_write)?;
        let path = folder.path().join("cutset.so");
        std::fs::write(&path, &binary).map_err(cannot_write)?;
        // SAFETY: running the user's code is the purpose. It stays loaded, since OpenMP's threads outlive any call.
        let opened = unsafe { unix::Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL | libc::RTLD_NODELETE) };
        let loaded = opened.map_err(|cause| DeviceError::Build(format!("cannot load the library: {cause}")))?;
        let library = Self { loaded, calls: program.calls.clone(), binary };

        for (symbol, probe) in Glue::of(program).probes() {
            let mut answers = vec![0; probe.answer_count()];
            // SAFETY: the glue gives the function this type, and it writes so many answers.
            unsafe { library.symbol::<unsafe extern "C" fn(*mut c_ulong)>(&symbol)?(answers.as_mut_ptr()) };
            probe.judge(&answers)?;
        }
        Ok(library)
    }

    pub fn entry_point(&self, step: &StepLaunch) -> Result<EntryPoint, DeviceError> {
        let wanted = Call::of(step);
        let position = self.calls.iter().position(|call| *call == wanted).expect("a program has its steps' calls");
        // SAFETY: the glue and OpenMP's specification give the functions these types.
        unsafe {
            let call = self.symbol(&Glue::call_symbol(position))?;
            Ok(EntryPoint { call, set_threads: self.symbol("omp_set_num_threads").ok() })
        }
    }

    /// # Safety
    /// `T` is the type of a pointer to that function.
    unsafe fn symbol<T: Copy>(&self, name: &str) -> Result<T, DeviceError> {
        // SAFETY: the caller vouches for the type.
        let found = unsafe { self.loaded.get::<T>(name.as_bytes()) };
        Ok(*found.map_err(|cause| DeviceError::Build(cause.to_string()))?)
    }
}

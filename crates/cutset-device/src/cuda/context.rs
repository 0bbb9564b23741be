//! A GPU's context, which every call to the driver needs on its thread.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ptr;

use cudarc::driver::sys::{self, CUcontext, CUctx_flags, CUdevice};
use parking_lot::Mutex;

use super::errors::During;
use crate::error::DeviceError;

/// A context takes a fifth of a second to make, so each lasts as long as its process.
static CONTEXTS: Mutex<BTreeMap<CUdevice, Context>> = Mutex::new(BTreeMap::new());

/// It is not the primary context, whose settings belong to a program that embeds a pipeline.
#[derive(Clone, Copy)]
pub(super) struct Context(Handle<CUcontext>);

/// One of the driver's handles.
#[derive(Clone, Copy)]
pub(super) struct Handle<T: Copy>(pub T);

// SAFETY: the driver's objects belong to a context and not to a thread, and it locks them itself.
unsafe impl<T: Copy> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Copy> Sync for Handle<T> {}

/// While it lives, the context is this thread's. Then the thread has the one again that it had before.
pub(super) struct Current(PhantomData<*const ()>);

impl Context {
    pub fn of(device: CUdevice) -> Result<Self, DeviceError> {
        let mut contexts = CONTEXTS.lock();
        if let Some(known) = contexts.get(&device) {
            return Ok(*known);
        }
        let mut raw = ptr::null_mut();
        // A waiting lane wakes at once, and still leaves its core to any thread that has work.
        let flags = CUctx_flags::CU_CTX_SCHED_YIELD as u32;
        // SAFETY: the driver writes one handle.
        unsafe { sys::cuCtxCreate_v2(&mut raw, flags, device) }.during("creating a context")?;
        // A new context is its maker's.
        drop(Current(PhantomData));
        Ok(*contexts.entry(device).or_insert(Self(Handle(raw))))
    }

    #[must_use]
    pub fn enter(self) -> Current {
        // SAFETY: the context is never destroyed, so this cannot fail.
        unsafe { sys::cuCtxPushCurrent_v2(self.0.0) };
        Current(PhantomData)
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this thread has pushed a context, and the driver writes one handle.
        unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    }
}

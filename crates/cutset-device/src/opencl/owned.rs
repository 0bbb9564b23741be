//! Releases OpenCL objects without the panic that opencl3 has for a release that fails.
//!
//! A release may fail after a device fault. Nothing can be done about it then, and it is no reason to end a program
//! that embeds a pipeline, or to keep any other object.

use std::mem::ManuallyDrop;
use std::ops::Deref;

use cl3::sampler::release_sampler;
use opencl3::command_queue::{CommandQueue, release_command_queue};
use opencl3::context::Context;
use opencl3::context::context::release_context;
use opencl3::event::{Event, release_event};
use opencl3::kernel::{Kernel, release_kernel};
use opencl3::memory::{Buffer, ClMem, Sampler, release_mem_object};
use opencl3::program::{Program, release_program};

/// An object whose own destructor never runs. Of these, only a context holds host memory: its list of devices.
pub(super) struct Owned<T: Release>(ManuallyDrop<T>);

pub(super) trait Release {
    /// # Safety
    /// The object is not used or released again.
    unsafe fn release(&self);
}

macro_rules! released_by {
    ($($object:ty => $function:ident,)*) => {$(
        impl Release for $object {
            unsafe fn release(&self) {
                // SAFETY: the handle is live, and the caller gives up its reference.
                _ = unsafe { $function(self.get()) };
            }
        }
    )*};
}

released_by! {
    Context => release_context,
    CommandQueue => release_command_queue,
    Buffer<u8> => release_mem_object,
    Program => release_program,
    Kernel => release_kernel,
    Event => release_event,
    Sampler => release_sampler,
}

impl<T: Release> From<T> for Owned<T> {
    fn from(object: T) -> Self {
        Self(ManuallyDrop::new(object))
    }
}

impl<T: Release> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Release> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only release, and nothing uses the object after it.
        unsafe { self.0.release() }
    }
}

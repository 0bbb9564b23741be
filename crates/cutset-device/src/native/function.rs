//! One call of a native function, with its arguments.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use parking_lot::Mutex;

use super::library::EntryPoint;
use crate::backend::{DeviceMemory, KernelFunction};

/// A task as a closure. It gets the frame's number, the buffers that it only reads, and those that it writes.
pub type SuppliedTask = Arc<Mutex<dyn FnMut(u64, &[&[u8]], &mut [&mut [u8]]) -> Result<(), String> + Send>>;

#[derive(Clone)]
pub(super) enum NativeFunction {
    Compiled(EntryPoint),
    Supplied(SuppliedTask),
}

pub(super) enum NativeArgument {
    /// It keeps its memory alive, even if the call outlasts its queue.
    Buffer {
        memory: DeviceMemory,
        address: usize,
        is_written: bool,
    },
    /// A scalar, in blocks that are aligned for any type.
    Value(Vec<Block>),
    Null,
}

#[derive(Clone, Copy)]
#[repr(C, align(128))]
pub(super) struct Block([u8; 128]);

pub fn supplied_task(
    work: impl FnMut(u64, &[&[u8]], &mut [&mut [u8]]) -> Result<(), String> + Send + 'static,
) -> SuppliedTask {
    Arc::new(Mutex::new(work))
}

pub(crate) fn supplied_function(task: SuppliedTask) -> KernelFunction {
    KernelFunction::new(NativeFunction::Supplied(task), 0)
}

impl NativeFunction {
    /// # Safety
    /// Each buffer is mapped at its address until this returns, and the arguments are those of the function's step.
    pub unsafe fn call(&self, arguments: &mut [NativeArgument], threads: usize) -> Result<(), String> {
        match self {
            Self::Compiled(EntryPoint { call, set_threads }) => {
                let addresses: Vec<_> = arguments.iter_mut().map(NativeArgument::address).collect();
                // SAFETY: the glue reads an address for each argument. The rest is up to the user's function.
                unsafe {
                    if let Some(set_threads) = set_threads {
                        set_threads(threads as c_int);
                    }
                    call(addresses.as_ptr());
                }
                Ok(())
            }
            // SAFETY: the caller vouches for the buffers.
            Self::Supplied(task) => unsafe { call_closure(task, arguments) },
        }
    }
}

/// # Safety
/// As for [`NativeFunction::call`].
unsafe fn call_closure(task: &SuppliedTask, arguments: &[NativeArgument]) -> Result<(), String> {
    let mut frame = 0;
    let mut inputs: Vec<&[u8]> = Vec::new();
    let mut outputs: Vec<&mut [u8]> = Vec::new();
    for argument in arguments {
        match *argument {
            NativeArgument::Buffer { ref memory, address, is_written } => {
                let contents = std::ptr::slice_from_raw_parts_mut(with_exposed_provenance_mut(address), memory.bytes());
                // SAFETY: the buffer is mapped, and one that is written is no other port of the task.
                unsafe { if is_written { outputs.push(&mut *contents) } else { inputs.push(&*contents) } }
            }
            NativeArgument::Value(ref blocks) => frame = bytemuck::pod_read_unaligned(&blocks[0].0[..size_of::<u64>()]),
            NativeArgument::Null => {}
        }
    }
    let ending = catch_unwind(AssertUnwindSafe(|| task.lock()(frame, &inputs, &mut outputs)));
    ending.unwrap_or_else(|_| Err("its closure panicked".to_owned()))
}

impl NativeArgument {
    pub fn value(bytes: &[u8]) -> Self {
        let block = |part: &[u8]| {
            let mut block = Block([0; _]);
            block.0[..part.len()].copy_from_slice(part);
            block
        };
        Self::Value(bytes.chunks(size_of::<Block>()).map(block).collect())
    }

    fn address(&mut self) -> *mut c_void {
        match self {
            Self::Buffer { address, .. } => with_exposed_provenance_mut(*address),
            Self::Value(blocks) => blocks.as_mut_ptr().cast(),
            Self::Null => std::ptr::null_mut(),
        }
    }
}

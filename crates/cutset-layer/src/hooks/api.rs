//! The OpenCL functions that the layer calls or replaces, by their positions in `cl_icd_dispatch` (`CL/cl_icd.h`).
//!
//! Each function here calls what lies beneath the layer.

// The signatures are OpenCL's.
#![allow(clippy::too_many_arguments)]

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;
use std::sync::OnceLock;

/// Any OpenCL object, or 0.
pub type Handle = usize;
pub type Status = i32;
/// A pointer that the layer only passes on.
pub type Opaque = *mut c_void;
pub type Triple = *const usize;
pub type EventCallback = Option<unsafe extern "C" fn(Handle, Status, Opaque)>;

pub const SUCCESS: Status = 0;
pub const INVALID_VALUE: Status = -30;
/// A table of OpenCL 3.0 has this many functions.
const FUNCTIONS: usize = 149;

static NEXT: OnceLock<Vec<usize>> = OnceLock::new();

/// The functions that the layer gives the loader.
pub struct Table(Vec<usize>);

/// The position of a function of the type `F`.
pub struct Slot<F>(usize, PhantomData<F>);

impl Table {
    /// A table that passes every call on. There is only one in a process.
    pub fn over(next: &[usize]) -> Option<Self> {
        (next.len() >= FUNCTIONS && NEXT.set(next.to_vec()).is_ok()).then(|| Self(next.to_vec()))
    }

    pub fn set<F: Copy>(&mut self, slot: Slot<F>, hook: F) {
        // SAFETY: each slot's type is a pointer to a function, which has the size of an address.
        self.0[slot.0] = unsafe { std::mem::transmute_copy(&hook) };
    }

    pub fn leak(self) -> *const usize {
        self.0.leak().as_ptr()
    }
}

impl<F> Slot<F> {
    fn next(self) -> F {
        let address = NEXT.get().expect("the table is made first")[self.0];
        // SAFETY: the loader has a function of the slot's type at its position.
        unsafe { std::mem::transmute_copy(&address) }
    }
}

/// The items at `start`, which may be null if there are none.
///
/// # Safety
///
/// There are that many.
pub unsafe fn items<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller promises the items.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

macro_rules! functions {
    ($($position:literal $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        #[allow(non_upper_case_globals, dead_code, clippy::type_complexity)]
        pub mod slot {
            use super::*;
            $(pub const $name: Slot<unsafe extern "C" fn($($type),*) -> $result> = Slot($position, PhantomData);)*
        }

        $(#[allow(dead_code)] pub unsafe fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller keeps OpenCL's contract.
            unsafe { slot::$name.next()($($argument),*) }
        })*
    };
}

functions! {
    3 get_device_info(device: Handle, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    12 get_queue_info(queue: Handle, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    14 create_buffer(context: Handle, flags: u64, bytes: usize, host: Opaque, status: *mut Status) -> Handle;
    18 release_memory(memory: Handle) -> Status;
    20 get_memory_info(memory: Handle, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    21 get_image_info(image: Handle, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    25 get_sampler_info(sampler: Handle, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    26 program_from_source(context: Handle, count: u32, texts: Opaque, lengths: Opaque, status: *mut Status) -> Handle;
    27 program_from_binary(context: Handle, count: u32, devices: Opaque, lengths: *const usize,
        binaries: *const *const u8, statuses: Opaque, status: *mut Status) -> Handle;
    30 build_program(program: Handle, count: u32, devices: Opaque, options: *const c_char, callback: Opaque,
        data: Opaque) -> Status;
    32 get_program_info(program: Handle, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    33 get_build_info(program: Handle, device: Handle, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    34 create_kernel(program: Handle, name: *const c_char, status: *mut Status) -> Handle;
    35 create_kernels(program: Handle, room: u32, kernels: *mut Handle, count: *mut u32) -> Status;
    38 set_argument(kernel: Handle, position: u32, size: usize, value: *const u8) -> Status;
    39 get_kernel_info(kernel: Handle, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    41 wait_for_events(count: u32, events: *const Handle) -> Status;
    44 release_event(event: Handle) -> Status;
    46 flush(queue: Handle) -> Status;
    48 read_buffer(queue: Handle, buffer: Handle, blocks: u32, offset: usize, bytes: usize, host: Opaque,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    49 write_buffer(queue: Handle, buffer: Handle, blocks: u32, offset: usize, bytes: usize, host: Opaque,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    50 copy_buffer(queue: Handle, from: Handle, to: Handle, from_offset: usize, to_offset: usize, bytes: usize,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    51 read_image(queue: Handle, image: Handle, blocks: u32, origin: Triple, region: Triple, row_pitch: usize,
        slice_pitch: usize, host: Opaque, count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    52 write_image(queue: Handle, image: Handle, blocks: u32, origin: Triple, region: Triple, row_pitch: usize,
        slice_pitch: usize, host: Opaque, count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    53 copy_image(queue: Handle, from: Handle, to: Handle, from_origin: Triple, to_origin: Triple, region: Triple,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    54 copy_image_to_buffer(queue: Handle, from: Handle, to: Handle, origin: Triple, region: Triple, offset: usize,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    55 copy_buffer_to_image(queue: Handle, from: Handle, to: Handle, offset: usize, origin: Triple, region: Triple,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    56 map_buffer(queue: Handle, buffer: Handle, blocks: u32, flags: u64, offset: usize, bytes: usize,
        count: u32, waits: *const Handle, event: *mut Handle, status: *mut Status) -> Opaque;
    57 map_image(queue: Handle, image: Handle, blocks: u32, flags: u64, origin: Triple, region: Triple, row_pitch: Opaque,
        slice_pitch: Opaque, count: u32, waits: *const Handle, event: *mut Handle, status: *mut Status) -> Opaque;
    59 launch(queue: Handle, kernel: Handle, dimensions: u32, offset: Triple, global: Triple, local: Triple,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    60 launch_task(queue: Handle, kernel: Handle, count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    72 acquire_gl(queue: Handle, objects: u32, list: *const Handle, count: u32, waits: *const Handle,
        event: *mut Handle) -> Status;
    73 release_gl(queue: Handle, objects: u32, list: *const Handle, count: u32, waits: *const Handle,
        event: *mut Handle) -> Status;
    81 set_event_callback(event: Handle, state: Status, callback: EventCallback, data: Opaque) -> Status;
    84 create_user_event(context: Handle, status: *mut Status) -> Handle;
    85 set_user_event(event: Handle, state: Status) -> Status;
    86 read_rectangle(queue: Handle, buffer: Handle, blocks: u32, origin: Triple, host_origin: Triple, region: Triple,
        row_pitch: usize, slice_pitch: usize, host_row_pitch: usize, host_slice_pitch: usize, host: Opaque,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    87 write_rectangle(queue: Handle, buffer: Handle, blocks: u32, origin: Triple, host_origin: Triple, region: Triple,
        row_pitch: usize, slice_pitch: usize, host_row_pitch: usize, host_slice_pitch: usize, host: Opaque,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    88 copy_rectangle(queue: Handle, from: Handle, to: Handle, from_origin: Triple, to_origin: Triple, region: Triple,
        from_row_pitch: usize, from_slice_pitch: usize, to_row_pitch: usize, to_slice_pitch: usize,
        count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    97 program_from_built_ins(context: Handle, count: u32, devices: Opaque, names: Opaque, status: *mut Status) -> Handle;
    98 compile_program(program: Handle, count: u32, devices: Opaque, options: *const c_char, header_count: u32,
        headers: *const Handle, names: *const *const c_char, callback: Opaque, data: Opaque) -> Status;
    99 link_program(context: Handle, count: u32, devices: Opaque, options: *const c_char, part_count: u32,
        parts: *const Handle, callback: Opaque, data: Opaque, status: *mut Status) -> Handle;
    101 get_argument_info(kernel: Handle, position: u32, name: u32, size: usize, value: Opaque, needed: *mut usize) -> Status;
    105 marker(queue: Handle, count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    106 barrier(queue: Handle, count: u32, waits: *const Handle, event: *mut Handle) -> Status;
    134 set_shared_argument(kernel: Handle, position: u32, address: Opaque) -> Status;
    135 set_execution_info(kernel: Handle, name: u32, size: usize, value: Opaque) -> Status;
    137 clone_kernel(kernel: Handle, status: *mut Status) -> Handle;
    138 program_from_il(context: Handle, il: Opaque, bytes: usize, status: *mut Status) -> Handle;
}

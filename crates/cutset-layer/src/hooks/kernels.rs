//! Follows each kernel object: where it comes from, and what has been set on it.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::RwLock;

use super::api::{self, Handle, Status, Table, items, slot};
use super::programs::{self, Origin};
use super::queries::{self, Subject};
use super::state;
use crate::trace::Sizes;

const PROGRAM_DEVICES: u32 = 0x1163;
const KERNEL_FUNCTION_NAME: u32 = 0x1190;

/// An entry stays until the driver gives its handle to a new kernel.
pub static KERNELS: RwLock<BTreeMap<Handle, Kernel>> = RwLock::new(BTreeMap::new());

#[derive(Clone)]
pub struct Kernel {
    pub entry: String,
    pub origin: Origin,
    /// By position. They are followed only while recording.
    pub arguments: BTreeMap<u32, SetArgument>,
    /// Whether it has been given shared virtual memory beside its arguments.
    pub reaches_shared_memory: bool,
    pub changes: Vec<Change>,
}

#[derive(Clone)]
pub enum SetArgument {
    Value(Vec<u8>),
    /// A size without a value: a `__local` array, or a null pointer.
    Size(usize),
    SharedMemory,
}

/// A plan's resizing whose source and options are this kernel's.
#[derive(Clone, Copy)]
pub struct Change {
    pub device: Handle,
    pub sizes: Sizes,
    pub tuned_local: [usize; 3],
}

pub fn install(table: &mut Table) {
    table.set(slot::create_kernel, create_kernel);
    table.set(slot::create_kernels, create_kernels);
    table.set(slot::clone_kernel, clone_kernel);
}

fn created(kernel: Handle, program: Handle) {
    let entry = Subject::Kernel(kernel).text(KERNEL_FUNCTION_NAME).unwrap_or_default();
    let origin = programs::origin(program);
    let changes = changes(program, &entry, &origin);
    let own = Kernel { entry, origin, arguments: BTreeMap::new(), reaches_shared_memory: false, changes };
    KERNELS.write().unwrap().insert(kernel, own);
}

/// All that does not depend on a launch is compared here, so that a launch costs next to nothing.
fn changes(program: Handle, entry: &str, origin: &Origin) -> Vec<Change> {
    let Ok(build) = origin else { return Vec::new() };
    let mut changes = Vec::new();
    for resizing in state::resizings().iter().filter(|resizing| resizing.entry == entry) {
        let fingerprint = build.fingerprint.get_or_init(|| build.recipe.fingerprint());
        if resizing.fingerprint != *fingerprint || !resizing.has_the_options_of(&build.recipe) {
            continue;
        }
        for device in Subject::Program(program).list(PROGRAM_DEVICES).unwrap_or_default() {
            if queries::describe_device(device).as_ref() == Some(&resizing.device) {
                changes.push(Change { device, sizes: resizing.sizes, tuned_local: resizing.tuned_local });
            }
        }
    }
    changes
}

unsafe extern "C" fn create_kernel(program: Handle, name: *const c_char, status: *mut Status) -> Handle {
    // SAFETY: the arguments are the program's.
    let kernel = unsafe { api::create_kernel(program, name, status) };
    if kernel != 0 {
        created(kernel, program);
    }
    kernel
}

unsafe extern "C" fn create_kernels(program: Handle, room: u32, kernels: *mut Handle, count: *mut u32) -> Status {
    let mut own_count = 0;
    let count = if count.is_null() { &raw mut own_count } else { count };
    // SAFETY: the arguments are the program's, and the driver has made as many kernels as it says.
    unsafe {
        let status = api::create_kernels(program, room, kernels, count);
        if status == api::SUCCESS {
            for kernel in items(kernels, room.min(*count) as usize) {
                created(*kernel, program);
            }
        }
        status
    }
}

unsafe extern "C" fn clone_kernel(original: Handle, status: *mut Status) -> Handle {
    // SAFETY: the arguments are the program's.
    let kernel = unsafe { api::clone_kernel(original, status) };
    let mut kernels = KERNELS.write().unwrap();
    if let Some(copy) = kernels.get(&original).cloned() {
        kernels.insert(kernel, copy);
    }
    kernel
}

//! Follows the arguments that are set on kernels, and describes them at a launch.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::places;
use crate::hooks::api::{self, Handle, Opaque, Status, Table, items, slot};
use crate::hooks::kernels::{KERNELS, Kernel, SetArgument};
use crate::hooks::queries::Subject;
use crate::trace::{Argument, Blob, Memory, Passed, Sampler};

const KERNEL_NUM_ARGS: u32 = 0x1191;
const ADDRESS_QUALIFIER: u32 = 0x1196;
const ACCESS_QUALIFIER: u32 = 0x1197;
const TYPE_NAME: u32 = 0x1198;
const TYPE_QUALIFIER: u32 = 0x1199;
const NAME: u32 = 0x119A;
const ADDRESS_LOCAL: u32 = 0x119C;
const ADDRESS_CONSTANT: u32 = 0x119D;
const ADDRESS_PRIVATE: u32 = 0x119E;
const ACCESS_READ_ONLY: u32 = 0x11A0;
const ACCESS_NONE: u32 = 0x11A3;
const TYPE_CONST: u64 = 1;
const TYPE_PIPE: u64 = 1 << 3;
const SAMPLER_NORMALIZED_COORDS: u32 = 0x1152;
const SAMPLER_ADDRESSING_MODE: u32 = 0x1153;
const SAMPLER_FILTER_MODE: u32 = 0x1154;

const SHARED_MEMORY: &str = "takes shared virtual memory";
const UNDESCRIBED: &str = "has arguments that its driver does not describe";

/// The objects that the program has acquired from OpenGL.
static FROM_GL: Mutex<BTreeSet<Handle>> = Mutex::new(BTreeSet::new());

/// An argument whose memory, if it has any, has not been read yet.
pub struct Described {
    pub argument: Argument,
    pub memory: Handle,
}

pub fn install(table: &mut Table) {
    table.set(slot::set_argument, set_argument);
    table.set(slot::set_shared_argument, set_shared_argument);
    table.set(slot::set_execution_info, set_execution_info);
    table.set(slot::acquire_gl, acquire_gl);
    table.set(slot::release_gl, release_gl);
}

/// The error says why the launch cannot be captured, after the kernel's name.
pub fn describe(handle: Handle, kernel: &Kernel) -> Result<Vec<Described>, String> {
    if kernel.reaches_shared_memory {
        return Err(SHARED_MEMORY.to_owned());
    }
    let count: u32 = Subject::Kernel(handle).value(KERNEL_NUM_ARGS).ok_or(UNDESCRIBED)?;
    let describe_one = |position| {
        let set = kernel.arguments.get(&position).ok_or("has an argument that is set through an extension")?;
        Declaration::of(Subject::Argument { kernel: handle, position }).ok_or(UNDESCRIBED)?.with(set)
    };
    (0..count).map(describe_one).collect()
}

struct Declaration {
    name: String,
    type_name: String,
    address_space: u32,
    access: u32,
    qualifiers: u64,
}

impl Declaration {
    fn of(argument: Subject) -> Option<Self> {
        Some(Self {
            name: argument.text(NAME)?,
            type_name: argument.text(TYPE_NAME)?,
            address_space: argument.value(ADDRESS_QUALIFIER)?,
            access: argument.value(ACCESS_QUALIFIER)?,
            qualifiers: argument.value(TYPE_QUALIFIER)?,
        })
    }

    fn with(self, set: &SetArgument) -> Result<Described, String> {
        let is_memory = self.address_space != ADDRESS_PRIVATE || self.access != ACCESS_NONE;
        let mut memory = 0;
        let passed = match set {
            _ if self.qualifiers & TYPE_PIPE != 0 => return Err("takes a pipe".to_owned()),
            _ if self.type_name == "queue_t" => return Err("takes a queue on the device".to_owned()),
            SetArgument::SharedMemory => return Err(SHARED_MEMORY.to_owned()),
            SetArgument::Size(bytes) if self.address_space == ADDRESS_LOCAL => Passed::LocalBytes(*bytes),
            SetArgument::Size(_) => Passed::Memory(None),
            SetArgument::Value(bytes) if self.type_name == "sampler_t" => {
                Passed::Sampler(handle_in(bytes).and_then(sampler).ok_or(UNDESCRIBED)?)
            }
            SetArgument::Value(bytes) if is_memory => {
                memory = handle_in(bytes).ok_or(UNDESCRIBED)?;
                Passed::Memory(if memory == 0 { None } else { Some(self.unread(memory)?) })
            }
            SetArgument::Value(bytes) => Passed::Bytes(bytes.clone()),
        };
        let is_const = self.qualifiers & TYPE_CONST != 0
            || self.address_space == ADDRESS_CONSTANT
            || self.access == ACCESS_READ_ONLY;
        Ok(Described { argument: Argument { name: self.name, type_name: self.type_name, is_const, passed }, memory })
    }

    fn unread(&self, memory: Handle) -> Result<Memory, String> {
        if FROM_GL.lock().unwrap().contains(&memory) {
            return Err("takes an OpenGL object".to_owned());
        }
        let place = places::place_of(memory)
            .ok_or_else(|| format!("takes an `{}`, which a model cannot describe", self.type_name))?;
        Ok(Memory { place, before: Blob::default(), after: Blob::default() })
    }
}

fn handle_in(bytes: &[u8]) -> Option<Handle> {
    bytes.try_into().ok().map(Handle::from_ne_bytes)
}

fn sampler(handle: Handle) -> Option<Sampler> {
    let subject = Subject::Sampler(handle);
    Some(Sampler {
        is_normalized: subject.value::<u32>(SAMPLER_NORMALIZED_COORDS)? != 0,
        addressing: subject.value(SAMPLER_ADDRESSING_MODE)?,
        filter: subject.value(SAMPLER_FILTER_MODE)?,
    })
}

/// Changes what is known of a kernel, if the driver has accepted the call.
fn noted(status: Status, kernel: Handle, change: impl FnOnce(&mut Kernel)) -> Status {
    if status == api::SUCCESS
        && let Some(own) = KERNELS.write().unwrap().get_mut(&kernel)
    {
        change(own);
    }
    status
}

unsafe extern "C" fn set_argument(kernel: Handle, position: u32, size: usize, value: *const u8) -> Status {
    // SAFETY: the arguments are the program's.
    let status = unsafe { api::set_argument(kernel, position, size, value) };
    noted(status, kernel, |own| {
        let set = if value.is_null() {
            SetArgument::Size(size)
        } else {
            // SAFETY: the driver has just read as many bytes.
            SetArgument::Value(unsafe { items(value, size) }.to_vec())
        };
        own.arguments.insert(position, set);
    })
}

unsafe extern "C" fn set_shared_argument(kernel: Handle, position: u32, address: Opaque) -> Status {
    // SAFETY: the arguments are the program's.
    let status = unsafe { api::set_shared_argument(kernel, position, address) };
    noted(status, kernel, |own| {
        own.arguments.insert(position, SetArgument::SharedMemory);
    })
}

unsafe extern "C" fn set_execution_info(kernel: Handle, name: u32, size: usize, value: Opaque) -> Status {
    // SAFETY: the arguments are the program's.
    let status = unsafe { api::set_execution_info(kernel, name, size, value) };
    noted(status, kernel, |own| own.reaches_shared_memory = true)
}

unsafe extern "C" fn acquire_gl(
    queue: Handle,
    objects: u32,
    list: *const Handle,
    count: u32,
    waits: *const Handle,
    event: *mut Handle,
) -> Status {
    // SAFETY: the arguments are the program's.
    unsafe {
        FROM_GL.lock().unwrap().extend(items(list, objects as usize));
        api::acquire_gl(queue, objects, list, count, waits, event)
    }
}

unsafe extern "C" fn release_gl(
    queue: Handle,
    objects: u32,
    list: *const Handle,
    count: u32,
    waits: *const Handle,
    event: *mut Handle,
) -> Status {
    // SAFETY: the arguments are the program's.
    unsafe {
        FROM_GL.lock().unwrap().retain(|own| !items(list, objects as usize).contains(own));
        api::release_gl(queue, objects, list, count, waits, event)
    }
}

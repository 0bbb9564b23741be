//! Asks the driver about its objects.

use std::ptr::null_mut;

use super::api::{self, Handle, Opaque, Status};
use crate::trace::Device;

const DEVICE_MAX_COMPUTE_UNITS: u32 = 0x1002;
const DEVICE_NAME: u32 = 0x102B;
const DRIVER_VERSION: u32 = 0x102D;
const DEVICE_EXTENSIONS: u32 = 0x1030;
const QUEUE_CONTEXT: u32 = 0x1090;
const QUEUE_DEVICE: u32 = 0x1091;

/// An object that the program has just passed to OpenCL, or got from it, so that it is alive.
#[derive(Clone, Copy)]
pub enum Subject {
    Device(Handle),
    Queue(Handle),
    Memory(Handle),
    Image(Handle),
    Sampler(Handle),
    Program(Handle),
    Build { program: Handle, device: Handle },
    Kernel(Handle),
    Argument { kernel: Handle, position: u32 },
}

/// A type of which any bytes are a value.
pub trait Plain: Default + Copy {}
impl Plain for u8 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}

impl Subject {
    pub fn value<T: Plain>(self, name: u32) -> Option<T> {
        let mut value = T::default();
        self.ask(name, std::slice::from_mut(&mut value), null_mut()).then_some(value)
    }

    pub fn list<T: Plain>(self, name: u32) -> Option<Vec<T>> {
        let mut bytes = 0;
        self.ask::<T>(name, &mut [], &mut bytes).then_some(())?;
        let mut list = vec![T::default(); bytes / size_of::<T>()];
        (list.is_empty() || self.ask(name, &mut list, null_mut())).then_some(list)
    }

    /// The bytes of a string, without its NUL.
    pub fn bytes(self, name: u32) -> Option<Vec<u8>> {
        Some(self.list(name)?.into_iter().take_while(|byte: &u8| *byte != 0).collect())
    }

    pub fn text(self, name: u32) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes(name)?).trim().to_owned())
    }

    fn ask<T: Plain>(self, name: u32, room: &mut [T], needed: *mut usize) -> bool {
        let size = size_of_val(room);
        let value = if room.is_empty() { null_mut() } else { room.as_mut_ptr().cast() };
        // SAFETY: the object is alive, and the driver writes no more than `size` bytes.
        let status = unsafe {
            match self {
                Self::Device(own) => api::get_device_info(own, name, size, value, needed),
                Self::Queue(own) => api::get_queue_info(own, name, size, value, needed),
                Self::Memory(own) => api::get_memory_info(own, name, size, value, needed),
                Self::Image(own) => api::get_image_info(own, name, size, value, needed),
                Self::Sampler(own) => api::get_sampler_info(own, name, size, value, needed),
                Self::Program(own) => api::get_program_info(own, name, size, value, needed),
                Self::Build { program, device } => api::get_build_info(program, device, name, size, value, needed),
                Self::Kernel(own) => api::get_kernel_info(own, name, size, value, needed),
                Self::Argument { kernel, position } => {
                    api::get_argument_info(kernel, position, name, size, value, needed)
                }
            }
        };
        status == api::SUCCESS
    }
}

pub fn device_of(queue: Handle) -> Option<Handle> {
    Subject::Queue(queue).value(QUEUE_DEVICE)
}

pub fn context_of(queue: Handle) -> Option<Handle> {
    Subject::Queue(queue).value(QUEUE_CONTEXT)
}

pub fn describe_device(device: Handle) -> Option<Device> {
    let device = Subject::Device(device);
    Some(Device {
        product: device.text(DEVICE_NAME)?,
        driver: device.text(DRIVER_VERSION)?,
        compute_units: device.value::<u32>(DEVICE_MAX_COMPUTE_UNITS)?.into(),
    })
}

pub fn extensions_of(device: Handle) -> Option<String> {
    Subject::Device(device).text(DEVICE_EXTENSIONS)
}

/// Answers a question as a driver does.
///
/// # Safety
///
/// `value` has room for `size` bytes, and `needed` for a size. Either may be null.
pub unsafe fn answer(bytes: &[u8], size: usize, value: Opaque, needed: *mut usize) -> Status {
    if !value.is_null() && size < bytes.len() {
        return api::INVALID_VALUE;
    }
    // SAFETY: the caller promises the room.
    unsafe {
        if !value.is_null() {
            value.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        if !needed.is_null() {
            needed.write(bytes.len());
        }
    }
    api::SUCCESS
}

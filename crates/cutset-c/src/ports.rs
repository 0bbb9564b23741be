//! A pipeline's inputs and outputs, described for C.

use std::ffi::{CString, c_char};

use crate::status::c_string;

/// One of a pipeline's inputs or outputs.
#[repr(C)]
pub struct Port {
    /// The buffer's name in the model.
    pub name: *const c_char,
    /// Its type as the model has it, such as `f32` or `u8x4`.
    pub element: *const c_char,
    /// Its extents in elements, the slowest dimension first.
    pub shape: *const u64,
    pub dimensions: usize,
    /// Its size in one frame.
    pub bytes: usize,
}

pub struct Ports {
    pub described: Vec<Port>,
    /// What `described` points into.
    _owned: Vec<Owned>,
}

struct Owned {
    name: CString,
    element: CString,
    shape: Vec<u64>,
}

impl Ports {
    pub fn of(ports: &[cutset::Port]) -> Self {
        let own = |port: &cutset::Port| Owned {
            name: c_string(port.name()),
            element: c_string(port.element()),
            shape: port.shape().to_vec(),
        };
        let describe = |(own, port): (&Owned, &cutset::Port)| Port {
            name: own.name.as_ptr(),
            element: own.element.as_ptr(),
            shape: own.shape.as_ptr(),
            dimensions: own.shape.len(),
            bytes: port.bytes(),
        };
        let owned: Vec<_> = ports.iter().map(own).collect();
        Self { described: owned.iter().zip(ports).map(describe).collect(), _owned: owned }
    }
}

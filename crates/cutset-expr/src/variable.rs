//! What a term can read. The caller of [`Term::evaluate`](crate::Term::evaluate) supplies the values.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use crate::value::Value;

/// Something that a term reads, and that is not known when the model is loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variable {
    /// A tuning parameter, by its position among the kernel's.
    Parameter(usize),
    Device(Attribute),
    Frame,
    Iteration,
    /// A number's position among all of its buffer's.
    Element,
    /// An element's position along its buffer's last dimension.
    Column,
    /// An element's position along the dimensions before the last, taken as one.
    Row,
    /// A number's position in its vector.
    Lane,
    /// A number of an output.
    Found,
    /// The true value of that number.
    Expected,
    /// A measured metric, by its position in the list of those.
    Metric(usize),
    Stored(Stored),
}

/// A number in a buffer on the device, as in `count[0]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Stored {
    pub buffer: &'static str,
    pub index: u32,
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Written {
            buffer: String,
            index: u32,
        }
        let Written { buffer, index } = Written::deserialize(deserializer)?;
        Ok(Self::new(&buffer, index))
    }
}

impl Stored {
    pub fn new(buffer: &str, index: u32) -> Self {
        Self { buffer: Value::string(buffer).as_str().expect("it was made of a string"), index }
    }
}

impl fmt::Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}[{}]", self.buffer, self.index)
    }
}

/// What an expression can read as `device.NAME`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Attribute {
    Kind,
    Name,
    Vendor,
    ComputeUnits,
    MaxWorkGroupSize,
    /// The limit along this dimension, counted from 0.
    MaxWorkItemSize(usize),
    LocalMemory,
    ConstantMemory,
    MaxBufferSize,
    GlobalMemory,
    Fp64,
    Fp16,
}

impl Attribute {
    pub(crate) const NAMED: [(&'static str, Self); 14] = [
        ("device.type", Self::Kind),
        ("device.name", Self::Name),
        ("device.vendor", Self::Vendor),
        ("device.compute_units", Self::ComputeUnits),
        ("device.max_work_group_size", Self::MaxWorkGroupSize),
        ("device.max_work_item_size_x", Self::MaxWorkItemSize(0)),
        ("device.max_work_item_size_y", Self::MaxWorkItemSize(1)),
        ("device.max_work_item_size_z", Self::MaxWorkItemSize(2)),
        ("device.local_memory", Self::LocalMemory),
        ("device.constant_memory", Self::ConstantMemory),
        ("device.max_buffer_size", Self::MaxBufferSize),
        ("device.global_memory", Self::GlobalMemory),
        ("device.fp64", Self::Fp64),
        ("device.fp16", Self::Fp16),
    ];
}

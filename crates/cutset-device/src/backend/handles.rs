//! The values that pass between a back end and its callers. Each wraps whatever object the API has for it.

use std::any::Any;
use std::ops::DerefMut;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cutset_model::image::Image;
use cutset_model::units::Nanos;
use serde::{Deserialize, Serialize};

const WRONG_BACK_END: &str = "a back end is given only what it has made";

/// A buffer or an image on a device. A clone is the same memory.
#[derive(Clone)]
pub struct DeviceMemory {
    object: Arc<dyn Any + Send + Sync>,
    /// No other memory of this process has had it, though a driver gives a freed handle out again.
    serial: u64,
    bytes: usize,
    image: Option<Image>,
}

/// A buffer that the host may use where it is.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub address: usize,
    /// The address is valid once this has ended.
    pub command: CommandId,
}

/// Host memory that a device reaches without a bounce buffer. On a GPU, copies are about four times as fast.
pub type HostMemory = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// A program that is built for one device.
pub struct Built {
    object: Box<dyn Any + Send + Sync>,
    /// What the compiler said.
    pub log: String,
}

/// The kernel of one step. One thread at a time uses it, since an API may keep arguments in it.
pub struct KernelFunction {
    object: Box<dyn Any + Send>,
    pub resources: Resources,
}

/// What a built kernel takes of its device.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Resources {
    /// In bytes, for a work-group.
    pub local_memory: u64,
    /// Only CUDA tells these.
    pub threads: Option<ThreadResources>,
}

/// [`cutset_model::metric`] defines each.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ThreadResources {
    pub registers: u64,
    pub spills: u64,
    pub occupancy: f64,
}

/// A program that no device has loaded yet.
pub struct Compiled {
    /// What [`super::Backend::load`] takes.
    pub binary: Vec<u8>,
    pub log: String,
}

/// Commands that their queue can run again, all with one call.
pub struct Recording(Box<dyn Any + Send>);

/// What one launch passes for an argument.
#[derive(Clone, Copy)]
pub enum ArgumentValue<'a> {
    Buffer(&'a DeviceMemory),
    /// A scalar that is the same in every launch of its step.
    FixedScalar(&'a [u8]),
    VaryingScalar(&'a [u8]),
    /// An array of so many bytes in local memory.
    LocalArray(usize),
    /// A sampler or a null pointer, which the step describes in full.
    Described,
}

/// A command's position among those that its queue has not forgotten.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CommandId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommandState {
    /// It has not started. A driver may still be compiling for it.
    Queued,
    Running,
    Succeeded,
    Failed,
    /// A lean queue has kept no record of it.
    Unknown,
}

/// A command's times on the device's own clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Timestamps {
    pub queued: Nanos,
    pub start: Nanos,
    pub end: Nanos,
}

/// A card's UUID, which is the same in every API and every process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CardId(pub [u8; 16]);

impl DeviceMemory {
    pub fn new(object: impl Any + Send + Sync, bytes: usize) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self { object: Arc::new(object), serial: MADE.fetch_add(1, Ordering::Relaxed), bytes, image: None }
    }

    pub fn of_image(object: impl Any + Send + Sync, image: Image) -> Self {
        Self { image: Some(image), ..Self::new(object, image.bytes() as usize) }
    }

    pub fn image(&self) -> Option<Image> {
        self.image
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object)
    }

    pub fn serial(&self) -> u64 {
        self.serial
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn object<T: Any>(&self) -> &T {
        self.object.downcast_ref().expect(WRONG_BACK_END)
    }
}

impl Built {
    pub fn new(object: impl Any + Send + Sync, log: String) -> Self {
        Self { object: Box::new(object), log }
    }

    pub fn holds<T: Any>(&self) -> bool {
        self.object.is::<T>()
    }

    pub fn object<T: Any>(&self) -> &T {
        self.object.downcast_ref().expect(WRONG_BACK_END)
    }
}

impl KernelFunction {
    pub fn new(object: impl Any + Send, local_memory: u64) -> Self {
        Self::with(object, Resources { local_memory, threads: None })
    }

    pub fn with(object: impl Any + Send, resources: Resources) -> Self {
        Self { object: Box::new(object), resources }
    }

    pub fn holds<T: Any>(&self) -> bool {
        self.object.is::<T>()
    }

    pub fn object<T: Any>(&mut self) -> &mut T {
        self.object.downcast_mut().expect(WRONG_BACK_END)
    }
}

impl Resources {
    /// The worse of each.
    pub fn beside(self, other: Self) -> Self {
        let threads = self.threads.zip(other.threads).map(|(own, other)| ThreadResources {
            registers: own.registers.max(other.registers),
            spills: own.spills.max(other.spills),
            occupancy: own.occupancy.min(other.occupancy),
        });
        Self { local_memory: self.local_memory.max(other.local_memory), threads }
    }
}

impl Recording {
    pub fn new(object: impl Any + Send) -> Self {
        Self(Box::new(object))
    }

    pub fn object<T: Any>(&self) -> &T {
        self.0.downcast_ref().expect(WRONG_BACK_END)
    }
}

impl Timestamps {
    pub fn duration(self) -> Nanos {
        self.end.saturating_sub(self.start)
    }
}

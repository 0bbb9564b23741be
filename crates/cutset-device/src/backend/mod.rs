//! The one seam between cutset and a device's API.

mod handles;
mod traits;

pub use handles::{
    ArgumentValue, Built, CardId, CommandId, CommandState, Compiled, DeviceMemory, HostMemory, KernelFunction, Mapping,
    Recording, Resources, ThreadResources, Timestamps,
};
pub use traits::{Backend, Compiler, Driver};

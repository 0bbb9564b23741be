//! The one seam between cutset and a device's API.

mod handles;
mod traits;

pub use handles::{
    ArgumentValue, Built, CardId, CommandId, CommandState, DeviceMemory, HostMemory, KernelFunction, Mapping,
    Timestamps,
};
pub use traits::{Backend, Driver};

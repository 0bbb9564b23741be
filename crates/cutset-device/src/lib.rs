//! Devices: finding them, building and launching on them, and doing so in another process.
//!
//! Everything here and in the runtime reaches a device through [`Backend`]. Only [`opencl`] and [`cuda`] know an API.
//!
//! This crate carries out what it is told. It knows nothing of searching, of mapping or of the store.

mod arguments;
pub mod backend;
mod clock;
pub mod cuda;
mod error;
pub mod host;
pub mod lock;
pub mod machine;
pub mod native;
mod notice;
pub mod opencl;
pub mod process;
pub mod rounds;
mod runnable;
pub mod simulated;
mod struct_layout;
mod system;
pub mod worker;

use std::sync::Arc;

pub use backend::{Backend, Driver};
pub use clock::Clock;
pub use error::DeviceError;
pub use notice::Notice;
pub use runnable::{Runnable, Turn};

/// The driver that reaches this machine's devices.
pub fn system_driver() -> Arc<dyn Driver> {
    Arc::new(system::System)
}

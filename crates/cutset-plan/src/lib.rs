//! What a placement needs in order to run: its threads, its buffers, and so its memory.
//!
//! This crate touches no device and knows no solver. The runtime allocates what a [`Layout`] lists, and the mapper's
//! limit is the sum of the same list, so the two cannot disagree.

mod account;
mod dataflow;
pub mod layout;
mod private;
mod relaxation;

pub use account::MemoryAccount;
pub use dataflow::Dataflow;
pub use layout::Layout;
pub use private::PrivateBuffer;

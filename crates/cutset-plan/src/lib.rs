//! What the steps hand to each other: launches, cost graphs, plans, and the one account of memory.
//!
//! This crate touches no device and knows no solver. The runtime allocates what a [`Layout`] lists, and the mapper's
//! limit is the sum of the same list, so the two cannot disagree.

mod account;
pub mod cost_graph;
mod dataflow;
pub mod launch;
pub mod layout;
pub mod plan;
mod private;
mod relaxation;
pub mod timeline;

pub use account::MemoryAccount;
pub use dataflow::Dataflow;
pub use layout::Layout;
pub use private::PrivateBuffer;

//! What the steps hand to each other: launches, cost graphs, plans, and the one account of memory.
//!
//! This crate touches no device and knows no solver. The runtime allocates what a [`PipelineLayout`] lists, and the
//! mapper's limit is the sum of the same list, so the two cannot disagree.

mod account;
pub mod cost_graph;
mod dataflow;
mod device_set;
mod flow;
pub mod ids;
pub mod launch;
pub mod layout;
mod lower_bound;
pub mod plan;
mod planned_devices;
mod private;
pub mod rounds;
pub mod timeline;

pub use account::{MemoryAccount, PlacedStage};
pub use dataflow::Dataflow;
pub use device_set::DeviceSet;
pub use layout::PipelineLayout;
pub use private::PrivateMemory;

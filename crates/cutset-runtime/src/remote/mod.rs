//! Carries out a [`crate::RunRequest`] in a worker process, where a kernel's crash or `printf` cannot reach the user's.

mod protocol;
mod runner;
mod server;

pub use protocol::ROLE;
pub use runner::{RunEvent, Runner};
pub use server::serve;

//! Tuned configurations for the user's own host code: a C header, and lines of compiler options.

mod data;
mod header;
mod options;

pub use data::{Configured, HostCode, HostLoop, ParameterValue, PlacedTask, Port, TunedSize};
pub use header::{HEADER_MARK, Header, RenamedMacro, header};
pub use options::options;

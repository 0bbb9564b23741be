//! From a tuned project to what the user's own host code needs.

mod build_options;
mod driver_names;
mod host_code;

pub use host_code::{header, host_code, placement, tuned_size};

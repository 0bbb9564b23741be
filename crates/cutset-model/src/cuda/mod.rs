//! What is done to the text of a CUDA source.

mod host_code;
mod words;

pub use host_code::without_host_code;
pub(crate) use words::Words;

//! Drafting from CUDA. The source is first put into the words of OpenCL C, line for line, which is what the rest reads.

mod extras;
mod templates;
mod translation;

pub(super) use extras::{Extras, Symbol};
pub(super) use translation::{Translation, translate};

/// What NVRTC defines for a GPU of today.
pub(super) const PREDEFINED: [&str; 4] =
    ["__CUDACC__=1", "__CUDACC_RTC__=1", "__CUDA_ARCH__=800", "__cplusplus=201703L"];

//! What OpenCL C source shows of its kernels' arguments without a compiler. What is in doubt is left unknown.

mod outline;
mod preprocessing;

pub(crate) use outline::{Declaration, Function, Outline};
pub(crate) use preprocessing::Preprocessing;

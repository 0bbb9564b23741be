//! The module `cutset._native`. It passes plain values between Python and the engine, and releases the GIL meanwhile.
//!
//! It knows nothing of numpy, signals or progress bars: the Python package in `python/` does.

mod arrays;
mod calls;
mod errors;
mod options;
mod outline;
mod pipeline;
mod session;
mod source;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::calls::{Device, devices, host, search};
    #[pymodule_export]
    use crate::pipeline::{Pipeline, constants_of_a_plan};
    #[pymodule_export]
    use crate::session::{Findings, Job};
    #[pymodule_export]
    use crate::source::Source;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

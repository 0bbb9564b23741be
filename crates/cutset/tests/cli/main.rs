//! The command line, as a user meets it. These tests run real kernels, and fail without an OpenCL CPU device.

mod awkward_kernels;
mod bundled_models;
mod faults;
mod mapping;
mod pipelines;
mod pruning;
mod stereo;
mod store;
mod streaming;
mod support;

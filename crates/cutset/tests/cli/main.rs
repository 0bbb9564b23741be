//! The command line, as a user meets it. These tests run real kernels, and fail without an OpenCL CPU device.

mod awkward_kernels;
mod bundled_models;
mod cluster;
mod driver_faults;
mod embedding;
mod exports;
mod faults;
mod first_steps;
mod freshness;
mod mapping;
mod memory;
mod pipelines;
mod pruning;
mod random_graphs;
mod rehearsals;
mod released;
mod report;
mod search;
mod session;
mod standard_streams;
mod stereo;
mod store;
mod streaming;
mod support;
mod turns;
mod verdicts;

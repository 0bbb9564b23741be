//! `libcutset`: a [`cutset::Pipeline`] for C. It knows neither a solver nor a store.
//!
//! The comments on public items become those of `include/cutset.h`.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod buffers;
mod pipeline;
mod ports;
mod status;
mod task;

//! The integer programs: which configurations are feasible, and where tasks go.
//!
//! This crate knows neither files nor OpenCL. Its answers are claims: callers check each with an evaluator.

mod callback;
pub mod feasibility;
mod lp_format;
pub mod mapping;
mod program;
mod solve;

pub use program::Program;
pub use solve::{Observer, Outcome, solve_lp_file};

//! The feasible configurations of a space, counted, ranked and sampled without listing them, and explained.
//!
//! This crate sees parameters and rules, never OpenCL.

mod builder;
mod diagram;
mod expansion;
mod index;
mod ordering;
mod questions;

pub use builder::{SpaceError, Summary};
pub use index::Index;
pub use num_bigint::BigUint;
pub use questions::{Extreme, Method, Verdict, conflict, extreme, why};

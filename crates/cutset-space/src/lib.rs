//! The feasible configurations of a space, counted, ranked and sampled without listing them, and explained.
//!
//! This crate sees parameters and rules, never OpenCL.
//!
//! `indexing` takes a space to an [`Index`]. The `builder` splits it into independent groups, `ordering` orders each
//! group's parameters, and `expansion` makes a `diagram` of it. `summary` and `questions` explain the result.

mod allowance;
mod builder;
mod diagram;
mod error;
mod expansion;
mod group;
mod index;
mod indexing;
mod ordering;
mod questions;
mod summary;

pub use error::SpaceError;
pub use index::Index;
pub use num_bigint::BigUint;
pub use questions::{Extreme, Method, Stops, Verdict, conflict, extreme, why};
pub use summary::Summary;

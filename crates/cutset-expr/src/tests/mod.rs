//! Tests of the language as a whole.

mod differential;
mod examples;
mod generator;

//! The mapper against brute force, and against what is known of small graphs.

mod agreement;
mod brute_force;
mod footprints;
mod properties;
mod random_graphs;
mod replicated;
mod requests;
mod trade_offs;

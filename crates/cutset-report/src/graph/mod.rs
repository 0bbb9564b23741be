//! The task graph with its placement, as DOT and as SVG.

mod columns;
mod dot;
mod layout;
mod nodes;
mod routes;
mod svg;

pub use dot::dot;
pub(crate) use nodes::family;
pub(crate) use svg::drawing;
pub use svg::svg;

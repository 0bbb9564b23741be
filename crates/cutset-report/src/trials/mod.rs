//! Every trial, for other programs: as T4 results and as CSV. `--replay` reads both.

mod csv;
mod t4;

pub use csv::csv;
pub use t4::t4;

/// Both formats give times in milliseconds.
fn milliseconds(nanoseconds: f64) -> f64 {
    nanoseconds / 1e6
}

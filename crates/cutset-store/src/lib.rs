//! The results database, and the frozen keys that results are found by. `docs/tuning.md` describes both.
//!
//! The store keeps what it is given. It knows neither how a device is reached nor how a search chooses its trials.

mod database;
mod error;
mod facts;
pub mod keys;
mod measurement;
mod merge;
mod reference;
pub mod statistics;
mod studies;
mod trials;

pub use database::Store;
pub use error::StoreError;
pub use facts::Dated;
pub use measurement::{Measurement, Outcome, TrialDeadlines, WorkerTime};
pub use reference::Reference;
pub use studies::StudyId;
pub use trials::StoredTrial;

#[cfg(test)]
mod tests;

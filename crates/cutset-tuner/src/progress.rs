//! How the tuner tells its caller what is happening. It prints nothing itself.

use crate::trial::Trial;

/// Hears how tuning goes. Searches on different devices report at once.
pub trait Progress: Sync {
    /// A search has begun, with `done` of its `total` trials already in the store.
    fn started(&self, _task: &str, _device: &str, _done: u64, _total: u64) {}
    /// The search on this device has made a trial.
    fn measured(&self, _device: &str, _trial: &Trial) {}
    /// The search on this device has ended.
    fn finished(&self, _device: &str) {}
    /// The user should know of this. The same message may come more than once.
    fn warn(&self, _message: &str) {}
}

impl Progress for () {}

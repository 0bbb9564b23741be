//! The work and the memory that a set of expressions may take together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::limits::{MAX_HELD_IN_ALL, MAX_STEPS_IN_ALL};

/// Counts what all the expressions of one model have taken. A clone shares the counts.
///
/// Each expression has limits of its own, but a model may have many, and repeats some for each task.
#[derive(Debug, Clone, Default)]
pub struct Quota(Arc<Spent>);

#[derive(Debug, Default)]
struct Spent {
    steps: AtomicUsize,
    held: AtomicUsize,
}

impl Quota {
    /// Counts `amount` more values as held in memory, and says which limit is passed if one is.
    pub fn hold(&self, amount: usize) -> Result<(), String> {
        self.0.held.fetch_add(amount.min(MAX_HELD_IN_ALL + 1), Ordering::Relaxed);
        self.check()
    }

    pub fn is_spent(&self) -> bool {
        self.check().is_err()
    }

    /// Counts `steps` more as taken, and says which limit is passed if one is.
    pub fn take_steps(&self, steps: usize) -> Result<(), String> {
        self.0.steps.fetch_add(steps.min(MAX_STEPS_IN_ALL + 1), Ordering::Relaxed);
        self.check()
    }

    fn check(&self) -> Result<(), String> {
        if self.0.held.load(Ordering::Relaxed) > MAX_HELD_IN_ALL {
            return Err(format!("written out, the model passes the limit of {MAX_HELD_IN_ALL} values and operators"));
        }
        if self.0.steps.load(Ordering::Relaxed) > MAX_STEPS_IN_ALL {
            return Err(format!("the model takes more than the limit of {MAX_STEPS_IN_ALL} steps to expand"));
        }
        Ok(())
    }
}

//! Lets a machine find the results for a device that it does not have.
//!
//! A study's key holds the references, and choosing those takes the device. So each tuning leaves a note of its study
//! under a key that has only what the model says.

use cutset_store::{Reference, keys};
use serde::{Deserialize, Serialize};

use super::pool::WorkerPools;
use super::references::References;
use super::target::Target;
use crate::error::TuneError;

/// What a task's results on a device are filed under. The store holds it, so fields may only be added.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct StudyNote {
    /// The study's key by recipe. A task that shares another's tuning has verdicts under it, and no study.
    pub study: String,
    pub reference: Reference,
}

impl StudyNote {
    /// Whether the task, as the model now has it, has been tuned on this device.
    pub fn exists(target: &Target, references: &mut References) -> Result<bool, TuneError> {
        let key = keys::fact::latest_study(references.outline(target.task)?, &target.device.hardware);
        Ok(target.context.store.fact::<Self>(&key)?.is_some())
    }

    /// For a device that is present, this makes the note and leaves it in the store. For any other, it reads the
    /// store's. A task without a reference has none.
    pub fn of<'a>(
        target: &Target<'a>,
        references: &mut References<'a>,
        pools: &mut WorkerPools<'a>,
    ) -> Result<Option<Self>, TuneError> {
        let store = target.context.store;
        let hardware = &target.device.hardware;
        let key = keys::fact::latest_study(references.outline(target.task)?, hardware);
        let stored = store.fact(&key)?;
        if !target.is_present() {
            return Ok(stored);
        }
        let Some(recipe) = references.recipe(target.task, pools)? else { return Ok(None) };
        let note = Self { study: keys::by_recipe(&recipe.key, hardware), reference: recipe.reference };
        if stored.as_ref() != Some(&note) {
            store.remember_device(hardware)?;
            store.set_fact(&key, &note)?;
        }
        Ok(Some(note))
    }
}

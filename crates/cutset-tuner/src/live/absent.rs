//! Results for a device that is not here, from a store that was filled where it is.
//!
//! A recipe holds the references, and choosing those takes the device. So each tuning leaves a note of its study under
//! a key that has only what the model says.

use serde::{Deserialize, Serialize};

use super::Tuner;
use super::job::Job;
use super::ledger::Ledger;
use crate::TuneError;
use crate::store::keys;
use crate::study::Reference;

/// What a task's results on a device are filed under. The store holds it, so fields may only be added.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Note {
    /// The key by recipe. A task that shares another's tuning has verdicts under it, and no study.
    pub study: String,
    pub reference: Reference,
}

impl Tuner<'_> {
    /// For a device that is present, the note is made and left in the store. `None` if the task has no reference.
    pub(super) fn note_of(&mut self, ledger: &Ledger) -> Result<Option<Note>, TuneError> {
        let key = self.note_key(ledger)?;
        let stored = self.store.fact::<Note>(&key)?;
        if !ledger.is_present() {
            return Ok(stored);
        }
        let Some(recipe) = self.recipe(ledger.task)? else { return Ok(None) };
        let hardware = &ledger.device.hardware;
        let note = Note { study: keys::by_recipe(&recipe.key, hardware), reference: recipe.reference };
        if stored.as_ref() != Some(&note) {
            self.store.remember_device(hardware)?;
            self.store.set_fact(&key, &note)?;
        }
        Ok(Some(note))
    }

    pub(super) fn recall(&mut self, job: &mut Job) -> Result<(), TuneError> {
        if let Some(note) = self.note_of(&job.ledger)?
            && let Some(study) = self.store.find_study(&note.study)?
        {
            job.resume(study)?;
            job.reference = note.reference;
        }
        if job.trials.is_empty() && !job.ledger.index.is_empty() {
            let task = &self.model[job.ledger.task].name;
            let device = &job.ledger.device.name;
            self.site.progress.warn(&format!(
                "the store has no result for `{task}`, as the model now has it, on `{device}`, which is not present"
            ));
        }
        Ok(())
    }

    fn note_key(&mut self, ledger: &Ledger) -> Result<String, TuneError> {
        for task in self.upstream(ledger.task, |tuner, task| tuner.truth.outlines.contains_key(&task)) {
            let outline = self.ingredients(task, |tuner, writer| tuner.truth.outlines.get(&writer).cloned())?;
            self.truth.outlines.insert(task, outline.expect("those upstream have outlines"));
        }
        let outline = &self.truth.outlines[&ledger.task];
        Ok(keys::fact::latest_study(outline, &ledger.device.hardware))
    }
}

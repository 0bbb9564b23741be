//! Results for a device that is not here, from a store that was filled where it is.
//!
//! A recipe holds the references, and choosing those takes the device. So each tuning leaves a note of its study under
//! a key that has only what the model says.

use serde::{Deserialize, Serialize};

use super::job::Job;
use super::{Tuner, keys};
use crate::Error;
use crate::store::LATEST_STUDY;
use crate::study::Reference;

/// The store holds it, so fields may only be added.
#[derive(PartialEq, Serialize, Deserialize)]
struct Note {
    study: String,
    reference: Reference,
}

impl Tuner<'_> {
    /// `study` is one of the keys of the job's.
    pub(super) fn leave_note(&mut self, job: &Job, study: &str, reference: &Reference) -> Result<(), Error> {
        let (key, note) = (self.note_key(job)?, Note { study: study.to_owned(), reference: reference.clone() });
        if self.store.fact::<Note>(&key)?.as_ref() != Some(&note) {
            self.store.remember_device(&job.ledger.device.hardware)?;
            self.store.set_fact(&key, &note)?;
        }
        Ok(())
    }

    pub(super) fn recall(&mut self, job: &mut Job) -> Result<(), Error> {
        let key = self.note_key(job)?;
        if let Some(note) = self.store.fact::<Note>(&key)?
            && let Some(study) = self.store.find_study(&note.study)?
        {
            job.resume(study)?;
            job.reference = note.reference;
        }
        if job.trials.is_empty() && !job.ledger.index.is_empty() {
            let (task, device) = (&self.model[job.ledger.task].name, &job.ledger.device.name);
            self.progress.warn(&format!(
                "the store has no result for `{task}`, as the model now has it, on `{device}`, which is not present"
            ));
        }
        Ok(())
    }

    fn note_key(&mut self, job: &Job) -> Result<String, Error> {
        for task in self.upstream(job.ledger.task, |tuner, task| tuner.truth.outlines.contains_key(&task)) {
            let outline = self.ingredients(task, |tuner, writer| tuner.truth.outlines.get(&writer).cloned())?;
            self.truth.outlines.insert(task, outline.expect("those upstream have outlines"));
        }
        Ok(format!("{LATEST_STUDY} {}", keys::by_recipe(&self.truth.outlines[&job.ledger.task], job.ledger.device)))
    }
}

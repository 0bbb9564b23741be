//! What the store knows about placements: each one's rehearsal, and its last run. Without a store it knows nothing.

mod key_v1;

use cutset_model::units::Nanos;
use cutset_plan::plan::Work;
use cutset_report::run::Run;
use cutset_store::Dated;
pub use key_v1::choice as key_of_a_choice;
use serde::{Deserialize, Serialize};

use crate::costs::Costs;
use crate::failure::Failure;
use crate::map::{Mapped, Rehearsal};
use crate::plan;
use crate::tune::TunedProject;

/// The facts about placements of one model at its isolated costs.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub tuned: &'a TunedProject,
    pub costs: &'a Costs,
    /// Whether the user wants everything measured again.
    pub is_fresh: bool,
}

/// The store holds it, so fields may only be added.
#[derive(Serialize, Deserialize)]
struct StoredRehearsal {
    period: Nanos,
    stages: Vec<Work>,
    /// Whether a run has since missed the prediction that it led to.
    #[serde(default)]
    is_expired: bool,
}

impl Records<'_> {
    /// An old rehearsal still serves if the placement cannot be run here, since nothing could replace it.
    pub fn recall_rehearsal(&self, mapped: &Mapped) -> Result<Option<Rehearsal>, Failure> {
        let Some(stored) = self.read_rehearsal(mapped)? else { return Ok(None) };
        let can_be_replaced = plan::require_runnable(&self.tuned.project, mapped.placement()).is_ok();
        let is_outdated = can_be_replaced && (self.is_fresh || stored.has_expired());
        if is_outdated || stored.value.is_expired {
            return Ok(None);
        }
        Ok(Some(Rehearsal { period: stored.value.period, stages: stored.value.stages }))
    }

    pub fn remember_rehearsal(&self, mapped: &Mapped, rehearsal: &Rehearsal) -> Result<(), Failure> {
        let stored = StoredRehearsal { period: rehearsal.period, stages: rehearsal.stages.clone(), is_expired: false };
        self.write_rehearsal(mapped, &stored)
    }

    pub fn expire_rehearsal(&self, mapped: &Mapped) -> Result<(), Failure> {
        let Some(stored) = self.read_rehearsal(mapped)? else { return Ok(()) };
        self.write_rehearsal(mapped, &StoredRehearsal { is_expired: true, ..stored.value })
    }

    /// Keeps a run for a later report, in place of the placement's last one.
    pub fn remember_run(&self, mapped: &Mapped, run: &Run) -> Result<(), Failure> {
        let Some(store) = &self.tuned.store else { return Ok(()) };
        let key = key_v1::last_run(&self.tuned.project, self.costs, mapped);
        Ok(store.set_fact(&key, &(run, &run.timeline))?)
    }

    pub fn recall_run(&self, mapped: &Mapped) -> Result<Option<Run>, Failure> {
        let Some(store) = self.tuned.store.as_ref().filter(|_| !self.is_fresh) else { return Ok(None) };
        let stored = store.fact(&key_v1::last_run(&self.tuned.project, self.costs, mapped))?;
        Ok(stored.map(|(run, timeline)| Run { timeline, ..run }))
    }

    fn read_rehearsal(&self, mapped: &Mapped) -> Result<Option<Dated<StoredRehearsal>>, Failure> {
        let Some(store) = &self.tuned.store else { return Ok(None) };
        Ok(store.dated_fact(&key_v1::rehearsal(&self.tuned.project, self.costs, mapped))?)
    }

    fn write_rehearsal(&self, mapped: &Mapped, stored: &StoredRehearsal) -> Result<(), Failure> {
        let Some(store) = &self.tuned.store else { return Ok(()) };
        Ok(store.set_dated_fact(&key_v1::rehearsal(&self.tuned.project, self.costs, mapped), stored)?)
    }
}

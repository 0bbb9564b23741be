//! What the store knows about placements. No other file reads or writes a rehearsal there.

use cutset_model::units::Nanos;
use cutset_plan::MemoryAccount;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::plan::Work;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Rehearsal, key_v1};
use crate::failure::Failure;
use crate::project::Project;
use crate::steps::map::Mapped;
use crate::steps::tune::Tuned;

const REHEARSAL: &str = "rehearsal";

/// The facts about placements of one model at its isolated costs. Without a store there are none.
pub struct Records<'a> {
    pub(super) project: &'a Project,
    pub(super) tuned: &'a Tuned,
    pub(super) isolated: &'a CostGraph,
    pub(super) memory: &'a MemoryAccount,
}

/// The store holds it, so fields may only be added.
#[derive(Serialize, Deserialize)]
struct StoredRehearsal {
    period: Nanos,
    stages: Vec<Work>,
    #[serde(default)]
    is_expired: bool,
}

impl Records<'_> {
    pub(super) fn recall_rehearsal(&self, mapped: &Mapped) -> Result<Option<Rehearsal>, Failure> {
        let stored = self.read_rehearsal(mapped)?.filter(|stored| !stored.is_expired);
        Ok(stored.map(|stored| Rehearsal { period: stored.period, stages: stored.stages }))
    }

    pub(super) fn remember_rehearsal(&self, mapped: &Mapped, rehearsal: &Rehearsal) -> Result<(), Failure> {
        let stored = StoredRehearsal { period: rehearsal.period, stages: rehearsal.stages.clone(), is_expired: false };
        self.write_rehearsal(mapped, &stored)
    }

    pub(super) fn expire_rehearsal(&self, mapped: &Mapped) -> Result<(), Failure> {
        match self.read_rehearsal(mapped)? {
            Some(stored) => self.write_rehearsal(mapped, &StoredRehearsal { is_expired: true, ..stored }),
            None => Ok(()),
        }
    }

    fn read_rehearsal(&self, mapped: &Mapped) -> Result<Option<StoredRehearsal>, Failure> {
        self.recall(REHEARSAL, mapped)
    }

    fn write_rehearsal(&self, mapped: &Mapped, stored: &StoredRehearsal) -> Result<(), Failure> {
        self.remember(REHEARSAL, mapped, stored)
    }

    /// It replaces what the store has of this kind for this placement.
    pub fn remember(&self, kind: &str, mapped: &Mapped, fact: &impl Serialize) -> Result<(), Failure> {
        let Some(store) = &self.tuned.store else { return Ok(()) };
        Ok(store.set_fact(&self.key(kind, mapped), fact)?)
    }

    pub fn recall<T: DeserializeOwned>(&self, kind: &str, mapped: &Mapped) -> Result<Option<T>, Failure> {
        let Some(store) = &self.tuned.store else { return Ok(None) };
        Ok(store.fact(&self.key(kind, mapped))?)
    }

    fn key(&self, kind: &str, mapped: &Mapped) -> String {
        format!("{kind} {}", key_v1::digest(self.project, self.isolated, self.memory, mapped))
    }
}

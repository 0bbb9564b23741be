//! A choice as the store keeps it, so that `map`, `run` and `export` agree and only the first of them takes the time.

use cutset_mapper::Placement;
use cutset_plan::ids::DeviceId;
use cutset_report::map::ShapeSummary;
use cutset_store::Store;
use serde::{Deserialize, Serialize};

use super::shape::Shape;
use crate::failure::Failure;
use crate::map::Pace;

/// Fields may only be added. One that a run has expired is stored as `null`.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredChoice {
    pub shape: Shape,
    /// At these, the placement has the period that was measured.
    pub paces: Vec<Pace>,
    pub devices: Vec<DeviceId>,
    pub teams: Vec<Vec<DeviceId>>,
    pub shapes: Vec<ShapeSummary>,
    /// A noisy choice is not stored.
    #[serde(skip)]
    pub is_noisy: bool,
}

impl StoredChoice {
    pub fn recall(store: &Store, key: &str) -> Result<Option<Self>, Failure> {
        let stored = store.dated_fact::<Option<Self>>(key)?;
        Ok(stored.filter(|stored| !stored.has_expired()).and_then(|stored| stored.value))
    }

    pub fn remember(&self, store: &Store, key: &str) -> Result<(), Failure> {
        Ok(store.set_dated_fact(key, &Some(self))?)
    }

    pub fn placement(&self) -> Placement {
        let teams = self.teams.iter().map(|team| team.iter().copied().collect()).collect();
        Placement { teams, ..Placement::unscheduled(self.devices.clone().into()) }
    }
}

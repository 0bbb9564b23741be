//! Saves and reads facts: the values that the store keeps beside its trials, each as JSON under a key.

use std::time::{Duration, SystemTime};

use cutset_model::device::Hardware;
use rusqlite::OptionalExtension;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::database::{Store, from_json, to_json};
use crate::error::StoreError;
use crate::keys::fact::{self, DEVICE};

/// Copy and launch times follow the machine's state, such as its link speed and clocks, which no key can hold.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

impl Store {
    /// Returns the fact that has this key.
    pub fn fact<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        self.with_connection(|connection| {
            connection.query_row("SELECT value FROM facts WHERE key = ?", [key], |row| from_json(row, 0)).optional()
        })
    }

    /// Adds a fact, or replaces the one with this key.
    pub fn set_fact(&self, key: &str, value: &impl Serialize) -> Result<(), StoreError> {
        const REPLACE: &str = "INSERT OR REPLACE INTO facts VALUES (?, ?)";
        self.with_connection(|connection| connection.execute(REPLACE, [key, &to_json(value)]))?;
        Ok(())
    }

    /// Returns a measured fact with its date. One that was stored without a date is as old as the oldest trial.
    pub fn dated_fact<T: DeserializeOwned>(&self, key: &str) -> Result<Option<Dated<T>>, StoreError> {
        if let Some(dated) = self.fact(&fact::dated(key))? {
            return Ok(Some(dated));
        }
        let Some(value) = self.fact(key)? else { return Ok(None) };
        let oldest: Option<i64> = self.with_connection(|connection| {
            connection.query_row("SELECT unixepoch(min(saved_at)) FROM trials", [], |row| row.get(0))
        })?;
        Ok(Some(Dated { at: oldest.unwrap_or(0) as u64, value }))
    }

    /// Saves a fact that was measured just now.
    pub fn set_dated_fact(&self, key: &str, value: &impl Serialize) -> Result<(), StoreError> {
        self.set_fact(&fact::dated(key), &Dated { at: now(), value })
    }

    /// Returns the devices that something was tuned on.
    pub fn devices(&self) -> Result<Vec<Hardware>, StoreError> {
        let select = format!("SELECT value FROM facts WHERE key LIKE '{DEVICE} %' ORDER BY key");
        self.with_connection(|connection| {
            connection.prepare(&select)?.query_map([], |row| from_json(row, 0))?.collect()
        })
    }

    /// Saves a device's description, so that its results can be used where it is not present.
    pub fn remember_device(&self, hardware: &Hardware) -> Result<(), StoreError> {
        // Only some models ask for the images, and the description is the same for all.
        let mut described = hardware.clone();
        described.limits.images = None;
        self.set_fact(&fact::device(hardware), &described)
    }
}

/// A fact with the time at which it was measured. The store holds it as JSON, so fields may only be added.
#[derive(Debug, Serialize, Deserialize)]
pub struct Dated<T> {
    /// The seconds since 1970.
    at: u64,
    pub value: T,
}

impl<T> Dated<T> {
    /// Whether the fact is old enough to be measured again.
    pub fn has_expired(&self) -> bool {
        now().abs_diff(self.at) > MAX_AGE.as_secs()
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

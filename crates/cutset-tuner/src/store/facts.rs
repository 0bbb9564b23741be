//! Values that the store keeps beside its trials, each under a key.

use std::time::{Duration, SystemTime};

use rusqlite::OptionalExtension;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Store, StoreError, json, parse};

/// The start of the key of a fact that has a date.
pub(super) const DATED: &str = "dated";

/// Copy and launch times follow the machine's state, such as its link speed and clocks, which no key can hold.
const SHELF_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

/// A measured fact. The store holds it, so fields may only be added.
#[derive(Debug, Serialize, Deserialize)]
pub struct Dated<T> {
    /// In seconds since 1970.
    at: u64,
    pub value: T,
}

impl<T> Dated<T> {
    pub fn has_expired(&self) -> bool {
        now().abs_diff(self.at) > SHELF_LIFE.as_secs()
    }
}

impl Store {
    pub fn fact<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        self.with(|connection| {
            connection.query_row("SELECT value FROM facts WHERE key = ?", [key], |row| parse(row, 0)).optional()
        })
    }

    pub fn set_fact(&self, key: &str, value: &impl Serialize) -> Result<(), StoreError> {
        self.with(|connection| {
            connection.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [key, &json(value)]).map(drop)
        })
    }

    /// A fact that was stored without a date counts as being as old as the store's oldest trial.
    pub fn dated_fact<T: DeserializeOwned>(&self, key: &str) -> Result<Option<Dated<T>>, StoreError> {
        if let Some(dated) = self.fact(&format!("{DATED} {key}"))? {
            return Ok(Some(dated));
        }
        let Some(value) = self.fact(key)? else { return Ok(None) };
        let oldest: Option<i64> = self.with(|connection| {
            connection.query_row("SELECT unixepoch(min(saved_at)) FROM trials", [], |row| row.get(0))
        })?;
        Ok(Some(Dated { at: oldest.unwrap_or(0) as u64, value }))
    }

    pub fn set_dated_fact(&self, key: &str, value: &impl Serialize) -> Result<(), StoreError> {
        self.set_fact(&format!("{DATED} {key}"), &Dated { at: now(), value })
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

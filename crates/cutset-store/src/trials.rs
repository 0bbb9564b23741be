//! Saves and reads the trials of a study.

use cutset_model::space::Settings;
use rusqlite::{Row, params};

use crate::database::{Store, from_json, to_json};
use crate::error::StoreError;
use crate::measurement::Measurement;
use crate::studies::StudyId;

/// One configuration and its measurement, as a study holds them.
pub struct StoredTrial {
    /// The trial's identity within its study, from [`crate::keys::trial`].
    pub key: String,
    pub settings: Settings,
    pub measurement: Measurement,
}

impl Store {
    /// Returns a study's trials, in the order in which they were first saved.
    pub fn trials(&self, study: StudyId) -> Result<Vec<StoredTrial>, StoreError> {
        const SELECT: &str = "SELECT key, config, measurement FROM trials WHERE study = ? ORDER BY id";
        let read = |row: &Row| {
            Ok(StoredTrial { key: row.get(0)?, settings: from_json(row, 1)?, measurement: from_json(row, 2)? })
        };
        self.with_connection(|connection| connection.prepare(SELECT)?.query_map([study.0], read)?.collect())
    }

    /// Adds a trial, or replaces the one with its key. Once this returns, it survives a crash or a power cut.
    pub fn save(&self, study: StudyId, trial: &StoredTrial, seed: u64) -> Result<(), StoreError> {
        const UPSERT: &str = "
            INSERT INTO trials (study, key, config, outcome, time_ns, measurement, seed) VALUES (?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (study, key) DO UPDATE SET
                outcome = excluded.outcome, time_ns = excluded.time_ns, measurement = excluded.measurement,
                saved_at = CURRENT_TIMESTAMP";
        let StoredTrial { key, settings, measurement } = trial;
        let outcome = measurement.outcome.to_string();
        let time = measurement.time().map(|time| time as i64);
        let row = params![study.0, key, to_json(settings), outcome, time, to_json(measurement), seed.to_string()];
        self.with_connection(|connection| connection.execute(UPSERT, row))?;
        Ok(())
    }

    /// Sets trials aside, so that they are measured again. The store keeps only the latest retired trial of each key.
    pub fn retire(&self, study: StudyId, keys: &[String]) -> Result<(), StoreError> {
        const RETIRE: &str = "UPDATE OR REPLACE trials SET key = 'retired ' || key WHERE study = ? AND key = ?";
        self.in_transaction(|transaction| {
            for key in keys {
                transaction.execute(RETIRE, params![study.0, key])?;
            }
            Ok(())
        })
    }
}

//! The results database. `docs/tuning.md` describes the format and the keys.
//!
//! It uses SQLite's rollback journal, since a write-ahead log does not work on the network file systems of clusters.

mod facts;
pub(crate) mod keys;
mod merge;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cutset_model::device::Hardware;
use cutset_model::space::Settings;
pub use facts::Dated;
pub(crate) use merge::LATEST_STUDY;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::measurement::Measurement;

/// "CUTS".
const APPLICATION_ID: i64 = 0x4355_5453;
const SCHEMA_VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE studies (id INTEGER PRIMARY KEY, kernel TEXT NOT NULL, device TEXT NOT NULL, settled TEXT);
    CREATE TABLE study_keys (key TEXT PRIMARY KEY, study INTEGER NOT NULL REFERENCES studies);
    CREATE TABLE trials (
        id INTEGER PRIMARY KEY,
        study INTEGER NOT NULL REFERENCES studies,
        key TEXT NOT NULL,
        config TEXT NOT NULL,
        outcome TEXT NOT NULL,
        time_ns INTEGER,
        measurement TEXT NOT NULL,
        seed TEXT NOT NULL,
        saved_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        UNIQUE (study, key)
    );
    CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
";

pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The file is not one that this cutset may touch.
    #[error("the store {} {reason}. It was left as it is; name another with --store", path.display())]
    Refused { path: PathBuf, reason: String },
    #[error("cannot use the store {}: {cause}. The results saved so far are safe", path.display())]
    Unusable { path: PathBuf, cause: String },
    #[error("there is no store {}", .0.display())]
    Missing(PathBuf),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct StudyId(i64);

pub(crate) struct StoredTrial {
    pub key: String,
    pub settings: Settings,
    pub measurement: Measurement,
}

impl Store {
    /// Creates the file and its folder if need be.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let unusable = |cause: String| StoreError::Unusable { path: path.to_owned(), cause };
        if path.is_dir() {
            return Err(StoreError::Refused { path: path.to_owned(), reason: "is a folder".into() });
        }
        // SQLite gives a relative name such as `:memory:` or `file:x` a meaning of its own.
        let absolute = std::path::absolute(path).map_err(|error| unusable(error.to_string()))?;
        absolute.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|error| unusable(error.to_string()))?;
        let connection = Connection::open(absolute).map_err(|error| unusable(error.to_string()))?;
        let store = Self { path: path.to_owned(), connection: Mutex::new(connection) };
        let objection = store.with(|connection| {
            connection.busy_timeout(Duration::from_secs(60))?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let number = |query: &str| transaction.query_row(query, [], |row| row.get::<_, i64>(0));
            match (
                number("PRAGMA application_id")?,
                number("PRAGMA user_version")?,
                number("SELECT count(*) FROM sqlite_master")?,
            ) {
                (0, 0, 0) => {
                    transaction.execute_batch(&format!(
                        "{SCHEMA} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};"
                    ))?;
                    transaction.commit().map(|()| None)
                }
                (APPLICATION_ID, SCHEMA_VERSION, _) => {
                    let verdict: String = transaction.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
                    Ok((verdict != "ok").then(|| format!("is damaged ({})", verdict.replace('\n', " "))))
                }
                (APPLICATION_ID, newer, _) => {
                    Ok(Some(format!("has schema version {newer}, and this cutset knows {SCHEMA_VERSION}")))
                }
                _ => Ok(Some("is another program's database".into())),
            }
        })?;
        objection.map_or(Ok(store), |reason| Err(StoreError::Refused { path: path.to_owned(), reason }))
    }

    /// For a store that is only read from, where a new one would hide a slip in the name.
    pub fn open_existing(path: &Path) -> Result<Self, StoreError> {
        if path.exists() { Self::open(path) } else { Err(StoreError::Missing(path.to_owned())) }
    }

    pub(crate) fn find_study(&self, key: &str) -> Result<Option<StudyId>, StoreError> {
        self.with(|connection| study_with(connection, key))
    }

    /// The study that has one of `keys`, or else a new one. From now on it has all of them.
    pub(crate) fn open_study(&self, keys: &[&str], kernel: &str, device: &str) -> Result<StudyId, StoreError> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let id = open_study(&transaction, keys, kernel, device)?;
            transaction.commit().map(|()| id)
        })
    }

    /// The latest studies of kernels of this name, the newest first.
    pub(crate) fn studies_of(&self, kernel: &str, most: u32) -> Result<Vec<StudyId>, StoreError> {
        self.with(|connection| {
            let mut query = connection.prepare("SELECT id FROM studies WHERE kernel = ? ORDER BY id DESC LIMIT ?")?;
            query.query_map(params![kernel, most], |row| row.get(0).map(StudyId))?.collect()
        })
    }

    /// Those that something was tuned on.
    pub fn devices(&self) -> Result<Vec<Hardware>, StoreError> {
        self.with(|connection| {
            let mut query = connection.prepare("SELECT value FROM facts WHERE key LIKE 'device %' ORDER BY key")?;
            query.query_map([], |row| parse(row, 0))?.collect()
        })
    }

    pub(crate) fn remember_device(&self, hardware: &Hardware) -> Result<(), StoreError> {
        self.set_fact(&format!("device {}", hardware.identity()), hardware)
    }

    /// In the order in which they were first saved.
    pub(crate) fn trials(&self, study: StudyId) -> Result<Vec<StoredTrial>, StoreError> {
        self.with(|connection| {
            let mut query =
                connection.prepare("SELECT key, config, measurement FROM trials WHERE study = ? ORDER BY id")?;
            query
                .query_map([study.0], |row| {
                    Ok(StoredTrial { key: row.get(0)?, settings: parse(row, 1)?, measurement: parse(row, 2)? })
                })?
                .collect()
        })
    }

    /// Once this returns, the trial survives a crash or a power cut.
    pub(crate) fn save(&self, study: StudyId, trial: &StoredTrial, seed: u64) -> Result<(), StoreError> {
        const UPSERT: &str = "
            INSERT INTO trials (study, key, config, outcome, time_ns, measurement, seed) VALUES (?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (study, key) DO UPDATE SET
                outcome = excluded.outcome, time_ns = excluded.time_ns, measurement = excluded.measurement, saved_at = CURRENT_TIMESTAMP";
        let StoredTrial { key, settings, measurement } = trial;
        let (outcome, time) = (measurement.outcome.to_string(), measurement.time().map(|time| time as i64));
        let row = params![study.0, key, json(settings), outcome, time, json(measurement), seed.to_string()];
        self.with(|connection| connection.execute(UPSERT, row).map(drop))
    }

    /// Sets trials aside, so that they are measured again. They stay in the store, until the next that replaces them
    /// is set aside in its turn.
    pub(crate) fn retire(&self, study: StudyId, keys: &[String]) -> Result<(), StoreError> {
        const RETIRE: &str = "UPDATE OR REPLACE trials SET key = 'retired ' || key WHERE study = ? AND key = ?";
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for key in keys {
                transaction.execute(RETIRE, params![study.0, key])?;
            }
            transaction.commit()
        })
    }

    /// The digest of the trials that the study had when its finalists were last compared.
    pub(crate) fn settled(&self, study: StudyId) -> Result<Option<String>, StoreError> {
        self.with(|connection| {
            connection.query_row("SELECT settled FROM studies WHERE id = ?", [study.0], |row| row.get(0))
        })
    }

    pub(crate) fn settle(&self, study: StudyId, digest: &str) -> Result<(), StoreError> {
        self.with(|connection| {
            connection.execute("UPDATE studies SET settled = ? WHERE id = ?", params![digest, study.0]).map(drop)
        })
    }

    fn with<T>(&self, action: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        action(&mut self.connection.lock().unwrap_or_else(PoisonError::into_inner)).map_err(|error| {
            let (path, code) = (self.path.clone(), error.sqlite_error_code());
            // `Unknown` is how a missing table shows, and no code at all is a row that cannot be read.
            match code {
                None | Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) => {
                    StoreError::Refused { path, reason: format!("is damaged, or not a store ({error})") }
                }
                _ => StoreError::Unusable { path, cause: error.to_string() },
            }
        })
    }
}

fn open_study(connection: &Connection, keys: &[&str], kernel: &str, device: &str) -> rusqlite::Result<StudyId> {
    let id = match keys.iter().find_map(|key| study_with(connection, key).transpose()) {
        Some(found) => found?.0,
        None => connection.query_row(
            "INSERT INTO studies (kernel, device) VALUES (?, ?) RETURNING id",
            [kernel, device],
            |row| row.get(0),
        )?,
    };
    keys.iter().try_for_each(|key| {
        connection.execute("INSERT OR IGNORE INTO study_keys VALUES (?, ?)", params![key, id]).map(drop)
    })?;
    Ok(StudyId(id))
}

fn study_with(connection: &Connection, key: &str) -> rusqlite::Result<Option<StudyId>> {
    connection.query_row("SELECT study FROM study_keys WHERE key = ?", [key], |row| row.get(0).map(StudyId)).optional()
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have string keys")
}

fn parse<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    let unreadable =
        |error| rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, Box::new(error));
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trial(number: usize) -> StoredTrial {
        let measurement = Measurement { samples: vec![5, 6, 7], log: "x".repeat(500), ..Measurement::default() };
        StoredTrial { key: number.to_string(), settings: Settings::new(), measurement }
    }

    fn filled(path: &Path) -> (Store, StudyId) {
        let store = Store::open(path).unwrap();
        let study = store.open_study(&["key"], "kernel", "device").unwrap();
        (0..20).for_each(|number| store.save(study, &trial(number), 0).unwrap());
        (store, study)
    }

    fn assert_refused_and_untouched(spoil: impl Fn(&Path), reason: &str) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("results.db");
        filled(&path);
        spoil(&path);
        let before = std::fs::read(&path).unwrap();
        let error = Store::open(&path).err().unwrap();
        assert!(matches!(error, StoreError::Refused { .. }) && error.to_string().contains(reason), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }

    #[test]
    fn a_newer_foreign_or_damaged_store_is_refused_and_left_alone() {
        let run = |sql: &'static str| move |path: &Path| Connection::open(path).unwrap().execute_batch(sql).unwrap();
        assert_refused_and_untouched(run("PRAGMA user_version = 2"), "schema version 2");
        assert_refused_and_untouched(run("PRAGMA application_id = 7"), "another program's");
        assert_refused_and_untouched(|path| std::fs::write(path, "my notes, not a database").unwrap(), "damaged");
        assert_refused_and_untouched(
            |path| std::fs::write(path, &std::fs::read(path).unwrap()[..20_000]).unwrap(),
            "damaged",
        );
    }

    #[test]
    fn a_full_disk_loses_nothing_that_was_saved() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("results.db");
        let (store, study) = filled(&path);
        store.with(|connection| connection.execute_batch("PRAGMA max_page_count = 1")).unwrap();
        let (saved, error) =
            (20..).find_map(|number| Some((number, store.save(study, &trial(number), 0).err()?))).unwrap();
        assert!(matches!(error, StoreError::Unusable { .. }) && error.to_string().contains("full"), "{error}");
        assert_eq!(Store::open(&path).unwrap().trials(study).unwrap().len(), saved);
    }

    #[test]
    fn a_study_is_found_by_any_of_its_keys() {
        let folder = tempfile::tempdir().unwrap();
        let (store, study) = filled(&folder.path().join("results.db"));
        assert_eq!(store.open_study(&["new", "key"], "", "").unwrap(), study);
        assert_eq!((store.find_study("new").unwrap(), store.find_study("other").unwrap()), (Some(study), None));
    }
}

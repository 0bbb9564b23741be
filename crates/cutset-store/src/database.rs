//! Opens the SQLite file, checks its schema, and lends its connection to the rest of the crate.
//!
//! The file uses SQLite's rollback journal, since a write-ahead log does not work on the network file systems of
//! clusters.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::types::Type;
use rusqlite::{Connection, Row, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::StoreError;

/// The letters "CUTS", which mark a SQLite file as a store.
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
/// How long a statement waits for another process that is writing to the same file.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// An open results database. Threads and processes may share one.
pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl Store {
    /// Opens the store, and creates the file and its folder if need be.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        if path.is_dir() {
            return Err(StoreError::refused(path, "is a folder"));
        }
        // SQLite gives a relative name such as `:memory:` or `file:x` a meaning of its own.
        let absolute = std::path::absolute(path).map_err(|error| StoreError::unusable(path, error))?;
        if let Some(folder) = absolute.parent() {
            std::fs::create_dir_all(folder).map_err(|error| StoreError::unusable(path, error))?;
        }
        let connection = Connection::open(absolute).map_err(|error| StoreError::unusable(path, error))?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(|error| StoreError::from_sqlite(path, error))?;

        let store = Self { path: path.to_owned(), connection: Mutex::new(connection) };
        match store.in_transaction(prepare_schema)? {
            None => Ok(store),
            Some(objection) => Err(StoreError::refused(path, objection)),
        }
    }

    /// Opens a store that is only read from, where a new one would hide a slip in the name.
    pub fn open_existing(path: &Path) -> Result<Self, StoreError> {
        if path.exists() { Self::open(path) } else { Err(StoreError::Missing(path.to_owned())) }
    }

    /// Runs statements that each commit by themselves.
    pub(crate) fn with_connection<T>(
        &self,
        action: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        action(&mut self.connection.lock()).map_err(|error| StoreError::from_sqlite(&self.path, error))
    }

    /// Runs statements that commit together or not at all. No other process writes meanwhile.
    pub(crate) fn in_transaction<T>(
        &self,
        action: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.with_connection(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = action(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }
}

/// Gives an empty file the schema. For any other file, returns what is wrong with it, if anything is.
fn prepare_schema(connection: &Connection) -> rusqlite::Result<Option<String>> {
    let number = |query: &str| connection.query_row(query, [], |row| row.get::<_, i64>(0));
    let application = number("PRAGMA application_id")?;
    let version = number("PRAGMA user_version")?;
    let tables = number("SELECT count(*) FROM sqlite_master")?;

    if application == 0 && version == 0 && tables == 0 {
        connection.execute_batch(&format!(
            "{SCHEMA} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};"
        ))?;
        return Ok(None);
    }
    if application != APPLICATION_ID {
        return Ok(Some("is another program's database".into()));
    }
    if version != SCHEMA_VERSION {
        return Ok(Some(format!("has schema version {version}, and this cutset knows {SCHEMA_VERSION}")));
    }
    let integrity: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    Ok((integrity != "ok").then(|| format!("is damaged ({})", integrity.replace('\n', " "))))
}

/// Spells a value for a column that holds JSON.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have string keys")
}

/// Reads a column that holds JSON.
pub(crate) fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let text: String = row.get(column)?;
    serde_json::from_str(&text)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

//! Finds and creates studies. A study holds the trials of one kernel at one size on one kind of device.

use rusqlite::{Connection, OptionalExtension, params};

use crate::database::Store;
use crate::error::StoreError;

/// A study's row in one store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StudyId(pub(crate) i64);

impl Store {
    /// Returns the study that has this key.
    pub fn find_study(&self, key: &str) -> Result<Option<StudyId>, StoreError> {
        self.with_connection(|connection| find(connection, key))
    }

    /// Returns the study that has one of `keys`, or else a new one. From now on it has all of them.
    pub fn open_study(&self, keys: &[&str], kernel: &str, device: &str) -> Result<StudyId, StoreError> {
        self.in_transaction(|transaction| find_or_create(transaction, keys, kernel, device))
    }

    /// Returns the latest studies of kernels of this name, the newest first.
    pub fn studies_of(&self, kernel: &str, most: u32) -> Result<Vec<StudyId>, StoreError> {
        self.with_connection(|connection| {
            let mut query = connection.prepare("SELECT id FROM studies WHERE kernel = ? ORDER BY id DESC LIMIT ?")?;
            query.query_map(params![kernel, most], |row| row.get(0).map(StudyId))?.collect()
        })
    }

    /// Returns the digest of the trials that the study had when its finalists were last compared.
    pub fn settled(&self, study: StudyId) -> Result<Option<String>, StoreError> {
        self.with_connection(|connection| {
            connection.query_row("SELECT settled FROM studies WHERE id = ?", [study.0], |row| row.get(0))
        })
    }

    /// Notes that the finalists were compared when the study's trials had this digest.
    pub fn settle(&self, study: StudyId, digest: &str) -> Result<(), StoreError> {
        self.with_connection(|connection| {
            connection.execute("UPDATE studies SET settled = ? WHERE id = ?", params![digest, study.0])?;
            Ok(())
        })
    }
}

/// Does the work of [`Store::open_study`] inside the caller's transaction.
pub(crate) fn find_or_create(
    connection: &Connection,
    keys: &[&str],
    kernel: &str,
    device: &str,
) -> rusqlite::Result<StudyId> {
    const CREATE: &str = "INSERT INTO studies (kernel, device) VALUES (?, ?) RETURNING id";
    let study = match find_any(connection, keys)? {
        Some(study) => study,
        None => StudyId(connection.query_row(CREATE, [kernel, device], |row| row.get(0))?),
    };
    for key in keys {
        connection.execute("INSERT OR IGNORE INTO study_keys VALUES (?, ?)", params![key, study.0])?;
    }
    Ok(study)
}

fn find_any(connection: &Connection, keys: &[&str]) -> rusqlite::Result<Option<StudyId>> {
    for key in keys {
        if let Some(study) = find(connection, key)? {
            return Ok(Some(study));
        }
    }
    Ok(None)
}

fn find(connection: &Connection, key: &str) -> rusqlite::Result<Option<StudyId>> {
    connection.query_row("SELECT study FROM study_keys WHERE key = ?", [key], |row| row.get(0).map(StudyId)).optional()
}

//! The ways in which using a store can fail.

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

/// Why a store cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The file is not one that this cutset may touch.
    #[error("the store {} {reason}. It was left as it is; name another with --store", path.display())]
    Refused { path: PathBuf, reason: String },
    /// The machine failed, as when its disk is full.
    #[error("cannot use the store {}: {cause}. The results saved so far are safe", path.display())]
    Unusable { path: PathBuf, cause: String },
    /// A store that is only read from does not exist.
    #[error("there is no store {}", .0.display())]
    Missing(PathBuf),
}

impl StoreError {
    pub(crate) fn refused(path: &Path, reason: impl Into<String>) -> Self {
        Self::Refused { path: path.to_owned(), reason: reason.into() }
    }

    pub(crate) fn unusable(path: &Path, cause: impl std::error::Error) -> Self {
        Self::Unusable { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Blames an error of SQLite on the file or on the machine.
    pub(crate) fn from_sqlite(path: &Path, error: rusqlite::Error) -> Self {
        // `Unknown` is how a missing table shows, and no code at all is a row that cannot be read.
        match error.sqlite_error_code() {
            None | Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) => {
                Self::refused(path, format!("is damaged, or not a store ({error})"))
            }
            Some(_) => Self::unusable(path, error),
        }
    }
}

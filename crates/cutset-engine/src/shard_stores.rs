//! Where the shards of a tuning keep their results until they are merged.

use std::path::{Path, PathBuf};

/// The names of the shards' stores. `results.db` gives `results.shard-3-of-8.db`.
pub struct ShardStores {
    pub before_number: String,
    pub after_number: String,
}

impl ShardStores {
    pub fn of(store: &Path, count: u64) -> Self {
        let extension = store.extension().map(|extension| format!(".{}", extension.to_string_lossy()));
        Self {
            before_number: format!("{}.shard-", store.with_extension("").display()),
            after_number: format!("-of-{count}{}", extension.unwrap_or_default()),
        }
    }

    pub fn path(&self, index: u64) -> PathBuf {
        format!("{}{index}{}", self.before_number, self.after_number).into()
    }
}

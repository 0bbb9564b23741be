//! What the reader of a JSON recording must know about one format.

use cutset_store::WorkerTime;
use serde_json::Value as Json;

use crate::recording::notes::Notes;
use crate::recording::row::RowResult;

/// Reads the entries of one format. An error is the end of a sentence about the entry, such as "has no `Status`".
pub(super) trait Format: Send + Sync {
    /// Returns the fields beside the entries that are read, or that only describe where the file came from.
    fn known_fields(&self) -> &'static [&'static str];

    /// Returns an entry's configuration.
    fn settings<'a>(&'a self, entry: &'a Json) -> Result<Vec<Setting<'a>>, String>;

    /// Returns how an entry's configuration did.
    fn result<'a>(&'a self, entry: &'a Json) -> Result<RowResult<'a>, String>;

    /// Returns what the entry's trial took its tuner.
    fn spent(&self, _entry: &Json) -> WorkerTime {
        WorkerTime::default()
    }

    /// Returns the metric that the file's tuner searched for, if the file or its first entry says.
    fn objective(&self, _first_entry: &Json) -> Option<String> {
        None
    }

    /// Notes what had to be assumed about the whole file.
    fn add_remarks(&self, _first_entry: &Json, _notes: &mut Notes) {}
}

/// One parameter's value in an entry.
pub(super) struct Setting<'a> {
    pub name: &'a str,
    pub value: &'a Json,
}

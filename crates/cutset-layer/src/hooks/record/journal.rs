//! Writes records and contents to the disk at once, so that a crash loses none.

use std::fs::File;
use std::io::{self, Write};

use crate::counters::Counter;
use crate::hooks::state;
use crate::settings::Recording;
use crate::trace::{Blob, MAX_RECORDS, RECORDS_FILE, Record};
use crate::wire::Wire;

pub fn settings() -> &'static Recording {
    state::recording().expect("these hooks are installed only to record")
}

pub fn is_full() -> bool {
    state::counters().get(Counter::Records) >= MAX_RECORDS
}

/// The file is opened each time, since a program may close files that are not its own.
pub fn append(record: &Record) {
    state::counters().add(Counter::Records, 1);
    let file = File::options().append(true).open(settings().folder.join(RECORDS_FILE));
    note_failure(file.and_then(|mut file| file.write_all(&record.to_bytes())));
}

/// `None` if it could not be written.
pub fn store(contents: &[u8]) -> Option<Blob> {
    let blob = Blob::of(contents);
    let path = blob.path_in(&settings().folder);
    if !path.exists() {
        // A file has its name only when it is whole.
        let unfinished = path.with_extension(format!("{}-{:?}", std::process::id(), contents.as_ptr()));
        let written = std::fs::write(&unfinished, contents).and_then(|()| std::fs::rename(&unfinished, &path));
        if note_failure(written).is_none() {
            _ = std::fs::remove_file(unfinished);
            return None;
        }
        state::counters().add(Counter::StoredBytes, contents.len() as u64);
    }
    Some(blob)
}

fn note_failure(written: io::Result<()>) -> Option<()> {
    let Err(error) = written else { return Some(()) };
    state::counters().set(Counter::WriteError, error.raw_os_error().unwrap_or_default() as u64);
    None
}

//! Writes files where there are none yet.

use std::path::PathBuf;

use crate::failure::Failure;
use crate::files;

pub(super) struct NewFile {
    pub path: PathBuf,
    pub text: String,
}

/// Writes nothing if any of them would replace something else.
pub(super) fn write_all(new_files: &[NewFile]) -> Result<(), Failure> {
    if let Some(file) = new_files.iter().find(|file| file.would_replace_another()) {
        return Err(format!("{} already exists, and was left as it is", file.path.display()).into());
    }
    for NewFile { path, text } in new_files {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|error| Failure::cannot_write(path.display(), &error))?;
        }
        files::write(path, text)?;
    }
    Ok(())
}

impl NewFile {
    /// The same text is not in the way, so that a call which was cut short can be repeated.
    fn would_replace_another(&self) -> bool {
        let is_taken = self.path.symlink_metadata().is_ok();
        // Reading a pipe would wait for ever.
        let is_the_same = self.path.is_file() && std::fs::read(&self.path).is_ok_and(|old| old == self.text.as_bytes());
        is_taken && !is_the_same
    }
}

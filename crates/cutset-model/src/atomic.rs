//! Files that a reader sees whole or not at all.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// It takes the place of its file when it is committed. Dropped, it leaves the old file as it was.
pub struct Replacement {
    draft: NamedTempFile,
    path: PathBuf,
}

impl Replacement {
    pub fn of(path: &Path) -> io::Result<Self> {
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // Through a link, it is the file that is replaced.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        if path.exists() && !path.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let permissions = std::fs::Permissions::from_mode(0o666);
        let draft = tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(&path))?;
        Ok(Self { draft, path })
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.draft.write_all(bytes)
    }

    pub fn commit(self) -> io::Result<()> {
        self.draft.as_file().sync_all()?;
        self.draft.persist(self.path).map(drop).map_err(|failure| failure.error)
    }
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let mut replacement = Replacement::of(path)?;
    replacement.append(contents.as_ref())?;
    replacement.commit()
}

/// Such an error is the user's slip. Any other is the machine's.
pub fn is_a_bad_path(error: &io::Error) -> bool {
    use io::ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | IsADirectory | NotADirectory | AlreadyExists | InvalidInput | InvalidFilename)
}

/// The error's own text would name the temporary file.
pub fn reason(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "its folder does not exist".into(),
        io::ErrorKind::InvalidInput => "it is not a plain file".into(),
        other => other.to_string(),
    }
}

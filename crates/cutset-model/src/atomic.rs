//! Files that a reader sees whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};

/// The new contents of a file, which take its place when they are committed.
///
/// Until then they have no name, so the system removes them however the process ends.
pub struct Replacement {
    draft: File,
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
        Ok(Self { draft: tempfile::tempfile_in(folder_of(&path))?, path })
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.draft.write_all(bytes)
    }

    pub fn commit(self) -> io::Result<()> {
        self.draft.sync_all()?;
        match self.link_as(&self.path) {
            Ok(()) => Ok(()),
            // A link cannot replace a file, so the finished draft has another name for a moment.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                match tempfile::Builder::new().make_in(folder_of(&self.path), |name| self.link_as(name)) {
                    Ok(named) => Ok(named.persist(&self.path)?),
                    Err(_) => self.commit_a_copy(),
                }
            }
            Err(_) => self.commit_a_copy(),
        }
    }

    fn link_as(&self, name: &Path) -> io::Result<()> {
        let draft = format!("/proc/self/fd/{}", self.draft.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, draft, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    /// Some file systems, such as NFS, cannot give a name to a file that has none.
    fn commit_a_copy(mut self) -> io::Result<()> {
        let mut copy =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(&self.path))?;
        self.draft.rewind()?;
        io::copy(&mut self.draft, copy.as_file_mut())?;
        copy.as_file().sync_all()?;
        copy.persist(self.path)?;
        Ok(())
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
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

/// Why a file could not be written. The error's own text would name the temporary file.
pub fn reason(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "its folder does not exist".into(),
        io::ErrorKind::InvalidInput => "it is not a plain file".into(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents_of(folder: &Path) -> Vec<String> {
        folder.read_dir().unwrap().map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect()
    }

    #[test]
    fn a_draft_is_nowhere_to_be_seen_until_it_replaces_the_file() {
        for commit in [Replacement::commit, Replacement::commit_a_copy] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("out");
            let mut before = Vec::new();
            for text in ["first", "second"] {
                let mut replacement = Replacement::of(&path).unwrap();
                replacement.append(text.as_bytes()).unwrap();
                assert_eq!(contents_of(folder.path()), before);
                commit(replacement).unwrap();
                assert_eq!(contents_of(folder.path()), [text]);
                before = vec![text];
            }
            let plain = File::create(folder.path().join("plain")).unwrap();
            assert_eq!(path.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
        }
    }
}

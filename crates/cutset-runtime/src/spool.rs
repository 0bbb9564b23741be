//! Keeps frames for later: in memory if they are few, and else in a temporary file that has no name.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use crate::error::RunError;

const MAX_BYTES_IN_MEMORY: u64 = 32 << 20;

/// Bytes that are appended once, and then read at any offset.
pub(crate) enum Spool {
    InMemory(Vec<u8>),
    OnDisk(File),
}

impl Spool {
    /// `bytes` is how much will be appended.
    pub fn with_room(bytes: u64) -> Result<Self, RunError> {
        if bytes <= MAX_BYTES_IN_MEMORY {
            return Ok(Self::InMemory(Vec::with_capacity(bytes as usize)));
        }
        tempfile::tempfile().map(Self::OnDisk).map_err(disk_failure)
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        match self {
            Self::InMemory(all) => all.extend_from_slice(bytes),
            Self::OnDisk(file) => file.write_all(bytes).map_err(disk_failure)?,
        }
        Ok(())
    }

    /// Fills `target` with the bytes from `start` on.
    pub fn read(&self, start: u64, target: &mut [u8]) -> Result<(), RunError> {
        match self {
            Self::InMemory(all) => target.copy_from_slice(&all[start as usize..][..target.len()]),
            Self::OnDisk(file) => file.read_exact_at(target, start).map_err(disk_failure)?,
        }
        Ok(())
    }

    /// Shows so many bytes from `start` on. They are copied into `room` only if they are on the disk.
    pub fn view<'a>(&'a self, start: u64, bytes: usize, room: &'a mut Vec<u8>) -> Result<&'a [u8], RunError> {
        if let Self::InMemory(all) = self {
            return Ok(&all[start as usize..][..bytes]);
        }
        room.resize(bytes, 0);
        self.read(start, room)?;
        Ok(room)
    }
}

fn disk_failure(error: std::io::Error) -> RunError {
    let folder = std::env::temp_dir();
    RunError::Machine(format!(
        "cannot keep the frames of the inputs and the reference in {}: {error}; TMPDIR names another folder",
        folder.display()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spool_reads_alike_in_memory_and_on_disk() {
        for room in [6, MAX_BYTES_IN_MEMORY + 1] {
            let mut spool = Spool::with_room(room).unwrap();
            assert_eq!(matches!(spool, Spool::OnDisk(_)), room > 6);
            spool.append(&[1, 2, 3]).unwrap();
            spool.append(&[4, 5, 6]).unwrap();
            let mut pair = [0; 2];
            spool.read(2, &mut pair).unwrap();
            assert_eq!(pair, [3, 4]);
            assert_eq!(spool.view(3, 3, &mut vec![9; 8]).unwrap(), [4, 5, 6]);
        }
    }
}

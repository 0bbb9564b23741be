//! The temporary folder of one run's workers.

use std::io;
use std::path::Path;

use tempfile::TempDir;

/// With less free room than this, a compiler's failure may be the disk's.
const MIN_FREE_BYTES: u64 = 4 << 20;

/// A folder for the drivers' caches. They start empty, so that no stale or damaged entry is ever served.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        tempfile::Builder::new().prefix("cutset-").tempdir().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Whether its disk is nearly full. It is false for a file system that reports no size.
    pub fn is_full(&self) -> bool {
        let Ok(disk) = rustix::fs::statvfs(self.path()) else { return false };
        let free_bytes = disk.f_bavail.saturating_mul(disk.f_frsize);
        disk.f_blocks > 0 && free_bytes < MIN_FREE_BYTES
    }
}

//! Counts in a mapped file. All of a program's processes share them, and they outlast a crash.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

const FILE: &str = "counters";
const COUNT: usize = Counter::WriteError as usize + 1;
const PROT_READ_WRITE: i32 = 3;
const MAP_SHARED: i32 = 1;

#[derive(Clone, Copy)]
pub enum Counter {
    /// The times that a loader has started the layer.
    Starts,
    /// The launches that were tried.
    Attempts,
    /// Those that the driver took.
    Launches,
    /// Those that got another work-group size.
    Resized,
    /// The attempts of the kernels that are to be recorded.
    Wanted,
    Records,
    StoredBytes,
    /// The system's number for the last failure to write, or 0.
    WriteError,
}

/// The counts as they stand in the file.
pub struct Counts(Vec<u8>);

/// The counts as the layer changes them.
#[derive(Clone, Copy)]
pub(crate) struct Counters(&'static [AtomicU64; COUNT]);

#[allow(unsafe_code)]
unsafe extern "C" {
    fn mmap(address: *mut c_void, bytes: usize, protection: i32, flags: i32, file: i32, offset: isize) -> *mut c_void;
}

impl Counts {
    pub fn create_in(folder: &Path) -> io::Result<()> {
        std::fs::write(folder.join(FILE), [0; COUNT * size_of::<u64>()])
    }

    pub fn read_in(folder: &Path) -> io::Result<Self> {
        std::fs::read(folder.join(FILE)).map(Self)
    }

    pub fn get(&self, counter: Counter) -> u64 {
        self.0.as_chunks().0.get(counter as usize).map_or(0, |bytes| u64::from_ne_bytes(*bytes))
    }
}

impl Counters {
    #[allow(unsafe_code)]
    pub fn map_in(folder: &Path) -> Option<Self> {
        let file = File::options().read(true).write(true).open(folder.join(FILE)).ok()?;
        let bytes = COUNT * size_of::<u64>();
        // SAFETY: the system chooses the address. The mapping is aligned to a page, is never undone, and lies within
        // the file, which cutset made at this size.
        unsafe {
            let start = mmap(std::ptr::null_mut(), bytes, PROT_READ_WRITE, MAP_SHARED, file.as_raw_fd(), 0);
            (start.addr() != usize::MAX).then(|| Self(&*start.cast()))
        }
    }

    /// Returns the count before.
    pub fn add(self, counter: Counter, amount: u64) -> u64 {
        self.0[counter as usize].fetch_add(amount, Ordering::Relaxed)
    }

    pub fn get(self, counter: Counter) -> u64 {
        self.0[counter as usize].load(Ordering::Relaxed)
    }

    pub fn set(self, counter: Counter, count: u64) {
        self.0[counter as usize].store(count, Ordering::Relaxed);
    }
}

//! Takes frames from pipes. A pipe can be read only once and a run reads its frames several times, so it gets a copy.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use cutset_model::data::Format;
use cutset_model::stop::Stop;
use cutset_model::units::format_bytes;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use tempfile::TempPath;

use crate::failure::Failure;

/// A pipe may have no end, so no more than this is read unless the number of frames is given.
const MAX_UNCOUNTED_BYTES: u64 = 4 << 30;
const CHUNK_BYTES: usize = 1 << 16;
/// A stop is noticed within this time, also while nothing comes.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// The pipes that one call has read, by their paths. The points of a sweep share them.
#[derive(Default)]
pub struct PipeCopies(Mutex<HashMap<PathBuf, PipeCopy>>);

struct PipeCopy {
    /// The file has no name, so the system removes it however the process ends.
    _contents: File,
    /// Workers reach the file through this link, which has the pipe's extension and so its format.
    link: TempPath,
}

impl PipeCopies {
    /// Returns `path` if that can be read again and again, and else the path of a copy.
    ///
    /// Of raw frames, only the first `wanted_bytes` are taken.
    pub fn rereadable(&self, path: &Path, wanted_bytes: Option<u64>, stop: &Stop) -> Result<PathBuf, Failure> {
        let is_a_pipe = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        if !is_a_pipe {
            return Ok(path.to_owned());
        }
        let mut copies = self.0.lock();
        if !copies.contains_key(path) {
            let wanted_bytes = wanted_bytes.filter(|_| Format::of(path) == Format::Raw);
            copies.insert(path.to_owned(), PipeCopy::of(path, wanted_bytes, stop)?);
        }
        Ok(copies[path].link.to_path_buf())
    }
}

impl PipeCopy {
    fn of(path: &Path, wanted_bytes: Option<u64>, stop: &Stop) -> Result<Self, Failure> {
        let name = path.display();
        let unreadable = |error| Failure::from(format!("cannot read {name}: {error}"));
        let unwritable = |error| Failure::machine(format!("cannot keep a copy of {name} in TMPDIR: {error}"));

        let mut pipe = open_without_waiting(path).map_err(unreadable)?;
        let mut contents = tempfile::tempfile().map_err(unwritable)?;
        let mut chunk = vec![0; CHUNK_BYTES];
        let mut bytes_left = wanted_bytes.unwrap_or(MAX_UNCOUNTED_BYTES + 1);
        while bytes_left > 0 {
            if stop.is_due() {
                return Err(Failure::interrupted());
            }
            let room = &mut chunk[..bytes_left.min(CHUNK_BYTES as u64) as usize];
            match read_soon(&mut pipe, room).map_err(unreadable)? {
                None => {}
                Some(0) => break,
                Some(bytes) => {
                    contents.write_all(&room[..bytes]).map_err(unwritable)?;
                    bytes_left -= bytes as u64;
                }
            }
        }
        if wanted_bytes.is_none() && bytes_left == 0 {
            let limit = format_bytes(MAX_UNCOUNTED_BYTES);
            return Err(format!("{name} has more than {limit}; give --frames, or a file in its place").into());
        }
        let link = link_to(&contents, path).map_err(unwritable)?;
        Ok(Self { _contents: contents, link })
    }
}

/// An ordinary open would wait for the pipe's writer, where no stop could end it.
fn open_without_waiting(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// Returns `None` if nothing has come yet, and 0 at the end.
fn read_soon(pipe: &mut File, room: &mut [u8]) -> io::Result<Option<usize>> {
    // A pipe that has no writer yet reads as ended, but does not poll as ready.
    let read = match rustix::event::poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&PATIENCE)) {
        Ok(0) => return Ok(None),
        Ok(_) => pipe.read(room),
        Err(error) => Err(error.into()),
    };
    match read {
        Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock) => Ok(None),
        other => other.map(Some),
    }
}

fn link_to(contents: &File, pipe: &Path) -> io::Result<TempPath> {
    let target = format!("/proc/{}/fd/{}", std::process::id(), contents.as_raw_fd());
    let suffix = pipe.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let link = tempfile::Builder::new()
        .prefix("cutset-")
        .suffix(&suffix)
        .make(|link| std::os::unix::fs::symlink(&target, link))?;
    Ok(link.into_temp_path())
}

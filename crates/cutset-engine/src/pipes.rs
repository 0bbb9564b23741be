//! Takes frames from pipes. A pipe can be read only once and a run reads its frames several times, so it gets a copy.

use std::collections::HashMap;
use std::ffi::OsStr;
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
    /// Workers reach the file through this link, whose extension gives the format.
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
            copies.insert(path.to_owned(), PipeCopy::of(path, wanted_bytes, stop)?);
        }
        Ok(copies[path].link.to_path_buf())
    }
}

impl PipeCopy {
    fn of(path: &Path, wanted_bytes: Option<u64>, stop: &Stop) -> Result<Self, Failure> {
        let pipe = open_without_waiting(path).map_err(|error| unreadable(path, &error))?;
        let contents = tempfile::tempfile().map_err(|error| unwritable(path, &error))?;
        let mut copying = Copying { path, pipe, contents, bytes: 0, stop };

        // Standard input has no name to give its format by.
        copying.up_to(Format::ANNOUNCEMENT_BYTES as u64)?;
        let is_npy = Format::announced_in(&copying.contents) == Some(Format::Npy);
        let is_raw = !is_npy && Format::of(path) == Format::Raw;
        match wanted_bytes.filter(|_| is_raw) {
            Some(bytes) => copying.only(bytes)?,
            None => copying.all()?,
        }
        let extension = if is_npy { Some(OsStr::new("npy")) } else { path.extension() };
        let link = link_to(&copying.contents, extension).map_err(|error| unwritable(path, &error))?;
        Ok(Self { _contents: copying.contents, link })
    }
}

struct Copying<'a> {
    path: &'a Path,
    pipe: File,
    contents: File,
    /// How many `contents` has so far.
    bytes: u64,
    stop: &'a Stop,
}

impl Copying<'_> {
    fn all(&mut self) -> Result<(), Failure> {
        self.up_to(MAX_UNCOUNTED_BYTES + 1)?;
        if self.bytes > MAX_UNCOUNTED_BYTES {
            let path = self.path.display();
            let limit = format_bytes(MAX_UNCOUNTED_BYTES);
            return Err(format!("{path} has more than {limit}; give raw frames and --frames, or a file").into());
        }
        Ok(())
    }

    fn only(&mut self, bytes: u64) -> Result<(), Failure> {
        self.up_to(bytes)?;
        self.contents.set_len(bytes.min(self.bytes)).map_err(|error| unwritable(self.path, &error))
    }

    /// Copies until the copy has so many bytes, or the pipe ends.
    fn up_to(&mut self, total: u64) -> Result<(), Failure> {
        let mut chunk = vec![0; CHUNK_BYTES];
        while self.bytes < total {
            if self.stop.is_due() {
                return Err(Failure::interrupted());
            }
            let room = &mut chunk[..(total - self.bytes).min(CHUNK_BYTES as u64) as usize];
            match read_soon(&mut self.pipe, room).map_err(|error| unreadable(self.path, &error))? {
                None => {}
                Some(0) => break,
                Some(bytes) => {
                    self.contents.write_all(&room[..bytes]).map_err(|error| unwritable(self.path, &error))?;
                    self.bytes += bytes as u64;
                }
            }
        }
        Ok(())
    }
}

fn unreadable(pipe: &Path, error: &io::Error) -> Failure {
    format!("cannot read {}: {error}", pipe.display()).into()
}

fn unwritable(pipe: &Path, error: &io::Error) -> Failure {
    Failure::machine(format!("cannot keep a copy of {} in TMPDIR: {error}", pipe.display()))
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

fn link_to(contents: &File, extension: Option<&OsStr>) -> io::Result<TempPath> {
    let target = format!("/proc/{}/fd/{}", std::process::id(), contents.as_raw_fd());
    let suffix = extension.map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let link = tempfile::Builder::new()
        .prefix("cutset-")
        .suffix(&suffix)
        .make(|link| std::os::unix::fs::symlink(&target, link))?;
    Ok(link.into_temp_path())
}

//! A child process that may hang, crash or print at any moment, and the messages to and from it.
//!
//! The child is a program executed afresh: OpenCL does not survive a fork. Its standard input is a socket
//! that carries messages both ways, so nothing that a kernel prints can get among them. A message is JSON and any
//! number of byte blobs, each behind its length.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

/// The hidden subcommand that a child is started with. Its role follows.
pub const SUBCOMMAND: &str = "__worker";
const FOLDER_VARIABLE: &str = "CUTSET_WORKER_FOLDER";
const PARENT_VARIABLE: &str = "CUTSET_WORKER_PARENT";
const PIN_VARIABLE: &str = "POCL_AFFINITY";
/// A message that has begun must go on within this time.
const STALL: Duration = Duration::from_secs(60);
const LAST_WORDS_BYTES: u64 = 2000;
/// With less free room than this, a compiler's failure may be the disk's.
const MIN_FREE_BYTES: u64 = 4 << 20;

pub type Blobs = Vec<Vec<u8>>;

/// Says how workers are started.
#[derive(Debug, Clone)]
pub struct Launcher {
    program: PathBuf,
}

impl Launcher {
    /// Each worker is the process `path __worker ROLE`.
    pub fn program(path: PathBuf) -> Self {
        Self { program: path }
    }
}

/// The parent's end. Dropping it kills the child.
pub struct Child {
    process: std::process::Child,
    socket: BufReader<UnixStream>,
    errors: File,
}

/// Holds the drivers' caches for one run. They start empty, so that no stale or damaged entry is ever served.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        tempfile::Builder::new().prefix("cutset-").tempdir().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn is_full(&self) -> bool {
        let Ok(path) = std::ffi::CString::new(self.path().as_os_str().as_bytes()) else { return false };
        // SAFETY: all zeros is a valid `statvfs`, the path ends in NUL, and the call writes only to `stats`.
        let (status, stats) = unsafe {
            let mut stats: libc::statvfs = std::mem::zeroed();
            (libc::statvfs(path.as_ptr(), &mut stats), stats)
        };
        status == 0 && stats.f_blocks > 0 && (stats.f_bavail as u128 * stats.f_frsize as u128) < MIN_FREE_BYTES.into()
    }
}

impl Child {
    pub fn spawn(launcher: &Launcher, role: &str, scratch: &Scratch) -> io::Result<Self> {
        Self::start(launcher, role, scratch, None)
    }

    /// For a child that has the machine to itself. Linux may leave two of PoCL's threads on one core for seconds, which
    /// doubles a time, so each gets its own. PoCL counts from core 0, which suits only a process that may use all.
    pub fn spawn_pinned(launcher: &Launcher, role: &str, scratch: &Scratch) -> io::Result<Self> {
        // SAFETY: the call takes no pointers.
        let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
        let has_every_core =
            std::thread::available_parallelism().is_ok_and(|cores| cores.get() as libc::c_long == online);
        Self::start(
            launcher,
            role,
            scratch,
            (has_every_core && std::env::var_os(PIN_VARIABLE).is_none()).then_some((PIN_VARIABLE, "1")),
        )
    }

    fn start(launcher: &Launcher, role: &str, scratch: &Scratch, setting: Option<(&str, &str)>) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let errors = tempfile::tempfile_in(scratch.path())?;
        // PoCL's cache has raced between processes. NVIDIA's is shared, so that a binary is assembled only once.
        let own_cache = tempfile::tempdir_in(scratch.path())?.keep();
        let process = Command::new(&launcher.program)
            .args([SUBCOMMAND, role])
            .env(FOLDER_VARIABLE, scratch.path())
            .env(PARENT_VARIABLE, std::process::id().to_string())
            .env("POCL_CACHE_DIR", own_cache)
            .env("CUDA_CACHE_PATH", scratch.path().join("cuda"))
            .env("CUDA_CACHE_DISABLE", "0")
            .envs(setting)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(errors.try_clone()?)
            // Ctrl-C goes to the whole foreground group, and would look like a candidate's crash.
            .process_group(0)
            .spawn()?;
        ours.set_write_timeout(Some(STALL))?;
        Ok(Self { process, socket: BufReader::new(ours), errors })
    }

    pub fn send(&mut self, message: &impl Serialize, blobs: &[&[u8]]) -> io::Result<()> {
        write_message(self.socket.get_mut(), message, blobs)
    }

    /// `None` if no message begins within `patience`. An error means that the child is lost.
    pub fn receive<T: DeserializeOwned>(&mut self, patience: Duration) -> io::Result<Option<(T, Blobs)>> {
        self.socket.get_ref().set_read_timeout(Some(patience))?;
        match self.socket.fill_buf() {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                return Ok(None);
            }
            waited => waited?,
        };
        self.socket.get_ref().set_read_timeout(Some(STALL))?;
        read_message(&mut self.socket).map(Some)
    }

    /// How a lost child ended, with the last that it wrote to standard error.
    pub fn post_mortem(mut self) -> String {
        let ended = soon(|| self.process.try_wait().ok().flatten());
        let mut last_words = Vec::new();
        let start = self.errors.metadata().map_or(0, |file| file.len().saturating_sub(LAST_WORDS_BYTES));
        _ = self.errors.seek(SeekFrom::Start(start)).and_then(|_| self.errors.read_to_end(&mut last_words));
        let how = ended.map_or("stopped making sense".into(), |status| format!("ended with {status}"));
        format!("the worker process {how}\n{}", String::from_utf8_lossy(&last_words)).trim().to_owned()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The child's end.
pub struct Parent<Request> {
    socket: Mutex<UnixStream>,
    requests: Mutex<mpsc::Receiver<(Request, Blobs)>>,
}

impl<Request: DeserializeOwned + Send + 'static> Parent<Request> {
    /// From now on, this process ends as soon as its parent does, whatever a kernel is doing.
    pub fn attach() -> io::Result<Self> {
        // SAFETY: the call only reads the limit. Crashes are routine here, and a core file takes seconds.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let (mut incoming, (sender, requests)) = (BufReader::new(socket.try_clone()?), mpsc::channel());
        std::thread::spawn(move || {
            while read_message(&mut incoming).is_ok_and(|request| sender.send(request).is_ok()) {}
            leave_orphaned()
        });
        Ok(Self { socket: socket.into(), requests: requests.into() })
    }

    pub fn next(&self) -> (Request, Blobs) {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner).recv().unwrap_or_else(|_| leave_orphaned())
    }

    pub fn reply(&self, message: &impl Serialize, blobs: &[&[u8]]) {
        let mut socket = self.socket.lock().unwrap_or_else(PoisonError::into_inner);
        write_message(&mut *socket, message, blobs).unwrap_or_else(|_| leave_orphaned());
    }
}

/// A parent that was killed could not remove its scratch folder. One that lives still needs it.
fn leave_orphaned() -> ! {
    let is_orphan =
        || std::env::var(PARENT_VARIABLE).is_ok_and(|parent| parent != std::os::unix::process::parent_id().to_string());
    if let Some(folder) = std::env::var_os(FOLDER_VARIABLE).filter(|_| soon(|| is_orphan().then_some(())).is_some()) {
        _ = std::fs::remove_dir_all(folder);
    }
    // SAFETY: `_exit` takes no pointers. Unlike `exit`, it runs no handler that could wait for a hung kernel.
    unsafe { libc::_exit(1) }
}

/// A dying process's socket closes a moment before its death shows in any other way.
fn soon<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    (0..100).find_map(|attempt| {
        std::thread::sleep(Duration::from_millis(attempt.min(2)));
        look()
    })
}

fn write_message(socket: &mut impl Write, message: &impl Serialize, blobs: &[&[u8]]) -> io::Result<()> {
    let (json, mut socket) = (serde_json::to_vec(message)?, io::BufWriter::new(socket));
    socket.write_all(&(blobs.len() as u64).to_le_bytes())?;
    for part in [&json[..]].iter().chain(blobs) {
        socket.write_all(&(part.len() as u64).to_le_bytes())?;
        socket.write_all(part)?;
    }
    socket.flush()
}

fn read_message<T: DeserializeOwned>(socket: &mut impl Read) -> io::Result<(T, Blobs)> {
    let blobs = read_length(socket)?;
    let mut part = || {
        let (length, mut bytes) = (read_length(socket)?, Vec::new());
        // A damaged worker may send any length.
        bytes.try_reserve_exact(length as usize)?;
        socket.take(length).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) }
    };
    let message = serde_json::from_slice(&part()?)?;
    Ok((message, (0..blobs).map(|_| part()).collect::<Result<_, _>>()?))
}

fn read_length(socket: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    socket.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

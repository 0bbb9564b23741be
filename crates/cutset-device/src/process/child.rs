//! The parent's end of a worker process: it starts the worker, talks to it, and kills it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::environment::{FOLDER_VARIABLE, PARENT_VARIABLE, await_death};
use super::message::{self, Blobs};
use super::scratch::Scratch;

/// The hidden subcommand that a worker is started with. Its role follows.
pub const SUBCOMMAND: &str = "__worker";
const PIN_VARIABLE: &str = "POCL_AFFINITY";
const WAIT_VARIABLE: &str = "OMP_WAIT_POLICY";
const CHANNEL_VARIABLES: [&str; 2] = ["CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_DEVICE_MAX_COPY_CONNECTIONS"];
/// A message that has begun must go on within this time.
const MAX_STALL: Duration = Duration::from_secs(60);
/// A post-mortem quotes this much of the end of the worker's standard error.
const QUOTED_ERROR_BYTES: u64 = 2000;
const NVIDIA_CACHE_BYTES: u64 = 256 << 20;

/// A running worker. Dropping it kills the process.
pub struct Child {
    process: std::process::Child,
    socket: BufReader<UnixStream>,
    /// The file that takes the worker's standard error.
    errors: File,
    own_cache: PathBuf,
}

/// Says how workers are started.
#[derive(Debug, Clone)]
pub struct Launcher {
    program: PathBuf,
    environment: Vec<(&'static str, OsString)>,
    nvidia_cache: Option<PathBuf>,
}

impl Child {
    pub fn spawn(launcher: &Launcher, role: &str, scratch: &Scratch) -> io::Result<Self> {
        Self::start(launcher.command(role, scratch), scratch)
    }

    /// Starts a worker that has one queue.
    ///
    /// NVIDIA's driver makes eight channels of each kind for a context, for one process at a time. With one of each,
    /// 16 workers start in under half the time.
    pub fn spawn_with_one_queue(launcher: &Launcher, role: &str, scratch: &Scratch) -> io::Result<Self> {
        let mut command = launcher.command(role, scratch);
        command.envs(CHANNEL_VARIABLES.map(|name| (name, "1")));
        Self::start(command, scratch)
    }

    /// Starts a worker that has the machine to itself.
    ///
    /// Linux may leave two of PoCL's threads on one core for seconds, which doubles a time, so each gets its own. PoCL
    /// counts from core 0, which suits only a process that may use all cores.
    pub fn spawn_pinned(launcher: &Launcher, role: &str, scratch: &Scratch) -> io::Result<Self> {
        let mut command = launcher.command(role, scratch);
        if may_use_every_core() && std::env::var_os(PIN_VARIABLE).is_none() {
            command.env(PIN_VARIABLE, "1");
        }
        Self::start(command, scratch)
    }

    fn start(mut command: Command, scratch: &Scratch) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_write_timeout(Some(MAX_STALL))?;
        let errors = tempfile::tempfile_in(scratch.path())?;
        // PoCL's cache has raced between processes.
        let own_cache = tempfile::tempdir_in(scratch.path())?.keep();
        command.env("POCL_CACHE_DIR", &own_cache).env("MESA_SHADER_CACHE_DIR", &own_cache);
        let process = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(errors.try_clone()?).spawn()?;
        Ok(Self { process, socket: BufReader::new(ours), errors, own_cache })
    }

    /// The folder in which PoCL keeps this worker's builds. It starts empty.
    pub fn own_cache(&self) -> &Path {
        &self.own_cache
    }

    /// Ends it without waiting, so that several can leave their driver at once.
    pub fn kill(&mut self) {
        // Its group has any compiler that it has started. Once it has been waited for, its id may be another's.
        if matches!(self.process.try_wait(), Ok(None)) {
            _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        _ = self.process.kill();
    }

    pub fn send(&mut self, message: &impl Serialize, blobs: &[&[u8]]) -> io::Result<()> {
        message::write(self.socket.get_mut(), message, blobs)
    }

    /// Returns `None` if no message begins within `patience`. An error means that the worker is lost.
    pub fn receive<T: DeserializeOwned>(&mut self, patience: Duration) -> io::Result<Option<(T, Blobs)>> {
        self.socket.get_ref().set_read_timeout(Some(patience))?;
        if let Err(error) = self.socket.fill_buf() {
            let is_silent = matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted);
            return if is_silent { Ok(None) } else { Err(error) };
        }
        self.socket.get_ref().set_read_timeout(Some(MAX_STALL))?;
        message::read(&mut self.socket).map(Some)
    }

    /// Says how a lost worker ended, with the last that it wrote to standard error.
    pub fn post_mortem(mut self) -> String {
        let how = match await_death(|| self.process.try_wait().ok().flatten()) {
            Some(status) => format!("ended with {status}"),
            None => "stopped making sense".to_owned(),
        };
        let errors = self.last_errors().unwrap_or_default();
        format!("the worker process {how}\n{errors}").trim().to_owned()
    }

    fn last_errors(&mut self) -> io::Result<String> {
        let start = self.errors.metadata()?.len().saturating_sub(QUOTED_ERROR_BYTES);
        self.errors.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        self.errors.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        _ = self.process.wait();
    }
}

impl Launcher {
    /// Each worker is the process `path __worker ROLE`.
    pub fn program(path: PathBuf) -> Self {
        Self { program: path, environment: Vec::new(), nvidia_cache: None }
    }

    /// Its workers also get these variables.
    pub fn with_environment(self, environment: Vec<(&'static str, OsString)>) -> Self {
        Self { environment, ..self }
    }

    /// NVIDIA's driver then keeps what it assembles in this folder, and not in the run's own.
    pub fn with_nvidia_cache(self, folder: PathBuf) -> Self {
        Self { nvidia_cache: Some(folder), ..self }
    }

    fn command(&self, role: &str, scratch: &Scratch) -> Command {
        // It is shared, so that a binary is assembled only once.
        let nvidia_cache = self.nvidia_cache.clone().unwrap_or_else(|| scratch.path().join("cuda"));
        let mut command = Command::new(&self.program);
        command
            .args([SUBCOMMAND, role])
            .envs(self.environment.clone())
            .env(FOLDER_VARIABLE, scratch.path())
            .env(PARENT_VARIABLE, std::process::id().to_string())
            .env("CUDA_CACHE_PATH", nvidia_cache)
            .env("CUDA_CACHE_MAXSIZE", NVIDIA_CACHE_BYTES.to_string())
            .env("CUDA_CACHE_DISABLE", "0")
            // Ctrl-C goes to the whole foreground group, and would look like a candidate's crash.
            .process_group(0);
        // OpenMP's idle threads would otherwise spin for milliseconds, on the cores of the next task.
        if std::env::var_os(WAIT_VARIABLE).is_none() {
            command.env(WAIT_VARIABLE, "passive");
        }
        command
    }
}

#[allow(unsafe_code)]
fn may_use_every_core() -> bool {
    // SAFETY: the call takes no pointers.
    let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
    std::thread::available_parallelism().is_ok_and(|cores| cores.get() as libc::c_long == online)
}

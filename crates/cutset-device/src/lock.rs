//! Makes cutset's processes take turns on a device, so that none of them disturbs another's times.
//!
//! A device has a file, and each of a CPU's cores has a byte of it, so that runs on different cores do not wait for
//! each other. The locks belong to an open file description, so they end with their process, however that ends.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions, Permissions};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use cutset_model::device::Device;
use serde::{Deserialize, Serialize};

const FOLDER_VARIABLE: &str = "CUTSET_LOCK_DIR";
/// `TMPDIR` would differ between the users and the jobs that share a machine.
const DEFAULT_FOLDER: &str = "/tmp";
/// Where the gates start. A process holds a core's gate while it waits for the core, so that nobody overtakes it.
const GATES: i64 = 1 << 20;

/// The locks of some devices, in the order in which every process takes them.
pub struct DeviceLocks(Vec<DeviceLock>);

struct DeviceLock {
    device: String,
    path: PathBuf,
    file: io::Result<LockFile>,
}

struct LockFile {
    file: File,
    /// The bytes that stand for what this process uses of the device, in rising order.
    units: Vec<Range<i64>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// Work that disturbs a timing, but is not timed itself.
    Shared,
    Exclusive,
}

/// What a user should know about a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    Waiting {
        device: String,
    },
    /// The work goes on without the lock.
    Unlocked {
        path: PathBuf,
        cause: String,
    },
}

/// One device, which is held until this is dropped.
pub struct Turn<'a>(&'a LockFile);

impl DeviceLocks {
    pub fn of(devices: &[Device]) -> Self {
        let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE).unwrap_or(DEFAULT_FOLDER.into()));
        let by_file: BTreeMap<_, _> = devices.iter().rev().map(|device| (file_name(device), device)).collect();
        let lock = |(name, device): (String, &Device)| {
            let path = folder.join(name);
            let units = if device.is_cpu() { usable_cores() } else { Ok(vec![0]) };
            DeviceLock {
                device: device.name.clone(),
                file: units.and_then(|units| LockFile::open(&path, &units)),
                path,
            }
        };
        Self(by_file.into_iter().map(lock).collect())
    }

    /// Waits for all of the devices.
    #[must_use]
    pub fn take(&self, usage: Use, tell: &dyn Fn(Notice)) -> Vec<Turn<'_>> {
        let mut turns = Vec::new();
        for DeviceLock { device, path, file } in &self.0 {
            let on_wait = || tell(Notice::Waiting { device: device.clone() });
            let file = file.as_ref().map_err(io::Error::to_string);
            match file.and_then(|file| file.take(usage, &on_wait).map_err(|cause| cause.to_string())) {
                Ok(turn) => turns.push(turn),
                Err(cause) => tell(Notice::Unlocked { path: path.clone(), cause }),
            }
        }
        turns
    }
}

impl LockFile {
    fn open(path: &Path, units: &[i64]) -> io::Result<Self> {
        let runs = units.chunk_by(|unit, next| unit + 1 == *next);
        let units = runs.map(|run| run[0]..run[0] + run.len() as i64).collect();
        Ok(Self { file: open_for_everyone(path)?, units })
    }

    /// It calls `on_wait` first, if it has to wait.
    fn take(&self, usage: Use, on_wait: &dyn Fn()) -> io::Result<Turn<'_>> {
        let kind = if usage == Use::Shared { libc::F_RDLCK } else { libc::F_WRLCK };
        // After a failure, dropping it frees whatever was locked.
        let turn = Turn(self);
        let gates = self.units.iter().map(|units| (libc::F_WRLCK, GATES + units.start..GATES + units.end));
        for (kind, bytes) in gates.chain(self.units.iter().map(|units| (kind, units.clone()))) {
            match self.set(libc::F_OFD_SETLK, kind, &bytes) {
                Err(held) if held.kind() == io::ErrorKind::WouldBlock => {
                    on_wait();
                    self.set(libc::F_OFD_SETLKW, kind, &bytes)?;
                }
                other => other?,
            }
        }
        self.set(libc::F_OFD_SETLK, libc::F_UNLCK, &(GATES..2 * GATES))?;
        Ok(turn)
    }

    fn set(&self, command: libc::c_int, kind: libc::c_int, bytes: &Range<i64>) -> io::Result<()> {
        let request = libc::flock {
            l_type: kind as libc::c_short,
            l_whence: libc::SEEK_SET as libc::c_short,
            l_start: bytes.start as libc::off_t,
            l_len: (bytes.end - bytes.start) as libc::off_t,
            l_pid: 0,
        };
        // SAFETY: the file is open, and these commands only read `request`.
        while unsafe { libc::fcntl(self.file.as_raw_fd(), command, &request) } != 0 {
            let cause = io::Error::last_os_error();
            if cause.kind() != io::ErrorKind::Interrupted {
                return Err(cause);
            }
        }
        Ok(())
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // The lock also ends when its file is closed.
        _ = self.0.set(libc::F_OFD_SETLK, libc::F_UNLCK, &(0..2 * GATES));
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Waiting { device } => write!(f, "waiting for another cutset run, to take turns on `{device}`"),
            Self::Unlocked { path, cause } => write!(
                f,
                "cannot lock {} ({cause}), so another cutset run could disturb the times; {FOLDER_VARIABLE} names another folder",
                path.display()
            ),
        }
    }
}

/// All of a CPU's drivers and sub-devices use the same cores. A card's position differs between processes.
fn file_name(device: &Device) -> String {
    let id = match crate::opencl::uuid_of(device) {
        _ if device.is_cpu() => "cpu".to_owned(),
        Some(uuid) => format!("{:032x}", u128::from_be_bytes(uuid)),
        None => format!("device{}", device.address.as_ref().map_or(0, |address| address.index)),
    };
    format!("cutset-{id}.lock")
}

/// Linux refuses `O_CREAT` on another user's file in a shared folder, so an existing file is opened without it.
fn open_for_everyone(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    match options.clone().create_new(true).open(path) {
        Ok(new) => new.set_permissions(Permissions::from_mode(0o666)).map(|()| new),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => options.open(path),
        Err(error) => Err(error),
    }
}

fn usable_cores() -> io::Result<Vec<i64>> {
    // SAFETY: all zeros is the empty set, the call writes no more than its size, and each core is within it.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        if libc::sched_getaffinity(0, size_of_val(&cores), &mut cores) != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok((0..i64::from(libc::CPU_SETSIZE)).filter(|core| libc::CPU_ISSET(*core as usize, &cores)).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    /// Whether a second process has to wait while the first holds its cores.
    fn waits(first: (&[i64], Use), second: (&[i64], Use)) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let [holder, other] =
            [first, second].map(|(cores, _)| LockFile::open(&folder.path().join("l"), cores).unwrap());
        let turn = holder.take(first.1, &|| unreachable!("the device is free")).unwrap();
        let (report, events) = channel();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                other.take(second.1, &|| report.send("waiting").unwrap()).unwrap();
                report.send("has it").unwrap();
            });
            let first_event = events.recv().unwrap();
            drop(turn);
            first_event == "waiting"
        })
    }

    #[test]
    fn a_timing_waits_for_any_work_on_its_cores_and_for_none_elsewhere() {
        assert!(waits((&[0, 1], Use::Shared), (&[1, 5], Use::Exclusive)));
        assert!(waits((&[0, 5], Use::Exclusive), (&[1, 5], Use::Shared)));
        assert!(!waits((&[0, 1], Use::Shared), (&[0, 1], Use::Shared)));
        assert!(!waits((&[0, 2], Use::Exclusive), (&[1, 3], Use::Exclusive)));
    }

    #[test]
    fn a_link_in_the_shared_folder_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("mine"), "").unwrap();
        std::os::unix::fs::symlink("mine", folder.path().join("l")).unwrap();
        assert!(LockFile::open(&folder.path().join("l"), &[0]).is_err());
    }
}

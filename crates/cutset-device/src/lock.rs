//! Makes cutset's processes take turns on a device, so that none of them disturbs another's times.
//!
//! A device has a file, and each of a CPU's cores has a byte of it, so that runs on different cores do not wait for
//! each other. The locks belong to an open file description, so they end with their process, however that ends.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use cutset_model::device::Device;
use rustix::thread::CpuSet;

use crate::backend::{CardId, Driver};
use crate::notice::Notice;

const FOLDER_VARIABLE: &str = "CUTSET_LOCK_DIR";
/// `TMPDIR` would differ between the users and the jobs that share a machine.
const DEFAULT_FOLDER: &str = "/tmp";
/// Each core has a second byte this far on. A process holds it while it waits for the core, so that nobody overtakes.
const WAITING_BYTES: i64 = 1 << 20;

/// The locks of some devices, in the order in which every process takes them.
pub struct DeviceLocks(Vec<DeviceLock>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockMode {
    /// For work that disturbs a timing, but is not timed itself.
    Shared,
    Exclusive,
}

/// Holds one device until it is dropped.
pub struct DeviceGuard<'a>(&'a LockFile);

struct DeviceLock {
    device: String,
    path: PathBuf,
    file: io::Result<LockFile>,
}

struct LockFile {
    file: File,
    /// The bytes that stand for what this process uses of the device, in rising order.
    own_bytes: Vec<Range<i64>>,
}

impl DeviceLocks {
    pub fn of(driver: &dyn Driver, devices: &[Device]) -> Self {
        let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE).unwrap_or(DEFAULT_FOLDER.into()));
        let mut by_file_name = BTreeMap::new();
        for device in devices {
            by_file_name.entry(file_name(driver, device)).or_insert(device);
        }
        Self(by_file_name.into_iter().map(|(name, device)| DeviceLock::open(device, folder.join(name))).collect())
    }

    /// Waits for all of the devices. One that cannot be locked is left out, with a notice.
    #[must_use]
    pub fn take(&self, mode: LockMode, tell: &dyn Fn(Notice)) -> Vec<DeviceGuard<'_>> {
        let mut guards = Vec::new();
        for lock in &self.0 {
            match lock.take(mode, tell) {
                Ok(guard) => guards.push(guard),
                Err(cause) => tell(Notice::Unlocked { path: lock.path.clone(), cause }),
            }
        }
        guards
    }
}

impl DeviceLock {
    fn open(device: &Device, path: PathBuf) -> Self {
        let bytes = if device.is_cpu() { usable_cores() } else { Ok(vec![0]) };
        let file = bytes.and_then(|bytes| LockFile::open(&path, &bytes));
        Self { device: device.name.clone(), path, file }
    }

    fn take(&self, mode: LockMode, tell: &dyn Fn(Notice)) -> Result<DeviceGuard<'_>, String> {
        let file = self.file.as_ref().map_err(io::Error::to_string)?;
        let on_wait = || tell(Notice::Waiting { device: self.device.clone() });
        file.take(mode, &on_wait).map_err(|cause| cause.to_string())
    }
}

impl LockFile {
    fn open(path: &Path, bytes: &[i64]) -> io::Result<Self> {
        let runs = bytes.chunk_by(|byte, next| byte + 1 == *next);
        let own_bytes = runs.map(|run| run[0]..run[0] + run.len() as i64).collect();
        Ok(Self { file: open_for_everyone(path)?, own_bytes })
    }

    /// It calls `on_wait` first, if it has to wait.
    fn take(&self, mode: LockMode, on_wait: &dyn Fn()) -> io::Result<DeviceGuard<'_>> {
        // After a failure, dropping the guard frees whatever was locked.
        let guard = DeviceGuard(self);
        for bytes in &self.own_bytes {
            self.lock(libc::F_WRLCK, &(WAITING_BYTES + bytes.start..WAITING_BYTES + bytes.end), on_wait)?;
        }
        let kind = match mode {
            LockMode::Shared => libc::F_RDLCK,
            LockMode::Exclusive => libc::F_WRLCK,
        };
        for bytes in &self.own_bytes {
            self.lock(kind, bytes, on_wait)?;
        }
        self.unlock(&(WAITING_BYTES..2 * WAITING_BYTES))?;
        Ok(guard)
    }

    fn lock(&self, kind: libc::c_int, bytes: &Range<i64>, on_wait: &dyn Fn()) -> io::Result<()> {
        match self.fcntl(libc::F_OFD_SETLK, kind, bytes) {
            Err(held) if held.kind() == io::ErrorKind::WouldBlock => {
                on_wait();
                self.fcntl(libc::F_OFD_SETLKW, kind, bytes)
            }
            outcome => outcome,
        }
    }

    fn unlock(&self, bytes: &Range<i64>) -> io::Result<()> {
        self.fcntl(libc::F_OFD_SETLK, libc::F_UNLCK, bytes)
    }

    /// rustix has no lock on a range of bytes, and none that belongs to an open file description.
    #[allow(unsafe_code)]
    fn fcntl(&self, command: libc::c_int, kind: libc::c_int, bytes: &Range<i64>) -> io::Result<()> {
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

impl Drop for DeviceGuard<'_> {
    fn drop(&mut self) {
        // The lock also ends when its file is closed.
        _ = self.0.unlock(&(0..2 * WAITING_BYTES));
    }
}

/// All of a CPU's drivers and sub-devices use the same cores. A card's position differs between processes.
fn file_name(driver: &dyn Driver, device: &Device) -> String {
    let id = if device.is_cpu() {
        "cpu".to_owned()
    } else if let Some(CardId(uuid)) = driver.card_id(device) {
        format!("{:032x}", u128::from_be_bytes(uuid))
    } else {
        format!("device{}", device.address.as_ref().map_or(0, |address| address.index))
    };
    format!("cutset-{id}.lock")
}

/// Linux refuses `O_CREAT` on another user's file in a shared folder, so an existing file is opened without it.
fn open_for_everyone(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    match options.clone().create_new(true).open(path) {
        Ok(new) => {
            new.set_permissions(Permissions::from_mode(0o666))?;
            Ok(new)
        }
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => options.open(path),
        Err(error) => Err(error),
    }
}

fn usable_cores() -> io::Result<Vec<i64>> {
    let allowed = rustix::thread::sched_getaffinity(None)?;
    Ok((0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)).map(|core| core as i64).collect())
}

#[cfg(test)]
mod tests {
    use super::LockMode::{Exclusive, Shared};
    use super::*;

    /// Whether a second process has to wait while the first holds its cores.
    fn waits(first_cores: &[i64], first_mode: LockMode, second_cores: &[i64], second_mode: LockMode) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let first = LockFile::open(&folder.path().join("l"), first_cores).unwrap();
        let second = LockFile::open(&folder.path().join("l"), second_cores).unwrap();
        let guard = first.take(first_mode, &|| unreachable!("the device is free")).unwrap();
        let (report, events) = crossbeam_channel::unbounded();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                second.take(second_mode, &|| report.send("waiting").unwrap()).unwrap();
                report.send("has it").unwrap();
            });
            let first_event = events.recv().unwrap();
            drop(guard);
            first_event == "waiting"
        })
    }

    #[test]
    fn a_timing_waits_for_any_work_on_its_cores_and_for_none_elsewhere() {
        assert!(waits(&[0, 1], Shared, &[1, 5], Exclusive));
        assert!(waits(&[0, 5], Exclusive, &[1, 5], Shared));
        assert!(!waits(&[0, 1], Shared, &[0, 1], Shared));
        assert!(!waits(&[0, 2], Exclusive, &[1, 3], Exclusive));
    }

    #[test]
    fn a_link_in_the_shared_folder_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("mine"), "").unwrap();
        std::os::unix::fs::symlink("mine", folder.path().join("l")).unwrap();
        assert!(LockFile::open(&folder.path().join("l"), &[0]).is_err());
    }
}

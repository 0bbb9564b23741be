//! Tells the machine's failures from a candidate's.
//!
//! A full disk or the out-of-memory killer shows as a failed build or a crash. Stored as that, it would outlast its
//! cause. The evidence is taken from a failure's log, so a failure that is already in a store can be judged too.

use std::io::{self, Write};

use rustix::process::{Resource, getrlimit};

use crate::cuda::errors as cuda;
use crate::opencl::errors as opencl;
use crate::process::Scratch;

/// The log of a worker that a signal ended starts with this, and goes on as in `9 (SIGKILL)`.
const SIGNALLED: &str = "the worker process ended with signal: ";
/// A kernel, or a compiler that chokes on it, can raise these. Any other signal was sent from outside.
const OWN_SIGNALS: [&str; 7] = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS"];
/// Clang says this, and then the signal's description, when a signal ends the linker that it started.
const TOOL_SIGNALLED: &str = "unable to execute command: ";
const OUTSIDE_SIGNALS: [&str; 6] = ["Killed", "Terminated", "Hangup", "Interrupt", "Quit", "User defined signal"];

const LACKS: [Lack; 8] = [
    Lack { what: "room on its disk", signs: &["No space left on device", "Disk quota exceeded"] },
    Lack { what: "a high enough limit on a file's size", signs: &["File too large", "File size limit", "SIGXFSZ"] },
    Lack { what: "a disk that works", signs: &["Read-only file system", "Input/output error", "Stale file handle"] },
    Lack { what: "a high enough limit on open files", signs: &["Too many open files"] },
    Lack { what: "a high enough limit on processes", signs: &["Resource temporarily unavailable"] },
    Lack {
        what: "memory",
        signs: &[
            "Cannot allocate memory",
            "LLVM ERROR: out of memory",
            "std::bad_alloc",
            "memory allocation of",
            opencl::HOST_IS_FULL,
        ],
    },
    Lack { what: "a device that is available", signs: &opencl::UNAVAILABLE },
    Lack { what: "a GPU that works", signs: &cuda::UNAVAILABLE },
];

/// Something that a machine may lack, and how the C library, compilers and drivers say so.
struct Lack {
    what: &'static str,
    signs: &'static [&'static str],
}

/// A failure that no candidate is to blame for.
#[derive(Debug, PartialEq)]
pub enum MachineFailure {
    /// A signal from outside ended a worker or its compiler. Another worker may fare better.
    Killed(String),
    /// The machine lacks something. The text says what, and how that showed.
    Lacks(String),
}

impl MachineFailure {
    /// Reads a failure's log. Words that the kernel's `source` has are no evidence, since a compiler may quote them.
    pub fn in_log(log: &str, source: &str) -> Option<Self> {
        for lack in &LACKS {
            let has_sign = |line: &&str| lack.signs.iter().any(|sign| line.contains(sign) && !source.contains(sign));
            if let Some(line) = log.lines().find(has_sign) {
                return Some(Self::Lacks(format!("the machine lacks {}: {}", lack.what, line.trim())));
            }
        }
        log.lines().find(|line| tells_of_an_outside_signal(line)).map(|line| Self::Killed(line.to_owned()))
    }

    /// Looks at the folder where drivers write, since some fail without saying why.
    pub fn in_scratch(scratch: &Scratch) -> Option<Self> {
        let folder = scratch.path().display();
        if scratch.is_full() {
            return Some(Self::Lacks(format!("the disk that holds {folder} is full")));
        }
        let error = write_a_file(scratch).err()?;
        Some(Self::Lacks(format!("cannot write in {folder}: {error}")))
    }
}

/// Returns the limit that `ulimit -s` sets on a thread's stack, where a CPU device keeps a kernel's private arrays.
pub fn stack_limit() -> Option<u64> {
    getrlimit(Resource::Stack).current
}

/// Whether a failure's log says that the device's own memory has run out.
pub fn tells_of_a_full_device(log: &str) -> bool {
    log.contains(opencl::DEVICE_IS_FULL) || log.contains(cuda::DEVICE_IS_FULL)
}

/// Returns the limit on a worker's memory, as `ulimit -v` or `-d` sets it. A compiler that meets it may hang or crash
/// without a word.
pub fn memory_limit() -> Option<u64> {
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

fn tells_of_an_outside_signal(line: &str) -> bool {
    if let Some(signal) = line.strip_prefix(SIGNALLED) {
        return !OWN_SIGNALS.iter().any(|own| signal.contains(own));
    }
    let description = line.split_once(TOOL_SIGNALLED).map(|(_, description)| description);
    description.is_some_and(|description| OUTSIDE_SIGNALS.iter().any(|signal| description.starts_with(signal)))
}

fn write_a_file(scratch: &Scratch) -> io::Result<()> {
    tempfile::tempfile_in(scratch.path())?.write_all(&[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_signal_that_a_kernel_can_raise_is_its_own() {
        let ending =
            |signal: &str| MachineFailure::in_log(&format!("the worker process ended with signal: {signal}"), "");
        for own in ["11 (SIGSEGV)", "6 (SIGABRT) (core dumped)", "7 (SIGBUS)", "8 (SIGFPE)", "4 (SIGILL)"] {
            assert_eq!(ending(own), None, "{own}");
        }
        for sent in ["9 (SIGKILL)", "15 (SIGTERM)", "1 (SIGHUP)", "10 (SIGUSR1)", "24 (SIGXCPU)", "37"] {
            assert!(matches!(ending(sent), Some(MachineFailure::Killed(_))), "{sent}");
        }
        assert!(matches!(ending("25 (SIGXFSZ)"), Some(MachineFailure::Lacks(_))));
        let linker = ending("6 (SIGABRT)\nerror: unable to execute command: Killed");
        assert!(matches!(linker, Some(MachineFailure::Killed(_))));
    }

    #[test]
    fn a_lack_is_the_machines_unless_the_source_has_the_words() {
        let log = "error: k.cl:2:2: No space left on device";
        assert!(matches!(MachineFailure::in_log(log, ""), Some(MachineFailure::Lacks(_))));
        assert_eq!(MachineFailure::in_log(log, "#error No space left on device"), None);
    }

    #[test]
    fn a_scratch_folder_that_was_cleaned_away_is_the_machines() {
        let scratch = Scratch::new().unwrap();
        assert_eq!(MachineFailure::in_scratch(&scratch), None);
        std::fs::remove_dir(scratch.path()).unwrap();
        assert!(matches!(MachineFailure::in_scratch(&scratch), Some(MachineFailure::Lacks(_))));
    }
}

//! How a session starts the processes in which kernels are built and run.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use cutset_device::process::{Launcher, SUBCOMMAND};

/// Says how to start a worker. Kernels run in worker processes, so that one which hangs or crashes costs one trial.
#[derive(Debug, Clone)]
pub struct Workers {
    pub(crate) launcher: Launcher,
}

impl Workers {
    /// Each worker is this program: the `cutset` command of the same version, or a program that serves as one.
    pub fn program(path: impl Into<PathBuf>) -> Self {
        Self { launcher: Launcher::program(path.into()) }
    }
}

/// Serves a session until it ends, if these arguments are those of a worker. Else it returns `None` at once.
pub fn serve_if_asked(mut arguments: impl Iterator<Item = OsString>) -> Option<io::Result<()>> {
    if arguments.next()? != SUBCOMMAND {
        return None;
    }
    let is_for_pipelines = arguments.next().is_some_and(|role| role == cutset_runtime::ROLE);
    let driver = cutset_device::system_driver();
    Some(if is_for_pipelines { cutset_runtime::serve(driver) } else { cutset_device::worker::serve(&*driver) })
}

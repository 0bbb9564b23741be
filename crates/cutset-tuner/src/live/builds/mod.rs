//! What is built once is not built again: not by another worker, and not by a later run.

mod binaries;
mod cache;
mod pocl;

use cutset_model::device::Hardware;
use cutset_plan::launch::Program;
use cutset_store::keys;

pub(super) use self::binaries::{Binaries, Compiled};
pub(super) use self::cache::BuildCache;
pub(super) use self::pocl::PoclFiles;

/// Names the build of a launch's programs. It has no size, no data and no part of a device in it.
pub(super) fn key(programs: &[Program], hardware: &Hardware) -> String {
    let Hardware { product, platform, driver, architecture, .. } = hardware;
    keys::digest(&(env!("CARGO_PKG_VERSION"), product, platform, driver, architecture, programs))
}

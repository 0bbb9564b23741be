//! What all of a run's workers share.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use cutset_device::process::Scratch;

use super::builds::{Binaries, BuildCache};
use super::setback::Setback;
use crate::error::TuneError;
use crate::options::TunerOptions;
use crate::progress::Progress;

pub(super) struct Environment<'a> {
    pub options: TunerOptions,
    pub progress: &'a dyn Progress,
    pub builds: BuildCache,
    pub binaries: Binaries,
    pub scratch: Scratch,
    /// The number of workers that are verifying. While they share a device, a launch's deadline runs slower.
    pub verifying: AtomicU32,
}

impl<'a> Environment<'a> {
    pub fn new(mut options: TunerOptions, progress: &'a dyn Progress) -> Result<Arc<Self>, TuneError> {
        let scratch =
            Scratch::new().map_err(|error| TuneError::Machine(format!("cannot make a temporary folder: {error}")))?;
        let builds = BuildCache::open(options.build_cache.as_deref(), scratch.path());
        options.launcher = options.launcher.with_nvidia_cache(builds.nvidia_folder());
        Ok(Arc::new(Self { options, progress, builds, binaries: Binaries::default(), scratch, verifying: 0.into() }))
    }

    /// Decides whether work that ended so is done once more: it is if a signal from outside ended its worker.
    ///
    /// A job scheduler signals all of a job's processes, and a worker may get its signal first. The second try then
    /// finds the run interrupted.
    pub fn allows_retry<T>(&self, ending: &Result<T, Setback>) -> bool {
        let Err(Setback::Killed(cause)) = ending else { return false };
        if !self.options.stop.is_due() {
            self.progress.warn(&format!("a worker was killed from outside, so its work is done again: {cause}"));
        }
        true
    }
}

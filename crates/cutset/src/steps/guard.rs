//! A slip of the hand must not replace a file that the command reads, nor one result another.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cutset_model::atomic::Replacement;
use cutset_model::model::Model;

use crate::arguments::{Input, MapFlags, TuneFlags};
use crate::failure::Failure;

#[derive(Clone, Default)]
pub struct Guard {
    taken: HashSet<PathBuf>,
}

impl Guard {
    /// A model that does not load is reported by the step that needs it.
    pub fn new(input: &Input, tune: &TuneFlags, map: &MapFlags) -> Self {
        let mut guard = Self::default();
        guard.spare(
            [&input.model, &input.store].into_iter().chain(&input.platform).chain(&tune.replay).chain(&tune.warm_start),
        );
        guard.spare(&map.placement);
        guard.spare(Model::load(&input.model, &input.overrides).iter().flat_map(Model::files));
        guard
    }

    pub fn spare(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) {
        self.taken.extend(paths.into_iter().map(|path| identity(path.as_ref())));
    }

    pub fn claim(&mut self, target: &Path) -> Result<(), Failure> {
        let is_a_source =
            target.exists() && target.extension().is_some_and(|extension| extension == "cl" || extension == "toml");
        if target == Path::new("-") {
            Err("only `export` writes a file to standard output".to_owned().into())
        } else if is_a_source || !self.taken.insert(identity(target)) {
            Err(format!("{} is a source, or this command uses it already; name another file", target.display()).into())
        } else {
            Ok(())
        }
    }

    /// Also finds out, before any work, that it can be written.
    pub fn claim_and_try(&mut self, target: &Path) -> Result<(), Failure> {
        self.claim(target)?;
        Replacement::of(target).map(drop).map_err(|error| Failure::cannot_write(target.display(), &error))
    }
}

/// Equal for two paths of one file.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

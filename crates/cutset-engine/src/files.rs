//! Writes results to files. A slip of the hand must not replace a file that the call reads, nor one result another.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cutset_model::atomic::{self, Replacement};

use crate::context::Context;
use crate::failure::Failure;
use crate::options::{GivenPlacement, Platform};

/// Replaces the file in one step, so that no half of it is ever seen.
pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    atomic::write(path, text).map_err(|error| Failure::cannot_write(path.display(), &error))
}

/// Writes an integer program. The only file that it replaces is an earlier LP file.
pub fn write_lp(path: &Path, program: &cutset_ilp::IntegerProgram) -> Result<(), Failure> {
    if path.exists() && path.extension().is_none_or(|extension| extension != "lp") {
        return Err(format!("{} exists and is no .lp file, so it was left as it is", path.display()).into());
    }
    write(path, &program.to_lp())
}

/// The files that one call reads or will write, none of which may be the target of another result.
#[derive(Clone, Default)]
pub struct UsedFiles {
    identities: HashSet<PathBuf>,
}

impl UsedFiles {
    /// The files that the options and the model name.
    pub fn of(context: &Context) -> Self {
        let options = context.options;
        let mut used = Self::default();
        used.protect([context.source.path(), context.store]);
        used.protect(&options.tune.replay);
        used.protect(&options.tune.warm_start);
        if let Platform::File(path) = &options.platform {
            used.protect([path]);
        }
        if let Some(GivenPlacement::File(path)) = &options.map.placement {
            used.protect([path]);
        }
        // A model that does not load is reported by the step that needs it.
        if let Ok(model) = context.load_model(&context.overrides()) {
            used.protect(model.files());
        }
        used
    }

    pub fn protect(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) {
        self.identities.extend(paths.into_iter().map(|path| identity(path.as_ref())));
    }

    /// Reserves `target` for one result, unless it is in use or looks like a source.
    pub fn claim(&mut self, target: &Path) -> Result<(), Failure> {
        let is_named_as_a_source = target.extension().is_some_and(|extension| extension == "cl" || extension == "toml");
        let is_a_source = is_named_as_a_source && target.exists();
        if is_a_source || !self.identities.insert(identity(target)) {
            let target = target.display();
            return Err(format!("{target} is a source, or this command uses it already; name another file").into());
        }
        Ok(())
    }

    /// Claims `target`, and finds out before any work that it can be written.
    pub fn claim_writable(&mut self, target: &Path) -> Result<(), Failure> {
        self.claim(target)?;
        Replacement::of(target).map_err(|error| Failure::cannot_write(target.display(), &error))?;
        Ok(())
    }
}

/// A path that is equal for two names of one file.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

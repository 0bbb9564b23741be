//! Each step calls its crate, and turns what comes back into a report.

pub mod costs;
pub mod demands;
pub mod frames;
pub mod list;
pub mod map;
pub mod model_mapping;
pub mod plan;
pub mod prune;
pub mod rehearse;
pub mod run;
pub mod sweep;
pub mod tune;

use std::path::Path;

use cutset_model::atomic::Replacement;

use crate::arguments::{Input, TuneFlags};
use crate::failure::Failure;

/// It replaces only an earlier LP file, since a slip could otherwise cost the user a model.
fn write_lp(path: &Path, program: &cutset_ilp::Program) -> Result<(), Failure> {
    if path.exists() && path.extension().is_none_or(|extension| extension != "lp") {
        return Err(format!("{} exists and is no .lp file, so it was left as it is", path.display()).into());
    }
    write(path, &program.to_lp())
}

pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    cutset_model::atomic::write(path, text).map_err(|error| Failure::cannot_write(path.display(), &error))
}

/// Before any work: each file can be written, and is none of those that the command reads or writes besides.
pub fn check_targets(input: &Input, tune: &TuneFlags, targets: Vec<&Path>) -> Result<(), Failure> {
    let read =
        [&input.model, &input.store].into_iter().chain(&input.platform).chain(&tune.replay).chain(&tune.warm_start);
    let mut taken: std::collections::HashSet<_> = read.map(|path| identity(path)).collect();
    for target in targets {
        if !taken.insert(identity(target))
            || target.extension().is_some_and(|extension| extension == "cl" || extension == "toml")
        {
            return Err(format!(
                "{} is a source, or this command uses it already; name another file",
                target.display()
            )
            .into());
        }
        if target != Path::new("-") {
            Replacement::of(target).map_err(|error| Failure::cannot_write(target.display(), &error))?;
        }
    }
    Ok(())
}

/// Equal for two paths of one file.
fn identity(path: &Path) -> std::path::PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

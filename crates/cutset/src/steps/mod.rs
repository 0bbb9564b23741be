//! Each step calls its crate, and turns what comes back into a report.

pub mod costs;
pub mod demands;
pub mod frames;
pub mod guard;
pub mod list;
pub mod map;
pub mod map_report;
pub mod model_mapping;
pub mod paces;
pub mod plan;
pub mod prune;
pub mod reference;
pub mod rehearse;
pub mod run;
pub mod sweep;
pub mod tune;

use std::path::Path;

use crate::failure::Failure;

/// It replaces only an earlier LP file, since a slip could otherwise cost the user a model.
fn write_lp(path: &Path, program: &cutset_ilp::IntegerProgram) -> Result<(), Failure> {
    if path.exists() && path.extension().is_none_or(|extension| extension != "lp") {
        return Err(format!("{} exists and is no .lp file, so it was left as it is", path.display()).into());
    }
    write(path, &program.to_lp())
}

pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    cutset_model::atomic::write(path, text).map_err(|error| Failure::cannot_write(path.display(), &error))
}

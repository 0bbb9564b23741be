//! `merge`: says what one store has taken from others.

use std::path::{Path, PathBuf};

use cutset::Failure;
use cutset_engine::tools::{self, Merged};
use serde_json::json;

use crate::console::Console;

pub fn merge(store: &Path, parts: &[PathBuf], console: &Console) -> Result<(), Failure> {
    let Merged { new_trials, devices, empty_parts } = tools::merge(store, parts)?;
    for part in empty_parts {
        console.warn(format!("{} is empty", part.display()));
    }
    console.show(&json!({ "new_trials": new_trials, "devices": devices }), || {
        format!("{} took in new trials: {new_trials}. It has results for:\n  {}", store.display(), devices.join("\n  "))
    });
    Ok(())
}

//! Tells a cost graph's file from a model's, and reads it.

use std::sync::Arc;

use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{CostGraph, NEWEST_VERSION};

impl CostGraph {
    /// Returns `None` if the file is not meant as a cost graph, as a model or a T1 file is not.
    pub fn from_file(file: &Arc<SourceFile>) -> Option<Result<Self, Diagnostics>> {
        let error = match serde_json::from_str::<Self>(&file.text) {
            Ok(graph) => return Some(graph.checked(file)),
            Err(error) => error,
        };
        let outline: Signature = serde_json::from_str(&file.text).ok()?;
        outline.tasks.or(outline.devices)?;
        // A newer format may have fields that this one lacks, which are then not the cause.
        let version = outline.version.and_then(|version| version.get().parse().ok());
        let cause = check_version(file, version.unwrap_or(NEWEST_VERSION)).err();
        Some(Err(cause.unwrap_or_else(|| file.json_error(&error).into())))
    }

    fn checked(self, file: &SourceFile) -> Result<Self, Diagnostics> {
        check_version(file, self.version)?;
        let mistakes: Vec<_> = self.mistakes().iter().map(|mistake| in_file(file, mistake)).collect();
        if mistakes.is_empty() { Ok(self) } else { Err(Diagnostics(mistakes)) }
    }
}

/// The fields that show what a JSON file is meant to be.
#[derive(Deserialize)]
struct Signature<'a> {
    #[serde(borrow)]
    version: Option<&'a RawValue>,
    tasks: Option<IgnoredAny>,
    devices: Option<IgnoredAny>,
}

fn check_version(file: &SourceFile, version: u64) -> Result<(), Diagnostics> {
    if version > NEWEST_VERSION {
        return Err(in_file(file, &format!("format version {version} needs a newer cutset")).into());
    }
    Ok(())
}

fn in_file(file: &SourceFile, message: &str) -> Diagnostic {
    Diagnostic::error(format!("{}: {message}", file.path.display()))
}

//! Sources that are attached to a model. Each stands where a file of its name would, beside the model.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

#[derive(Default)]
pub(crate) struct InMemory<'a> {
    /// The model's folder.
    base: PathBuf,
    texts: BTreeMap<PathBuf, &'a str>,
}

impl<'a> InMemory<'a> {
    pub fn new(sources: &'a BTreeMap<PathBuf, String>, base: &Path) -> Self {
        let texts = sources.iter().map(|(name, text)| (without_dots(&base.join(name)), text.as_str())).collect();
        Self { base: base.to_owned(), texts }
    }

    /// The source that stands at `path`: its plainest path, and its text.
    pub fn get(&self, path: &Path) -> Option<(&Path, &'a str)> {
        let (path, text) = self.texts.get_key_value(&without_dots(path))?;
        Some((path, text))
    }

    /// The source for `#include "name"`: one at a place where a compiler would look, or else one of just that name.
    pub fn find(&self, name: &str, candidates: &[PathBuf]) -> Option<PathBuf> {
        let by_name = self.base.join(name);
        candidates.iter().chain([&by_name]).find(|path| self.get(path).is_some()).cloned()
    }
}

/// Resolves `.` and `..` without asking the disk, where these folders need not exist.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => {
                plain.pop();
            }
            other => plain.push(other),
        }
    }
    plain
}

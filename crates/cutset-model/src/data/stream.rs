//! The frames that a path stands for: a folder's files, or those that one file holds.

use std::path::{Path, PathBuf};

use super::{Data, Format, Layout, files, raw};

impl Data {
    /// A folder's files are in the order that a person would give them, with `9.png` before `10.png`.
    pub fn at(path: &Path, layout: &Layout) -> Result<Self, String> {
        let located = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
        if !path.is_dir() {
            return files::count(path, layout)
                .map(|frames| Self::Stack(path.to_owned(), frames))
                .map_err(|cause| located(&cause));
        }
        let entries = std::fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(|cause| located(&cause))?;
        paths.retain(|path| path.is_file() && !file_name(path).starts_with('.'));
        // Beside pictures or arrays, anything else is a note or a thumbnail cache.
        if paths.iter().any(|path| Format::of(path) != Format::Raw) {
            paths.retain(|path| Format::of(path) != Format::Raw);
        }
        paths.sort_by_cached_key(|path| natural_key(&file_name(path)));
        if paths.is_empty() { Err(located(&"the folder has no files")) } else { Ok(Self::Files(paths)) }
    }

    /// A warning, if the size of a raw file suits packed vectors of three as well as the padded ones that are read.
    pub fn doubt_about_padding(&self, layout: &Layout) -> Option<String> {
        let Self::Stack(path, frames) = self else { return None };
        let is_in_doubt = Format::of(path) == Format::Raw && raw::could_be_packed(frames * layout.bytes(), layout);
        is_in_doubt
            .then(|| format!("{} is read as {frames} padded frames: {}", path.display(), raw::padding_advice(layout)))
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Every run of digits is padded to one width.
fn natural_key(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padding = |run: &[u8]| if run[0].is_ascii_digit() { 32usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', padding(run)).chain(run.iter().copied())).collect()
}

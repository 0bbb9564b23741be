//! The layer's library and settings on the disk, for as long as a program runs.

use std::ffi::OsString;
use std::io;

use cutset_layer::counters::Counts;
use cutset_layer::settings::{FOLDER_VARIABLE, SETTINGS_FILE, Settings};
use cutset_layer::wire::Wire;
use tempfile::TempDir;

const LIBRARY_FILE: &str = "libcutset_layer.so";
const LAYERS_VARIABLE: &str = "OPENCL_LAYERS";
/// These make libraries build from source in every run. A binary from their caches does not show its source.
const WITHOUT_CACHES: [(&str, &str); 2] = [("OPENCV_OPENCL_CACHE_ENABLE", "0"), ("PYOPENCL_NO_CACHE", "1")];

pub struct Layer {
    folder: TempDir,
    needs_sources: bool,
}

impl Layer {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(std::path::absolute(std::env::temp_dir())?)?;
        std::fs::write(folder.path().join(LIBRARY_FILE), cutset_layer::LIBRARY)?;
        std::fs::write(folder.path().join(SETTINGS_FILE), settings.to_bytes())?;
        Counts::create_in(folder.path())?;
        let has_nothing_to_do = matches!(settings, Settings::Resize(resizings) if resizings.is_empty());
        Ok(Self { folder, needs_sources: !has_nothing_to_do })
    }

    /// What to add to a program's environment. The user's own layers and settings stay.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let mut layers = std::env::var_os(LAYERS_VARIABLE).unwrap_or_default();
        if !layers.is_empty() {
            layers.push(":");
        }
        layers.push(self.folder.path().join(LIBRARY_FILE));
        let mut variables = vec![(LAYERS_VARIABLE, layers), (FOLDER_VARIABLE, self.folder.path().into())];
        let unset =
            WITHOUT_CACHES.into_iter().filter(|(name, _)| self.needs_sources && std::env::var_os(name).is_none());
        variables.extend(unset.map(|(name, value)| (name, value.into())));
        variables
    }

    pub fn counts(&self) -> io::Result<Counts> {
        Counts::read_in(self.folder.path())
    }
}

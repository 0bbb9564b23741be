//! Writes an output's frames to files.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use cutset_model::atomic::{self, Replacement};
use cutset_model::data::{Format, Layout};
use cutset_model::model::BufferId;
use serde::{Deserialize, Serialize};

use crate::error::RunError;

/// A frame's number replaces this in a path.
const PLACEHOLDER: &str = "{}";

/// Where an output goes. With `{}` in its path, each frame has a file. Without, one file holds them all.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Destination {
    buffer: BufferId,
    layout: Layout,
    path: String,
    frames: u64,
}

pub(crate) struct OutputWriter<'a> {
    destination: &'a Destination,
    /// The one file for all frames, which appears once it has them.
    single_file: Option<Replacement>,
    has_clipped: bool,
}

impl Destination {
    /// The error says why the path cannot take the output.
    pub fn new(buffer: BufferId, layout: &Layout, path: &str, frames: u64) -> Result<Self, String> {
        Format::refuse_other_pictures(Path::new(path))?;
        let format = Format::of(Path::new(path));
        if path.ends_with('/') || Path::new(path).is_dir() {
            let example = Path::new(path).join("{}.npy");
            return Err(format!("{path} is a folder; name its files, as in {}", example.display()));
        }
        if format == Format::Png && frames > 1 && !path.contains(PLACEHOLDER) {
            return Err(format!(
                "a PNG holds one frame, not {frames}; put {PLACEHOLDER} in its name, or give --frames 1"
            ));
        }
        if let Some(objection) = format.objection(layout) {
            return Err(objection);
        }
        Ok(Self { buffer, layout: layout.clone(), path: path.to_owned(), frames })
    }

    /// The file of a frame. Numbers are padded, so that the names sort.
    pub fn path(&self, frame: u64) -> PathBuf {
        self.path.replace(PLACEHOLDER, &format!("{frame:06}")).into()
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let files = if self.has_a_file_per_frame() { self.frames } else { 1 };
        (0..files).map(|frame| self.path(frame))
    }

    pub(crate) fn open(&self) -> Result<OutputWriter<'_>, RunError> {
        let single_file =
            if self.has_a_file_per_frame() { None } else { Some(self.begin_file(&self.path(0), self.frames)?) };
        Ok(OutputWriter { destination: self, single_file, has_clipped: false })
    }

    fn has_a_file_per_frame(&self) -> bool {
        self.path.contains(PLACEHOLDER)
    }

    /// Starts a file for so many frames, and writes its header.
    fn begin_file(&self, path: &Path, frames: u64) -> Result<Replacement, RunError> {
        let header = Format::of(path).header(&self.layout, frames).map_err(|cause| unfit(path, &cause))?;
        let failed = |cause| unwritable(path, &cause);
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(failed)?;
        }
        let mut file = Replacement::of(path).map_err(failed)?;
        file.append(&header).map_err(failed)?;
        Ok(file)
    }
}

impl OutputWriter<'_> {
    pub fn buffer(&self) -> BufferId {
        self.destination.buffer
    }

    pub fn write(&mut self, frame: u64, bytes: &[u8]) -> Result<(), RunError> {
        let path = self.destination.path(frame);
        let layout = &self.destination.layout;
        let format = Format::of(&path);
        self.has_clipped = self.has_clipped || format.clips(layout, bytes);
        let contents = format.frame(layout, bytes).map_err(|cause| unfit(&path, &cause))?;
        let failed = |cause| unwritable(&path, &cause);
        if let Some(file) = &mut self.single_file {
            return file.append(&contents).map_err(failed);
        }
        let mut file = self.destination.begin_file(&path, 1)?;
        file.append(&contents).map_err(failed)?;
        file.commit().map_err(failed)
    }

    /// Returns a warning if the files do not hold all that the buffer did.
    pub fn finish(self) -> Result<Option<String>, RunError> {
        if let Some(file) = self.single_file {
            file.commit().map_err(|cause| unwritable(&self.destination.path(0), &cause))?;
        }
        let path = &self.destination.path;
        Ok(self.has_clipped.then(|| format!("{path} lacks the values outside 0 to 1; .npy would keep them")))
    }
}

fn unfit(path: &Path, cause: &dyn Display) -> RunError {
    RunError::Input(format!("cannot write {}: {cause}", path.display()))
}

fn unwritable(path: &Path, cause: &io::Error) -> RunError {
    let message = format!("cannot write {}: {}", path.display(), atomic::reason(cause));
    if atomic::is_a_bad_path(cause) { RunError::Input(message) } else { RunError::Machine(message) }
}

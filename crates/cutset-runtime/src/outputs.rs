//! Writes an output's frames to files.

use std::path::{Path, PathBuf};

use cutset_model::atomic::{self, Replacement};
use cutset_model::data::{Format, Layout};
use cutset_model::model::BufferId;
use serde::{Deserialize, Serialize};

use crate::RunError;

const NUMBER: &str = "{}";

/// With `{}` in its path, each frame has a file. Without, one file holds them all.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Destination {
    pub(crate) buffer: BufferId,
    layout: Layout,
    path: String,
    frames: u64,
}

pub(crate) struct Writer<'a> {
    destination: &'a Destination,
    /// The one file, which appears once it has every frame.
    stack: Option<Replacement>,
    has_clipped: bool,
}

impl Destination {
    pub fn new(buffer: BufferId, layout: &Layout, path: &str, frames: u64) -> Result<Self, String> {
        let format = Format::refuse_other_pictures(Path::new(path)).map(|()| Format::of(Path::new(path)))?;
        if path.ends_with('/') || Path::new(path).is_dir() {
            return Err(format!(
                "{path} is a folder; name its files, as in {}",
                Path::new(path).join("{}.npy").display()
            ));
        }
        if format == Format::Png && frames > 1 && !path.contains(NUMBER) {
            return Err(format!("a PNG holds one frame, not {frames}; put {NUMBER} in its name, or give --frames 1"));
        }
        format.objection(layout).map_or(Ok(Self { buffer, layout: layout.clone(), path: path.to_owned(), frames }), Err)
    }

    /// Numbers are padded, so that the names sort.
    pub fn path(&self, frame: u64) -> PathBuf {
        self.path.replace(NUMBER, &format!("{frame:06}")).into()
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        (0..if self.path.contains(NUMBER) { self.frames } else { 1 }).map(|frame| self.path(frame))
    }

    pub(crate) fn open(&self) -> Result<Writer<'_>, RunError> {
        let (path, mut stack) = (self.path(0), None);
        if !self.path.contains(NUMBER) {
            let header = Format::of(&path).header(&self.layout, self.frames).map_err(|cause| unfit(&path, &cause))?;
            let begun = make_folder(&path).and_then(|()| stack.insert(Replacement::of(&path)?).append(&header));
            begun.map_err(|cause| unwritable(&path, &cause))?;
        }
        Ok(Writer { destination: self, stack, has_clipped: false })
    }
}

impl Writer<'_> {
    pub fn write(&mut self, frame: u64, bytes: &[u8]) -> Result<(), RunError> {
        let (path, layout) = (self.destination.path(frame), &self.destination.layout);
        let format = Format::of(&path);
        self.has_clipped = self.has_clipped || format.clips(layout, bytes);
        let contents = format.frame(layout, bytes).map_err(|cause| unfit(&path, &cause))?;
        match &mut self.stack {
            Some(stack) => stack.append(&contents),
            None => {
                let header = format.header(layout, 1).map_err(|cause| unfit(&path, &cause))?;
                make_folder(&path).and_then(|()| atomic::write(&path, [&header[..], &contents].concat()))
            }
        }
        .map_err(|cause| unwritable(&path, &cause))
    }

    /// With a warning, if the files do not hold all that the buffer did.
    pub fn finish(self) -> Result<Option<String>, RunError> {
        self.stack
            .map_or(Ok(()), Replacement::commit)
            .map_err(|cause| unwritable(&self.destination.path(0), &cause))?;
        Ok(self
            .has_clipped
            .then(|| format!("{} lacks the values outside 0 to 1; .npy would keep them", self.destination.path)))
    }
}

fn make_folder(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)
}

fn unfit(path: &Path, cause: &dyn std::fmt::Display) -> RunError {
    RunError::Input(format!("cannot write {}: {cause}", path.display()))
}

fn unwritable(path: &Path, cause: &std::io::Error) -> RunError {
    let message = format!("cannot write {}: {}", path.display(), atomic::reason(cause));
    if atomic::is_a_bad_path(cause) { RunError::Input(message) } else { RunError::Machine(message) }
}

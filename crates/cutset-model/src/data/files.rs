//! Reads a buffer from a file, in the format that the file's name says.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::raw::{self, Outcome};
use super::{Format, Layout, npy, picture};

/// One of the `frames` that the file must hold.
pub(super) fn read(path: &Path, layout: &Layout, frame: u64, frames: u64) -> Outcome {
    let mut file = open(path)?;
    match Format::of(path) {
        Format::Npy => npy::read(&mut file, layout, frame, frames),
        Format::Png => picture::read(file, layout),
        Format::Raw => match file.get_ref().metadata()?.len() {
            bytes if bytes == layout.bytes().saturating_mul(frames) => raw::part(&mut file, frame, layout.bytes()),
            bytes => Err(raw::wrong_size(bytes, layout)),
        },
    }
}

/// How many frames a file holds, one after another.
pub(super) fn count(path: &Path, layout: &Layout) -> Outcome<u64> {
    let mut file = open(path)?;
    match Format::of(path) {
        Format::Npy => Ok(npy::Array::open(&mut file, layout)?.frames),
        Format::Png => Ok(1),
        Format::Raw => raw::count(file.get_ref().metadata()?.len(), layout),
    }
}

/// Refuses a file whose header would be taken for data.
fn open(path: &Path) -> Outcome<BufReader<File>> {
    Format::refuse_other_pictures(path)?;
    let file = File::open(path)?;
    match (Format::of(path), Format::announced_in(&file)) {
        (Format::Raw, Some(Format::Npy)) => Err("it is a NumPy array, so its name must end in .npy".into()),
        (Format::Raw, Some(Format::Png)) => Err("it is a PNG, so its name must end in .png".into()),
        _ => Ok(BufReader::new(file)),
    }
}

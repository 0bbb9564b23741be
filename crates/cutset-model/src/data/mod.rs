//! The contents of buffers: element types, where data comes from, and how outputs are compared.
//!
//! Data is bytes in the host's order, laid out as on the device.

mod compare;
mod element;
mod files;
mod formula;
mod frames;
mod layout;
mod npy;
mod picture;
mod raw;
mod records;
mod stream;
mod structs;
mod types;
mod writing;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub use compare::{
    Allowance, Check, Compare, Comparison, Mismatch, Noise, NoiseProbe, Nudge, Part, Tolerance, Weakness,
    largest_magnitude,
};
pub use element::{Element, Scalar};
pub use frames::Frames;
pub use layout::Layout;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};
pub use structs::{Column, Field, Struct};
pub use types::Type;

use self::formula::Positions;
use crate::expr::{Term, Value};
use crate::stop::Stop;

/// Where an input's, or an expected output's, data comes from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Data {
    /// Uniform from the first bound up to, but not including, the second.
    Random(Value, Value),
    /// Reads the frame's number and a position in the buffer.
    Formula(Term),
    /// Frame k uses file k, starting again after the last.
    Files(Vec<PathBuf>),
    /// One file that holds so many frames.
    Stack(PathBuf, u64),
    /// Frame k uses entry k, starting again after the last.
    Memory(Frames),
    /// Frame k uses the k-th of these frames of the other data, starting again after the last.
    Sample(Box<Data>, Vec<u64>),
    /// Random data or formulas for the fields of structs. A field takes the first entry whose path it lies in, and
    /// without one the default for its type.
    Fields(Vec<(String, Data)>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    Png,
    /// Bytes as on the device.
    Raw,
}

impl Format {
    pub const ANNOUNCEMENT_BYTES: usize = 6;

    /// Refuses the picture formats that cutset cannot read, which would otherwise pass for raw bytes.
    pub fn refuse_other_pictures(path: &Path) -> Result<(), String> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "jpg" | "jpeg" | "bmp" | "tif" | "tiff" | "gif" | "webp" | "pgm" | "ppm" | "pfm" | "exr" | "npz" => {
                Err(format!(".{extension} files are not supported; use PNG, .npy or raw bytes"))
            }
            _ => Ok(()),
        }
    }

    /// The format that a file's first bytes announce. Raw bytes announce none.
    pub fn announced_in(file: &File) -> Option<Self> {
        let mut start = [0; Self::ANNOUNCEMENT_BYTES];
        file.read_exact_at(&mut start, 0).ok()?;
        match &start {
            b"\x93NUMPY" => Some(Self::Npy),
            b"\x89PNG\r\n" => Some(Self::Png),
            _ => None,
        }
    }

    pub fn of(path: &Path) -> Self {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "npy" => Self::Npy,
            Some(extension) if extension == "png" => Self::Png,
            _ => Self::Raw,
        }
    }
}

impl Data {
    pub fn default_for(element: &Type) -> Self {
        match element {
            Type::Plain(plain) => {
                Self::Random(Value::Int(0), Value::Int(if plain.scalar.is_float() { 1 } else { 100 }))
            }
            Type::Struct(_) => Self::Fields(Vec::new()),
        }
    }

    /// After how many frames it starts again, if it comes from files or from memory.
    pub fn frames(&self) -> Option<u64> {
        match self {
            Self::Files(paths) => Some(paths.len() as u64),
            Self::Stack(_, frames) => Some(*frames),
            Self::Memory(frames) => Some(frames.len() as u64),
            Self::Sample(_, frames) => Some(frames.len() as u64),
            Self::Random(..) | Self::Formula(_) | Self::Fields(_) => None,
        }
    }

    /// At most so many of its frames, which is at least two: the first, the last, and others evenly between.
    pub(crate) fn sample(self, most: u64) -> Self {
        match self.frames().filter(|frames| *frames > most) {
            Some(frames) => Self::Sample(self.into(), (0..most).map(|at| at * (frames - 1) / (most - 1)).collect()),
            None => self,
        }
    }

    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Files(paths) => paths,
            Self::Stack(path, _) => std::slice::from_ref(path),
            Self::Sample(whole, _) => whole.paths(),
            Self::Random(..) | Self::Formula(_) | Self::Fields(_) | Self::Memory(_) => &[],
        }
    }

    pub(crate) fn has_own_type(&self) -> bool {
        !matches!(self, Self::Memory(_)) && self.paths().iter().all(|path| Format::of(path) == Format::Npy)
    }

    /// The data of one frame, or of one input set. `name` seeds random data, so that two inputs differ.
    pub fn generate(&self, name: &str, layout: &Layout, frame: u64) -> Result<Vec<u8>, String> {
        self.generate_until(name, layout, frame, &Stop::default())
    }

    /// As [`Self::generate`], but it fails soon after `stop` is due.
    pub fn generate_until(&self, name: &str, layout: &Layout, frame: u64, stop: &Stop) -> Result<Vec<u8>, String> {
        let read = |path: &Path, frame, frames| {
            files::read(path, layout, frame, frames).map_err(|cause| format!("{}: {cause}", path.display()))
        };
        match self {
            Self::Files(paths) => read(&paths[frame as usize % paths.len()], 0, 1),
            Self::Stack(path, frames) => read(path, frame % frames, *frames),
            Self::Sample(whole, frames) => {
                whole.generate_until(name, layout, frames[frame as usize % frames.len()], stop)
            }
            Self::Memory(frames) => match frames.cycled(frame) {
                None => Err("the list of frames is empty".to_owned()),
                Some(bytes) if bytes.len() as u64 == layout.bytes() => Ok(bytes.to_vec()),
                Some(bytes) => Err(format!("a frame has {} bytes, and {layout} takes {}", bytes.len(), layout.bytes())),
            },
            Self::Random(..) | Self::Formula(_) | Self::Fields(_) => match &layout.element {
                Type::Plain(_) => self.numbers(name, layout, Positions::in_a_buffer(layout, frame), stop),
                Type::Struct(own) => self.structs(name, own, layout, frame, stop),
            },
        }
    }

    /// The entry that applies to one field of a struct.
    pub(crate) fn for_column(&self, column: &Column) -> Option<&Self> {
        let Self::Fields(fields) = self else { return Some(self) };
        fields.iter().find(|(path, _)| column.lies_in(path)).map(|(_, data)| data)
    }

    fn structs(&self, name: &str, own: &Struct, layout: &Layout, frame: u64, stop: &Stop) -> Result<Vec<u8>, String> {
        let mut bytes = layout.reserved()?;
        bytes.resize(layout.bytes() as usize, 0);
        for column in own.columns() {
            let count = column.offsets.len() as u64;
            let of_column = Layout::new(column.element().into(), vec![layout.elements(), count]);
            let default = Self::default_for(&of_column.element);
            let data = self.for_column(&column).unwrap_or(&default);
            let positions = Positions::in_a_field(layout, count, frame);
            let numbers = data.numbers(&format!("{name}.{}", column.path), &of_column, positions, stop);
            column.scatter(&numbers.map_err(|cause| format!("field `{}`: {cause}", column.path))?, &mut bytes);
        }
        Ok(bytes)
    }

    fn numbers(&self, name: &str, layout: &Layout, positions: Positions, stop: &Stop) -> Result<Vec<u8>, String> {
        match self {
            Self::Formula(term) => formula::generate(term, layout, positions, stop),
            Self::Random(low, high) => random(*low, *high, layout, seed(name, positions.frame), stop),
            _ => Err(format!("{} has no fields", layout.element)),
        }
    }
}

/// Stored results assume that random data never changes, so the seed avoids the standard library's hasher.
fn seed(name: &str, frame: u64) -> u64 {
    name.bytes().fold(frame, |seed, byte| seed.wrapping_mul(1_000_003).wrapping_add(byte.into()))
}

fn random(low: Value, high: Value, layout: &Layout, seed: u64, stop: &Stop) -> Result<Vec<u8>, String> {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    if !layout.element.has_floats()
        && let (Some(low), Some(high)) = (low.as_whole(), high.as_whole())
    {
        return layout.collect_until(stop, |_| Ok(Value::Int(random.random_range(low..high))));
    }
    let low = low.as_float().expect("a range holds numbers");
    let high = high.as_float().expect("a range holds numbers");
    // The share has single precision, so that rounding to `f32` does not reach the upper bound.
    layout.collect_until(stop, |_| Ok(Value::Float(low + (high - low) * f64::from(random.random::<f32>()))))
}

//! What the layer records. All of a program's processes append to one file, and share one folder of contents.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

use crate::wire::{wire_enum, wire_struct};

/// The name of the file of records.
pub const RECORDS_FILE: &str = "records";
/// Past this many, launches are only counted.
pub const MAX_RECORDS: u64 = 200_000;
/// The reason for omitting the data of a launch that is like many before it.
pub const REPEATED: &str = "repeats earlier launches";
pub const PAST_THE_LIMIT: &str = "has more data than --max-data leaves room for";

/// Stands for a whole buffer or image in one process. A driver may give it to another once that is released.
pub type ObjectId = u64;

wire_enum! {
    #[derive(Debug, Clone)]
    pub enum Record {
        Launch(Launch),
        /// It follows its launch, if that has run to its end.
        Snapshot(Snapshot),
        Copy(Copy),
        HostRead(ObjectId),
        HostWrite(ObjectId),
        /// The id now stands for a new buffer.
        Created(ObjectId),
    }
}

wire_struct! {
    #[derive(Debug, Clone)]
    pub struct Launch {
        /// Its position among all that the program tried, also those that are not recorded.
        pub number: u64,
        pub call: Call,
        /// Why it gets no snapshot, if it does not.
        pub omission: Option<String>,
    }
}

wire_struct! {
    /// A launch without its arguments.
    #[derive(Debug, Clone, PartialEq, Eq, Hash)]
    pub struct Call {
        /// The program's [`crate::recipe::Recipe`], if its source is known.
        pub recipe: Option<Blob>,
        pub entry: String,
        pub device: Device,
        pub sizes: Sizes,
    }
}

wire_struct! {
    #[derive(Debug, Clone, PartialEq, Eq, Hash)]
    pub struct Device {
        pub product: String,
        pub driver: String,
        pub compute_units: u64,
    }
}

wire_struct! {
    /// Each list is 0 past the dimensions. `local` is all 0 if the driver chooses.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
    pub struct Sizes {
        pub dimensions: usize,
        pub global: [usize; 3],
        pub local: [usize; 3],
        pub offset: [usize; 3],
    }
}

wire_struct! {
    #[derive(Debug, Clone)]
    pub struct Snapshot {
        pub launch: u64,
        pub arguments: Result<Vec<Argument>, String>,
        /// The device's, for the macros that its compiler defines.
        pub extensions: String,
    }
}

wire_struct! {
    #[derive(Debug, Clone)]
    pub struct Argument {
        pub name: String,
        /// As the driver spells it, such as `float4*`.
        pub type_name: String,
        /// Whether it is `const`, `__constant` or `read_only`.
        pub is_const: bool,
        pub passed: Passed,
    }
}

wire_enum! {
    #[derive(Debug, Clone)]
    pub enum Passed {
        Bytes(Vec<u8>),
        LocalBytes(usize),
        Sampler(Sampler),
        /// `None` is a null pointer.
        Memory(Option<Memory>),
    }
}

wire_struct! {
    /// In OpenCL's own constants.
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub struct Sampler {
        pub is_normalized: bool,
        pub addressing: u32,
        pub filter: u32,
    }
}

wire_struct! {
    /// A buffer, a sub-buffer or an image, with its contents around a launch.
    #[derive(Debug, Clone, Copy)]
    pub struct Memory {
        pub place: Place,
        pub before: Blob,
        pub after: Blob,
    }
}

wire_struct! {
    /// A range of an object's bytes. An image's are its pixels, row after row.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Place {
        pub object: ObjectId,
        pub start: usize,
        pub bytes: usize,
        pub image: Option<Image>,
    }
}

wire_struct! {
    /// The order and the channel are OpenCL's own constants.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Image {
        pub dimensions: usize,
        pub order: u32,
        pub channel: u32,
        /// The width, the height and the depth. Those past its dimensions are 1.
        pub extents: [usize; 3],
    }
}

wire_struct! {
    /// A copy on the device.
    #[derive(Debug, Clone, Copy)]
    pub struct Copy {
        pub from: ObjectId,
        pub to: ObjectId,
        pub region: Region,
    }
}

wire_struct! {
    /// Rows of bytes that go from one place to another.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Region {
        /// The bytes of a row, the rows of a slice, and the slices.
        pub extents: [usize; 3],
        pub from: Pitched,
        pub to: Pitched,
    }
}

wire_struct! {
    /// Where a region's rows lie, in bytes.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Pitched {
        pub start: usize,
        pub row_pitch: usize,
        pub slice_pitch: usize,
    }
}

wire_struct! {
    /// Names some bytes by their hash, so that equal contents are stored once.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
    pub struct Blob {
        pub hash: u64,
        pub bytes: usize,
    }
}

impl Blob {
    pub fn of(contents: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(contents);
        Self { hash: hasher.finish(), bytes: contents.len() }
    }

    pub fn path_in(self, folder: &Path) -> PathBuf {
        folder.join(format!("{:016x}-{}", self.hash, self.bytes))
    }
}

impl Sizes {
    /// `local` and `offset` may be empty.
    pub fn new(global: &[usize], local: &[usize], offset: &[usize]) -> Self {
        let padded = |sizes: &[usize]| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(0));
        Self { dimensions: global.len(), global: padded(global), local: padded(local), offset: padded(offset) }
    }
}

impl Region {
    /// A single row.
    pub fn linear(from: usize, to: usize, bytes: usize) -> Self {
        let at = |start| Pitched { start, row_pitch: bytes, slice_pitch: bytes };
        Self { extents: [bytes, 1, 1], from: at(from), to: at(to) }
    }
}

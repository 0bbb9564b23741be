//! What cutset tells the layer, in a folder that the program's environment names.

use std::path::PathBuf;

use crate::recipe::{Macro, Recipe};
use crate::trace::{Device, Sizes};
use crate::wire::{wire_enum, wire_struct};

/// The variable that names the folder.
pub const FOLDER_VARIABLE: &str = "CUTSET_LAYER_FOLDER";
/// The file in it that holds the [`Settings`].
pub const SETTINGS_FILE: &str = "settings";

wire_enum! {
    #[derive(Debug)]
    pub enum Settings {
        Record(Recording),
        Resize(Vec<Resizing>),
    }
}

wire_struct! {
    #[derive(Debug)]
    pub struct Recording {
        /// It takes the records and the contents.
        pub folder: PathBuf,
        /// If there are any, only launches of these count.
        pub kernels: Vec<String>,
        pub skip: u64,
        pub max_launches: u64,
        pub max_bytes: u64,
    }
}

wire_struct! {
    /// Another work-group size for the launches that are exactly this one.
    #[derive(Debug, Clone)]
    pub struct Resizing {
        /// See [`Recipe::fingerprint`].
        pub fingerprint: String,
        pub flags: Vec<String>,
        /// The program must define each of these so.
        pub macros: Vec<Macro>,
        /// It may define these too, which its text does not name.
        pub unused_macros: Vec<Macro>,
        pub entry: String,
        pub device: Device,
        pub sizes: Sizes,
        pub tuned_local: [usize; 3],
    }
}

impl Resizing {
    /// Whether a program was built as the verified one was, given that their sources are the same.
    pub fn has_the_options_of(&self, recipe: &Recipe) -> bool {
        let is_known = |own: &Macro| self.macros.contains(own) || self.unused_macros.contains(own);
        self.flags == recipe.flags
            && self.macros.iter().all(|needed| recipe.macros.contains(needed))
            && recipe.macros.iter().all(is_known)
    }
}

//! The example models, which are built into the program.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::new_file::NewFile;
use crate::schemas::MODEL_SCHEMA;

pub(super) const MODEL_FILE: &str = "model.toml";
const SCHEMA_FILE: &str = "model.schema.json";
/// Running an example leaves other files in its folder, and a build must not take those along.
const SOURCE_EXTENSIONS: [&str; 6] = ["toml", "cl", "cu", "cuh", "c", "h"];

static MODELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");
static PLATFORMS: Dir = include_dir!("$CARGO_MANIFEST_DIR/configs");

/// A model that comes with cutset.
#[derive(Debug, Clone, Copy)]
pub struct Example {
    pub name: &'static str,
    pub summary: &'static str,
}

/// The examples, in the order in which a newcomer should meet them.
pub const EXAMPLES: [Example; 9] = [
    Example { name: "matmul", summary: "One small kernel: the place to start" },
    Example { name: "gemm", summary: "A register-blocked matrix product with nine parameters" },
    Example { name: "synthetic", summary: "A pipeline of eight tasks" },
    Example { name: "stereo", summary: "A stereo matcher of 33 tasks, with a quality to trade for speed" },
    Example { name: "video", summary: "A transcoder: a decoder in C, four filters on images, and an encoder in C" },
    Example { name: "segments", summary: "K-means over structs, in a loop that runs until it converges" },
    Example { name: "concurrent", summary: "Nine independent kernels, for --objective makespan" },
    Example { name: "albayrak", summary: "Published times, to map with no device, for --objective latency" },
    Example { name: "raju", summary: "Published times, to map with no device, for --objective makespan" },
];

impl Example {
    /// Its model and kernels, the schema and the platforms, as files of `folder`.
    pub(super) fn files(&self, folder: &Path) -> Vec<NewFile> {
        let mut files = copies(MODELS.get_dir(self.name).expect("each example has a folder"), folder);
        for model in files.iter_mut().filter(|file| file.path.ends_with(MODEL_FILE)) {
            // Editors find a file's schema by this comment.
            model.text.insert_str(0, &format!("#:schema ./{SCHEMA_FILE}\n"));
        }
        files.push(NewFile { path: folder.join(SCHEMA_FILE), text: MODEL_SCHEMA.to_owned() });
        files.extend(copies(&PLATFORMS, &folder.join("configs")));
        files
    }
}

fn copies(built_in: &Dir, folder: &Path) -> Vec<NewFile> {
    let copy = |file: &include_dir::File| {
        let extension = file.path().extension()?.to_str()?;
        let text = file.contents_utf8().filter(|_| SOURCE_EXTENSIONS.contains(&extension))?;
        Some(NewFile { path: folder.join(file.path().file_name()?), text: text.to_owned() })
    };
    built_in.files().filter_map(copy).collect()
}

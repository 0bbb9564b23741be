//! Gives the contents that a model needs their files. Equal contents get one.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use cutset_layer::trace::Blob;
use toml_edit::{Array, Value};

use super::names::Names;
use super::values;
use crate::recording::Contents;

const FOLDER: &str = "data";
/// A longer list has a file on each line.
const MAX_LINE_LENGTH: usize = 150;

pub struct DataFiles<'a> {
    contents: &'a Contents,
    model_folder: &'a Path,
    files: HashMap<Blob, String>,
    names: Names,
}

impl<'a> DataFiles<'a> {
    pub fn new(contents: &'a Contents, model_folder: &'a Path) -> Self {
        Self { contents, model_folder, files: HashMap::new(), names: Names::default() }
    }

    /// The file for each input set of a buffer, or the one for all.
    pub fn of(&mut self, buffer: &str, sets: &[Blob]) -> io::Result<Value> {
        if sets.iter().all(|blob| *blob == sets[0]) {
            return Ok(self.file(buffer, sets[0])?.into());
        }
        let files = sets.iter().enumerate().map(|(set, blob)| self.file(&format!("{buffer}.{set}"), *blob));
        let files: Vec<_> = files.collect::<io::Result<_>>()?;
        let in_one_line = Array::from_iter(&files);
        let fits = in_one_line.to_string().len() <= MAX_LINE_LENGTH;
        Ok(if fits { in_one_line.into() } else { values::lines(files.iter().map(Value::from)) })
    }

    pub fn bytes(&self) -> u64 {
        self.files.keys().map(|blob| blob.bytes as u64).sum()
    }

    fn file(&mut self, name: &str, blob: Blob) -> io::Result<String> {
        if let Some(known) = self.files.get(&blob) {
            return Ok(known.clone());
        }
        let file = format!("{FOLDER}/{}.raw", self.names.unique(name));
        std::fs::create_dir_all(self.model_folder.join(FOLDER))?;
        // Another model may still need the original. A link takes no room, but not every file system has them.
        let original = blob.path_in(&self.contents.folder);
        let path = self.model_folder.join(&file);
        std::fs::hard_link(&original, &path).or_else(|_| std::fs::copy(&original, &path).map(drop))?;
        self.files.insert(blob, file.clone());
        Ok(file)
    }
}

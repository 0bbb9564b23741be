//! From a model's file to a [`Model`], reporting every mistake on the way.

mod attached;
mod buffer_name;
mod constants;
mod contents;
mod definitions;
mod formulas;
mod graph;
mod kernel;
mod limits;
mod model;
mod ports;
mod quality;
mod reuse;
mod source;
mod t1;
mod tasks;
mod types;

use std::path::Path;
use std::sync::Arc;

pub use constants::Override;
pub(crate) use source::{Includes, expand as expand_source, split_options};
pub use t1::{Conversion, t1_to_toml};

use crate::attachments::Attachments;
use crate::diagnostic::{Diagnostics, SourceFile};
use crate::document::Node;
use crate::model::Model;

impl Model {
    /// Reads a TOML model or a T1 file.
    pub fn load(path: &Path, overrides: &[Override]) -> Result<Self, Diagnostics> {
        Self::from_file(&SourceFile::read(path)?, overrides)
    }

    pub fn from_file(file: &Arc<SourceFile>, overrides: &[Override]) -> Result<Self, Diagnostics> {
        Self::from_file_with(file, overrides, &Attachments::default())
    }

    /// Reads a model that takes some of its sources and data from memory.
    pub fn from_file_with(
        file: &Arc<SourceFile>,
        overrides: &[Override],
        attachments: &Attachments,
    ) -> Result<Self, Diagnostics> {
        if file.is_json() {
            Ok(t1::translate(file, overrides, attachments)?.model)
        } else {
            model::from_document(file, &Node::parse_toml(file)?, overrides, attachments)
        }
    }
}

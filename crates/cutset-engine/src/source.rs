//! Where a session's model comes from: a file, or text and data in memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cutset_model::diagnostic::{Diagnostics, SourceFile};
use cutset_model::model::Model;
use cutset_model::{Attachments, Override, SuppliedReference};
use cutset_plan::cost_graph::CostGraph;

/// A TOML model, a T1 file or a cost graph, with the sources and data that it takes from memory.
#[derive(Debug, Clone)]
pub struct ModelSource {
    path: PathBuf,
    text: Option<String>,
    pub(crate) attachments: Attachments,
}

impl ModelSource {
    /// The model in this file. Each step reads it afresh.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), text: None, attachments: Attachments::default() }
    }

    /// The model with this text. Messages call it `path`, and the files that it names are relative to that.
    pub fn text(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::file(path) }
    }

    /// Supplies a kernel's source or a header, under the name that the model or an `#include` gives it.
    pub fn with_source(mut self, name: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        self.attachments.sources.insert(name.into(), text.into());
        self
    }

    /// Supplies an input's frames, each laid out as on the device.
    pub fn with_contents(mut self, buffer: impl Into<String>, frames: Vec<Vec<u8>>) -> Self {
        self.attachments.contents.insert(buffer.into(), frames.into());
        self
    }

    /// Supplies the right frames of an output, with which every configuration is compared.
    pub fn with_expected(mut self, buffer: impl Into<String>, frames: Vec<Vec<u8>>) -> Self {
        self.attachments.expected.insert(buffer.into(), frames.into());
        self
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn read(&self) -> Result<Arc<SourceFile>, Diagnostics> {
        match &self.text {
            Some(text) => Ok(SourceFile::new(&self.path, text)),
            None => SourceFile::read(&self.path),
        }
    }
}

/// Makes a function the reference of one task in tuning.
pub fn with_reference(mut source: ModelSource, task: String, function: SuppliedReference) -> ModelSource {
    source.attachments.references.insert(task, function);
    source
}

/// Returns `None` for a cost graph.
pub fn load_model(source: &ModelSource, overrides: &[Override]) -> Result<Option<Model>, Diagnostics> {
    let file = source.read()?;
    match CostGraph::from_file(&file) {
        Some(graph) => graph.map(|_| None),
        None => Model::from_file_with(&file, overrides, &source.attachments).map(Some),
    }
}

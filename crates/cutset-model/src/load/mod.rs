//! From a model's file to a [`Model`], reporting every mistake on the way.

mod arguments;
mod attached;
mod buffers;
mod definitions;
mod graph;
mod kernel;
mod metrics;
mod quality;
mod signature;
mod source;
mod t1;
mod tasks;

use std::path::Path;
use std::sync::Arc;

pub use definitions::Override;
pub(crate) use source::{expand as expand_source, split_options};
pub use t1::t1_to_toml;

use crate::attachments::Attachments;
use crate::diagnostic::{Diagnostics, SourceFile};
use crate::document::Node;
use crate::model::Model;
use crate::reader::Reader;

const FORMAT_VERSION: u64 = 1;
const MAX_INPUT_SETS: u64 = 64;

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
            t1::load(file, overrides, attachments).map(|(model, _)| model)
        } else {
            from_document(file, &Node::parse_toml(file)?, overrides, attachments)
        }
    }
}

fn from_document(
    file: &Arc<SourceFile>,
    root: &Node,
    overrides: &[Override],
    attachments: &Attachments,
) -> Result<Model, Diagnostics> {
    let mut reader = Reader::new(file);
    reader.formulas = root.entries().iter().find(|entry| entry.key == "formulas").map(|entry| entry.value.clone());
    let model = read_model(&reader, root, overrides, attachments);
    reader.finish(model).map(|(model, warnings)| Model { warnings, ..model })
}

fn read_model(reader: &Reader, root: &Node, overrides: &[Override], attachments: &Attachments) -> Option<Model> {
    let table = reader.table(root)?;
    reader.version(&table, FORMAT_VERSION)?;
    let name = table.string("name").map_or_else(|| default_name(&reader.file.path), str::to_owned);
    let constants = definitions::Constants::new(reader, table.get("constants"), overrides);
    reader.entries(table.get("formulas"));
    let qualities = table.get("quality");
    let mut kernels = kernel::Kernels::new(reader, table.get("kernels"), &attachments.sources);
    let drafts = tasks::read(reader, table.get("tasks"), &constants, &mut kernels);

    let section = |key| table.get(key).and_then(|node| reader.table(node));
    let (tuning, mapping) = (section("tuning"), section("mapping"));
    let setting = |key| tuning.as_ref().and_then(|table| table.get(key));
    let budget = setting("budget").and_then(|node| reader.whole(node, 1));
    let input_sets = setting("input_sets").and_then(|node| match reader.whole(node, 1)? {
        too_many if too_many > MAX_INPUT_SETS => {
            reader.error(&node.span, format!("the limit is {MAX_INPUT_SETS} input sets"))
        }
        count => Some(count),
    });
    let groups = reader.items(mapping.as_ref().and_then(|table| table.get("together")));

    let mut graph = graph::connect(reader, drafts, table.get("buffers"), groups, &constants.scope)?;
    attached::apply(reader, attachments, &mut graph.buffers);
    let input_sets = input_sets.unwrap_or_else(|| buffers::most_files(&graph.buffers).min(MAX_INPUT_SETS));
    Some(Model {
        name,
        file: reader.file.clone(),
        source_files: kernels.source_files,
        qualities: quality::read(reader, qualities, &graph.buffers, &constants.scope)?,
        tasks: graph.tasks,
        buffers: graph.buffers,
        together: graph.together,
        input_sets,
        budget,
        is_t1: false,
        unrunnable: None,
        warnings: Diagnostics::default(),
    })
}

/// `models/stereo/model.toml` is called `stereo`.
fn default_name(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let folder = absolute.parent().and_then(Path::file_name);
    let stem = absolute.file_stem().filter(|stem| *stem != "model").or(folder);
    stem.map_or("model".into(), |stem| stem.to_string_lossy().into_owned())
}

//! The top level of a model's document: its sections, in the order in which they depend on each other.

use std::path::Path;
use std::sync::Arc;

use super::constants::{ModelConstants, Override};
use super::contents::ContentsReader;
use super::formulas::Formulas;
use super::kernel::Kernels;
use super::limits::MAX_INPUT_SETS;
use super::types::Types;
use super::{attached, graph, quality, tasks};
use crate::attachments::Attachments;
use crate::data::Data;
use crate::diagnostic::{Diagnostics, SourceFile};
use crate::document::Node;
use crate::model::{Buffer, Model, Stages};
use crate::reader::Reader;

const FORMAT_VERSION: u64 = 1;
const STAGES: [(&str, Stages); 4] =
    [("one", Stages::One), ("many", Stages::Many), ("replicated", Stages::Replicated), ("auto", Stages::Auto)];

pub(super) fn from_document(
    file: &Arc<SourceFile>,
    root: &Node,
    overrides: &[Override],
    attachments: &Attachments,
) -> Result<Model, Diagnostics> {
    let reader = Reader::new(file);
    let model = read(&reader, root, overrides, attachments);
    let (model, warnings) = reader.finish(model)?;
    Ok(Model { warnings, ..model })
}

fn read(reader: &Reader, root: &Node, overrides: &[Override], attachments: &Attachments) -> Option<Model> {
    let table = reader.table(root)?;
    reader.version(&table, FORMAT_VERSION)?;
    let name = table.string("name").map_or_else(|| default_name(&reader.file.path), str::to_owned);
    let mut constants = ModelConstants::read(reader, table.get("constants"), overrides);
    let formulas = Formulas::read(reader, table.get("formulas"));
    let qualities = table.get("quality");
    let types = Types::read(reader, table.get("types"), &constants.scope);
    let mut kernels = Kernels::new(reader, table.get("kernels"), &formulas, &types, &attachments.sources);
    let drafts = tasks::read(reader, table.get("tasks"), &mut constants, &mut kernels);

    let tuning = table.table("tuning");
    let setting = |key| tuning.as_ref().and_then(|tuning| tuning.get(key));
    let budget = setting("budget").and_then(|node| reader.whole(node, 1));
    let input_sets = setting("input_sets").and_then(|node| input_sets(reader, node));
    let mapping = table.table("mapping");
    let demand = |key| mapping.as_ref().and_then(|mapping| mapping.get(key));
    let groups = reader.items(demand("together"));
    let stages = demand("stages").and_then(|node| reader.choice(node, "kind of stages", &STAGES));

    let contents = ContentsReader { reader, constants: &constants.scope, formulas: &formulas };
    let sections = graph::Sections { buffers: table.get("buffers"), loops: table.get("loops"), groups };
    let mut graph = graph::connect(contents, drafts, sections)?;
    attached::apply(reader, attachments, &mut graph.buffers);
    attached::check_references(reader, attachments, &graph.tasks);
    Some(Model {
        name,
        file: reader.file.clone(),
        source_files: kernels.into_source_files(),
        constants: constants.scope.clone(),
        qualities: quality::read(contents, qualities, &graph.buffers)?,
        supplied_references: attachments.references.clone(),
        input_sets: input_sets.unwrap_or_else(|| most_frames(&graph.buffers).min(MAX_INPUT_SETS)),
        tasks: graph.tasks,
        buffers: graph.buffers,
        together: graph.together,
        loops: graph.loops,
        budget,
        stages,
        is_t1: false,
        unrunnable: None,
        warnings: Diagnostics::default(),
    })
}

fn input_sets(reader: &Reader, node: &Node) -> Option<u64> {
    let count = reader.whole(node, 1)?;
    if count > MAX_INPUT_SETS {
        return reader.error(&node.span, format!("the limit is {MAX_INPUT_SETS} input sets"));
    }
    Some(count)
}

/// The length of the longest list of input files or frames.
fn most_frames(buffers: &[Buffer]) -> u64 {
    let count = |buffer: &Buffer| buffer.data.as_ref().and_then(Data::frames).unwrap_or(1);
    buffers.iter().filter(|buffer| buffer.is_streamed()).map(count).max().unwrap_or(1)
}

/// `models/stereo/model.toml` is called `stereo`.
fn default_name(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let folder = absolute.parent().and_then(Path::file_name);
    let stem = absolute.file_stem().filter(|stem| *stem != "model").or(folder);
    stem.map_or("model".into(), |stem| stem.to_string_lossy().into_owned())
}

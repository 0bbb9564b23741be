//! T1, the JSON format of Kernel Tuner, KTT and BAT.
//!
//! A T1 file is translated to a model's document whose nodes still point into the JSON, and then loaded as any model
//! is. Every field that the translation does not read is named in a warning.

mod arguments;
mod contents;
mod fields;
mod launch;
mod space;
mod tree;

use std::sync::Arc;

use fields::Fields;
use space::Space;
use tree::{Members, literal, table};

use super::constants::Override;
use super::model::from_document;
use crate::attachments::Attachments;
use crate::diagnostic::{Diagnostics, SourceFile};
use crate::document::Node;
use crate::expr::Value;
use crate::model::Model;

/// A T1 file as a model in TOML.
pub struct Conversion {
    /// Its paths are relative to the T1 file's folder.
    pub toml: String,
    pub warnings: Diagnostics,
    /// Why the model can be pruned and replayed, but not run.
    pub unrunnable: Option<Diagnostics>,
}

pub fn t1_to_toml(file: &Arc<SourceFile>) -> Result<Conversion, Diagnostics> {
    let Translation { model, document } = translate(file, &[], &Attachments::default())?;
    Ok(Conversion { toml: document.to_toml(), warnings: model.warnings, unrunnable: model.unrunnable })
}

pub(super) struct Translation {
    pub model: Model,
    document: Node,
}

/// Uses as much of the kernel's section as is sound, since pruning and replay need none of it.
pub(super) fn translate(
    file: &Arc<SourceFile>,
    overrides: &[Override],
    attachments: &Attachments,
) -> Result<Translation, Diagnostics> {
    let root = Node::parse_json(file)?;
    let fields = Fields::new(file);
    let space = Space::read(&fields, &root)?;
    let kernel = fields.get(&root, "KernelSpecification");
    let name = name(&fields, &root, kernel);
    let mut warnings = fields.take_warnings();
    let translator = Translator { fields: &fields, root: &root, space: &space, name, overrides };

    let whole = translator.with_kernel(attachments);
    let mut translation = match whole {
        Ok(translation) => {
            warnings.extend(fields.take_warnings());
            translation
        }
        Err(reason) => {
            let mut translation = translator.with_sizes().or_else(|_| translator.space_only(Members::new()))?;
            translation.model.unrunnable = Some(reason);
            // That reason stands for all of the section.
            fields.accept_all(kernel);
            translation
        }
    };
    warnings.extend(fields.unread(&root));
    translation.model.warnings.0.extend(warnings);
    Ok(translation)
}

/// The name of the kernel, which is also that of its function.
fn name(fields: &Fields, root: &Node, kernel: Option<&Node>) -> &'static str {
    let general = fields.get(root, "General");
    let text = |section: Option<&Node>, key| fields.get(section?, key)?.as_str();
    // This is only a second label.
    text(kernel, "BenchmarkName");
    if let Some(general) = general {
        fields.accept_if(general, "FormatVersion", Value::Int(1));
    }
    text(kernel, "KernelName").or(text(general, "BenchmarkName")).unwrap_or("kernel")
}

struct Translator<'a> {
    fields: &'a Fields<'a>,
    root: &'a Node,
    space: &'a Space<'a>,
    name: &'a str,
    overrides: &'a [Override],
}

impl<'a> Translator<'a> {
    fn with_kernel(&self, attachments: &Attachments) -> Result<Translation, Diagnostics> {
        let kernel = self.fields.require(self.root, "KernelSpecification")?;
        let api = launch::api(self.fields, kernel)?;
        let mut members = launch::program(self.fields, kernel, api)?;
        let sizes = launch::Sizes::read(self.fields, kernel)?;
        members.extend(sizes.members());
        let arguments = arguments::read(self.fields, kernel, self.space, api)?;
        members.push(("args", arguments.list));
        members.extend(sizes.implied_macros(self.fields, kernel, self.space));
        self.load(members, arguments.constants, attachments)
    }

    fn with_sizes(&self) -> Result<Translation, Diagnostics> {
        let kernel = self.fields.require(self.root, "KernelSpecification")?;
        self.space_only(launch::Sizes::read(self.fields, kernel)?.members())
    }

    fn space_only(&self, mut members: Members<'a>) -> Result<Translation, Diagnostics> {
        members.insert(0, ("space_only", literal(self.root, Value::Bool(true))));
        self.load(members, Members::new(), &Attachments::default())
    }

    fn load(
        &self,
        mut kernel: Members<'a>,
        mut constants: Members<'a>,
        attachments: &Attachments,
    ) -> Result<Translation, Diagnostics> {
        let root = self.root;
        kernel.extend(self.space.members());
        let section = self.fields.get(root, "KernelSpecification");
        constants.extend(section.and_then(|section| launch::problem_size(self.fields, section)));

        let mut sections = Members::new();
        if !constants.is_empty() {
            sections.push(("constants", table(root, constants)));
        }
        sections.push(("kernels", table(root, vec![(self.name, table(root, kernel))])));
        let document = table(root, sections);
        let model = from_document(self.fields.file, &document, self.overrides, attachments)?;
        Ok(Translation { model: Model { is_t1: true, ..model }, document })
    }
}

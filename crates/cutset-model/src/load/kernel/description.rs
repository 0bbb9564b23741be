//! The keys of one kernel's table, read with one set of constants.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::{ArgumentDraft, ArgumentReader};
use super::parameters::{self, Parameters};
use super::sources::Sources;
use super::{macros, metrics, signature, steps};
use crate::data::Tolerance;
use crate::document::{Entry, Node};
use crate::expr::Scope;
use crate::kernel::{Argument, Kernel};
use crate::load::contents::ContentsReader;
use crate::load::limits::MAX_CONSTRAINTS;
use crate::load::source;
use crate::load::types::Types;
use crate::reader::{Reader, all};
use crate::space::{Origin, Rule};

/// What could be read of a kernel, so that its tasks can be checked even beside a mistake.
#[derive(Debug, Clone)]
pub(in crate::load) struct KernelDraft {
    pub arguments: Rc<[ArgumentDraft]>,
    /// The tolerance of its float outputs that have none of their own.
    pub tolerance: Option<Tolerance>,
    pub whole: Option<Arc<Kernel>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Tuned,
    Reference,
}

/// A kernel's table, with the parts that have been read beforehand.
pub(super) struct Description<'a> {
    pub entry: &'a Entry,
    pub role: Role,
    pub contents: ContentsReader<'a>,
    pub types: &'a Types<'a>,
    pub parameters: Option<Parameters>,
    pub reference: Option<Arc<Kernel>>,
    /// Whether to compare the kernel with its source, which other constants would not change.
    pub is_first_use: bool,
}

impl Description<'_> {
    pub fn read(self, sources: &mut Sources) -> Option<KernelDraft> {
        let Self { entry, role, contents, types, parameters, reference, is_first_use } = self;
        let reader = contents.reader;
        let table = reader.table(&entry.value)?;
        let is_space_only = table.flag("space_only").unwrap_or(false);

        let mut scope = contents.constants.clone().with_device();
        let has_new_names = parameters::define(reader, table.get("parameters"), &mut scope);
        let derived = macros::derived(reader, table.get("derived"), contents.constants, &mut scope);
        let floats = macros::listed_floats(reader, &table);
        let constraints = constraints(reader, table.get("constraints"), &scope);
        let baseline = table.get("baseline").and_then(|node| parameters.as_ref()?.baseline(reader, node));
        let metrics = metrics::read(reader, table.get("metrics"), &scope);

        let values = parameters.as_ref().map(|parameters| &*parameters.list);
        let arguments = ArgumentReader { contents, types, scope: &scope, parameters: values }.read(table.get("args"));
        let steps = steps::read(reader, &table, &entry.key, &arguments, &scope, is_space_only);
        let iterations = steps::iterations(reader, table.get("iterations"), steps.as_deref(), &scope);
        let swaps = steps::swaps(reader, table.get("swap"), &arguments);
        let tolerance = contents.tolerance(&table);
        let whole_arguments = all(arguments.iter().map(|draft| draft.whole.clone()));
        let reference = table.get("reference").and_then(|node| match role {
            Role::Reference => reader.error(&node.span, "a reference kernel cannot have a reference of its own"),
            Role::Tuned => suitable_reference(reader, node, reference?, whole_arguments.as_deref()?),
        });

        let options = all(reader.items(table.get("options")).iter().map(|option| reader.string(option)));
        let (options, includes) = source::split_options(&options.unwrap_or_default(), reader.file.folder());
        let sources = sources.of_kernel(&table, is_space_only, &includes);

        let assemble = || {
            let parameters = parameters.filter(|_| has_new_names)?;
            let sources = sources?;
            let mut kernel = Kernel {
                name: entry.key.clone(),
                location: reader.location(&entry.key_span),
                floating: parameters.floating(&floats, baseline.as_deref()),
                parameters: parameters.list.clone(),
                derived: derived?,
                constraints: constraints?,
                baseline,
                sources: Vec::new(),
                options,
                arguments: whole_arguments?,
                steps: steps?,
                iterations: iterations?,
                swaps: swaps?,
                reference,
                metrics: metrics?,
                scope,
            };
            let is_listed = |name: &&String| floats.contains(&name.as_str());
            kernel.floating.extend(kernel.derived.iter().map(|derived| &derived.name).filter(is_listed).cloned());
            kernel.sources = sources.iter().map(|source| signature::kernel_source(source, &kernel)).collect();
            if is_first_use {
                let span = table.get("entry").map_or(&entry.key_span, |node| &node.span);
                for warning in sources.iter().flat_map(|source| signature::warnings(source, &kernel)) {
                    reader.report(span, warning);
                }
                macros::warn_of_whole_floats(reader, &table, &kernel, &parameters, &floats);
            }
            Some(Arc::new(kernel))
        };
        Some(KernelDraft { whole: assemble(), arguments: arguments.into(), tolerance })
    }
}

fn constraints(reader: &Reader, node: Option<&Node>, scope: &Scope) -> Option<Vec<Rule>> {
    let rule = |item: &Node| {
        let text = reader.string(item)?.trim().to_owned();
        Some(Rule { text, term: reader.term(item, scope)?, origin: Origin::Constraint(reader.location(&item.span)) })
    };
    all(reader.up_to(reader.items(node), MAX_CONSTRAINTS, "constraints")?.iter().map(rule))
}

/// `reference`, if it has the same buffers as `arguments`.
fn suitable_reference(
    reader: &Reader,
    node: &Node,
    reference: Arc<Kernel>,
    arguments: &[Argument],
) -> Option<Arc<Kernel>> {
    let theirs = &reference.arguments;
    if let Some(odd) = buffer_without_twin(arguments, theirs).or_else(|| buffer_without_twin(theirs, arguments)) {
        let help = "a reference kernel has the same buffers: names, types, shapes and access";
        return reader.advise(&node.span, format!("the two kernels differ in buffer `{}`", odd.name), help);
    }
    Some(reference)
}

fn buffer_without_twin<'a>(own: &'a [Argument], others: &[Argument]) -> Option<&'a Argument> {
    let has_twin =
        |one: &Argument| others.iter().any(|other| other.name == one.name && other.as_buffer() == one.as_buffer());
    own.iter().find(|one| one.as_buffer().is_some() && !has_twin(one))
}

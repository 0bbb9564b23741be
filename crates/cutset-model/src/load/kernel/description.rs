//! The keys of one kernel's table, read with one set of constants.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;

use super::arguments::{ArgumentDraft, ArgumentReader};
use super::parameters::{self, Parameters};
use super::sources::{KernelSources, Sources};
use super::steps::{Kind, StepReader};
use super::{macros, metrics, signature, split, steps};
use crate::data::Tolerance;
use crate::diagnostic::{Diagnostic, Span};
use crate::document::{Entry, Node};
use crate::expr::{Scope, names_in};
use crate::kernel::{Argument, Kernel};
use crate::load::contents::ContentsReader;
use crate::load::limits::{MAX_ARGUMENTS, MAX_CONSTRAINTS};
use crate::load::types::Types;
use crate::reader::{Reader, Table, all};
use crate::space::{Origin, Rule};

/// What could be read of a kernel, so that its tasks can be checked even beside a mistake.
#[derive(Debug, Clone)]
pub(in crate::load) struct KernelDraft {
    pub arguments: Rc<[ArgumentDraft]>,
    /// The tolerance of its float outputs that have none of their own.
    pub tolerance: Option<Tolerance>,
    pub whole: Option<Arc<Kernel>>,
    /// The place of its table.
    pub(super) span: Span,
}

impl KernelDraft {
    /// The buffers that a size or a scalar reads, here or in its reference, and that are none of its own.
    pub fn looked_at(&self) -> IndexSet<&'static str> {
        let mut names = IndexSet::new();
        for kernel in self.whole.iter().flat_map(|own| std::iter::once(own).chain(&own.reference)) {
            let stored = kernel.stored().into_iter().map(|number| number.buffer);
            names.extend(stored.filter(|name| kernel.memory_named(name).is_none()));
        }
        names
    }

    /// Where its table first reads a number of this buffer.
    pub fn place_of_reading(&self, buffer: &str) -> Span {
        let text = self.whole.as_ref().map_or("", |kernel| &kernel.location.file.text[self.span.start..]);
        let start = text.find(&format!("{buffer}[")).map(|offset| self.span.start + offset);
        start.map_or(self.span.clone(), |start| start..start + buffer.len())
    }

    pub fn swaps(&self, argument: &str) -> bool {
        let Some(kernel) = &self.whole else { return false };
        let mut swapped = kernel.swaps.iter().flat_map(|swap| [swap.read, swap.written]);
        swapped.any(|position| kernel.arguments[position].name == argument)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Tuned,
    /// It has the table of the kernel that it is the reference of.
    ReferenceOf(&'a Node),
}

/// A kernel's table, with the parts that have been read beforehand.
pub(super) struct Description<'a> {
    pub entry: &'a Entry,
    pub role: Role<'a>,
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
        let is_a_constant = |name: &str| contents.constants.contains(name);
        let derived = macros::derived(reader, table.get("derived"), &is_a_constant, &mut scope);
        let floats = macros::listed_floats(reader, &table);
        let constraints = constraints(reader, table.get("constraints"), &scope);
        let baseline = table.get("baseline").and_then(|node| parameters.as_ref()?.baseline(reader, node));
        let metrics = metrics::read(reader, table.get("metrics"), &scope);

        let values = parameters.as_ref().map(|parameters| &*parameters.list);
        let items = argument_items(reader, &table, role, &scope);
        let arguments = ArgumentReader { contents, types, scope: &scope, parameters: values }.read(&items);
        let KernelSources { options, are_all_native, has_cuda, list: sources } =
            sources.of_kernel(&table, is_space_only);
        let kind = match (is_space_only, are_all_native) {
            (true, _) => Kind::SpaceOnly,
            (false, true) => Kind::NativeCalls,
            (false, false) if lacks_its_language(reader, &table) => Kind::NativeCalls,
            (false, false) => Kind::Launches,
        };
        // A reference may have taken its arguments from a kernel in CUDA.
        if !has_cuda && table.get("args").is_some() {
            for symbol in items.iter().filter_map(|item| item.get("symbol")) {
                reader.error::<()>(&symbol.span, "`symbol` is for CUDA, and this kernel has no such source");
            }
        }
        let is_derived = |name: &str| table.get("derived").is_some_and(|own| own.get(name).is_some());
        let is_replaceable = &|name: &str| is_a_constant(name) || is_derived(name);
        let step_reader = StepReader { reader, arguments: &arguments, scope: &scope, is_replaceable, kind, has_cuda };
        let steps = step_reader.read(&table, &entry.key);
        let iterations = steps::iterations(reader, table.get("iterations"), steps.as_deref(), &scope);
        let swaps = steps::swaps(reader, table.get("swap"), &arguments);
        let split = table.get("split").and_then(|node| reader.whole(node, 0));
        let tolerance = contents.tolerance(&table);
        let whole_arguments = all(arguments.iter().map(|draft| draft.whole.clone()));
        let reference = table.get("reference").and_then(|node| match role {
            Role::ReferenceOf(_) => reader.error(&node.span, "a reference kernel cannot have a reference of its own"),
            Role::Tuned => suitable_reference(reader, node, reference?, whole_arguments.as_deref()?),
        });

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
                split: split.map(|dimension| dimension as usize),
                reference,
                metrics: metrics?,
                scope,
            };
            let is_listed = |name: &&String| floats.contains(&name.as_str());
            let listed: Vec<_> = kernel.all_derived().map(|derived| &derived.name).filter(is_listed).cloned().collect();
            kernel.floating.extend(listed);
            kernel.sources = sources.iter().map(|source| signature::kernel_source(source, &kernel)).collect();
            if let Some((node, obstacle)) = table.get("split").zip(split::obstacle(&kernel)) {
                return reader.error(&node.span, obstacle);
            }
            if is_first_use {
                let span = table.get("entry").map_or(&entry.key_span, |node| &node.span);
                let pairs = sources.iter().zip(&kernel.sources);
                for warning in pairs.flat_map(|(read, source)| signature::warnings(&read.outline, source, &kernel)) {
                    reader.report(span, warning);
                }
                macros::warn_of_whole_floats(reader, &table, &kernel, &parameters, &floats);
            }
            Some(Arc::new(kernel))
        };
        Some(KernelDraft { whole: assemble(), arguments: arguments.into(), tolerance, span: entry.key_span.clone() })
    }
}

/// A reference without `args` has those of the tuned kernel, but for the arrays that only its parameters give a size.
fn argument_items<'a>(reader: &Reader, table: &Table<'a>, role: Role<'a>, scope: &Scope) -> Vec<&'a Node> {
    let listed = |node| reader.up_to(reader.items(node), MAX_ARGUMENTS, "arguments").unwrap_or_default().iter();
    let (None, Role::ReferenceOf(tuned)) = (table.get("args"), role) else {
        return listed(table.get("args")).collect();
    };
    let is_tuned_only = |name: &str| {
        !scope.contains(name)
            && ["parameters", "derived"].iter().any(|key| tuned.get(key).and_then(|own| own.get(name)).is_some())
    };
    let has_a_tuned_size = |item: &Node| {
        let is_scratch = item.get("access").and_then(Node::as_str) == Some("scratch");
        let size = item.get("local").or(item.get("shape").filter(|_| is_scratch));
        let extents = size.map_or(&[][..], Node::one_or_many).iter().filter_map(Node::as_str);
        extents.flat_map(names_in).any(is_tuned_only)
    };
    listed(tuned.get("args")).filter(|item| !has_a_tuned_size(item)).collect()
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

/// Whether a kernel without `global` is meant as a native function, but does not say so. That is reported instead.
fn lacks_its_language(reader: &Reader, table: &Table) -> bool {
    let is_native = |name: &str| [".c", ".cc", ".cpp", ".cxx"].iter().any(|ending| name.ends_with(ending));
    let source = table.get("source").filter(|node| node.as_str().is_some_and(is_native));
    let Some(source) = source.filter(|_| table.get("global").or(table.get("steps")).is_none()) else { return false };
    match table.get("language").map(Node::as_str) {
        Some(Some("opencl" | "cuda")) => return false,
        // It is an unknown one, which has been reported.
        Some(_) => {}
        None => {
            let mistake = Diagnostic::error("this is built as OpenCL C, which needs `global`");
            reader.report(
                &source.span,
                mistake.help("for a native function, add language = \"c\" or \"c++\"".to_owned()),
            );
        }
    }
    true
}

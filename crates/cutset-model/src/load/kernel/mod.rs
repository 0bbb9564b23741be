//! `[kernels.NAME]`, read again only for a task that changes a constant which the kernel mentions.

mod arguments;
mod build_settings;
mod description;
mod images;
mod macros;
mod metrics;
mod parameters;
mod scalars;
mod shape;
mod signature;
mod sources;
mod split;
mod steps;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

pub(super) use arguments::ArgumentDraft;
pub(super) use description::KernelDraft;
use description::{Description, Role};
use indexmap::IndexMap;
use parameters::Parameters;
use rustc_hash::FxHashSet;
use sources::Sources;

use super::constants::TaskConstants;
use super::contents::ContentsReader;
use super::formulas::Formulas;
use super::limits::{MAX_KERNELS, WEIGHT_OF_A_STEP};
use super::reuse::Reusable;
use super::types::Types;
use crate::document::{Entry, Node};
use crate::expr::{Scope, Shape, Term, Variable};
use crate::kernel::Kernel;
use crate::reader::Reader;

/// A later step looks at so many values of a parameter in the time of one step of an expression.
const VALUES_PER_STEP: usize = 8;

/// The model's kernels.
pub(super) struct Kernels<'a> {
    reader: &'a Reader,
    formulas: &'a Formulas<'a>,
    types: &'a Types<'a>,
    entries: IndexMap<&'a str, &'a Entry>,
    sources: Sources<'a>,
    /// What is kept of each kernel that has been read.
    kept: IndexMap<&'a str, Kept<'a>>,
}

struct Kept<'a> {
    whole: Reusable<'a, Option<Rc<KernelOfTask>>>,
    /// The parameters may be long lists, and seldom change with the rest.
    parameters: Reusable<'a, Option<Parameters>>,
}

/// A kernel as it was read for one task.
struct KernelOfTask {
    draft: KernelDraft,
    /// The constants that the kernel's scope lies over.
    constants: Scope,
    cost: Cost,
}

/// What each task of a kernel takes from the quota, for its copy and for the work of later steps.
#[derive(Default)]
struct Cost {
    held: usize,
    steps: usize,
}

impl<'a> Kernels<'a> {
    pub fn new(
        reader: &'a Reader,
        node: Option<&'a Node>,
        formulas: &'a Formulas<'a>,
        types: &'a Types<'a>,
        attached: &'a BTreeMap<PathBuf, String>,
    ) -> Self {
        let entries = reader.entries_up_to(node, MAX_KERNELS, "kernels").unwrap_or_default();
        Self {
            reader,
            formulas,
            types,
            entries: entries.iter().map(|entry| (entry.key.as_str(), entry)).collect(),
            sources: Sources::new(reader, attached),
            kept: IndexMap::new(),
        }
    }

    /// The kernel that the string `node` names.
    pub fn find(&self, node: &Node) -> Option<&'a Entry> {
        let name = self.reader.string(node)?;
        let found = self.entries.get(name).copied();
        if found.is_none() {
            self.reader.report_unknown(&node.span, "kernel", name, self.entries.keys().copied());
        }
        found
    }

    /// The kernels that have not been read, and that are no other kernel's reference.
    pub fn unused(&self) -> Vec<&'a Entry> {
        let named_reference = |entry: &&Entry| reference_name(entry).filter(|name| *name != entry.key);
        let references: FxHashSet<_> = self.entries.values().filter_map(named_reference).collect();
        let is_unused = |name: &str| !self.kept.contains_key(name) && !references.contains(name);
        self.entries.values().copied().filter(|entry| is_unused(&entry.key)).collect()
    }

    /// Every file that a source was read from.
    pub fn into_source_files(self) -> Vec<PathBuf> {
        self.sources.files
    }

    /// The kernel as a task with these constants uses it.
    pub fn read(&mut self, entry: &'a Entry, constants: &TaskConstants<'a>) -> Option<KernelDraft> {
        let is_first_use = !self.kept.contains_key(entry.key.as_str());
        let reading = match self.kept(entry).whole.get(&constants.changes) {
            Some(unchanged) => unchanged,
            None => {
                let reading = self.describe(entry, constants, Role::Tuned, is_first_use).map(|draft| {
                    let cost = draft.whole.as_deref().map_or_else(Cost::default, Cost::of);
                    Rc::new(KernelOfTask { draft, constants: constants.scope.clone(), cost })
                });
                self.kept(entry).whole.keep(&constants.changes, reading.clone());
                reading
            }
        }?;
        self.reader.hold(&entry.key_span, entry.weight_without("parameters") + reading.cost.held)?;
        self.reader.spend(&entry.key_span, reading.cost.steps)?;

        let rebased = |kernel: &Kernel| {
            Arc::new(Kernel { scope: kernel.scope.rebased(&reading.constants, &constants.scope), ..kernel.clone() })
        };
        Some(KernelDraft { whole: reading.draft.whole.as_deref().map(rebased), ..reading.draft.clone() })
    }

    fn kept(&mut self, entry: &'a Entry) -> &mut Kept<'a> {
        self.kept.entry(&entry.key).or_insert_with(|| {
            let reference = reference_name(entry).and_then(|name| self.entries.get(name)).map(|other| &other.value);
            let nodes = [Some(&entry.value), reference, self.formulas.node].into_iter().flatten();
            self.reader.spend(&entry.key_span, nodes.clone().map(Node::weight).sum());
            Kept { whole: Reusable::of(nodes), parameters: Reusable::of(entry.value.get("parameters")) }
        })
    }

    fn describe(
        &mut self,
        entry: &'a Entry,
        constants: &TaskConstants<'a>,
        role: Role<'a>,
        is_first_use: bool,
    ) -> Option<KernelDraft> {
        let reader = self.reader;
        let read_parameters = || Parameters::read(reader, entry.value.get("parameters"), &constants.scope);
        let parameters = self.kept(entry).parameters.get_or_read(&constants.changes, read_parameters);
        let reference = match (entry.value.get("reference"), role) {
            (Some(node), Role::Tuned) => self.reference(node, &entry.value, constants),
            _ => None,
        };
        let description = Description {
            entry,
            role,
            contents: ContentsReader { reader, constants: &constants.scope, formulas: self.formulas },
            types: self.types,
            parameters,
            reference,
            is_first_use,
        };
        description.read(&mut self.sources)
    }

    fn reference(&mut self, node: &Node, tuned: &'a Node, constants: &TaskConstants<'a>) -> Option<Arc<Kernel>> {
        let entry = self.find(node)?;
        self.reader.hold(&entry.key_span, entry.weight_without("parameters"))?;
        let is_first_use = !self.kept.contains_key(entry.key.as_str());
        self.describe(entry, constants, Role::ReferenceOf(tuned), is_first_use)?.whole
    }
}

fn reference_name(kernel: &Entry) -> Option<&'static str> {
    kernel.value.get("reference")?.as_str()
}

impl Cost {
    fn of(kernel: &Kernel) -> Self {
        let values: usize = kernel.parameters.iter().map(|parameter| parameter.values.len()).sum();
        let mut cost = Self { held: kernel.steps.len() * WEIGHT_OF_A_STEP, steps: values / VALUES_PER_STEP };
        for term in kernel.launch_terms().chain(kernel.constraints.iter().map(|rule| &rule.term)) {
            cost.steps += term.size() as usize;
            // Such a term is copied for each task and device.
            if reads_the_device(term) {
                cost.held += term.size() as usize;
            }
        }
        cost
    }
}

fn reads_the_device(term: &Term) -> bool {
    term.any(&|shape| matches!(shape, Shape::Variable(Variable::Device(_))))
}

//! `[kernels.NAME]`, read once for each set of constants that a task gives it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::{self, ArgumentDraft};
use super::source::{InMemory, Includes};
use super::{buffers, definitions, metrics, signature, source};
use crate::data::Tolerance;
use crate::device::DeviceKind;
use crate::diagnostic::{Diagnostic, unknown};
use crate::document::{Entry, Node};
use crate::expr::{Binary, Lowered, MAX_LIST_LENGTH, Scope, Term, Value, Variable};
use crate::kernel::{Access, Derived, Kernel, KernelSource, Step, SwappedArguments};
use crate::reader::{Reader, Table, all};
use crate::space::{MAX_PARAMETERS, Origin, Parameter, Rule};

const MAX_CONSTRAINTS: usize = 2000;
const MAX_VALUES_IN_ALL: usize = 4 * MAX_LIST_LENGTH;
const STEP_KEYS: [&str; 5] = ["entry", "global", "local", "round_global", "local_memory"];

#[derive(Debug, Clone)]
pub(super) struct KernelDraft {
    pub arguments: Vec<ArgumentDraft>,
    pub tolerance: Option<Tolerance>,
    pub whole: Option<Arc<Kernel>>,
}

pub(super) struct Kernels<'a> {
    reader: &'a Reader,
    pub entries: &'a [Entry],
    pub used: FxHashSet<&'a str>,
    pub source_files: Vec<PathBuf>,
    in_memory: InMemory<'a>,
    sources: FxHashMap<(PathBuf, Includes), Result<Arc<str>, String>>,
}

impl<'a> Kernels<'a> {
    pub fn new(reader: &'a Reader, node: Option<&'a Node>, attached: &'a BTreeMap<PathBuf, String>) -> Self {
        Self {
            reader,
            entries: reader.entries(node),
            used: FxHashSet::default(),
            source_files: Vec::new(),
            in_memory: InMemory::new(attached, reader.file.folder()),
            sources: FxHashMap::default(),
        }
    }

    pub fn find(&self, node: &Node) -> Option<&'a Entry> {
        let (name, names) = (self.reader.string(node)?, self.entries.iter().map(|entry| entry.key.as_str()));
        let found = self.entries.iter().find(|entry| entry.key == name);
        found.or_else(|| self.reader.report(&node.span, unknown("kernel", name, names)))
    }

    /// Whether a kernel names this one as its `reference`.
    pub fn is_a_reference(&self, kernel: &Entry) -> bool {
        let others = self.entries.iter().filter(|other| other.key != kernel.key);
        others
            .flat_map(|other| other.value.entries())
            .any(|key| key.key == "reference" && key.value.as_str() == Some(&kernel.key))
    }

    pub fn read(&mut self, entry: &'a Entry, constants: &Scope) -> Option<KernelDraft> {
        self.read_as(entry, constants, false)
    }

    fn read_as(&mut self, entry: &'a Entry, constants: &Scope, is_reference: bool) -> Option<KernelDraft> {
        let reader = self.reader;
        let is_first_use = self.used.insert(&entry.key);
        let table = reader.table(&entry.value)?;
        let space_only = table.flag("space_only").unwrap_or(false);

        let mut scope = constants.clone().with_device();
        let parameters = parameters(reader, table.get("parameters"), constants, &mut scope);
        let derived = derived(reader, table.get("derived"), constants, &mut scope);
        let constraints = constraints(reader, table.get("constraints"), &scope);
        let baseline = table.get("baseline").and_then(|node| baseline(reader, node, parameters.as_deref()?));

        let metrics = metrics::read(reader, table.get("metrics"), &scope);

        let arguments = arguments::read(reader, table.get("args"), constants, &scope);
        let steps = steps(reader, &table, &entry.key, &arguments, &scope, space_only);
        let iterations = table.get("iterations").map_or(Some(Term::constant(1)), |node| reader.term(node, &scope));
        let swaps = swaps(reader, table.get("swap"), &arguments);
        let tolerance = table.get("tolerance").and_then(|node| buffers::tolerance(reader, node));
        let reference = table.get("reference").and_then(|node| match is_reference {
            true => reader.error(&node.span, "a reference kernel cannot have a reference of its own"),
            false => self.reference(node, constants, &arguments),
        });

        let options =
            all(reader.items(table.get("options")).iter().map(|option| reader.string(option))).unwrap_or_default();
        let (options, includes) = source::split_options(&options, reader.file.folder());
        let sources = self.sources(&table, space_only, &includes);

        let whole = || {
            Some(Arc::new(Kernel {
                name: entry.key.clone(),
                location: reader.location(&entry.key_span),
                parameters: parameters?.into(),
                derived: derived?,
                floating: Vec::new(),
                constraints: constraints?,
                baseline,
                sources: sources?,
                options,
                arguments: all(arguments.iter().map(|draft| draft.whole.clone()))?,
                steps: steps?,
                iterations: iterations?,
                swaps: swaps?,
                reference,
                metrics: metrics?,
                scope,
            }))
        };
        let whole = whole();
        for warning in whole.iter().filter(|_| is_first_use).flat_map(|kernel| signature::warnings(kernel)) {
            reader.report::<()>(table.get("entry").map_or(&entry.key_span, |node| &node.span), warning);
        }
        Some(KernelDraft { whole, arguments, tolerance })
    }

    fn sources(&mut self, table: &Table, space_only: bool, includes: &Includes) -> Option<Vec<KernelSource>> {
        let reader = self.reader;
        let by_kind = table.get("sources").and_then(|node| reader.table(node));
        let special = DeviceKind::NAMED
            .map(|(name, kind)| by_kind.as_ref().and_then(|table| Some((Some(kind), table.get(name)?))));
        if space_only {
            table.refuse(&["source", "sources"], "does not go with `space_only`");
            return Some(Vec::new());
        }
        let general = table.require("source").map(|node| (None, node));
        let sources = all(special.into_iter().chain([general]).flatten().map(|(kind, node)| {
            let path = reader.file.folder().join(reader.string(node)?);
            let expand = || source::expand(&path, includes, &self.in_memory, &mut self.source_files).map(Arc::from);
            match self.sources.entry((path.clone(), includes.clone())).or_insert_with(expand) {
                Ok(text) => Some(KernelSource { kind, text: text.clone() }),
                Err(message) => reader.error(&node.span, message.clone()),
            }
        }));
        general.and(sources)
    }

    fn reference(&mut self, node: &Node, constants: &Scope, arguments: &[ArgumentDraft]) -> Option<Arc<Kernel>> {
        let reference = self.read_as(self.find(node)?, constants, true)?.whole?;
        let own: Vec<_> = all(arguments.iter().map(|draft| draft.whole.as_ref()))?;
        for (has, other) in
            [(own.clone(), reference.arguments.iter().collect()), (reference.arguments.iter().collect(), own)]
        {
            let is_matched =
                |name: &str, buffer| other.iter().any(|twin| twin.name == name && twin.as_buffer() == buffer);
            if let Some(odd) =
                has.iter().find(|one| one.as_buffer().is_some() && !is_matched(&one.name, one.as_buffer()))
            {
                let help = "a reference kernel has the same buffers: names, types, shapes and access";
                return self.reader.advise(
                    &node.span,
                    format!("the two kernels differ in buffer `{}`", odd.name),
                    help,
                );
            }
        }
        Some(reference)
    }
}

fn parameters(reader: &Reader, node: Option<&Node>, constants: &Scope, scope: &mut Scope) -> Option<Vec<Parameter>> {
    let mut total = 0;
    all(reader.entries(node).iter().enumerate().map(|(at, entry)| {
        let is_new = is_new_name(reader, entry, scope) && definitions::check_name(reader, entry);
        scope.define(&entry.key, Some(Lowered::from(Term::variable(Variable::Parameter(at)))));
        if at >= MAX_PARAMETERS || total > MAX_VALUES_IN_ALL {
            let limit = format!("the limit is {MAX_PARAMETERS} parameters, with {MAX_VALUES_IN_ALL} values in all");
            return reader.error(&node?.span, limit);
        }
        let (mut values, span) = (reader.values(&entry.value, constants)?, &entry.value.span);
        total += values.len();
        let is_unfit = |value: &&Value| match value {
            Value::Int(int) => !(i64::MIN.into()..=u64::MAX.into()).contains(int),
            Value::Str(text) => text.contains(char::is_control) || text.ends_with('\\'),
            _ => false,
        };
        if let Some(unfit) = values.iter().find(is_unfit) {
            return reader.error(span, format!("{} cannot be the value of a macro", unfit.as_literal()));
        }
        if !(1..=MAX_LIST_LENGTH).contains(&values.len()) {
            return reader.error(span, format!("`{}` needs from 1 to {MAX_LIST_LENGTH} values", entry.key));
        }
        let (mut seen, listed) = (FxHashSet::default(), values.len());
        values.retain(|value| seen.insert(value.canonical()));
        if values.len() < listed {
            reader.report::<()>(
                span,
                Diagnostic::warning(format!("`{}` lists a value twice; it counts once", entry.key)),
            );
        }
        is_new.then(|| Parameter { name: entry.key.clone(), values })
    }))
}

fn derived(reader: &Reader, node: Option<&Node>, constants: &Scope, scope: &mut Scope) -> Option<Vec<Derived>> {
    all(definitions::in_dependency_order(reader, reader.entries(node)).into_iter().map(|(entry, is_sound)| {
        // `n = "n"` is how a constant becomes a macro.
        let is_allowed = constants.contains(&entry.key) || is_new_name(reader, entry, scope);
        let term = (is_sound && is_allowed).then(|| reader.term(&entry.value, scope)).flatten();
        scope.define(&entry.key, term.clone().map(Lowered::from));
        Some(Derived { name: entry.key.clone(), term: term? })
    }))
}

fn is_new_name(reader: &Reader, entry: &Entry, scope: &Scope) -> bool {
    let taken = || reader.error::<()>(&entry.key_span, format!("the name `{}` is already taken", entry.key));
    !scope.contains(&entry.key) || taken().is_some()
}

fn constraints(reader: &Reader, node: Option<&Node>, scope: &Scope) -> Option<Vec<Rule>> {
    let items = reader.items(node);
    if let Some(extra) = items.get(MAX_CONSTRAINTS) {
        return reader.error(&extra.span, format!("the limit is {MAX_CONSTRAINTS} constraints"));
    }
    all(items.iter().map(|item| {
        let (text, origin) = (reader.string(item)?.trim().to_owned(), Origin::Constraint(reader.location(&item.span)));
        Some(Rule { text, term: reader.term(item, scope)?, origin })
    }))
}

fn baseline(reader: &Reader, node: &Node, parameters: &[Parameter]) -> Option<Vec<Value>> {
    let given = reader.entries(Some(node));
    let names = || parameters.iter().map(|parameter| parameter.name.as_str());
    let strays: Vec<_> = given.iter().filter(|entry| names().all(|name| name != entry.key)).collect();
    strays.iter().for_each(|entry| _ = reader.report::<()>(&entry.key_span, unknown("parameter", &entry.key, names())));
    all(parameters.iter().map(|Parameter { name, values }| {
        let Some(entry) = given.iter().find(|entry| entry.key == *name) else {
            let missing = || reader.error(&node.span, format!("the baseline has no value for `{name}`"));
            return if values.len() == 1 || !strays.is_empty() { Some(values[0]) } else { missing() };
        };
        let value = reader.scalar(&entry.value)?;
        values.iter().copied().find(|own| own.canonical() == value.canonical()).or_else(|| {
            let message = format!(
                "{} is not among the values of `{name}`, so the baseline will not be timed",
                value.as_literal()
            );
            reader.report::<()>(&entry.value.span, Diagnostic::warning(message));
            Some(value)
        })
    }))
}

fn steps(
    reader: &Reader,
    table: &Table,
    name: &str,
    arguments: &[ArgumentDraft],
    scope: &Scope,
    space_only: bool,
) -> Option<Vec<Step>> {
    let Some(node) = table.get("steps") else {
        if space_only && STEP_KEYS.iter().all(|key| table.get(key).is_none()) {
            return Some(Vec::new());
        }
        let entry = table.string("entry").unwrap_or(name);
        return step(reader, table, Some(entry), Some((0..arguments.len()).collect()), scope).map(|step| vec![step]);
    };
    table.refuse(&STEP_KEYS, "belongs in each of the `steps`");
    let steps = all(reader.items(Some(node)).iter().map(|item| {
        let table = reader.table(item)?;
        let entry = table.require("entry").and_then(|node| reader.string(node));
        let positions = all(reader.items(table.require("args")).iter().map(|node| position(reader, node, arguments)));
        step(reader, &table, entry, positions, scope)
    }))?;
    if steps.is_empty() { reader.error(&node.span, "expected at least one step") } else { Some(steps) }
}

fn step(
    reader: &Reader,
    table: &Table,
    entry: Option<&str>,
    arguments: Option<Vec<usize>>,
    scope: &Scope,
) -> Option<Step> {
    let sizes = |node: &Node| match node.one_or_many() {
        sizes if (1..=3).contains(&sizes.len()) => all(sizes.iter().map(|size| reader.term(size, scope))),
        _ => reader.error(&node.span, "expected one to three dimensions"),
    };
    let (global, local) = (table.require("global").and_then(sizes), table.get("local").map_or(Some(Vec::new()), sizes));
    let is_rounded = table.flag("round_global").unwrap_or(false);
    let local_memory = table.get("local_memory").map(|node| match node.as_str().map(crate::units::parse_bytes) {
        Some(Ok(bytes)) => Some(Term::constant(bytes)),
        _ => reader.term(node, scope),
    });
    let (mut global, local) = (global?, local?);
    if !local.is_empty() && local.len() != global.len() {
        let message = format!("`local` has {} dimensions, and `global` has {}", local.len(), global.len());
        return reader.error(&table.get("local")?.span, message);
    }
    for (global, local) in global.iter_mut().zip(&local).filter(|_| is_rounded) {
        let groups = global.clone().binary(Binary::Divide, local.clone()).unary(crate::expr::Unary::Ceil);
        *global = groups.binary(Binary::Multiply, local.clone());
    }
    let local_memory = local_memory.map_or(Some(None), |term| term.map(Some))?;
    Some(Step { entry: entry?.to_owned(), global, local, is_rounded, local_memory, arguments: arguments? })
}

fn swaps(reader: &Reader, node: Option<&Node>, arguments: &[ArgumentDraft]) -> Option<Vec<SwappedArguments>> {
    let mut swapped = FxHashSet::default();
    all(reader.items(node).iter().map(|pair| {
        let help = "write swap = [[\"a\", \"b\"]], where `a` is read and `b` is written, with one type and shape";
        let [read, written] = all(pair.one_or_many().iter().map(|node| position(reader, node, arguments)))?[..] else {
            return reader.advise(&pair.span, "expected a pair of arguments", help);
        };
        match (arguments[read].whole.as_ref()?.as_buffer(), arguments[written].whole.as_ref()?.as_buffer()) {
            _ if !(swapped.insert(read) && swapped.insert(written)) => {
                reader.error(&pair.span, "a buffer is swapped twice")
            }
            (Some((Access::Read, a)), Some((Access::Write, b))) if a == b => Some(SwappedArguments { read, written }),
            _ => reader.advise(&pair.span, "these two cannot be swapped", help),
        }
    }))
}

fn position(reader: &Reader, node: &Node, arguments: &[ArgumentDraft]) -> Option<usize> {
    let (name, names) = (reader.string(node)?, arguments.iter().map(|argument| argument.name));
    names
        .clone()
        .position(|known| known == name)
        .or_else(|| reader.report(&node.span, unknown("argument", name, names)))
}

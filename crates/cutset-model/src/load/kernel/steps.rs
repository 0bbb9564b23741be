//! How a kernel is launched: its sizes or its `steps`, its `iterations` and its `swap`.

use rustc_hash::FxHashSet;

use super::arguments::ArgumentDraft;
use super::macros;
use crate::diagnostic::Diagnostic;
use crate::document::Node;
use crate::expr::{Binary, Scope, Shape, Term, Unary, Value, Variable};
use crate::kernel::{Access, MAX_LAUNCHES, Step, SwappedArguments};
use crate::load::limits::{MAX_ARGUMENTS, MAX_STEPS};
use crate::reader::{Reader, Table, all};
use crate::units;

const SIZE_KEYS: [&str; 7] = ["global", "local", "offset", "round_global", "auto_local", "local_memory", "shared"];

/// What a kernel's steps are, which decides whether they need sizes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Launches,
    NativeCalls,
    SpaceOnly,
}

pub(super) struct StepReader<'a> {
    pub reader: &'a Reader,
    pub arguments: &'a [ArgumentDraft],
    /// It has the kernel's parameters and derived values.
    pub scope: &'a Scope,
    /// The names that a step's own macros may have, though the scope has them too.
    pub is_replaceable: &'a dyn Fn(&str) -> bool,
    pub kind: Kind,
    pub has_cuda: bool,
}

impl StepReader<'_> {
    /// The steps of the kernel `name`. Without `steps`, its own table describes the only one.
    pub fn read(&self, kernel: &Table, name: &str) -> Option<Vec<Step>> {
        let reader = self.reader;
        let keys = [&["entry"], &SIZE_KEYS[..]].concat();
        let Some(node) = kernel.get("steps") else {
            if self.kind == Kind::SpaceOnly && keys.iter().all(|key| kernel.get(key).is_none()) {
                return Some(Vec::new());
            }
            let entry = kernel.string("entry").unwrap_or(name).to_owned();
            let arguments = (0..self.arguments.len()).collect();
            return Some(vec![Step { entry, arguments, ..self.sizes(kernel, self.scope)? }]);
        };
        kernel.refuse(&keys, "belongs in each of the `steps`");
        let items = reader.up_to(reader.items(Some(node)), MAX_STEPS, "steps")?;
        let steps = all(items.iter().map(|item| self.step(item)))?;
        if steps.is_empty() { reader.error(&node.span, "expected at least one step") } else { Some(steps) }
    }

    fn step(&self, item: &Node) -> Option<Step> {
        let reader = self.reader;
        let table = reader.table(item)?;
        let entry = table.require("entry").and_then(|node| reader.string(node));
        let mut scope = self.scope.clone();
        let derived = macros::derived(reader, table.get("derived"), self.is_replaceable, &mut scope);
        let sizes = self.sizes(&table, &scope);
        let names = reader.up_to(reader.items(table.require("args")), MAX_ARGUMENTS, "arguments")?;
        let arguments = all(names.iter().map(|node| position(reader, node, self.arguments)))?;
        Some(Step { entry: entry?.to_owned(), arguments, derived: derived?, ..sizes? })
    }

    /// A step that still lacks its function and its arguments.
    fn sizes(&self, table: &Table, scope: &Scope) -> Option<Step> {
        let reader = self.reader;
        if self.kind == Kind::NativeCalls {
            table.refuse(&SIZE_KEYS, "is for an OpenCL kernel; a native function has its own loops");
            return Some(Step::default());
        }
        let in_an_iteration = scope.with_default("iteration", Term::variable(Variable::Iteration));
        let with_buffers = in_an_iteration.clone().with_buffers();
        let dimensions = |node: &Node, scope| match node.one_or_many() {
            sizes if (1..=3).contains(&sizes.len()) => all(sizes.iter().map(|size| reader.term(size, scope))),
            _ => reader.error(&node.span, "expected one to three dimensions"),
        };
        let global = table.require("global").and_then(|node| dimensions(node, &with_buffers));
        let local = table.get("local").map_or(Some(Vec::new()), |node| dimensions(node, &in_an_iteration));
        let offset = table.get("offset").map_or(Some(Vec::new()), |node| dimensions(node, &with_buffers));
        let is_rounded = table.flag("round_global").unwrap_or(false);
        let has_auto_local = table.flag("auto_local").unwrap_or(false);
        let local_memory = match table.get("local_memory") {
            Some(node) => Some(bytes(reader, node, scope)?),
            None => None,
        };
        if !self.has_cuda {
            table.refuse(&["shared"], "is for CUDA; OpenCL takes an argument with `local`");
        }
        let shared = match table.get("shared") {
            Some(node) => Some(bytes(reader, node, scope)?),
            None => None,
        };

        let step = Step {
            global: global?,
            local: local?,
            offset: offset?,
            is_rounded,
            has_auto_local,
            local_memory,
            shared,
            ..Step::default()
        };
        self.check_sizes(table, &step)?;
        Some(if is_rounded { rounded(step) } else { step })
    }

    fn check_sizes(&self, table: &Table, step: &Step) -> Option<()> {
        let reader = self.reader;
        let Step { global, local, offset, is_rounded, .. } = step;
        for (key, sizes) in [("local", local), ("offset", offset)] {
            if !sizes.is_empty() && sizes.len() != global.len() {
                let message = format!("`{key}` has {} dimensions, and `global` has {}", sizes.len(), global.len());
                return reader.error(&table.get(key)?.span, message);
            }
        }
        if step.has_auto_local && local.iter().any(|size| size.reads(Variable::Iteration)) {
            return reader
                .error(&table.get("auto_local")?.span, "this does not go with a `local` that reads `iteration`");
        }
        if local.is_empty() && *is_rounded {
            let warning = Diagnostic::warning("`round_global` does nothing without `local`");
            reader.report(&table.get("round_global")?.span, warning);
        }
        let may_not_divide = |(items, group): (&Term, &Term)| {
            matches!(items.shape(), Shape::Variable(Variable::Stored(_))) && *group != Term::constant(1)
        };
        if !is_rounded && global.iter().zip(local).any(may_not_divide) {
            let warning = Diagnostic::warning("a frame fails if this size from a buffer is no multiple of `local`");
            let help = "add round_global = true, and let the kernel skip the work-items past the end".to_owned();
            reader.report(&table.get("global")?.span, warning.help(help));
        }
        Some(())
    }
}

fn rounded(mut step: Step) -> Step {
    let divisors = step.divisors();
    for (items, group) in step.global.iter_mut().zip(&divisors) {
        let groups = items.clone().binary(Binary::Divide, group.clone()).unary(Unary::Ceil);
        *items = groups.binary(Binary::Multiply, group.clone());
    }
    step
}

/// A size with its unit, or an expression.
fn bytes(reader: &Reader, node: &Node, scope: &Scope) -> Option<Term> {
    match node.as_str().map(units::parse_bytes) {
        Some(Ok(bytes)) => Some(Term::constant(bytes)),
        _ => reader.term(node, scope),
    }
}

pub(super) fn iterations(reader: &Reader, node: Option<&Node>, steps: Option<&[Step]>, scope: &Scope) -> Option<Term> {
    let Some(node) = node else { return Some(Term::constant(1)) };
    let iterations = reader.term(node, scope)?;
    let known = iterations.as_constant().and_then(Value::as_float).unwrap_or(0.0);
    if known * steps.map_or(0, <[Step]>::len) as f64 > MAX_LAUNCHES as f64 {
        let message = format!("{known} iterations are past the limit of {MAX_LAUNCHES} launches for one task");
        return reader.error(&node.span, message);
    }
    Some(iterations)
}

pub(super) fn swaps(
    reader: &Reader,
    node: Option<&Node>,
    arguments: &[ArgumentDraft],
) -> Option<Vec<SwappedArguments>> {
    let mut swapped = FxHashSet::default();
    let swap = |pair: &Node| {
        let help = "write swap = [[\"a\", \"b\"]], where `a` is read and `b` is written, with one type and shape";
        let [read, written] = all(pair.one_or_many().iter().map(|node| position(reader, node, arguments)))?[..] else {
            return reader.advise(&pair.span, "expected a pair of arguments", help);
        };
        let old = arguments[read].whole.as_ref()?.as_buffer();
        let new = arguments[written].whole.as_ref()?.as_buffer();
        if !(swapped.insert(read) && swapped.insert(written)) {
            return reader.error(&pair.span, "a buffer is swapped twice");
        }
        let is_stored_alike = arguments[read].whole.as_ref()?.image == arguments[written].whole.as_ref()?.image;
        let is_a_pair = old.zip(new).is_some_and(|(old, new)| {
            old.access == Access::Read && new.access == Access::Write && old.layout == new.layout
        });
        if is_a_pair && is_stored_alike {
            Some(SwappedArguments { read, written })
        } else {
            reader.advise(&pair.span, "these two cannot be swapped", help)
        }
    };
    all(reader.items(node).iter().map(swap))
}

/// The position of the argument that the string `node` names.
fn position(reader: &Reader, node: &Node, arguments: &[ArgumentDraft]) -> Option<usize> {
    let name = reader.string(node)?;
    let position = arguments.iter().position(|argument| argument.name == name);
    if position.is_none() {
        reader.report_unknown(&node.span, "argument", name, arguments.iter().map(|argument| argument.name));
    }
    position
}

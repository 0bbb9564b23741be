//! How a kernel is launched: its sizes or its `steps`, its `iterations` and its `swap`.

use rustc_hash::FxHashSet;

use super::arguments::ArgumentDraft;
use crate::diagnostic::Diagnostic;
use crate::document::Node;
use crate::expr::{Binary, Scope, Term, Unary, Value};
use crate::kernel::{Access, MAX_LAUNCHES, Step, SwappedArguments};
use crate::load::limits::{MAX_ARGUMENTS, MAX_STEPS};
use crate::reader::{Reader, Table, all};
use crate::units;

const STEP_KEYS: [&str; 5] = ["entry", "global", "local", "round_global", "local_memory"];

/// The steps of the kernel `name`. Without `steps`, its own table describes the only one.
pub(super) fn read(
    reader: &Reader,
    kernel: &Table,
    name: &str,
    arguments: &[ArgumentDraft],
    scope: &Scope,
    is_space_only: bool,
) -> Option<Vec<Step>> {
    let Some(node) = kernel.get("steps") else {
        if is_space_only && STEP_KEYS.iter().all(|key| kernel.get(key).is_none()) {
            return Some(Vec::new());
        }
        let entry = kernel.string("entry").unwrap_or(name).to_owned();
        return Some(vec![Step { entry, arguments: (0..arguments.len()).collect(), ..sizes(reader, kernel, scope)? }]);
    };
    kernel.refuse(&STEP_KEYS, "belongs in each of the `steps`");
    let step = |item: &Node| {
        let table = reader.table(item)?;
        let entry = table.require("entry").and_then(|node| reader.string(node));
        let names = reader.up_to(reader.items(table.require("args")), MAX_ARGUMENTS, "arguments")?;
        let positions = all(names.iter().map(|node| position(reader, node, arguments)));
        let sizes = sizes(reader, &table, scope)?;
        Some(Step { entry: entry?.to_owned(), arguments: positions?, ..sizes })
    };
    let steps = all(reader.up_to(reader.items(Some(node)), MAX_STEPS, "steps")?.iter().map(step))?;
    if steps.is_empty() { reader.error(&node.span, "expected at least one step") } else { Some(steps) }
}

/// A step that still lacks its function and its arguments.
fn sizes(reader: &Reader, table: &Table, scope: &Scope) -> Option<Step> {
    let dimensions = |node: &Node| match node.one_or_many() {
        sizes if (1..=3).contains(&sizes.len()) => all(sizes.iter().map(|size| reader.term(size, scope))),
        _ => reader.error(&node.span, "expected one to three dimensions"),
    };
    let global = table.require("global").and_then(dimensions);
    let local = table.get("local").map_or(Some(Vec::new()), dimensions);
    let is_rounded = table.flag("round_global").unwrap_or(false);
    let local_memory = match table.get("local_memory") {
        Some(node) => Some(local_memory(reader, node, scope)?),
        None => None,
    };

    let mut global = global?;
    let local = local?;
    if local.is_empty() && is_rounded {
        let warning = Diagnostic::warning("`round_global` does nothing without `local`");
        reader.report(&table.get("round_global")?.span, warning);
    } else if !local.is_empty() && local.len() != global.len() {
        let message = format!("`local` has {} dimensions, and `global` has {}", local.len(), global.len());
        return reader.error(&table.get("local")?.span, message);
    }
    if is_rounded {
        for (items, group) in global.iter_mut().zip(&local) {
            let groups = items.clone().binary(Binary::Divide, group.clone()).unary(Unary::Ceil);
            *items = groups.binary(Binary::Multiply, group.clone());
        }
    }
    Some(Step { entry: String::new(), global, local, is_rounded, local_memory, arguments: Vec::new() })
}

/// A size with its unit, or an expression.
fn local_memory(reader: &Reader, node: &Node, scope: &Scope) -> Option<Term> {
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
        let is_a_pair = old.zip(new).is_some_and(|(old, new)| {
            old.access == Access::Read && new.access == Access::Write && old.layout == new.layout
        });
        if is_a_pair {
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

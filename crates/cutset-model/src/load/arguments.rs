//! A kernel's `args`.

use super::buffers::Contents;
use crate::data::Element;
use crate::diagnostic::{Diagnostic, Span, did_you_mean};
use crate::document::Node;
use crate::expr::{Binary, Scope, Term, Value, Variable};
use crate::kernel::{Access, Argument, Role};
use crate::reader::{Reader, Table, all};

const MAX_BUFFER_BYTES: u64 = 1 << 48;
const ACCESSES: [(&str, Option<Access>); 4] = [
    ("read", Some(Access::Read)),
    ("write", Some(Access::Write)),
    ("read_write", Some(Access::ReadWrite)),
    ("scratch", None),
];

/// What could be read of an argument, so that bindings can be checked even beside a mistake.
#[derive(Debug, Clone)]
pub(super) struct ArgumentDraft {
    pub name: &'static str,
    pub span: Span,
    /// `Some` for a buffer that tasks can bind.
    pub access: Option<Access>,
    pub contents: Contents,
    pub whole: Option<Argument>,
}

/// `constants` is the scope without parameters.
pub(super) fn read(reader: &Reader, node: Option<&Node>, constants: &Scope, scope: &Scope) -> Vec<ArgumentDraft> {
    let mut drafts: Vec<ArgumentDraft> = Vec::new();
    for draft in reader.items(node).iter().filter_map(|item| argument(reader, item, constants, scope)) {
        if drafts.iter().any(|earlier| earlier.name == draft.name) {
            reader.error::<()>(&draft.span, format!("there is already an argument `{}`", draft.name));
        } else {
            drafts.push(draft);
        }
    }
    drafts
}

fn argument(reader: &Reader, node: &Node, constants: &Scope, scope: &Scope) -> Option<ArgumentDraft> {
    let table = reader.table(node)?;
    let name = table.require("name").and_then(|node| Some((reader.string(node)?, node.span.clone())));
    let element = table.require("type").and_then(|node| element(reader, node));
    let buffer_keys = [&["shape", "access"][..], &Contents::INPUT_KEYS, &Contents::OUTPUT_KEYS].concat();
    let (mut access, mut contents) = (None, Contents::default());
    let role = match (table.get("value"), table.get("local")) {
        (Some(value), _) => {
            table.refuse(&[&buffer_keys[..], &["local"]].concat(), "does not go with `value`, which makes a scalar");
            scalar(reader, value, element, scope)
        }
        (_, Some(elements)) => {
            table.refuse(&buffer_keys, "does not go with `local`, which makes a `__local` array");
            reader.term(elements, scope).map(Role::Local)
        }
        _ => {
            contents = Contents::read(reader, &table, constants);
            buffer(reader, &table, element, scope, &contents, &mut access)
        }
    };
    let (name, span) = name?;
    let whole = element.zip(role).map(|(element, role)| Argument { name: name.to_owned(), element, role });
    Some(ArgumentDraft { name, span, access, contents, whole })
}

fn element(reader: &Reader, node: &Node) -> Option<Element> {
    let name = reader.string(node)?;
    Element::from_name(name).or_else(|| {
        let names: Vec<_> = Element::all().map(|element| element.to_string()).collect();
        let help = Element::from_c_name(name).map(|element| format!("did you mean `{element}`?"));
        let help = help.or_else(|| did_you_mean(name, names.iter().map(String::as_str)));
        let choices = "expected i8, u8, ... i64, u64, f16, f32 or f64, or a vector such as f32x4";
        reader.report(
            &node.span,
            Diagnostic::error(format!("unknown type `{name}`")).help(help.unwrap_or(choices.into())),
        )
    })
}

fn scalar(reader: &Reader, node: &Node, element: Option<Element>, scope: &Scope) -> Option<Role> {
    let scope =
        scope.with("frame", Term::variable(Variable::Frame)).with("iteration", Term::variable(Variable::Iteration));
    let (lanes, element) = (all(node.one_or_many().iter().map(|lane| reader.term(lane, &scope)))?, element?);
    if ![1, element.lanes].contains(&lanes.len()) {
        return reader.error(&node.span, format!("{element} takes {} values, not {}", element.lanes, lanes.len()));
    }
    let known: Vec<_> = lanes.iter().filter_map(Term::as_constant).collect();
    element.encode(&known).map_or_else(|message| reader.error(&node.span, message), |_| Some(Role::Scalar(lanes)))
}

fn buffer(
    reader: &Reader,
    table: &Table,
    element: Option<Element>,
    scope: &Scope,
    contents: &Contents,
    bindable: &mut Option<Access>,
) -> Option<Role> {
    if let (None, None) = (table.get("shape"), table.get("access")) {
        let help = "a buffer has `shape` and `access`, a scalar has `value`, and a `__local` array has `local`";
        return reader.advise(&table.span, "this argument does not say what it is", help);
    }
    let access = table.require("access").and_then(|node| reader.choice(node, "access", &ACCESSES));
    *bindable = access.flatten();
    match access {
        Some(Some(Access::Read)) => table.refuse(&Contents::OUTPUT_KEYS, "is for a buffer that the kernel writes"),
        Some(Some(Access::Write)) => table.refuse(&Contents::INPUT_KEYS, "is for a buffer that the kernel reads"),
        Some(Some(Access::ReadWrite)) => {
            table.refuse(&["fill"], "would erase the input; a filled buffer has access `write`")
        }
        Some(None) => table
            .refuse(&[&Contents::INPUT_KEYS[..], &Contents::OUTPUT_KEYS[1..]].concat(), "does not apply to scratch"),
        None => {}
    }
    let shape = table.require("shape")?;
    let (nodes, extents) =
        (shape.one_or_many(), all(shape.one_or_many().iter().map(|extent| reader.term(extent, scope)))?);
    let Some(access) = access? else {
        contents.check_fit(reader, element?);
        let elements = Term::fold(Binary::Multiply, extents, Value::Int(1));
        return Some(Role::Scratch { elements, fill: contents.fill.as_ref().map(|(fill, _)| *fill) });
    };
    let extent = |(node, term): (&Node, &Term)| match term.as_constant() {
        Some(value) => reader.at_least(node, value, 1),
        None => {
            let help = "only a buffer with access `scratch` may change size with the configuration";
            reader.advise(&node.span, "this size depends on a parameter or on the device", help)
        }
    };
    let extents = all(nodes.iter().zip(&extents).map(extent))?;
    if extents.iter().fold(element?.bytes() as u64, |bytes, extent| bytes.saturating_mul(*extent)) > MAX_BUFFER_BYTES {
        return reader.error(&shape.span, format!("this buffer is past the limit of {} TiB", MAX_BUFFER_BYTES >> 40));
    }
    Some(Role::Buffer { access, shape: extents })
}

//! A kernel's `args`.

use crate::data::{Element, Layout};
use crate::diagnostic::{Diagnostic, Span, did_you_mean};
use crate::document::Node;
use crate::expr::{Binary, Scope, Term, Value, Variable};
use crate::kernel::{Access, Argument, Role};
use crate::load::contents::{Contents, ContentsReader};
use crate::load::limits::{MAX_ARGUMENTS, MAX_BUFFER_BYTES, MAX_DIMENSIONS};
use crate::reader::{Reader, Table, all};

const USES: [(&str, Use); 4] = [
    ("read", Use::Shared(Access::Read)),
    ("write", Use::Shared(Access::Write)),
    ("read_write", Use::Shared(Access::ReadWrite)),
    ("scratch", Use::Scratch),
];

/// What could be read of an argument, so that bindings can be checked even beside a mistake.
#[derive(Debug, Clone)]
pub(in crate::load) struct ArgumentDraft {
    pub name: &'static str,
    pub span: Span,
    /// `Some` for a buffer that tasks can bind.
    pub access: Option<Access>,
    pub contents: Contents,
    pub whole: Option<Argument>,
}

/// What a buffer's `access` says.
#[derive(Clone, Copy)]
enum Use {
    Shared(Access),
    Scratch,
}

/// `scope` has the kernel's parameters, beside the constants that `contents` has.
pub(super) fn read(contents: ContentsReader, node: Option<&Node>, scope: &Scope) -> Vec<ArgumentDraft> {
    let reader = contents.reader;
    let items = reader.up_to(reader.items(node), MAX_ARGUMENTS, "arguments").unwrap_or_default();
    let mut drafts: Vec<ArgumentDraft> = Vec::new();
    for draft in items.iter().filter_map(|item| argument(contents, item, scope)) {
        if drafts.iter().any(|earlier| earlier.name == draft.name) {
            reader.report(&draft.span, Diagnostic::error(format!("there is already an argument `{}`", draft.name)));
        } else {
            drafts.push(draft);
        }
    }
    drafts
}

fn argument(contents_reader: ContentsReader, node: &Node, scope: &Scope) -> Option<ArgumentDraft> {
    let reader = contents_reader.reader;
    let table = reader.table(node)?;
    let name_node = table.require("name");
    let name = name_node.and_then(|node| reader.string(node));
    let element = table.require("type").and_then(|node| element(reader, node));

    let buffer_keys = [&["shape", "access"][..], &Contents::INPUT_KEYS, &Contents::OUTPUT_KEYS].concat();
    let mut access = None;
    let mut contents = Contents::default();
    let role = if let Some(value) = table.get("value") {
        table.refuse(&[&buffer_keys[..], &["local"]].concat(), "does not go with `value`, which makes a scalar");
        scalar(reader, value, element, scope)
    } else if let Some(elements) = table.get("local") {
        table.refuse(&buffer_keys, "does not go with `local`, which makes a `__local` array");
        reader.term(elements, scope).map(Role::Local)
    } else if table.get("shape").is_none() && table.get("access").is_none() {
        contents_reader.read(&table);
        let help = "a buffer has `shape` and `access`, a scalar has `value`, and a `__local` array has `local`";
        reader.advise(&table.span, "this argument does not say what it is", help)
    } else {
        contents = contents_reader.read(&table);
        let usage = usage(reader, &table);
        if let Some(Use::Shared(shared)) = usage {
            access = Some(shared);
        }
        let shape = table.require("shape").and_then(|node| Shape::read(reader, node, scope));
        shape.and_then(|shape| match usage? {
            Use::Shared(access) => Some(Role::Buffer { access, shape: shape.fixed(reader, element)? }),
            Use::Scratch => {
                contents.check_fit(reader, element?);
                let elements = Term::fold(Binary::Multiply, shape.extents, Value::Int(1));
                Some(Role::Scratch { elements, fill: contents.fill.as_ref().map(|fill| fill.value) })
            }
        })
    };
    let name = name?;
    let whole = element.zip(role).map(|(element, role)| Argument { name: name.to_owned(), element, role });
    Some(ArgumentDraft { name, span: name_node?.span.clone(), access, contents, whole })
}

fn element(reader: &Reader, node: &Node) -> Option<Element> {
    let name = reader.string(node)?;
    if let Some(element) = Element::from_name(name) {
        return Some(element);
    }
    let names: Vec<_> = Element::all().map(|element| element.to_string()).collect();
    let help = Element::from_c_name(name)
        .map(|element| format!("did you mean `{element}`?"))
        .or_else(|| did_you_mean(name, names.iter().map(String::as_str)))
        .unwrap_or("expected i8, u8, ... i64, u64, f16, f32 or f64, or a vector such as f32x4".to_owned());
    reader.advise(&node.span, format!("unknown type `{name}`"), help)
}

fn scalar(reader: &Reader, node: &Node, element: Option<Element>, of_kernel: &Scope) -> Option<Role> {
    let scope =
        of_kernel.with("frame", Term::variable(Variable::Frame)).with("iteration", Term::variable(Variable::Iteration));
    let lanes = all(node.one_or_many().iter().map(|lane| reader.term(lane, &scope)))?;
    let element = element?;
    if ![1, element.lanes].contains(&lanes.len()) {
        return reader.error(&node.span, format!("{element} takes {} values, not {}", element.lanes, lanes.len()));
    }
    let known: Vec<_> = lanes.iter().filter_map(Term::as_constant).collect();
    reader.accept(&node.span, element.encode(&known))?;
    Some(Role::Scalar(lanes))
}

/// Reads a buffer's `access`, and refuses the keys that do not go with it.
fn usage(reader: &Reader, table: &Table) -> Option<Use> {
    let usage = reader.choice(table.require("access")?, "access", &USES)?;
    match usage {
        Use::Shared(Access::Read) => table.refuse(&Contents::OUTPUT_KEYS, "is for a buffer that the kernel writes"),
        Use::Shared(Access::Write) => table.refuse(&Contents::INPUT_KEYS, "is for a buffer that the kernel reads"),
        Use::Shared(Access::ReadWrite) => {
            table.refuse(&["fill"], "would erase the input; a filled buffer has access `write`")
        }
        Use::Scratch => {
            let keys = Contents::INPUT_KEYS.into_iter().chain(Contents::OUTPUT_KEYS).filter(|key| *key != "fill");
            table.refuse(&keys.collect::<Vec<_>>(), "does not apply to scratch");
        }
    }
    Some(usage)
}

struct Shape<'a> {
    node: &'a Node,
    extents: Vec<Term>,
}

impl<'a> Shape<'a> {
    fn read(reader: &Reader, node: &'a Node, scope: &Scope) -> Option<Self> {
        let items = reader.up_to(node.one_or_many(), MAX_DIMENSIONS, "dimensions")?;
        Some(Self { node, extents: all(items.iter().map(|extent| reader.term(extent, scope)))? })
    }

    /// The extents of a buffer that tasks share, which must be the same in every configuration.
    fn fixed(&self, reader: &Reader, element: Option<Element>) -> Option<Vec<u64>> {
        let extent = |(node, term): (&Node, &Term)| match term.as_constant() {
            Some(value) => reader.at_least(node, value, 1),
            None => {
                let help = "only a buffer with access `scratch` may change size with the configuration";
                reader.advise(&node.span, "this size depends on a parameter or on the device", help)
            }
        };
        let shape = all(self.node.one_or_many().iter().zip(&self.extents).map(extent))?;
        let layout = Layout { element: element?, shape };
        if layout.bytes() > MAX_BUFFER_BYTES {
            return reader
                .error(&self.node.span, format!("this buffer is past the limit of {} TiB", MAX_BUFFER_BYTES >> 40));
        }
        Some(layout.shape)
    }
}

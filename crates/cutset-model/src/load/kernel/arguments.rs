//! A kernel's `args`.

use super::scalars::ValueReader;
use super::shape::Shape;
use crate::data::{Compare, Type};
use crate::diagnostic::{Diagnostic, Span};
use crate::document::Node;
use crate::expr::{Scope, Term, Variable};
use crate::kernel::{Access, Argument, Role};
use crate::load::contents::{Contents, ContentsReader};
use crate::load::limits::MAX_ARGUMENTS;
use crate::load::types::Types;
use crate::reader::{Reader, Table};
use crate::space::Parameter;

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

pub(super) struct ArgumentReader<'a> {
    pub contents: ContentsReader<'a>,
    pub types: &'a Types<'a>,
    /// It has the kernel's parameters, beside the constants that `contents` has.
    pub scope: &'a Scope,
    /// `None` if they have a mistake.
    pub parameters: Option<&'a [Parameter]>,
}

impl ArgumentReader<'_> {
    pub fn read(&self, node: Option<&Node>) -> Vec<ArgumentDraft> {
        let reader = self.contents.reader;
        let items = reader.up_to(reader.items(node), MAX_ARGUMENTS, "arguments").unwrap_or_default();
        let mut drafts: Vec<ArgumentDraft> = Vec::new();
        for draft in items.iter().filter_map(|item| self.argument(item)) {
            if drafts.iter().any(|earlier| earlier.name == draft.name) {
                reader.report(&draft.span, Diagnostic::error(format!("there is already an argument `{}`", draft.name)));
            } else {
                drafts.push(draft);
            }
        }
        drafts
    }

    fn argument(&self, node: &Node) -> Option<ArgumentDraft> {
        let reader = self.contents.reader;
        let table = reader.table(node)?;
        let name_node = table.require("name");
        let name = name_node.and_then(|node| reader.string(node));
        let element = table.require("type").and_then(|node| self.types.find(reader, node));

        let buffer_keys = [&["shape", "access"][..], &Contents::INPUT_KEYS, &Contents::OUTPUT_KEYS].concat();
        let mut access = None;
        let mut contents = Contents::default();
        let role = if let Some(value) = table.get("value") {
            table.refuse(&[&buffer_keys[..], &["local"]].concat(), "does not go with `value`, which makes a scalar");
            element.as_ref().and_then(|element| self.scalar(value, element))
        } else if let Some(elements) = table.get("local") {
            table.refuse(&buffer_keys, "does not go with `local`, which makes a `__local` array");
            reader.term(elements, self.scope).map(Role::Local)
        } else if table.get("shape").is_none() && table.get("access").is_none() {
            self.contents.read(&table);
            let help = "a buffer has `shape` and `access`, a scalar has `value`, and a `__local` array has `local`";
            reader.advise(&table.span, "this argument does not say what it is", help)
        } else {
            contents = self.contents.read(&table);
            let usage = usage(reader, &table);
            if let Some(Use::Shared(shared)) = usage {
                access = Some(shared);
            }
            let shape = table.require("shape").and_then(|node| Shape::read(reader, node, self.scope));
            shape.and_then(|shape| self.buffer(usage?, shape, element.as_ref()?, &contents))
        };
        let name = name?;
        let whole = element.zip(role).map(|(element, role)| Argument { name: name.to_owned(), element, role });
        Some(ArgumentDraft { name, span: name_node?.span.clone(), access, contents, whole })
    }

    fn buffer(&self, usage: Use, shape: Shape, element: &Type, contents: &Contents) -> Option<Role> {
        let reader = self.contents.reader;
        match usage {
            Use::Shared(access @ Access::Write) if contents.compare == Some(Compare::Sum) => {
                let largest = shape.at_its_largest(reader, self.parameters?)?;
                Some(Role::Buffer { access, shape: largest.fixed(reader, element)? })
            }
            Use::Shared(access) => Some(Role::Buffer { access, shape: shape.fixed(reader, element)? }),
            Use::Scratch => {
                contents.check_fit(reader, element);
                Some(Role::Scratch { elements: shape.elements(), fill: contents.fill.as_ref().map(|fill| fill.value) })
            }
        }
    }

    fn scalar(&self, node: &Node, element: &Type) -> Option<Role> {
        let in_a_frame = self.scope.with("frame", Term::variable(Variable::Frame));
        let scope = &in_a_frame.with("iteration", Term::variable(Variable::Iteration));
        ValueReader { reader: self.contents.reader, scope }.read(node, element).map(Role::Scalar)
    }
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

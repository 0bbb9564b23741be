//! A kernel's `args`.

use super::images;
use super::scalars::ValueReader;
use super::shape::Shape;
use crate::data::{Compare, Type};
use crate::diagnostic::{Diagnostic, Span};
use crate::document::Node;
use crate::expr::{Scope, Term, Variable};
use crate::kernel::{Access, Argument, Role};
use crate::load::contents::{Contents, ContentsReader};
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
    pub fn read(&self, items: &[&Node]) -> Vec<ArgumentDraft> {
        let reader = self.contents.reader;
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
        let mut draft = ArgumentDraft {
            name: name.unwrap_or_default(),
            span: name_node.map_or(&node.span, |node| &node.span).clone(),
            access: None,
            contents: Contents::default(),
            whole: None,
        };
        let made = |element, role| Argument {
            name: draft.name.to_owned(),
            element,
            role,
            image: None,
            max: None,
            symbol: None,
        };
        let element = || table.require("type").and_then(|node| self.types.find(reader, node));

        draft.whole = if let Some(node) = table.get("sampler") {
            refuse_all_but(&table, &["sampler"], "does not go with `sampler`");
            images::sampler(reader, node).map(|sampler| made(Type::BYTE, Role::Sampler(sampler)))
        } else if table.flag("null") == Some(true) {
            refuse_all_but(&table, &["type"], "does not go with `null`, which makes a null pointer");
            table.get("type").map_or(Some(Type::BYTE), |_| element()).map(|element| made(element, Role::Null))
        } else if let Some(value) = table.get("value") {
            refuse_all_but(&table, &["type", "value", "max"], "does not go with `value`, which makes a scalar");
            let scalar = element().and_then(|element| Some(made(element.clone(), self.scalar(value, &element)?)));
            self.with_max(scalar, table.get("max"))
        } else if let Some(elements) = table.get("local") {
            refuse_all_but(&table, &["type", "local"], "does not go with `local`, which makes a `__local` array");
            element().zip(reader.term(elements, self.scope)).map(|(element, size)| made(element, Role::Local(size)))
        } else if ["shape", "access", "image"].iter().all(|key| table.get(key).is_none()) {
            element();
            self.contents.read(&table);
            let help = "a buffer has `shape` and `access`, a scalar has `value`, and a `__local` array has `local`";
            reader.advise(&table.span, "this argument does not say what it is", help)
        } else {
            self.buffer_or_image(&table, &mut draft)
        };
        name.map(|_| draft)
    }

    fn buffer_or_image(&self, table: &Table, draft: &mut ArgumentDraft) -> Option<Argument> {
        let reader = self.contents.reader;
        let channels = table.get("image").map(|order| images::channels(reader, order, table.require("type")));
        let element = match channels {
            Some(channels) => channels.map(|(order, channel)| order.pixel(channel).into()),
            None => table.require("type").and_then(|node| self.element_of_a_buffer(node)),
        };
        draft.contents = self.contents.read(table);
        let usage = usage(reader, table);
        if let Some(Use::Shared(shared)) = usage {
            draft.access = Some(shared);
        }
        let shape = Shape::read(reader, table.require("shape")?, self.scope)?;
        let element = element?;
        let image = match channels {
            Some(channels) => Some(images::of_shape(reader, channels?, &shape)?),
            None => None,
        };
        let role = self.buffer(usage?, shape, &element, &draft.contents)?;
        let symbol = table.string("symbol").map(str::to_owned);
        if image.is_some() || !matches!(role, Role::Buffer { access: Access::Read, .. }) {
            table.refuse(&["symbol"], "is for a buffer with access `read`, since no kernel writes constant memory");
        }
        Some(Argument { name: draft.name.to_owned(), element, role, image, max: None, symbol })
    }

    fn element_of_a_buffer(&self, node: &Node) -> Option<Type> {
        let reader = self.contents.reader;
        if let Some(name) = node.as_str().filter(|name| images::is_only_a_channel_type(name)) {
            let message = format!("`{name}` is a type of an image's channels");
            return reader.advise(&node.span, message, "add the channel order, as in image = \"rgba\"");
        }
        self.types.find(reader, node)
    }

    fn with_max(&self, scalar: Option<Argument>, node: Option<&Node>) -> Option<Argument> {
        let reader = self.contents.reader;
        let Some(node) = node else { return scalar };
        let max = reader.constant(node, self.contents.constants)?;
        let scalar = scalar?;
        if max.as_float().is_none() {
            return reader.error(&node.span, format!("expected a number, found {}", max.as_literal()));
        } else if !matches!(&scalar.role, Role::Scalar(lanes) if lanes.iter().any(|lane| !lane.stored().is_empty())) {
            return reader.error(&node.span, "`max` is for a value that is read from a buffer, such as \"count[0]\"");
        }
        Some(Argument { max: Some(max), ..scalar })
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
        let scope = &in_a_frame.with("iteration", Term::variable(Variable::Iteration)).with_buffers();
        ValueReader { reader: self.contents.reader, scope }.read(node, element).map(Role::Scalar)
    }
}

/// Refuses the keys of every other kind of argument.
fn refuse_all_but(table: &Table, own: &[&str], reason: &str) {
    let keys = ["type", "value", "max", "local", "sampler", "image", "shape", "access", "symbol"];
    let all = keys.into_iter().chain(Contents::INPUT_KEYS).chain(Contents::OUTPUT_KEYS);
    table.refuse(&all.filter(|key| !own.contains(key)).collect::<Vec<_>>(), reason);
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

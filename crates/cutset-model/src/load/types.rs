//! `[types.NAME]`: the structs that arguments can have as their type.

use std::sync::Arc;

use indexmap::IndexMap;

use super::definitions;
use super::limits::{MAX_COLUMNS, MAX_DEFINITIONS, MAX_DIMENSIONS, MAX_STRUCT_BYTES, MAX_STRUCT_NESTING};
use crate::data::{Element, Struct, Type};
use crate::diagnostic::{Diagnostic, did_you_mean};
use crate::document::{Entry, Node};
use crate::expr::{Scope, is_identifier};
use crate::reader::{Reader, Table, all};

/// The model's structs. `None` stands for one whose mistake has been reported.
#[derive(Default)]
pub(super) struct Types<'a>(IndexMap<&'a str, Option<Type>>);

impl<'a> Types<'a> {
    pub fn read(reader: &Reader, node: Option<&'a Node>, constants: &Scope) -> Self {
        let entries = reader.entries_up_to(node, MAX_DEFINITIONS, "types").unwrap_or_default();
        let mut types = TypeReader { reader, constants, entries, open: Vec::new(), done: Self::default() };
        for entry in entries {
            types.define(entry);
        }
        types.done
    }

    /// The type that the string `node` names.
    pub fn find(&self, reader: &Reader, node: &Node) -> Option<Type> {
        let name = reader.string(node)?;
        if let Some(own) = self.0.get(name) {
            return own.clone();
        } else if let Some(element) = Element::from_name(name) {
            return Some(element.into());
        }
        let names: Vec<_> = Element::all().map(|element| element.to_string()).collect();
        let known = self.0.keys().copied().chain(names.iter().map(String::as_str));
        let help = Element::from_c_name(name)
            .map(|element| format!("did you mean `{element}`?"))
            .or_else(|| did_you_mean(name, known))
            .unwrap_or(
                "expected i8, u8, ... i64, u64, f16, f32 or f64, a vector such as f32x4, or a struct of [types]"
                    .to_owned(),
            );
        reader.advise(&node.span, format!("unknown type `{name}`"), help)
    }
}

struct TypeReader<'r, 'a> {
    reader: &'r Reader,
    constants: &'r Scope,
    entries: &'a [Entry],
    /// The structs whose fields are being read, the outermost first.
    open: Vec<&'a str>,
    done: Types<'a>,
}

impl<'a> TypeReader<'_, 'a> {
    fn define(&mut self, entry: &'a Entry) {
        if self.done.0.contains_key(entry.key.as_str()) {
            return;
        }
        self.open.push(&entry.key);
        let defined = self.read_struct(entry);
        self.open.pop();
        self.done.0.insert(&entry.key, defined.map(|own| Type::Struct(Arc::new(own))));
    }

    fn read_struct(&mut self, entry: &'a Entry) -> Option<Struct> {
        let reader = self.reader;
        let table = reader.table(&entry.value)?;
        let is_packed = table.flag("packed").unwrap_or(false);
        let mut own = Struct::new(&entry.key, self.alignment(&table).unwrap_or(1));
        let fields = table.require("fields")?;
        let items = reader.up_to(reader.items(Some(fields)), MAX_COLUMNS, "fields of a struct")?;
        all(items.iter().map(|item| self.add_field(&mut own, item, is_packed)))?;

        if Element::from_name(&entry.key).is_some() {
            return reader.error(&entry.key_span, format!("`{}` is a built-in type", entry.key));
        } else if items.is_empty() {
            return reader.error(&fields.span, "expected at least one field");
        } else if nesting(&own) > MAX_STRUCT_NESTING {
            return self.too_deep(&entry.key_span);
        }
        let columns: usize = own.fields.iter().map(|field| field.element.scalars().len()).sum();
        if columns > MAX_COLUMNS {
            return reader.past_limit(
                &entry.key_span,
                MAX_COLUMNS,
                "fields of a struct, with those of its own structs",
            );
        }
        definitions::check_name(reader, entry).then_some(own)
    }

    fn add_field(&mut self, own: &mut Struct, node: &Node, is_packed: bool) -> Option<()> {
        let reader = self.reader;
        let table = reader.table(node)?;
        let name_node = table.require("name");
        let element = table.require("type").and_then(|node| self.type_of_a_field(node));
        let shape = table.get("count").map_or(Some(Vec::new()), |node| self.shape(node));
        let asked_alignment = self.alignment(&table).unwrap_or(1);

        let name = reader.string(name_node?)?;
        if !is_identifier(name) {
            return reader.error(&name_node?.span, format!("`{name}` is no name of a field in C"));
        } else if own.fields.iter().any(|earlier| earlier.name == name) {
            return reader.error(&name_node?.span, format!("there is already a field `{name}`"));
        }
        let element = element?;
        let shape = shape?;
        let bytes = shape.iter().fold(element.bytes(), |bytes, extent| bytes.saturating_mul(*extent));
        if bytes.saturating_add(own.bytes) > MAX_STRUCT_BYTES {
            return reader
                .error(&node.span, format!("this struct is past the limit of {} MiB", MAX_STRUCT_BYTES >> 20));
        }
        let alignment = if is_packed { asked_alignment } else { asked_alignment.max(element.alignment()) };
        own.push(name, element, shape, alignment);
        Some(())
    }

    /// A struct may use one that stands further down in the file.
    fn type_of_a_field(&mut self, node: &Node) -> Option<Type> {
        let name = self.reader.string(node)?;
        if self.open.contains(&name) {
            let mistake = Diagnostic::error(format!("`{name}` would contain itself"));
            return self
                .reader
                .fail(&node.span, mistake.help("a device has no use for a host's pointers; use an index".to_owned()));
        }
        if let Some(entry) = self.entries.iter().find(|entry| entry.key == name) {
            if self.open.len() == MAX_STRUCT_NESTING {
                return self.too_deep(&node.span);
            }
            self.define(entry);
        }
        self.done.find(self.reader, node)
    }

    fn too_deep<T>(&self, span: &crate::diagnostic::Span) -> Option<T> {
        self.reader.past_limit(span, MAX_STRUCT_NESTING, "levels of structs")
    }

    fn shape(&self, node: &Node) -> Option<Vec<usize>> {
        let extents = self.reader.up_to(node.one_or_many(), MAX_DIMENSIONS, "dimensions")?;
        all(extents.iter().map(|extent| self.count(extent)))
    }

    fn alignment(&self, table: &Table) -> Option<usize> {
        let node = table.get("align")?;
        let alignment = self.count(node)?;
        if !alignment.is_power_of_two() || alignment > MAX_STRUCT_BYTES {
            return self.reader.error(&node.span, format!("expected a power of two, up to {MAX_STRUCT_BYTES}"));
        }
        Some(alignment)
    }

    fn count(&self, node: &Node) -> Option<usize> {
        let value = self.reader.constant(node, self.constants)?;
        self.reader.at_least(node, value, 1).map(|count| count as usize)
    }
}

fn nesting(own: &Struct) -> usize {
    1 + own.fields.iter().filter_map(|field| field.element.as_struct()).map(nesting).max().unwrap_or(0)
}

//! From a tree to the text of a TOML file.

use toml_edit::{DocumentMut, Item, Table};

use super::{Content, Node};
use crate::expr::Value;

/// Tables get headers down to `[kernels.NAME.parameters]`.
const LEVELS_WITH_HEADERS: usize = 3;
/// A longer array has one item on each line.
const MAX_ARRAY_WIDTH: usize = 80;

impl Node {
    /// This table as a TOML file.
    pub fn to_toml(&self) -> String {
        DocumentMut::from(self.to_section(0)).to_string()
    }

    fn to_section(&self, level: usize) -> Table {
        let mut section = Table::new();
        section.set_implicit(true);
        for entry in self.entries() {
            let item = match entry.value.content {
                Content::Table(_) if level < LEVELS_WITH_HEADERS => Item::Table(entry.value.to_section(level + 1)),
                _ => Item::Value(wrapped(entry.value.to_inline())),
            };
            section.insert(&entry.key, item);
        }
        section
    }

    fn to_inline(&self) -> toml_edit::Value {
        match &self.content {
            // TOML's own integers end at 64 signed bits, and an expression's do not.
            Content::Scalar(Value::Int(int)) => i64::try_from(*int).map_or(int.to_string().into(), Into::into),
            Content::Scalar(Value::Float(float)) => (*float).into(),
            Content::Scalar(Value::Bool(flag)) => (*flag).into(),
            Content::Scalar(Value::Str(text)) | Content::Unsupported(text) => (*text).into(),
            Content::Array(items) => items.iter().map(Self::to_inline).collect(),
            Content::Table(entries) => entries.iter().map(|entry| (&entry.key, entry.value.to_inline())).collect(),
        }
    }
}

fn wrapped(mut value: toml_edit::Value) -> toml_edit::Value {
    if let Some(array) = value.as_array_mut()
        && array.to_string().len() > MAX_ARRAY_WIDTH
    {
        for item in array.iter_mut() {
            item.decor_mut().set_prefix("\n  ");
        }
        array.set_trailing_comma(true);
        array.set_trailing("\n");
    }
    value
}

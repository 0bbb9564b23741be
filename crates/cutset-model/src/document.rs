//! A TOML or JSON file as a tree in which every key and value knows its place in the text.

use std::sync::Arc;

use serde_json::value::RawValue;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile, Span};
use crate::expr::{Value, is_identifier};

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub span: Span,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Scalar(Value),
    Array(Vec<Node>),
    Table(Vec<Entry>),
    /// Something that no key takes, and what to call it.
    Unsupported(&'static str),
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub key: String,
    pub key_span: Span,
    pub value: Node,
}

impl Node {
    pub fn parse_toml(file: &Arc<SourceFile>) -> Result<Self, Diagnostics> {
        let (table, errors) = DeTable::parse_recoverable(&file.text);
        let mut found: Vec<Diagnostic> = Vec::new();
        for error in &errors {
            let location = Location { file: file.clone(), span: error.span().unwrap_or(0..0) };
            // After one slip the parser stumbles over the rest of the line.
            let is_on_a_new_line =
                |other: &Diagnostic| other.location.as_ref().map(Location::to_string) != Some(location.to_string());
            if found.len() < 20 && found.iter().all(is_on_a_new_line) {
                found.push(Diagnostic::error(error.message()).help(location.lookalike()).at(location));
            }
        }
        if found.is_empty() {
            Ok(Self { span: 0..0, content: toml_table(table.get_ref()) })
        } else {
            Err(Diagnostics(found))
        }
    }

    pub fn parse_json(file: &Arc<SourceFile>) -> Result<Self, Diagnostics> {
        // Reading it whole first bounds the nesting, and gives errors their true position.
        serde_json::from_str::<serde_json::Value>(&file.text)
            .and_then(|_| json_node(&file.text, serde_json::from_str(&file.text)?))
            .map_err(|error| file.json_error(&error).into())
    }

    pub fn as_scalar(&self) -> Option<Value> {
        if let Content::Scalar(value) = self.content { Some(value) } else { None }
    }

    pub fn as_str(&self) -> Option<&'static str> {
        if let Content::Scalar(Value::Str(text)) = self.content { Some(text) } else { None }
    }

    pub fn entries(&self) -> &[Entry] {
        if let Content::Table(entries) = &self.content { entries } else { &[] }
    }

    /// The items of an array; anything else is an array of itself.
    pub fn one_or_many(&self) -> &[Self] {
        if let Content::Array(items) = &self.content { items } else { std::slice::from_ref(self) }
    }

    pub fn describe(&self) -> &'static str {
        match self.content {
            Content::Scalar(Value::Int(_)) => "an integer",
            Content::Scalar(Value::Float(_)) => "a float",
            Content::Scalar(Value::Bool(_)) => "a boolean",
            Content::Scalar(Value::Str(_)) => "a string",
            Content::Array(_) => "an array",
            Content::Table(_) => "a table",
            Content::Unsupported(what) => what,
        }
    }

    /// This table as a TOML file. Tables down to `[kernels.NAME.parameters]` get headers.
    pub fn to_toml(&self) -> String {
        let mut text = String::new();
        self.write_sections(&[], &mut text);
        text
    }

    fn write_sections(&self, path: &[&str], text: &mut String) {
        let is_section = |entry: &&Entry| matches!(entry.value.content, Content::Table(_)) && path.len() < 3;
        let (sections, plain): (Vec<_>, Vec<_>) = self.entries().iter().partition(is_section);
        if !path.is_empty() && !plain.is_empty() {
            *text += &format!("\n[{}]\n", path.iter().map(|key| toml_key(key)).collect::<Vec<_>>().join("."));
        }
        for Entry { key, value, .. } in plain {
            let items: Vec<_> = value.one_or_many().iter().map(Self::inline_toml).collect();
            let is_long = matches!(value.content, Content::Array(_)) && items.concat().len() > 80;
            let written = if is_long { format!("[\n  {},\n]", items.join(",\n  ")) } else { value.inline_toml() };
            *text += &format!("{} = {written}\n", toml_key(key));
        }
        for section in sections {
            section.value.write_sections(&[path, &[&section.key]].concat(), text);
        }
    }

    fn inline_toml(&self) -> String {
        match &self.content {
            Content::Scalar(Value::Str(text)) => toml_string(text),
            Content::Scalar(value) => value.to_string(),
            Content::Array(items) => {
                format!("[{}]", items.iter().map(Self::inline_toml).collect::<Vec<_>>().join(", "))
            }
            Content::Table(entries) => {
                let pairs =
                    entries.iter().map(|entry| format!("{} = {}", toml_key(&entry.key), entry.value.inline_toml()));
                format!("{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
            }
            Content::Unsupported(what) => toml_string(what),
        }
    }
}

pub(crate) fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

pub(crate) fn toml_key(key: &str) -> String {
    if is_identifier(&key.replace('-', "_")) { key.to_owned() } else { toml_string(key) }
}

fn toml_table(table: &DeTable) -> Content {
    let entry = |(key, value): (&Spanned<std::borrow::Cow<str>>, _)| Entry {
        key: key.get_ref().to_string(),
        key_span: key.span(),
        value: toml_node(value),
    };
    Content::Table(table.iter().map(entry).collect())
}

fn toml_node(value: &Spanned<DeValue>) -> Node {
    let number = |value: Option<Value>| value.map_or(Content::Unsupported("a number out of range"), Content::Scalar);
    let content = match value.get_ref() {
        DeValue::String(text) => Content::Scalar(Value::string(text)),
        DeValue::Integer(int) => number(i128::from_str_radix(int.as_str(), int.radix()).ok().map(Value::Int)),
        DeValue::Float(float) => number(float.as_str().parse().ok().filter(|x: &f64| x.is_finite()).map(Value::Float)),
        DeValue::Boolean(flag) => Content::Scalar(Value::Bool(*flag)),
        DeValue::Datetime(_) => Content::Unsupported("a date"),
        DeValue::Array(items) => Content::Array(items.iter().map(toml_node).collect()),
        DeValue::Table(table) => toml_table(table),
    };
    Node { span: value.span(), content }
}

fn json_node(whole: &str, raw: &RawValue) -> serde_json::Result<Node> {
    let text = raw.get();
    let start = text.as_ptr().addr() - whole.as_ptr().addr();
    let content = match text.as_bytes()[0] {
        b'{' => {
            let members: indexmap::IndexMap<String, &RawValue> = serde_json::from_str(text)?;
            let entry =
                |(key, raw)| json_node(whole, raw).map(|value| Entry { key, key_span: value.span.clone(), value });
            Content::Table(members.into_iter().map(entry).collect::<Result<_, _>>()?)
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            Content::Array(items.into_iter().map(|raw| json_node(whole, raw)).collect::<Result<_, _>>()?)
        }
        b'n' => Content::Unsupported("null"),
        _ => Content::Scalar(serde_json::from_str(text)?),
    };
    // A container is marked by its bracket: all of it could fill the screen.
    let length = if matches!(content, Content::Table(_)) { 1 } else { text.len() };
    Ok(Node { span: start..start + length, content })
}

//! A TOML or JSON file as a tree in which every key and value knows its place in the text.

mod parsing;
mod writing;

use crate::diagnostic::Span;
use crate::expr::Value;

/// A text counts towards a node's weight as one value for so many bytes.
pub(crate) const BYTES_PER_VALUE: usize = 32;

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
    pub fn as_scalar(&self) -> Option<Value> {
        if let Content::Scalar(value) = self.content { Some(value) } else { None }
    }

    pub fn as_str(&self) -> Option<&'static str> {
        self.as_scalar()?.as_str()
    }

    pub fn entries(&self) -> &[Entry] {
        if let Content::Table(entries) = &self.content { entries } else { &[] }
    }

    /// The value under `key`, if this is a table that has one.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value)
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

    /// How many values a copy of it holds.
    pub fn weight(&self) -> usize {
        1 + match &self.content {
            Content::Scalar(value) => value.as_str().map_or(0, |text| text.len() / BYTES_PER_VALUE),
            Content::Array(items) => items.iter().map(Self::weight).sum(),
            Content::Table(entries) => entries.iter().map(Entry::weight).sum(),
            Content::Unsupported(_) => 0,
        }
    }
}

impl Entry {
    pub fn weight(&self) -> usize {
        self.key.len() / BYTES_PER_VALUE + self.value.weight()
    }

    /// The weight without what stands under `key`.
    pub fn weight_without(&self, key: &str) -> usize {
        self.weight() - self.value.get(key).map_or(0, Node::weight)
    }
}

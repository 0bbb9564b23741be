//! The names of buffers, which may be indexed by expressions.

use crate::diagnostic::Span;
use crate::document::Node;
use crate::expr::Scope;
use crate::reader::Reader;

/// A buffer's name, with the place that mentions it.
#[derive(Clone)]
pub(super) struct BufferName {
    pub name: String,
    pub span: Span,
}

impl BufferName {
    /// Evaluates each `[expression]` in the name, as in `cost[d - 1]`.
    pub fn read(reader: &Reader, node: &Node, scope: &Scope) -> Option<Self> {
        let mut name = String::new();
        let mut rest = reader.string(node)?.trim();
        while let Some((before, after)) = rest.split_once('[') {
            let Some((index, after)) = after.split_once(']') else {
                return reader.error(&node.span, "this `[` is never closed");
            };
            let value = reader.lowered(node, index, scope.term(index))?.as_constant()?.canonical();
            reader.hold(&node.span, value.as_str().map_or(0, str::len))?;
            name += &format!("{before}[{value}]");
            rest = after;
        }
        name += rest;
        if name.is_empty() {
            return reader.error(&node.span, "a buffer needs a name");
        }
        Some(Self { name, span: node.span.clone() })
    }
}

//! Makes the nodes of a model's document. Each points at the place in the T1 file that it comes from.

use crate::document::{Content, Entry, Node};
use crate::expr::Value;

/// The keys and values of a table.
pub(super) type Members<'a> = Vec<(&'a str, Node)>;

pub(super) fn literal(origin: &Node, value: Value) -> Node {
    Node { span: origin.span.clone(), content: Content::Scalar(value) }
}

pub(super) fn string(origin: &Node, text: &str) -> Node {
    literal(origin, Value::string(text))
}

pub(super) fn array(origin: &Node, items: impl IntoIterator<Item = Node>) -> Node {
    Node { span: origin.span.clone(), content: Content::Array(items.into_iter().collect()) }
}

pub(super) fn table(origin: &Node, members: Members) -> Node {
    let entry = |(key, value): (&str, Node)| Entry { key: key.to_owned(), key_span: value.span.clone(), value };
    Node { span: origin.span.clone(), content: Content::Table(members.into_iter().map(entry).collect()) }
}

/// The node as the text of an expression.
pub(super) fn text(node: &Node) -> String {
    match &node.content {
        Content::Array(items) => format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(", ")),
        _ => node.as_scalar().map_or(String::new(), |value| value.to_string()),
    }
}

/// The expression, cut to an integer if it could have a fraction. Kernel Tuner does that to sizes and divisors.
pub(super) fn truncated(expression: &str) -> String {
    let may_have_a_fraction = expression.replace("//", "").contains(['/', '.']);
    if may_have_a_fraction { format!("int({expression})") } else { expression.to_owned() }
}

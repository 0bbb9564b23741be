//! From the text of a TOML or JSON file to its tree.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::value::RawValue;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Content, Entry, Node};
use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile, Span};
use crate::expr::Value;

const NON_FINITE: [&str; 4] = ["inf", "-inf", "nan", "-nan"];

/// A parser holds some hundred bytes for each token, so a file's size alone does not bound its memory.
const MAX_TOKENS: usize = 4_000_000;
const MAX_JSON_NESTING: usize = 32;
const MAX_SYNTAX_ERRORS: usize = 20;

impl Node {
    pub fn parse_toml(file: &Arc<SourceFile>) -> Result<Self, Diagnostics> {
        check_tokens(file, toml_parser::Source::new(&file.text).lex().count())?;
        let (table, errors) = DeTable::parse_recoverable(&file.text);
        if errors.is_empty() {
            Ok(Self { span: 0..0, content: toml_table(table.get_ref()) })
        } else {
            Err(syntax_errors(file, &errors))
        }
    }

    pub fn parse_json(file: &Arc<SourceFile>) -> Result<Self, Diagnostics> {
        // Each of these marks comes with a key or a value.
        check_tokens(file, 2 * file.text.bytes().filter(|byte| b",:[{".contains(byte)).count())?;
        // Reading it whole first gives errors their true position.
        let located = |error| Diagnostics::from(file.json_error(&error));
        serde_json::from_str::<serde_json::Value>(&file.text).map_err(located)?;
        json_node(file, serde_json::from_str(&file.text).map_err(located)?, 0)
    }
}

fn check_tokens(file: &SourceFile, tokens: usize) -> Result<(), Diagnostics> {
    if tokens <= MAX_TOKENS {
        return Ok(());
    }
    let message = format!("{} is past the limit of {MAX_TOKENS} words and marks", file.path.display());
    Err(Diagnostic::error(message).help("write a long list as an expression, such as \"range(9)\"".to_owned()).into())
}

/// The first error of each line, since after one slip the parser stumbles over the rest of the line.
fn syntax_errors(file: &Arc<SourceFile>, errors: &[toml::de::Error]) -> Diagnostics {
    let mut found = Vec::new();
    let mut lines: Vec<Span> = Vec::new();
    for error in errors {
        let location = Location { file: file.clone(), span: error.span().unwrap_or(0..0) };
        if lines.iter().any(|line| (line.start..=line.end).contains(&location.span.start)) {
            continue;
        }
        lines.push(location.line());
        found.push(Diagnostic::error(error.message()).help(location.lookalike()).at(location));
        if found.len() == MAX_SYNTAX_ERRORS {
            break;
        }
    }
    Diagnostics(found)
}

fn toml_table(table: &DeTable) -> Content {
    let mut entries = Vec::with_capacity(table.len());
    for (key, value) in table {
        entries.push(Entry { key: key.get_ref().to_string(), key_span: key.span(), value: toml_node(value) });
    }
    Content::Table(entries)
}

impl Node {
    /// `inf`, `-inf` or `nan`. No expression has these, so only a scalar's own value may be one.
    pub fn as_non_finite(&self) -> Option<f64> {
        let Content::Unsupported(word) = self.content else { return None };
        word.parse().ok().filter(|_| NON_FINITE.contains(&word))
    }
}

fn toml_node(value: &Spanned<DeValue>) -> Node {
    let number = |value: Option<Value>| value.map_or(Content::Unsupported("a number out of range"), Content::Scalar);
    let content = match value.get_ref() {
        DeValue::String(text) => Content::Scalar(Value::string(text)),
        DeValue::Integer(int) => number(i128::from_str_radix(int.as_str(), int.radix()).ok().map(Value::Int)),
        DeValue::Float(float)
            if let Some(word) = NON_FINITE.iter().find(|word| **word == float.as_str().trim_start_matches('+')) =>
        {
            Content::Unsupported(word)
        }
        DeValue::Float(float) => number(float.as_str().parse().ok().filter(|x: &f64| x.is_finite()).map(Value::Float)),
        DeValue::Boolean(flag) => Content::Scalar(Value::Bool(*flag)),
        DeValue::Datetime(_) => Content::Unsupported("a date"),
        DeValue::Array(items) => Content::Array(items.iter().map(toml_node).collect()),
        DeValue::Table(table) => toml_table(table),
    };
    Node { span: value.span(), content }
}

/// `raw` is a part of the file's text, which is known to be valid JSON.
fn json_node(file: &Arc<SourceFile>, raw: &RawValue, depth: usize) -> Result<Node, Diagnostics> {
    let text = raw.get();
    let start = text.as_ptr().addr() - file.text.as_ptr().addr();
    let mistake = |message: String| -> Diagnostics {
        Diagnostic::error(message).at(Location { file: file.clone(), span: start..start }).into()
    };
    let invalid = |error: serde_json::Error| mistake(error.to_string());
    if depth > MAX_JSON_NESTING {
        return Err(mistake(format!("nested past the limit of {MAX_JSON_NESTING} levels")));
    }
    let content = match text.as_bytes()[0] {
        b'{' => {
            let mut entries = Vec::new();
            for (key, raw) in serde_json::from_str::<IndexMap<String, &RawValue>>(text).map_err(invalid)? {
                let value = json_node(file, raw, depth + 1)?;
                entries.push(Entry { key, key_span: value.span.clone(), value });
            }
            Content::Table(entries)
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(invalid)?;
            Content::Array(items.into_iter().map(|raw| json_node(file, raw, depth + 1)).collect::<Result<_, _>>()?)
        }
        b'n' => Content::Unsupported("null"),
        _ => Content::Scalar(serde_json::from_str(text).map_err(invalid)?),
    };
    // A table is marked by its bracket, since all of it could fill the screen.
    let length = if matches!(content, Content::Table(_)) { 1 } else { text.len() };
    Ok(Node { span: start..start + length, content })
}

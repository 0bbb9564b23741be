//! Reads the parts of a struct's declaration that are no types: extents and attributes.

use super::structs::Attributes;
use crate::expr::Scope;
use crate::tokens::{after_brackets, enclosed, integer};

/// The extents in `name[2][N + 1]`. `None` if one of them is no positive constant.
pub(super) fn extents(declarator: &[&str]) -> Option<Vec<usize>> {
    let mut rest = &declarator[declarator.iter().position(|word| *word == "[").unwrap_or(declarator.len())..];
    let mut extents = Vec::new();
    while rest.first() == Some(&"[") {
        extents.push(count(enclosed(rest))?);
        rest = after_brackets(rest);
    }
    Some(extents)
}

/// What the `__attribute__`s among these words say, outside any braces.
pub(super) fn attributes(mut words: &[&str]) -> Attributes {
    let mut found = Attributes::default();
    while let [word, rest @ ..] = words {
        if *word == "{" {
            words = after_brackets(words);
            continue;
        }
        let listed = if word.starts_with("__attribute") { enclosed(rest) } else { &[] };
        for (position, own) in listed.iter().enumerate() {
            match own.trim_matches('_') {
                "packed" => found.is_packed = true,
                "aligned" => found.align = count(enclosed(&listed[position + 1..])).filter(|own| own.is_power_of_two()),
                _ => {}
            }
        }
        words = rest;
    }
    found
}

/// The words without any `__attribute__`.
pub(super) fn without_attributes<'a>(mut words: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    while let [word, rest @ ..] = words {
        words = if word.starts_with("__attribute") { after_brackets(rest) } else { rest };
        kept.extend(Some(*word).filter(|word| !word.starts_with("__attribute")));
    }
    kept
}

/// On positive integers, C's arithmetic is a model's, but for the sign of division.
fn count(words: &[&str]) -> Option<usize> {
    let translated = words.iter().map(|word| match (integer(word), *word) {
        (Some(value), _) => value.to_string(),
        (None, "/") => "//".to_owned(),
        (None, other) => other.to_owned(),
    });
    let term = Scope::default().term(&translated.collect::<Vec<_>>().join(" ")).ok()?;
    u32::try_from(term.as_constant()?.as_whole()?).ok().filter(|count| *count > 0).map(|count| count as usize)
}

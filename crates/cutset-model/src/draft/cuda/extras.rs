//! What a CUDA kernel needs beside its arguments: dynamic shared memory, and its `__constant__` variables.

use crate::draft::reach;
use crate::draft::structs::ElementDraft;
use crate::draft::types::{Base, Types};
use crate::draft::unit::Item;
use crate::tokens::{after_brackets, enclosed};

#[derive(Default)]
pub(in crate::draft) struct Extras {
    /// The bytes of an element of its `extern __shared__` array.
    pub shared_element: Option<usize>,
    pub symbols: Vec<Symbol>,
}

/// A variable that the host fills.
pub(in crate::draft) struct Symbol {
    pub name: String,
    pub element: ElementDraft,
    pub elements: u64,
}

impl Extras {
    /// `code` is the kernel and all that it uses, as translated.
    pub fn of(code: &[&Item], types: &Types) -> Self {
        let mut extras = Self::default();
        for item in code {
            let words = item.words();
            for statement in words.split(|word| [";", "{", "}"].contains(word)) {
                if statement.contains(&"extern") && statement.contains(&"__local") {
                    extras.shared_element = Some(declared(statement, types).map_or(1, |(_, element)| element.bytes()));
                }
            }
            if let [declaration @ .., ";"] = &words[..]
                && declaration.contains(&"__constant")
                && !declaration.contains(&"=")
                && let Some((name, element)) = declared(declaration, types)
            {
                extras.symbols.push(Symbol { name, element, elements: elements(declaration, types) });
            }
        }
        extras
    }
}

fn declared(declaration: &[&str], types: &Types) -> Option<(String, ElementDraft)> {
    let first = types.declarators(declaration).into_iter().next()?;
    let Base::Element(element) = first.declared.base else { return None };
    Some((first.name.to_owned(), element.named(first.name)))
}

/// Of the first name that it declares.
fn elements(declaration: &[&str], types: &Types) -> u64 {
    let first = declaration.split(|word| *word == ",").next().unwrap_or_default();
    let mut rest = &first[first.iter().position(|word| *word == "[").unwrap_or(first.len())..];
    let mut elements = 1u64;
    while rest.first() == Some(&"[") {
        let extent = reach::constant(enclosed(rest), types, &|_| None).unwrap_or(1);
        elements = elements.saturating_mul(extent.max(1) as u64);
        rest = after_brackets(rest);
    }
    elements
}

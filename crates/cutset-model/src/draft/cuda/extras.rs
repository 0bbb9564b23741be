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
                    extras.shared_element =
                        Some(declared(statement, types).first().map_or(1, |(_, element)| element.bytes()));
                }
            }
            if let [declaration @ .., ";"] = &words[..]
                && declaration.contains(&"__constant")
                && !declaration.contains(&"=")
            {
                for (name, element) in declared(declaration, types) {
                    let is_used =
                        code.iter().any(|other| other.words().contains(&&*name) && other.words().contains(&"{"));
                    // An item is there once for each of its names.
                    if is_used && extras.symbols.iter().all(|known| known.name != name) {
                        extras.symbols.push(Symbol { elements: elements(declaration, &name, types), name, element });
                    }
                }
            }
        }
        extras
    }
}

fn declared(declaration: &[&str], types: &Types) -> Vec<(String, ElementDraft)> {
    let mut declared = Vec::new();
    for own in types.declarators(declaration) {
        if let Base::Element(element) = own.declared.base {
            declared.push((own.name.to_owned(), element.named(own.name)));
        }
    }
    declared
}

fn elements(declaration: &[&str], name: &str, types: &Types) -> u64 {
    let mut rest = declaration.splitn(2, |word| *word == name).nth(1).unwrap_or_default();
    let mut elements = 1u64;
    while rest.first() == Some(&"[") {
        let extent = reach::constant(enclosed(rest), types, &|_| None).unwrap_or(1);
        elements = elements.saturating_mul(extent.max(1) as u64);
        rest = after_brackets(rest);
    }
    elements
}

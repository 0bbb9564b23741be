//! Reads C's declarations, and follows their `typedef`s.

use std::collections::HashMap;

use super::built_in;
use crate::data::Element;
use crate::tokens::{after_brackets, is_name, split};

/// The words that C combines into the name of an integer type.
const INTEGER_WORDS: [&str; 6] = ["signed", "unsigned", "char", "short", "int", "long"];

/// Every name of a type that a source can use.
pub(super) struct Types(HashMap<String, Type>);

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Type {
    pub base: Base,
    /// An array counts as a pointer.
    pub is_pointer: bool,
    /// Whether it is a pointer to arrays or to pointers, as `int (*rows)[4]` is.
    pub is_nested: bool,
    pub space: AddressSpace,
    /// For a pointer, this is about what it points to.
    pub is_const: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Base {
    Number(Element),
    /// A struct, an image and the like, in words for a message.
    Other(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum AddressSpace {
    Private,
    Global,
    Constant,
    Local,
}

/// One name of a declaration. A cast has an empty one.
pub(super) struct Declarator<'a, 'b> {
    pub name: &'b str,
    pub declared: Type,
    pub initializer: Option<&'a [&'b str]>,
}

impl Types {
    pub fn built_in() -> Self {
        let numbers = Element::all().map(|element| (element.c_name(), Base::Number(element)));
        let others = built_in::other_types().map(|name| (name.to_owned(), Base::Other(format!("a `{name}`"))));
        Self(numbers.chain(others).map(|(name, base)| (name, Type::plain(base))).collect())
    }

    pub fn contains(&self, word: &str) -> bool {
        self.0.contains_key(word)
    }

    pub fn starts_a_declaration(&self, word: &str) -> bool {
        self.contains(word) || built_in::is_qualifier(word) || ["struct", "union", "enum"].contains(&word)
    }

    /// Learns the names that a `typedef` gives, and returns them.
    pub fn define<'a>(&mut self, typedef: &[&'a str]) -> Vec<&'a str> {
        let mut names = Vec::new();
        for Declarator { name, mut declared, .. } in self.declarators(typedef) {
            let is_array = typedef.windows(2).any(|pair| pair == [name, "["]);
            if is_array {
                declared.base = Base::Other(format!("an array of the type `{name}`"));
            }
            self.0.insert(name.to_owned(), declared);
            names.push(name);
        }
        names
    }

    /// What `int *a, b = 1` declares. It is empty if the words start with no type.
    pub fn declarators<'a, 'b>(&self, words: &'a [&'b str]) -> Vec<Declarator<'a, 'b>> {
        let Some((shared, rest)) = self.specifiers(words) else { return Vec::new() };
        let declarator = |part: &'a [&'b str]| {
            let equals = part.iter().position(|word| *word == "=");
            let head = &part[..equals.unwrap_or(part.len())];
            let is_the_name = |word: &&&str| is_name(word) && !built_in::is_qualifier(word);
            let name = head.iter().take_while(|word| **word != "[").find(is_the_name).copied().unwrap_or_default();
            let mut declared = shared.clone();
            let levels = usize::from(shared.is_pointer) + head.iter().filter(|word| ["*", "["].contains(word)).count();
            declared.is_pointer = levels > 0;
            declared.is_nested |= levels > 1;
            Declarator { name, declared, initializer: equals.map(|at| &part[at + 1..]) }
        };
        split(rest, ",").into_iter().map(declarator).collect()
    }

    /// The type that the words start with, and the words after it.
    fn specifiers<'a, 'b>(&self, mut words: &'a [&'b str]) -> Option<(Type, &'a [&'b str])> {
        let mut named = None;
        let mut qualifiers = Vec::new();
        let mut integer_words = Vec::new();
        while let [word, rest @ ..] = words {
            words = match *word {
                "__attribute__" | "__attribute" => after_brackets(rest),
                "struct" | "union" | "enum" => {
                    let base =
                        if *word == "enum" { self.0["int"].base.clone() } else { Base::Other(format!("a {word}")) };
                    named = Some(Type::plain(base));
                    after_tag_and_members(rest)
                }
                _ if built_in::is_qualifier(word) => {
                    qualifiers.push(word.trim_matches('_'));
                    rest
                }
                _ if INTEGER_WORDS.contains(word) => {
                    integer_words.push(*word);
                    rest
                }
                _ if named.is_none() && integer_words.is_empty() && self.contains(word) => {
                    named = Some(self.0[*word].clone());
                    rest
                }
                _ => break,
            };
        }
        let mut found = if integer_words.is_empty() { named? } else { self.integer(&integer_words) };
        for qualifier in qualifiers {
            match qualifier {
                "const" => found.is_const |= !found.is_pointer,
                "global" => found.space = AddressSpace::Global,
                "constant" => found.space = AddressSpace::Constant,
                "local" => found.space = AddressSpace::Local,
                _ => {}
            }
        }
        Some((found, words))
    }

    fn integer(&self, words: &[&str]) -> Type {
        let sign = if words.contains(&"unsigned") { "u" } else { "" };
        let width = ["char", "short", "long"].into_iter().find(|width| words.contains(width)).unwrap_or("int");
        self.0[&format!("{sign}{width}")].clone()
    }
}

impl Type {
    fn plain(base: Base) -> Self {
        Self { base, is_pointer: false, is_nested: false, space: AddressSpace::Private, is_const: false }
    }

    /// What one step of this pointer passes over, if that is a number or a vector.
    pub fn pointee(&self) -> Option<Element> {
        self.element().filter(|_| !self.is_nested)
    }

    pub fn element(&self) -> Option<Element> {
        match self.base {
            Base::Number(element) => Some(element),
            Base::Other(_) => None,
        }
    }
}

fn after_tag_and_members<'a, 'b>(mut words: &'a [&'b str]) -> &'a [&'b str] {
    if let ["__attribute__", rest @ ..] = words {
        words = after_brackets(rest);
    }
    if words.first().is_some_and(|tag| is_name(tag)) {
        words = &words[1..];
    }
    if words.first() == Some(&"{") { after_brackets(words) } else { words }
}

//! Reads C's declarations, and follows their `typedef`s.

use std::collections::HashMap;
use std::rc::Rc;

use super::structs::{ElementDraft, FieldDraft, StructDraft};
use super::{built_in, members};
use crate::data::{Element, Scalar};
use crate::kernel::Access;
use crate::tokens::{after_brackets, enclosed, is_name, split};

/// The words that C combines into the name of an integer type.
const INTEGER_WORDS: [&str; 6] = ["signed", "unsigned", "char", "short", "int", "long"];

/// These are a model's limits on a struct, or less.
const MAX_STRUCT_BYTES: usize = 1 << 19;
const MAX_STRUCT_WORDS: usize = 4000;
const MAX_NESTED_STRUCTS: usize = 15;
const MAX_COLUMNS: usize = 1000;

/// Every name of a type that a source can use. A struct's tag is among them as `struct Tag`.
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
    /// For an image, what its qualifier allows.
    pub access: Access,
    /// For the `typedef` of an array, its extents.
    extents: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Base {
    Element(ElementDraft),
    Image {
        dimensions: usize,
        is_depth: bool,
    },
    Sampler,
    /// A struct with this tag, whose members come later.
    Incomplete(String),
    /// A union, an event and the like, in words for a message.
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
    /// The name, with its stars and its brackets.
    words: &'a [&'b str],
}

/// What follows `struct`, `union` or `enum`.
struct Head<'a, 'b> {
    tag: Option<&'b str>,
    /// The words between its braces.
    body: Option<&'a [&'b str]>,
    /// The words after it, and after its attributes.
    rest: &'a [&'b str],
}

impl Types {
    pub fn built_in() -> Self {
        let numbers = Element::all().map(|element| (element.c_name(), Base::Element(ElementDraft::Plain(element))));
        let other = |name| match name {
            "image1d_t" => Base::Image { dimensions: 1, is_depth: false },
            "image2d_t" => Base::Image { dimensions: 2, is_depth: false },
            "image2d_depth_t" => Base::Image { dimensions: 2, is_depth: true },
            "image3d_t" => Base::Image { dimensions: 3, is_depth: false },
            "sampler_t" => Base::Sampler,
            _ => Base::Other(format!("a `{name}`")),
        };
        let others = built_in::other_types().map(|name| (name.to_owned(), other(name)));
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
        for Declarator { name, mut declared, words, .. } in self.declarators(typedef) {
            if let Base::Element(element) = &declared.base {
                declared.base = Base::Element(element.clone().named(name));
            }
            match members::extents(words) {
                Some(extents) => declared.extents = [extents, declared.extents].concat(),
                None => declared.base = Base::Other(format!("an array of the type `{name}`")),
            }
            self.0.insert(name.to_owned(), declared);
            names.push(name);
        }
        names
    }

    /// Learns each `struct Tag { ... }` in a declaration, the innermost first.
    pub fn define_tags(&mut self, words: &[&str]) {
        for start in (0..words.len().min(MAX_STRUCT_WORDS)).rev().filter(|start| words[*start] == "struct") {
            let Head { tag: Some(tag), body: Some(_), .. } = Head::of(&words[start + 1..]) else { continue };
            let base = self.read_struct(&words[start + 1..]).0;
            let awaited = Base::Incomplete(tag.to_owned());
            for earlier in self.0.values_mut().filter(|earlier| earlier.base == awaited) {
                earlier.base = base.clone();
            }
            self.0.insert(format!("struct {tag}"), Type::plain(base));
        }
    }

    /// The struct that the words after `struct` start with, and the words after it.
    fn read_struct<'a, 'b>(&self, words: &'a [&'b str]) -> (Base, &'a [&'b str]) {
        let Head { tag, body, rest } = Head::of(words);
        let name = tag.unwrap_or_default();
        let Some(body) = body else {
            let known = self.0.get(&format!("struct {name}")).map(|own| own.base.clone());
            return (known.unwrap_or(Base::Incomplete(name.to_owned())), rest);
        };
        let attributes = members::attributes(&words[..words.len() - rest.len()]);
        let base = match self.fields(name, body) {
            Ok(fields) => Base::Element(ElementDraft::Struct(Rc::new(StructDraft::new(name, fields, attributes)))),
            Err(cause) => Base::Other(format!("a struct {cause}")),
        };
        (base, rest)
    }

    /// The error completes the words "a struct".
    fn fields(&self, owner: &str, body: &[&str]) -> Result<Vec<FieldDraft>, String> {
        // This also bounds how deep structs are read within structs.
        if body.len() > MAX_STRUCT_WORDS || body.iter().filter(|word| **word == "{").count() > MAX_NESTED_STRUCTS {
            return Err("that is too large".to_owned());
        }
        let mut fields = Vec::new();
        let mut bytes = 0;
        let mut columns = 0;
        for member in split(body, ";").into_iter().filter(|member| !member.is_empty()) {
            let declarators = self.declarators(member);
            if declarators.is_empty() {
                return Err(format!("with the unknown type `{}`", member[0]));
            }
            for declarator in declarators {
                let field = declarator.field(owner, members::attributes(member).align)?;
                let element = field.element.laid_out();
                bytes += field
                    .shape
                    .iter()
                    .fold(element.bytes(), |bytes, extent| bytes.saturating_mul(*extent).min(MAX_STRUCT_BYTES + 1));
                columns += element.scalars().len();
                fields.push(field);
            }
        }
        if bytes > MAX_STRUCT_BYTES || columns > MAX_COLUMNS {
            return Err("that is too large".to_owned());
        }
        if fields.is_empty() { Err("without fields".to_owned()) } else { Ok(fields) }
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
            Declarator { name, declared, initializer: equals.map(|at| &part[at + 1..]), words: head }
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
                "struct" => {
                    let (base, after) = self.read_struct(rest);
                    named = Some(Type::plain(base));
                    after
                }
                "union" | "enum" => {
                    let base =
                        if *word == "enum" { self.0["int"].base.clone() } else { Base::Other("a union".to_owned()) };
                    named = Some(Type::plain(base));
                    Head::of(rest).rest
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
                "write_only" => found.access = Access::Write,
                "read_write" => found.access = Access::ReadWrite,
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
        Self {
            base,
            is_pointer: false,
            is_nested: false,
            space: AddressSpace::Private,
            is_const: false,
            access: Access::Read,
            extents: Vec::new(),
        }
    }

    /// What one step of this pointer passes over, unless that is an array.
    pub fn pointee(&self) -> Option<&ElementDraft> {
        if let (Base::Element(element), false) = (&self.base, self.is_nested) { Some(element) } else { None }
    }

    pub fn element(&self) -> Option<Element> {
        if let Base::Element(ElementDraft::Plain(element)) = self.base { Some(element) } else { None }
    }
}

impl Declarator<'_, '_> {
    /// The field of the struct `owner` that it declares. The error completes the words "a struct".
    fn field(&self, owner: &str, align: Option<usize>) -> Result<FieldDraft, String> {
        let Self { name, declared, .. } = self;
        let words = members::without_attributes(self.words);
        let is_a_pointer = words.iter().take_while(|word| **word != "[").any(|word| *word == "*")
            || (declared.is_pointer && declared.extents.is_empty() && !words.contains(&"["));
        let element = match &declared.base {
            _ if name.is_empty() => return Err("with a member that has no name".to_owned()),
            _ if is_a_pointer => return Err(format!("whose `{name}` is a pointer")),
            _ if words.contains(&":") => return Err(format!("whose `{name}` is a bit-field")),
            Base::Element(element) => element.clone().named(format!("{owner}_{name}").trim_start_matches('_')),
            // OpenCL leaves its size open. Every compiler that is built on Clang gives it a byte.
            Base::Other(what) if what == "a `bool`" => ElementDraft::Plain(Element { scalar: Scalar::U8, lanes: 1 }),
            Base::Other(what) => return Err(format!("whose `{name}` is {what}")),
            _ => return Err(format!("whose `{name}` is no number")),
        };
        let extents = members::extents(&words).ok_or_else(|| format!("whose `{name}` has no known length"))?;
        Ok(FieldDraft { name: (*name).to_owned(), element, shape: [extents, declared.extents.clone()].concat(), align })
    }
}

impl<'a, 'b> Head<'a, 'b> {
    fn of(words: &'a [&'b str]) -> Self {
        let mut rest = after_attributes(words);
        let tag = rest.first().copied().filter(|tag| is_name(tag));
        rest = &rest[usize::from(tag.is_some())..];
        if rest.first() != Some(&"{") {
            return Self { tag, body: None, rest };
        }
        Self { tag, body: Some(enclosed(rest)), rest: after_attributes(after_brackets(rest)) }
    }
}

fn after_attributes<'a, 'b>(mut words: &'a [&'b str]) -> &'a [&'b str] {
    while let ["__attribute__" | "__attribute", rest @ ..] = words {
        words = after_brackets(rest);
    }
    words
}

//! A source after the preprocessor: its macros, types and functions.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::types::{Type, Types};
use super::undefined::{self, Usage};
use crate::tokens::{self, after_brackets, enclosed, is_name, nesting, split};

pub(super) struct Unit {
    /// The first thing that the preprocessor refused, such as an `#error`.
    pub complaint: Option<Complaint>,
    /// The source's own `#define`s that took effect, in order.
    pub macros: IndexMap<String, Vec<Macro>>,
    pub types: Types,
    pub items: Vec<Item>,
    /// The names of its variables, functions and types, in any scope.
    pub declared: HashSet<String>,
    /// The names that it uses, and that neither it nor OpenCL C declares.
    pub undefined: IndexMap<String, Usage>,
}

pub(super) struct Complaint {
    pub line: usize,
    pub message: String,
}

pub(super) struct Macro {
    pub line: usize,
    /// `None` for a macro with parameters.
    pub body: Option<String>,
}

/// A declaration or a function at the top level.
pub(super) struct Item {
    pub first_line: usize,
    pub last_line: usize,
    words: Vec<String>,
    /// The names by which other items use it.
    pub names: Vec<String>,
    pub function: Option<Function>,
}

pub(super) struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub parameters: Vec<Parameter>,
    /// The position of the `{` among its item's words.
    body_start: usize,
}

#[derive(PartialEq)]
pub(super) struct Parameter {
    pub name: String,
    /// `None` if its type is not known.
    pub declared: Option<Type>,
}

/// The preprocessor's output, with its directives taken out.
#[derive(Default)]
struct Output<'a> {
    words: Vec<&'a str>,
    /// For each word.
    lines: Vec<usize>,
    macros: IndexMap<String, Vec<Macro>>,
    /// The words after each `#pragma unroll`, where a compiler expands macros although `cpp` does not.
    unroll_counts: Vec<&'a str>,
}

impl Unit {
    pub fn read(text: &str, complaint: Option<Complaint>) -> Self {
        let output = Output::read(text);
        let mut types = Types::built_in();
        let mut items = Vec::new();
        let mut start = 0;
        while start < output.words.len() {
            let words = &output.words[start..start + item_length(&output.words[start..])];
            let function = Function::read(words, &types);
            let mut names = match &function {
                Some(function) => vec![function.name.as_str()],
                None => Vec::from_iter(undefined::declared_names(words, &types)),
            };
            if function.is_none() {
                types.define_tags(words);
            }
            if let [declaration @ .., ";"] = words
                && declaration.contains(&"typedef")
            {
                names.extend(types.define(declaration));
            }
            let names = names.into_iter().map(str::to_owned).collect();
            items.push(Item {
                first_line: output.lines[start],
                last_line: output.lines[start + words.len() - 1],
                words: words.iter().map(|word| word.to_string()).collect(),
                names,
                function,
            });
            start += words.len();
        }

        let declared = undefined::declared_names(&output.words, &types);
        let mut undefined = undefined::find(&output.words, &declared, &types);
        for name in output.unroll_counts {
            if is_name(name) && !declared.contains(name) && !output.macros.contains_key(name) {
                undefined.entry(name.to_owned()).or_insert(Usage::Value);
            }
        }
        let declared = declared.into_iter().map(str::to_owned).collect();
        Self { complaint, macros: output.macros, types, items, declared, undefined }
    }

    pub fn kernels(&self) -> impl Iterator<Item = (&Item, &Function)> {
        self.functions().filter(|(_, function)| function.is_kernel)
    }

    pub fn function(&self, name: &str) -> Option<(&Item, &Function)> {
        self.functions().find(|(_, function)| function.name == name)
    }

    fn functions(&self) -> impl Iterator<Item = (&Item, &Function)> {
        self.items.iter().filter_map(|item| Some((item, item.function.as_ref()?)))
    }

    /// The last body that the source gives a macro without parameters.
    pub fn macro_body(&self, name: &str) -> Option<&str> {
        self.macros.get(name)?.last()?.body.as_deref()
    }
}

impl Item {
    pub fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }

    /// A function's body, with its braces.
    pub fn body(&self) -> Vec<&str> {
        let start = self.function.as_ref().map_or(self.words.len(), |function| function.body_start);
        self.words[start..].iter().map(String::as_str).collect()
    }
}

impl Function {
    /// `None` unless the words define a function.
    fn read(words: &[&str], types: &Types) -> Option<Self> {
        if words.last() != Some(&"}") {
            return None;
        }
        let body_start = words.iter().position(|word| *word == "{")?;
        let head = &words[..body_start];
        let mut rest = head;
        let (name, list) = loop {
            match rest {
                ["__attribute__" | "__attribute", after @ ..] => rest = after_brackets(after),
                [name, "(", ..] if is_name(name) => break (name, enclosed(&rest[1..])),
                [_, after @ ..] => rest = after,
                [] => return None,
            }
        };
        let parameter = |words: &[&str]| match types.declarators(words).pop() {
            Some(found) => Parameter { name: found.name.to_owned(), declared: Some(found.declared) },
            None => Parameter { name: words.last().unwrap_or(&"").to_string(), declared: None },
        };
        let parameters = split(list, ",").into_iter().filter(|words| !matches!(words, [] | ["void"]));
        Some(Self {
            name: name.to_string(),
            is_kernel: head.contains(&"kernel") || head.contains(&"__kernel"),
            parameters: parameters.map(parameter).collect(),
            body_start,
        })
    }
}

impl<'a> Output<'a> {
    fn read(text: &'a str) -> Self {
        let mut output = Self::default();
        let mut number = 0;
        let mut is_in_source = false;
        for line in text.lines() {
            let words = tokens::words(line);
            match words[..] {
                ["#", marked, file, ..] if !is_name(marked) => {
                    number = marked.parse().unwrap_or(number);
                    is_in_source = file == "\"<stdin>\"";
                    continue;
                }
                ["#", "define", name, ..] if is_in_source => {
                    let after_name = line.strip_prefix("#define ").and_then(|rest| rest.strip_prefix(name));
                    let body = after_name.filter(|rest| !rest.starts_with('(')).map(|rest| rest.trim().to_owned());
                    output.macros.entry(name.to_owned()).or_default().push(Macro { line: number, body });
                }
                ["#", "pragma", "unroll", ref count @ ..] => output.unroll_counts.extend(count),
                ["#", ..] => {}
                _ => {
                    output.words.extend(words);
                    output.lines.resize(output.words.len(), number);
                }
            }
            number += 1;
        }
        output
    }
}

/// An item ends with a `;` outside all brackets, or with a function's body.
fn item_length(words: &[&str]) -> usize {
    let mut depth = 0;
    let mut is_a_function = false;
    let mut is_data = false;
    for (position, word) in words.iter().enumerate() {
        if depth == 0 {
            is_data |= ["=", "typedef"].contains(word);
            is_a_function |= *word == "{" && position > 0 && words[position - 1] == ")" && !is_data;
        }
        depth += nesting(word);
        if depth <= 0 && (*word == ";" || (*word == "}" && is_a_function)) {
            return position + 1;
        }
    }
    words.len()
}

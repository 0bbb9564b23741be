//! What OpenCL C source shows without a compiler. It follows no `#if`, so what it finds is a guess or a warning.

use indexmap::IndexMap;

const QUALIFIERS: [&str; 9] =
    ["const", "restrict", "volatile", "signed", "global", "local", "constant", "private", "restrict__"];

pub(crate) struct Source<'a> {
    /// Words and single marks, without comments and strings.
    tokens: Vec<&'a str>,
    /// Each `typedef`, and the first word of each `#define`. `None` for a name with several meanings.
    definitions: IndexMap<&'a str, Option<String>>,
    /// The macros that are defined only `#ifndef` they are already.
    defaults: IndexMap<&'a str, &'a str>,
}

pub(crate) struct Kernel<'a> {
    pub name: &'a str,
    arguments: &'a [&'a str],
}

pub(crate) struct Argument<'a> {
    pub name: &'a str,
    /// Without qualifiers, and with a `typedef` followed.
    pub type_name: String,
    pub is_array: bool,
}

impl<'a> Source<'a> {
    pub fn new(mut text: &'a str) -> Self {
        let mut tokens = Vec::new();
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        while let Some(first) = text.chars().next() {
            let skipped =
                [("//", "\n"), ("/*", "*/"), ("\"", "\""), ("#pragma OPENCL", "\n"), ("#line", "\n"), ("#error", "\n")];
            let past = |(open, close): (&str, &str)| {
                Some(text.strip_prefix(open)?.split_once(close).map_or("", |(_, rest)| rest))
            };
            if let Some(rest) = skipped.into_iter().find_map(past) {
                text = rest;
                continue;
            }
            let length = if is_in_word(first) {
                text.find(|next| !is_in_word(next)).unwrap_or(text.len())
            } else {
                first.len_utf8()
            };
            tokens.extend((!first.is_whitespace()).then(|| &text[..length]));
            text = &text[length..];
        }
        let (mut definitions, mut defaults) = (IndexMap::new(), IndexMap::new());
        for at in 0..tokens.len() {
            let (name, meaning) = match tokens[at..] {
                ["#", "ifndef", guard, "#", "define", name, value, "#", "endif", ..] if guard == name => {
                    defaults.insert(name, value);
                    continue;
                }
                ["#", "define", name, meaning, ..] | ["typedef", meaning, name, ";", ..] => (name, meaning.to_owned()),
                ["typedef", "unsigned", meaning, name, ";", ..] => (name, format!("u{meaning}")),
                _ => continue,
            };
            definitions.entry(name).and_modify(|known| *known = None).or_insert(Some(meaning));
        }
        Self { tokens, definitions, defaults }
    }

    /// A name comes twice if `#if` chooses between two definitions.
    pub fn kernels(&self) -> Vec<Kernel<'_>> {
        let kernel = |start: usize| {
            let rest = &self.tokens[start..];
            let open = (2..rest.len()).take_while(|at| !["{", ";"].contains(&rest[*at])).find(|at| {
                rest[*at] == "("
                    && rest[..*at].contains(&"void")
                    && !rest[at - 1].starts_with("__attribute")
                    && is_outermost(&rest[..*at])
            })?;
            let arguments = enclosed(&rest[open..]);
            let after = &rest[(open + arguments.len() + 2).min(rest.len())..];
            after.iter().find(|token| ["{", ";"].contains(token)).filter(|token| **token == "{")?;
            Some(Kernel { name: rest[open - 1], arguments })
        };
        let starts = (0..self.tokens.len()).filter(|at| ["kernel", "__kernel"].contains(&self.tokens[*at]));
        starts.filter_map(kernel).collect()
    }

    /// `None` if the preprocessor has a hand in the list.
    pub fn arguments<'b>(&self, kernel: &Kernel<'b>) -> Option<Vec<Argument<'b>>> {
        let argument = |tokens: &[&'b str]| {
            let declared = tokens.split(|token| *token == "[").next()?;
            let (name, before) = declared
                .split_last()
                .filter(|(_, before)| !before.is_empty() && !tokens.contains(&"#") && !tokens.contains(&"("))?;
            let words = before
                .iter()
                .map(|word| self.meaning(word))
                .filter(|word| *word != "*" && !QUALIFIERS.contains(&word.trim_start_matches("__")));
            let type_name =
                Some(words.collect::<Vec<_>>().join(" ")).filter(|name| name != "unsigned").unwrap_or("uint".into());
            let is_array = before.contains(&"*") || declared.len() < tokens.len();
            Some(Argument { name, type_name, is_array })
        };
        kernel
            .arguments
            .split(|token| *token == ",")
            .filter(|tokens| !matches!(tokens, [] | ["void"]))
            .map(argument)
            .collect()
    }

    fn meaning<'b>(&'b self, word: &'b str) -> &'b str {
        self.definitions
            .get(word)
            .filter(|_| !self.defaults.get(word).is_some_and(is_a_number))
            .and_then(Option::as_deref)
            .unwrap_or(word)
    }
}

fn is_a_number(word: &&str) -> bool {
    word.parse::<i64>().is_ok()
}

fn nesting(token: &str) -> i32 {
    i32::from(["(", "[", "{"].contains(&token)) - i32::from([")", "]", "}"].contains(&token))
}

fn is_outermost(before: &[&str]) -> bool {
    before.iter().map(|token| nesting(token)).sum::<i32>() == 0
}

/// What the bracket at the start encloses.
fn enclosed<'a>(tokens: &'a [&'a str]) -> &'a [&'a str] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += nesting(token);
        depth <= 0
    });
    tokens.get(1..end.unwrap_or(tokens.len())).unwrap_or_default()
}

//! What OpenCL C source shows without a compiler. It follows no `#if`, so what it finds is a guess or a warning.

use indexmap::{IndexMap, IndexSet};

use crate::data::Element;

/// Of the macros that OpenCL C itself defines.
const BUILT_IN: [&str; 21] = [
    "CL_", "CLK_", "FLT_", "DBL_", "HALF_", "FP_", "M_", "INT_", "UINT_", "LONG_", "ULONG_", "SHRT_", "USHRT_",
    "CHAR_", "SCHAR_", "UCHAR_", "MAXFLOAT", "HUGE_VAL", "INFINITY", "NAN", "NULL",
];
const QUALIFIERS: [&str; 9] =
    ["const", "restrict", "volatile", "signed", "global", "local", "constant", "private", "restrict__"];

pub(crate) struct Source<'a> {
    /// Words and single marks, without comments and strings.
    tokens: Vec<&'a str>,
    /// Each `typedef`, and the first word of each `#define`. `None` for a name with several meanings.
    definitions: IndexMap<&'a str, Option<String>>,
    /// The macros that are defined only `#ifndef` they are already.
    pub defaults: IndexMap<&'a str, &'a str>,
}

pub(crate) struct Kernel<'a> {
    pub name: &'a str,
    attributes: &'a [&'a str],
    arguments: &'a [&'a str],
    body: &'a [&'a str],
}

pub(crate) struct Argument<'a> {
    pub name: &'a str,
    /// Without qualifiers, and with a `typedef` followed.
    pub type_name: String,
    pub is_array: bool,
    pub is_local: bool,
    pub is_constant: bool,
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
            let body = after.iter().position(|token| ["{", ";"].contains(token)).filter(|at| after[*at] == "{")?;
            let attributes = &self.tokens
                [self.tokens[..start].iter().rposition(|token| ["}", ";"].contains(token)).unwrap_or(0)..start + open];
            Some(Kernel { name: rest[open - 1], attributes, arguments, body: enclosed(&after[body..]) })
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
            let has = |qualifier: &str| {
                before
                    .iter()
                    .take_while(|token| **token != "*")
                    .any(|token| token.trim_start_matches("__") == qualifier)
            };
            let words = before
                .iter()
                .map(|word| self.meaning(word))
                .filter(|word| *word != "*" && !QUALIFIERS.contains(&word.trim_start_matches("__")));
            let type_name =
                Some(words.collect::<Vec<_>>().join(" ")).filter(|name| name != "unsigned").unwrap_or("uint".into());
            let is_array = before.contains(&"*") || declared.len() < tokens.len();
            Some(Argument {
                name,
                type_name,
                is_array,
                is_local: has("local"),
                is_constant: has("const") || has("constant"),
            })
        };
        kernel
            .arguments
            .split(|token| *token == ",")
            .filter(|tokens| !matches!(tokens, [] | ["void"]))
            .map(argument)
            .collect()
    }

    /// The expressions of its `reqd_work_group_size`.
    pub fn required_sizes(&self, kernel: &Kernel) -> Option<Vec<String>> {
        let sizes = enclosed(
            &kernel.attributes[kernel.attributes.iter().position(|token| *token == "reqd_work_group_size")? + 1..],
        );
        Some(
            sizes
                .split(|token| *token == ",")
                .map(|size| size.iter().map(|token| self.meaning(token)).collect())
                .collect(),
        )
    }

    /// Words in capitals that nothing declares and at most a default defines, outside the other kernels.
    pub fn open_macros(&self, kernel: &Kernel) -> IndexSet<&'a str> {
        let kernels = self.kernels();
        let others = kernels.iter().filter(|other| other.name != kernel.name);
        let others: Vec<_> =
            others.map(|other| other.attributes.as_ptr_range().start..other.body.as_ptr_range().end).collect();
        let is_type = |word: &str| {
            Element::from_c_name(self.meaning(word)).is_some() || ["size_t", "bool", "unsigned", "void"].contains(&word)
        };
        let is_declared = |name: &str| {
            self.tokens.windows(2).any(|pair| pair[1] == name && is_type(pair[0]))
                || kernels.iter().any(|kernel| {
                    kernel.arguments.split(|token| *token == ",").any(|argument| argument.last() == Some(&name))
                })
        };
        let is_capital = |word: &&str| {
            word.starts_with(|first: char| first.is_ascii_uppercase()) && word.len() > 1 && *word == word.to_uppercase()
        };
        let is_seen = |token: &&str| !others.iter().any(|body| body.contains(&std::ptr::from_ref(token)));
        let is_a_use = |pair: &&[&str]| is_seen(&pair[1]) && !["ifndef", "define"].contains(&pair[0]);
        let seen = self.tokens.windows(2).filter(is_a_use).map(|pair| &pair[1]);
        let mut words: IndexSet<_> = seen.copied().filter(is_capital).collect();
        words.retain(|word| {
            (!self.definitions.contains_key(word) || self.defaults.get(word).is_some_and(is_a_number))
                && !BUILT_IN.iter().any(|start| word.starts_with(start))
                && !is_declared(word)
        });
        words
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

impl Kernel<'_> {
    pub fn dimensions(&self) -> usize {
        let asks_for = |axis: &str| {
            self.body.windows(3).any(|call| call[0].starts_with("get_") && call[0].ends_with("_id") && call[2] == axis)
        };
        1 + if asks_for("2") { 2 } else { usize::from(asks_for("1")) }
    }

    /// Any use but `name[...] =` may read it, and any but a plain `name[...]` may write it.
    pub fn access(&self, name: &str) -> &'static str {
        let (mut is_read, mut is_written) = (false, false);
        for at in (0..self.body.len()).filter(|at| self.body[*at] == name) {
            let (rest, is_addressed) = (&self.body[at + 1..], at > 0 && self.body[at - 1] == "&");
            let after = rest.get(enclosed(rest).len() + 2..).filter(|_| rest.first() == Some(&"[") && !is_addressed);
            let (reads, writes) = match after {
                Some(["=", "=", ..] | ["!" | "<" | ">", "=", ..]) => (true, false),
                Some(["=", ..]) => (false, true),
                Some([_, "=", ..] | ["+", "+", ..] | ["-", "-", ..] | [".", _, "=", ..]) | None => (true, true),
                Some(_) => (true, false),
            };
            (is_read, is_written) = (is_read || reads, is_written || writes);
        }
        match (is_read, is_written) {
            (true, true) => "read_write",
            (false, true) => "write",
            (_, false) => "read",
        }
    }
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

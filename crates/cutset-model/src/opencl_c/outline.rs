//! The kernel functions and the definitions in a source, each with the `#if` that it stands in.

use rustc_hash::FxHashMap;

use crate::kernel::Language;
use crate::tokens::{self, after_brackets, enclosed, is_name};

/// A longer source has an empty outline, since its words would take many times its own memory.
const MAX_SOURCE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Outline {
    /// A name has several functions if `#if` chooses between them.
    functions: FxHashMap<String, Vec<Function>>,
    /// Each `#define`, `#undef` and `typedef`, by name.
    pub(super) definitions: FxHashMap<String, Vec<Definition>>,
    pub(super) branches: Vec<Branch>,
}

pub(crate) struct Function {
    pub arguments: Vec<Declaration>,
    /// Whether the list is the same whatever the preprocessor does.
    pub has_fixed_arguments: bool,
}

/// One argument of a function.
pub(crate) struct Declaration {
    pub name: String,
    pub is_array: bool,
    /// The words before the name.
    pub(super) words: Vec<Word>,
}

pub(super) struct Word {
    pub text: String,
    pub branch: Place,
}

pub(super) struct Definition {
    /// `#undef` has an empty body.
    pub body: Vec<String>,
    pub branch: Place,
}

/// The position of the innermost branch that something stands in, or `None` outside any `#if`.
pub(super) type Place = Option<usize>;

/// The lines that are kept if `condition` is as `holds` says, and if the `outer` branch is kept.
#[derive(Clone)]
pub(super) struct Branch {
    pub outer: Place,
    pub condition: Vec<String>,
    pub holds: bool,
    /// Whether the condition asks for a name that the next line defines, as a default or an include guard does.
    pub is_a_guard: bool,
}

impl Outline {
    /// In a native source, each function counts that returns `void`.
    pub fn of(source: &str, language: &Language) -> Self {
        if source.len() > MAX_SOURCE_BYTES {
            return Self::default();
        }
        let mut scan = Scan::default();
        let mut lines = tokens::lines(source).into_iter().peekable();
        while let Some(line) = lines.next() {
            if let ["#", directive @ ..] = &line.words[..] {
                scan.directive(directive, lines.peek().map_or(&[], |next| &next.words));
            } else {
                scan.places.extend(std::iter::repeat_n(scan.place, line.words.len()));
                scan.code.extend(line.words);
            }
        }
        scan.finish(language)
    }

    pub fn functions_named(&self, name: &str) -> &[Function] {
        self.functions.get(name).map_or(&[], Vec::as_slice)
    }

    /// How many words it holds.
    pub fn weight(&self) -> usize {
        let arguments = self.functions.values().flatten().flat_map(|function| &function.arguments);
        let in_arguments: usize = arguments.map(|argument| 1 + argument.words.len()).sum();
        let in_definitions: usize = self.definitions.values().flatten().map(|own| 1 + own.body.len()).sum();
        let in_branches: usize = self.branches.iter().map(|branch| 1 + branch.condition.len()).sum();
        in_arguments + in_definitions + in_branches
    }
}

#[derive(Default)]
struct Scan<'a> {
    outline: Outline,
    /// The words outside directives, and the place of each.
    code: Vec<&'a str>,
    places: Vec<Place>,
    place: Place,
    /// For each open `#if`, the place that it stands in.
    open: Vec<Place>,
}

impl Scan<'_> {
    fn directive(&mut self, words: &[&str], next_line: &[&str]) {
        match words {
            ["if", condition @ ..] => {
                self.open.push(self.place);
                self.enter(condition, true, false);
            }
            [kind @ ("ifdef" | "ifndef"), name, ..] => {
                self.open.push(self.place);
                let is_a_guard = *kind == "ifndef" && next_line.starts_with(&["#", "define", name]);
                self.enter(&["defined", name], *kind == "ifdef", is_a_guard);
            }
            ["elif", condition @ ..] => {
                self.enter_the_other();
                self.enter(condition, true, false);
            }
            ["else", ..] => self.enter_the_other(),
            ["endif", ..] => self.place = self.open.pop().flatten(),
            ["define" | "undef", name, body @ ..] => self.outline.define(name, body, self.place),
            _ => {}
        }
    }

    fn enter(&mut self, condition: &[&str], holds: bool, is_a_guard: bool) {
        self.push(Branch { outer: self.place, condition: owned(condition), holds, is_a_guard });
    }

    fn enter_the_other(&mut self) {
        if let Some(current) = self.place {
            let branch = self.outline.branches[current].clone();
            self.push(Branch { holds: !branch.holds, ..branch });
        }
    }

    fn push(&mut self, branch: Branch) {
        self.place = Some(self.outline.branches.len());
        self.outline.branches.push(branch);
    }

    fn finish(mut self, language: &Language) -> Outline {
        let mut position = 0;
        while position < self.code.len() {
            position = match self.code[position] {
                "kernel" | "__kernel" if *language == Language::OpenCl => self.function(position + 1),
                "__global__" if language.is_cuda() => self.function(position + 1),
                "void" if language.is_native() && self.code.get(position + 2) == Some(&"(") => self.function(position),
                "typedef" => self.typedef(position + 1),
                _ => position + 1,
            };
        }
        self.outline
    }

    /// Reads the `typedef` whose words begin at `start`, and returns where they end.
    fn typedef(&mut self, start: usize) -> usize {
        let rest = &self.code[start..];
        let length = rest.iter().position(|word| [";", "{", "("].contains(word)).unwrap_or(rest.len());
        if let [body @ .., name] = &rest[..length]
            && rest.get(length) == Some(&";")
        {
            self.outline.define(name, body, self.places[start]);
        }
        start + length
    }

    /// Reads the function whose header begins at `start`, and returns where that ends.
    fn function(&mut self, start: usize) -> usize {
        let mut rest = &self.code[start..];
        let mut has_return_type = false;
        loop {
            let position = self.code.len() - rest.len();
            match rest {
                [] | ["{" | ";", ..] => return position,
                [name, "(", ..] if has_return_type && !name.starts_with("__attribute") && !name.ends_with("__") => {
                    let list = enclosed(&rest[1..]);
                    let is_a_prototype = after_brackets(&rest[1..]).first() == Some(&";");
                    if !is_a_prototype {
                        let function = Function::of(list, &self.places[position + 1..]);
                        self.outline.functions.entry((*name).to_owned()).or_default().push(function);
                    }
                    return position + 2 + list.len();
                }
                ["(", ..] => rest = after_brackets(rest),
                [word, after @ ..] => {
                    has_return_type |= *word == "void";
                    rest = after;
                }
            }
        }
    }
}

impl Outline {
    fn define(&mut self, name: &str, body: &[&str], branch: Place) {
        self.definitions.entry(name.to_owned()).or_default().push(Definition { body: owned(body), branch });
    }
}

impl Function {
    /// `places` begins with the place of the bracket before `list`.
    fn of(list: &[&str], places: &[Place]) -> Self {
        let mut has_fixed_arguments = places[..=list.len()].iter().all(|place| *place == places[0]);
        let mut arguments = Vec::new();
        let mut start = 1;
        for words in tokens::split(list, ",") {
            if !matches!(words, [] | ["void"]) {
                match Declaration::of(words, &places[start..]) {
                    Some(argument) => arguments.push(argument),
                    None => has_fixed_arguments = false,
                }
            }
            start += words.len() + 1;
        }
        Self { arguments, has_fixed_arguments }
    }
}

impl Declaration {
    /// `None` if a macro may stand for any number of arguments here.
    fn of(words: &[&str], places: &[Place]) -> Option<Self> {
        let declared = words.split(|word| *word == "[").next()?;
        let (name, before) = declared.split_last()?;
        if before.is_empty() || !is_name(name) || words.contains(&"(") {
            return None;
        }
        let word = |(text, branch): (&&str, &Place)| Word { text: (*text).to_owned(), branch: *branch };
        Some(Self {
            name: (*name).to_owned(),
            is_array: before.contains(&"*") || declared.len() < words.len(),
            words: before.iter().zip(places).map(word).collect(),
        })
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

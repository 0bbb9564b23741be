//! A source as it is written: every branch of its conditionals, and what each branch defines.
//!
//! The preprocessor shows one way through a source. This shows the others.

use indexmap::{IndexMap, IndexSet};

use crate::tokens::{self, is_name};

pub(super) struct Outline<'a> {
    /// In the order of their numbers.
    lines: Vec<Line<'a>>,
    branches: Vec<Branch<'a>>,
    /// The positions in `lines` of each macro's `#define`s.
    defines: IndexMap<&'a str, Vec<usize>>,
}

/// A line of code, or a directive that is no part of a conditional.
pub(super) struct Line<'a> {
    pub number: usize,
    pub words: Vec<&'a str>,
    /// The innermost branch that holds it.
    pub branch: Option<BranchId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct BranchId(usize);

/// The part of a conditional under one `#if`, `#elif` or `#else`.
pub(super) struct Branch<'a> {
    /// Empty for `#else`. `#ifdef X` and `defined(X)` both read `defined X`.
    pub condition: Vec<&'a str>,
    pub parent: Option<BranchId>,
    /// The branch before it in its conditional.
    pub previous: Option<BranchId>,
    pub is_last: bool,
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut outline = Self { lines: Vec::new(), branches: Vec::new(), defines: IndexMap::new() };
        let mut current = None;
        for tokens::Line { number, words } in tokens::lines(text) {
            let parent = current.and_then(|id| outline.branch(id).parent);
            match words[..] {
                ["#", kind @ ("if" | "ifdef" | "ifndef"), ref test @ ..] => {
                    current = Some(outline.open(condition(kind, test), current, None));
                }
                ["#", "elif", ref test @ ..] => current = Some(outline.open(condition("if", test), parent, current)),
                ["#", "else", ..] => current = Some(outline.open(Vec::new(), parent, current)),
                ["#", "endif", ..] => current = parent,
                ["#", "line", ..] => {}
                _ => {
                    if let ["#", "define", name, ..] = words[..] {
                        outline.defines.entry(name).or_default().push(outline.lines.len());
                    }
                    outline.lines.push(Line { number, words, branch: current });
                }
            }
        }
        outline
    }

    fn open(&mut self, condition: Vec<&'a str>, parent: Option<BranchId>, previous: Option<BranchId>) -> BranchId {
        if let Some(BranchId(before)) = previous {
            self.branches[before].is_last = false;
        }
        self.branches.push(Branch { condition, parent, previous, is_last: true });
        BranchId(self.branches.len() - 1)
    }

    pub fn lines(&self) -> &[Line<'a>] {
        &self.lines
    }

    /// The lines whose numbers are from `first` to `last`.
    pub fn lines_between(&self, first: usize, last: usize) -> &[Line<'a>] {
        let start = self.lines.partition_point(|line| line.number < first);
        let end = self.lines.partition_point(|line| line.number <= last);
        &self.lines[start..end.max(start)]
    }

    /// The line that starts at this number, or goes on through it.
    pub fn line(&self, number: usize) -> Option<&Line<'a>> {
        self.lines_between(0, number).last()
    }

    pub fn branch(&self, id: BranchId) -> &Branch<'a> {
        &self.branches[id.0]
    }

    pub fn branches(&self) -> impl Iterator<Item = BranchId> + use<> {
        (0..self.branches.len()).map(BranchId)
    }

    /// The branch, and those that hold it, from the inside out.
    pub fn enclosing(&self, innermost: Option<BranchId>) -> impl Iterator<Item = &Branch<'a>> {
        let innermost = innermost.map(|id| self.branch(id));
        std::iter::successors(innermost, |branch| branch.parent.map(|id| self.branch(id)))
    }

    /// The branch, and those before it in its conditional, from the last to the first.
    pub fn back_from(&self, last: BranchId) -> impl Iterator<Item = &Branch<'a>> {
        std::iter::successors(Some(self.branch(last)), |branch| branch.previous.map(|id| self.branch(id)))
    }

    /// The `#define`s of a macro, in every branch.
    pub fn defines(&self, name: &str) -> impl Iterator<Item = &Line<'a>> {
        self.defines.get(name).into_iter().flatten().map(|position| &self.lines[*position])
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.lines.iter().any(|line| line.words.contains(&name))
            || self.branches.iter().any(|branch| branch.condition.contains(&name))
    }

    /// The integers that any condition tests the macro to equal.
    pub fn compared_values(&self, name: &str) -> IndexSet<i64> {
        let comparisons = self.branches.iter().flat_map(|branch| branch.condition.windows(3));
        let value = |comparison: &[&str]| match *comparison {
            [left, "==" | "!=", right] if left == name => tokens::integer(right),
            [left, "==" | "!=", right] if right == name => tokens::integer(left),
            _ => None,
        };
        comparisons.filter_map(value).collect()
    }

    /// Each `__kernel` function that the text spells out, with the line of its name.
    pub fn kernels(&self) -> Vec<(&'a str, &Line<'a>)> {
        let mut kernels = Vec::new();
        let mut is_after_qualifier = false;
        let mut previous = "";
        for line in self.lines.iter().filter(|line| line.words[0] != "#") {
            for &word in &line.words {
                match word {
                    "kernel" | "__kernel" => is_after_qualifier = true,
                    ";" | "{" => is_after_qualifier = false,
                    _ if is_after_qualifier && previous == "void" && is_name(word) && !word.starts_with("__") => {
                        kernels.push((word, line));
                        is_after_qualifier = false;
                    }
                    _ => {}
                }
                previous = word;
            }
        }
        kernels
    }
}

impl<'a> Branch<'a> {
    /// The macros of which the condition asks whether they are defined.
    pub fn tested_names(&self) -> impl Iterator<Item = &'a str> {
        self.condition.windows(2).filter(|pair| pair[0] == "defined").map(|pair| pair[1])
    }

    /// The macros whose values the condition reads.
    pub fn read_names(&self) -> impl Iterator<Item = &'a str> {
        let previous = std::iter::once(&"").chain(&self.condition);
        let pairs = previous.zip(&self.condition);
        pairs.filter(|(before, word)| is_name(word) && ![**before, **word].contains(&"defined")).map(|(_, word)| *word)
    }
}

fn condition<'a>(kind: &str, mut test: &[&'a str]) -> Vec<&'a str> {
    let mut words = match kind {
        "ifdef" => vec!["defined"],
        "ifndef" => vec!["!", "defined"],
        _ => Vec::new(),
    };
    while let [word, rest @ ..] = test {
        words.push(word);
        test = rest;
        if let ("defined", ["(", name, ")", after @ ..]) = (*word, rest) {
            words.push(name);
            test = after;
        }
    }
    words
}

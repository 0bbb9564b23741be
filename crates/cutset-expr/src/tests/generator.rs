//! Random expressions over the whole grammar. Most operands have a type that suits their place, and some do not.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// In a pattern, `#n` stands for a number, `#i` for a small integer, `#s` for a string, `#l` for a list, `#p` for a
/// pair, `#b` for a test and `#a` for any of them. Between `{` and `}`, the comprehension's `v` is in scope.
#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "#n + #n", "#n - #n", "#n * #n", "#n / #n", "#n // #n", "#n % #n", "#n ** #i", "#n ** #n", "-#n", "+#n", "#i",
    "(#n if #b else #n)", "(#n or #n)", "(#n and #n)", "abs(#n)", "min(#n, #n)", "max(#n, #n, #n)", "min(#l)",
    "max(#l)", "round(#n, #i)", "round(#n / 7, #i)", "float(#n)", "float(#s)", "sqrt(#n)", "math.log2(#n)",
    "pow(#n, #i)", "sum(#l)", "sum(#l, #n)", "prod(#l)", "sum({#n} for v in #l)", "max({#n} for v in #l if {#b})",
    "#l[#i]", "#p[#i]", "[#p, #p][#i][#i]", "max(#p, #p)[0]", "sorted(#l)[#i]", "ceil(#n)", "math.floor(#n)",
    "int(#n)", "round(#n)", "#n << #i", "#n >> #i",
];
#[rustfmt::skip]
const INTEGERS: &[&str] = &[
    "#i + #i", "#i - #i", "#i * #i", "#i // #i", "#i % #i", "#i & #i", "#i | #i", "#i ^ #i", "#i << #i", "#i >> #i",
    "~#i", "-#i", "len(#l)", "len(#s)", "len(#p)", "int(#s)", "(#i if #b else #i)", "[#i, #i, #i][#i]", "(#b)",
    "pow(#i, #i, #i)",
];
#[rustfmt::skip]
const TESTS: &[&str] = &[
    "#n < #n", "#n <= #n", "#n > #n", "#n >= #n", "#n == #n", "#n != #n", "#n < #n <= #n", "#i == #i != #i > #i",
    "#s < #s", "#s == #s", "#l == #l", "#l < #l", "#p == #p", "#p != #p", "#p <= #p", "#p > #p", "#a == #a",
    "#n in #l", "#i not in #l", "#a in #l", "#s in #s", "#s not in #s", "#s in (#s, #s)", "#p in [#p, #p]",
    "#i < #i in #l", "not #a", "#b and #b", "#b or #b", "#a and #b", "(#b) & (#b)", "(#b) ^ (#b)", "all(#l)",
    "any(#l)", "all({#b} for v in #l)", "any({#b} for v in #l if {#b})", "all([{#b} for v in #l])",
    "any({#n} for w in #l for v in #l)", "(#b if #a else #b)",
];
const STRINGS: &[&str] =
    &["#s + #s", "#s * #i", "#i * #s", "#s[#i]", "(#s if #b else #s)", "(#s or #s)", "min(#s, #s)", "[#s, #s][#i]"];
#[rustfmt::skip]
const LISTS: &[&str] = &[
    "[#n]", "[#n, #n]", "[#i, #i, #i,]", "(#n,)", "(#i, #i, #n)", "range(#i)", "range(#i, #i)", "range(#i, #i, #i)",
    "list(#l)", "list(#s)", "sorted(#l)", "sorted([#p, #p, #p])", "[#n] + list(#l)", "#p + #p", "#l * #i", "#i * #l",
    "[{#n} for v in #l]", "[{#n} for v in #l if {#b}]", "[{#n} + w for w in #l for v in #l]",
    "[{#n} * w for v, w in [#p, #p]]", "[w for (v, w) in (#l, #p) if {#b}]", "(#l if #b else #l)", "(#l or #l)",
    "(#b and #l or #l)", "[#l, #l][#i]", "min(#l, #l)", "sum([#l, #l], [])", "[#a, #a]",
];
const PAIRS: &[&str] = &["(#i, #i)", "(#i, #n)", "(#i, #s)", "[#i, #i]"];

const SMALL_LEAVES: &[&str] = &["0", "1", "2", "3", "5", "-1", "-2", "True", "False", "X", "X", "Y", "Y"];
#[rustfmt::skip]
const NUMBER_LEAVES: &[&str] = &[
    "0", "1", "7", "-3", "25", "250", "0x1f", "0b101", "1_000", "0.0", "0.5", "2.5", "-1.5", "2.675", "4.", ".1",
    "1e-3", "1e22", "25.0", "9007199254740993", "123456789012345678901234567", "X", "Y", "F", "F",
];
const STRING_LEAVES: &[&str] =
    &["''", "'a'", "\"ab\"", "'float4'", "'12'", "' 1_0 '", "'-2.5'", "'é'", r"'a\'b'", r"'\x41\n\d'", "S", "S"];
const LIST_LEAVES: &[&str] = &["[]", "()", "[1, 2, 3]", "(0, 2)", "[2.5, -1]", "range(3)", "[X, Y]", "(X, 1, F)"];

/// One operand in so many has a random type.
const MISFIT_ODDS: u32 = 30;

pub(super) struct Generator {
    random: Pcg64Mcg,
    /// How many comprehensions enclose the text that is being made.
    comprehensions: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { random: Pcg64Mcg::seed_from_u64(seed), comprehensions: 0 }
    }

    pub fn expression(&mut self) -> String {
        let depth = self.random.random_range(1..=3);
        self.operand('a', depth)
    }

    fn operand(&mut self, mut kind: char, depth: u32) -> String {
        if kind == 'a' || self.random.random_ratio(1, MISFIT_ODDS) {
            kind = self.pick(&['n', 'n', 'i', 'b', 'b', 's', 'l', 'p']);
        }
        let (patterns, leaves) = match kind {
            'n' => (NUMBERS, NUMBER_LEAVES),
            'i' => (INTEGERS, SMALL_LEAVES),
            'b' => (TESTS, SMALL_LEAVES),
            's' => (STRINGS, STRING_LEAVES),
            'l' => (LISTS, LIST_LEAVES),
            _ => (PAIRS, PAIRS),
        };
        if depth == 0 && "nib".contains(kind) && self.comprehensions > 0 && self.random.random() {
            return "v".to_owned();
        }
        let pattern = self.pick(if depth == 0 { leaves } else { patterns });
        let text = self.fill(pattern, depth.saturating_sub(1));
        // Leaving the brackets out is what tests precedence.
        if depth > 0 && self.random.random_ratio(2, 3) { format!("({text})") } else { text }
    }

    fn fill(&mut self, pattern: &str, depth: u32) -> String {
        let mut text = String::new();
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            match character {
                '{' => self.comprehensions += 1,
                '}' => self.comprehensions -= 1,
                '#' => {
                    let own_depth = self.random.random_range(depth.saturating_sub(1)..=depth);
                    text += &self.operand(characters.next().unwrap(), own_depth);
                }
                other => text.push(other),
            }
        }
        text
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len())]
    }
}

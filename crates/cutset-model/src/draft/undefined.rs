//! Finds the names that preprocessed code uses without declaring them: the macros that its host program defines.
//!
//! Scopes do not matter here, since a name that is declared anywhere cannot be a macro.

use indexmap::{IndexMap, IndexSet};

use super::built_in::{is_constant, is_function, is_keyword, is_qualifier};
use super::types::Types;
use crate::tokens::{is_name, nesting};

/// What a name stands for, to judge by the words around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    Value,
    /// It is the whole length of a `__local` array.
    LocalLength,
    Function,
    Type,
    /// It stands beside a type, as `inline` or `restrict` does.
    Qualifier,
    /// It stands before the type of a pointer that is a function's parameter.
    AddressSpace,
}

pub(super) fn find(words: &[&str], declared: &IndexSet<&str>, types: &Types) -> IndexMap<String, Usage> {
    let mut found = IndexMap::new();
    for (at, &word) in words.iter().enumerate() {
        let before = &words[..at];
        let is_a_member = matches!(before, [.., "." | "->"]);
        if !is_free(word, types) || declared.contains(word) || is_a_member || names_an_attribute(before) {
            continue;
        }
        let usage = usage(before, &words[at + 1..], types);
        if usage != Usage::Function || !is_function(word) {
            // A type may look like a value in some places, so the most telling usage counts.
            let known = found.entry(word.to_owned()).or_insert(usage);
            *known = usage.max(*known);
        }
    }
    found
}

/// Every name that the words declare: of variables, functions, types, tags, enumerators and labels.
pub(super) fn declared_names<'a>(words: &[&'a str], types: &Types) -> IndexSet<&'a str> {
    /// What a pair of brackets holds.
    #[derive(Default)]
    struct Level {
        is_in_declaration: bool,
        lists_members: bool,
        lists_enumerators: bool,
    }
    let mut declared = IndexSet::new();
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let mut closed_members = false;
    for (at, &word) in words.iter().enumerate() {
        let before = &words[..at];
        let after = &words[at + 1..];
        if nesting(word) > 0 {
            let tag = before.iter().rev().take(2).find(|word| ["struct", "union", "enum"].contains(word));
            let tag = tag.filter(|_| word == "{");
            outer.push(level);
            level = Level { lists_members: tag.is_some(), lists_enumerators: tag == Some(&"enum"), ..Level::default() };
        } else if nesting(word) < 0 {
            closed_members = level.lists_members;
            level = outer.pop().unwrap_or_default();
            // A function's body ends its declaration.
            level.is_in_declaration &= !(word == "}" && outer.is_empty() && after.first() != Some(&","));
        } else if word == ";" {
            level.is_in_declaration = false;
        } else if is_free(word, types) && !after.first().is_some_and(|next| starts_a_name_or_type(next)) {
            let is_declared = match without_stars(before) {
                [.., "struct" | "union" | "enum" | "goto"] => true,
                [.., "struct" | "union" | "enum", tag] if is_name(tag) => true,
                [.., "{" | ","] if level.lists_enumerators => true,
                [.., ","] => level.is_in_declaration && !is_a_type_before(after),
                [.., "}"] if closed_members => true,
                // This is a pointer to arrays, as in `int (*rows)[4]`.
                [.., base, "("] if types.contains(base) => before.last() != Some(&"("),
                [.., ";" | "{" | "}"] => after.first() == Some(&":"),
                [.., previous] if types.contains(previous) => true,
                [earlier @ .., previous] if is_free(previous, types) => {
                    let is_in_parameters = outer.len() == 1 && matches!(earlier, [.., "(" | ","]);
                    let has_star = before[earlier.len() + 1..].contains(&"*");
                    !has_star || is_in_parameters || starts_a_declaration(earlier)
                }
                _ => false,
            };
            if is_declared {
                declared.insert(word);
                level.is_in_declaration = true;
            }
        } else if matches!(before, [.., "struct" | "union" | "enum"]) && is_name(word) {
            declared.insert(word);
        }
    }
    declared
}

fn usage(before: &[&str], after: &[&str], types: &Types) -> Usage {
    let follows_a_type = without_stars(before).last().is_some_and(|previous| types.contains(previous));
    let next_words = after.iter().take_while(|word| is_name(word));
    let precedes_a_type = next_words.clone().any(|word| types.contains(word));
    let declarator = &after[next_words.count()..];
    match (before, after) {
        ([.., "(" | ","], _) if precedes_a_type && declarator.first() == Some(&"*") => Usage::AddressSpace,
        (_, [next, ..]) if starts_a_name_or_type(next) && (follows_a_type || precedes_a_type) => Usage::Qualifier,
        (_, [next, ..]) if starts_a_name_or_type(next) => Usage::Type,
        (_, ["(", ..]) => Usage::Function,
        ([.., "local" | "__local", _, _, "["], ["]", ..]) => Usage::LocalLength,
        (_, ["*", ")", ..]) | ([.., "sizeof", "("], [")", ..]) => Usage::Type,
        (_, ["*", ..]) if starts_a_declaration(before) => Usage::Type,
        ([.., earlier, "("], [")", next, ..]) if !is_name(earlier) && (is_name(next) || *next == "(") => Usage::Type,
        _ => Usage::Value,
    }
}

/// Whether the word is a name that OpenCL C leaves to the program, and that is no known type.
fn is_free(word: &str, types: &Types) -> bool {
    is_name(word) && !is_keyword(word) && !is_qualifier(word) && !types.contains(word) && !is_constant(word)
}

fn starts_a_name_or_type(word: &str) -> bool {
    is_name(word) && !word.starts_with("__attribute") && (!is_keyword(word) || word == "struct")
}

/// Whether a name before these words is the type of the next parameter, as in `T *x`.
fn is_a_type_before(after: &[&str]) -> bool {
    after.first() == Some(&"*")
}

/// Whether only a declaration can follow these words.
fn starts_a_declaration(before: &[&str]) -> bool {
    before.last().is_none_or(|previous| [";", "{", "}"].contains(previous) || is_qualifier(previous))
}

/// The words without the stars and qualifiers that they end with.
fn without_stars<'a, 'b>(words: &'a [&'b str]) -> &'a [&'b str] {
    let kept = words.iter().rposition(|word| *word != "*" && !is_qualifier(word));
    &words[..kept.map_or(0, |last| last + 1)]
}

/// Whether the next word is one such as `aligned` in `__attribute__((packed, aligned(4)))`.
fn names_an_attribute(before: &[&str]) -> bool {
    /// No list of attributes is longer than this.
    const REACH: usize = 40;
    let near = &before[before.len().saturating_sub(REACH)..];
    let Some(start) = near.iter().rposition(|word| word.starts_with("__attribute")) else { return false };
    let mut depth = 0;
    for word in &near[start + 1..] {
        depth += nesting(word);
        if depth == 0 {
            return false;
        }
    }
    depth == 2
}

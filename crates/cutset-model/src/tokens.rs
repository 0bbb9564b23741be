//! The tokens of C text, and the brackets among them.

const LONG_OPERATORS: [&str; 23] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=",
    "%=", "&=", "|=", "^=", "##",
];

/// One line as a preprocessor sees it: backslashes and comments may carry it over several lines of the text.
pub(crate) struct Line<'a> {
    /// Where its first word stands, counted from 1.
    pub number: usize,
    pub words: Vec<&'a str>,
}

/// The lines that hold any word. Comments are left out, and a quoted literal is one word.
pub(crate) fn lines(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut number = 1;
    let mut is_at_start = true;
    let mut rest = text;
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(piece_length(rest));
        let is_blank = piece.starts_with(char::is_whitespace)
            || ["//", "/*", "\\"].iter().any(|opening| piece.starts_with(opening));
        if piece == "\n" {
            is_at_start = true;
        } else if !is_blank {
            match lines.last_mut() {
                Some(line) if !is_at_start => line.words.push(piece),
                _ => lines.push(Line { number, words: vec![piece] }),
            }
            is_at_start = false;
        }
        number += piece.matches('\n').count();
        rest = after;
    }
    lines
}

/// All words of the text.
pub(crate) fn words(text: &str) -> Vec<&str> {
    lines(text).into_iter().flat_map(|line| line.words).collect()
}

/// The length of the word, comment or space that `text` starts with.
fn piece_length(text: &str) -> usize {
    let mut characters = text.chars();
    let first = characters.next().expect("the text is not empty");
    let second = characters.next();
    match (first, second) {
        ('/', Some('/')) => text.find('\n').unwrap_or(text.len()),
        ('/', Some('*')) => text[2..].find("*/").map_or(text.len(), |end| end + 4),
        ('\\', _) => {
            let after = text[1..].trim_start_matches([' ', '\t']);
            after.strip_prefix('\n').map_or(1, |next_line| text.len() - next_line.len())
        }
        ('"' | '\'', _) => literal_length(text, first).unwrap_or(1),
        ('0'..='9', _) | ('.', Some('0'..='9')) => number_length(text),
        _ if is_in_name(first) => text.find(|next| !is_in_name(next)).unwrap_or(text.len()),
        _ => LONG_OPERATORS.iter().find(|own| text.starts_with(**own)).map_or(first.len_utf8(), |own| own.len()),
    }
}

/// `None` if the line ends before the closing quote.
fn literal_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    while let Some((position, character)) = characters.next() {
        match character {
            '\n' => return None,
            '\\' => _ = characters.next(),
            _ if character == quote => return Some(position + 1),
            _ => {}
        }
    }
    None
}

fn number_length(text: &str) -> usize {
    let mut previous = ' ';
    for (position, character) in text.char_indices() {
        let is_exponents_sign = matches!(character, '+' | '-') && matches!(previous, 'e' | 'E' | 'p' | 'P');
        if !(is_in_name(character) || character == '.' || is_exponents_sign) {
            return position;
        }
        previous = character;
    }
    text.len()
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(crate) fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// The value of an integer literal.
pub(crate) fn integer(word: &str) -> Option<i64> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']).to_ascii_lowercase();
    match digits.strip_prefix("0x") {
        Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16).ok(),
        None if digits.starts_with('0') => i64::from_str_radix(&digits, 8).ok(),
        None => digits.parse().ok(),
    }
}

/// 1 for an opening bracket, -1 for a closing one, and else 0.
pub(crate) fn nesting(word: &str) -> i32 {
    match word {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// What the bracket at the start encloses.
pub(crate) fn enclosed<'a, 'b>(words: &'a [&'b str]) -> &'a [&'b str] {
    let mut depth = 0;
    for (position, word) in words.iter().enumerate() {
        depth += nesting(word);
        if depth <= 0 {
            return words.get(1..position).unwrap_or_default();
        }
    }
    words.get(1..).unwrap_or_default()
}

/// What follows the bracket that closes the one at the start.
pub(crate) fn after_brackets<'a, 'b>(words: &'a [&'b str]) -> &'a [&'b str] {
    words.get(enclosed(words).len() + 2..).unwrap_or_default()
}

/// The parts between the separators that stand outside all brackets.
pub(crate) fn split<'a, 'b>(words: &'a [&'b str], separator: &str) -> Vec<&'a [&'b str]> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (position, word) in words.iter().enumerate() {
        depth += nesting(word);
        if depth == 0 && *word == separator {
            parts.push(&words[start..position]);
            start = position + 1;
        }
    }
    parts.push(&words[start..]);
    parts
}

/// The words without any parentheses that stand around them all.
pub(crate) fn unwrapped<'a, 'b>(mut words: &'a [&'b str]) -> &'a [&'b str] {
    while words.first() == Some(&"(") && after_brackets(words).is_empty() {
        words = enclosed(words);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_goes_on_over_backslashes_and_comments() {
        let found = lines("#define A \\\n 1e-3f /* one\n two */ \"//\" // it's\n\nx <<= '\"';");
        let found: Vec<_> = found.iter().map(|line| (line.number, line.words.join(" "))).collect();
        assert_eq!(found, [(1, "# define A 1e-3f \"//\"".to_owned()), (5, "x <<= '\"' ;".to_owned())]);
    }
}

//! Finds the directives in C source as a preprocessor does: after joining continued lines and removing comments.

/// One line of the source, with the lines that backslashes join to it.
pub(super) struct Line<'a> {
    /// Each part with the ending that it is to have in the expanded text.
    pub parts: Vec<(&'a str, &'static str)>,
    /// The number of the line after it, counted from 1.
    pub next_number: usize,
    /// A comment counts as one space, so a line that starts in one goes on from the line before.
    pub starts_in_comment: bool,
    pub ends_in_comment: bool,
    /// The directive that this line completes.
    pub directive: Option<Directive>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Directive {
    Include(String),
    /// Another way to read a file, in words that complete "cutset cannot follow".
    Unfollowable(&'static str),
    PragmaOnce,
}

pub(super) fn lines(source: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut next_number = 1;
    let mut in_comment = false;
    // The code since the last line break outside a comment. `None` once it has shown what it is.
    let mut undecided = None;
    for parts in physical_lines(source).split_inclusive(|(text, _)| !text.trim_end().ends_with('\\')) {
        let starts_in_comment = in_comment;
        if !starts_in_comment {
            undecided = Some(String::new());
        }
        let joined: String = parts.iter().map(|(text, _)| text.trim_end().strip_suffix('\\').unwrap_or(text)).collect();
        let code = without_comments(&joined, &mut in_comment);
        let directive = undecided.as_mut().and_then(|so_far| {
            so_far.push_str(&code);
            directive(so_far)
        });
        if directive.is_some() {
            undecided = None;
        }
        next_number += parts.len();
        lines.push(Line {
            parts: parts.to_vec(),
            next_number,
            starts_in_comment,
            ends_in_comment: in_comment,
            directive,
        });
    }
    lines
}

/// A compiler also takes a lone carriage return for the end of a line.
fn physical_lines(source: &str) -> Vec<(&str, &'static str)> {
    let mut physical = Vec::new();
    for line in source.lines() {
        let mut pieces = line.split('\r');
        let last = pieces.next_back().unwrap_or_default();
        physical.extend(pieces.map(|piece| (piece, "\r")));
        physical.push((last, "\n"));
    }
    physical
}

fn without_comments(line: &str, in_comment: &mut bool) -> String {
    let mut code = String::new();
    let mut rest = line;
    while !rest.is_empty() {
        if *in_comment {
            let Some((_, after)) = rest.split_once("*/") else { break };
            *in_comment = false;
            rest = after;
        } else if rest.starts_with("//") {
            break;
        } else if let Some(after) = rest.strip_prefix("/*") {
            *in_comment = true;
            code.push(' ');
            rest = after;
        } else {
            let (token, after) = rest.split_at(token_length(rest));
            code.push_str(token);
            rest = after;
        }
    }
    code
}

/// The length of the quoted literal at the start of `text`, or else of its first character.
fn token_length(text: &str) -> usize {
    let mut characters = text.char_indices();
    let Some((_, first)) = characters.next() else { return 0 };
    if first == '"' || first == '\'' {
        while let Some((position, character)) = characters.next() {
            if character == '\\' {
                characters.next();
            } else if character == first {
                return position + 1;
            }
        }
    }
    first.len_utf8()
}

fn directive(code: &str) -> Option<Directive> {
    let after_hash = ["#", "%:", "??="].iter().find_map(|hash| code.trim_start().strip_prefix(hash))?.trim_start();
    let operand = after_hash.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    let name = &after_hash[..after_hash.len() - operand.len()];
    match (name, operand.trim()) {
        (_, "") => None,
        ("include", operand) => {
            let quoted = operand.strip_prefix(['"', '<']).and_then(|rest| rest.split_once(['"', '>']));
            let by_macro = Directive::Unfollowable("an include that is named by a macro");
            Some(quoted.map_or(by_macro, |(file, _)| Directive::Include(file.to_owned())))
        }
        ("include_next" | "import" | "embed", _) => Some(Directive::Unfollowable("this directive; use #include")),
        ("pragma", "once") => Some(Directive::PragmaOnce),
        _ => None,
    }
}

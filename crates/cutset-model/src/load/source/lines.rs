//! Finds the directives in C source as a preprocessor does: after joining continued lines and removing comments.

/// One line of the source, with the lines that backslashes join to it.
pub(super) struct Line<'a> {
    /// The lines as the source has them, with their endings.
    pub text: &'a str,
    /// How many lines of the source it has.
    pub parts: usize,
    /// The number of the line after it, counted from 1.
    pub next_number: usize,
    /// A comment counts as one space, so a line that starts in one goes on from the line before.
    pub starts_in_comment: bool,
    pub ends_in_comment: bool,
    /// The directive that this line completes.
    pub directive: Option<Directive>,
    is_last: bool,
}

impl Line<'_> {
    /// Appends the line, with a line feed in place of each CR LF and at the end of the file.
    pub fn append_to(&self, expanded: &mut String) {
        *expanded += &self.text.replace("\r\n", "\n");
        if !self.text.ends_with('\n') && (!self.text.ends_with('\r') || self.is_last) {
            expanded.push('\n');
        }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Directive {
    Include(String),
    /// Another way to read a file, in words that complete "cutset cannot follow".
    Unfollowable(&'static str),
    PragmaOnce,
    /// An `#if` or `#elif` that asks whether a file exists, without its comments.
    AsksForFiles(String),
}

/// A `__has_include("file")` in a condition.
pub(super) struct FileQuery<'a> {
    pub before: &'a str,
    pub file: &'a str,
    pub after: &'a str,
}

/// Finds the first one that names its file itself.
pub(super) fn file_query(condition: &str) -> Option<FileQuery<'_>> {
    condition.match_indices("__has_include").find_map(|(start, word)| {
        let operand = condition[start + word.len()..].trim_start().strip_prefix('(')?.trim_start();
        let (file, rest) = operand.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
        Some(FileQuery { before: &condition[..start], file, after: rest.trim_start().strip_prefix(')')? })
    })
}

/// The lines of a source. They are found one at a time, since a list would take many times the text's memory.
pub(super) struct Lines<'a> {
    rest: &'a str,
    next_number: usize,
    in_comment: bool,
    /// The code since the last line break outside a comment. `None` once it has shown what it is.
    undecided: Option<String>,
}

impl<'a> Lines<'a> {
    pub fn of(source: &'a str) -> Self {
        Self { rest: source, next_number: 1, in_comment: false, undecided: None }
    }

    /// Takes one line of the source off the rest. A compiler also takes a lone carriage return for a line's end.
    fn take_part(&mut self) -> &'a str {
        let (part, after) = self.rest.split_at(self.rest.find(['\r', '\n']).unwrap_or(self.rest.len()));
        self.rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default();
        self.next_number += 1;
        part
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        let start = Some(self.rest).filter(|rest| !rest.is_empty())?;
        let first_number = self.next_number;
        let mut joined = String::new();
        while !self.rest.is_empty() {
            let part = self.take_part();
            let continued = part.trim_end().strip_suffix('\\');
            joined += continued.unwrap_or(part);
            if continued.is_none() {
                break;
            }
        }

        let starts_in_comment = self.in_comment;
        if !starts_in_comment {
            self.undecided = Some(String::new());
        }
        let code = without_comments(&joined, &mut self.in_comment);
        let mut found = None;
        if let Some(so_far) = self.undecided.as_mut().filter(|_| !code.is_empty()) {
            *so_far += &code;
            found = directive(so_far);
        }
        if found.is_some() {
            self.undecided = None;
        }
        Some(Line {
            text: &start[..start.len() - self.rest.len()],
            parts: self.next_number - first_number,
            next_number: self.next_number,
            starts_in_comment,
            ends_in_comment: self.in_comment,
            directive: found,
            is_last: self.rest.is_empty(),
        })
    }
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
        ("if" | "elif", _) if file_query(code).is_some() => Some(Directive::AsksForFiles(code.to_owned())),
        ("pragma", "once") => Some(Directive::PragmaOnce),
        _ => None,
    }
}

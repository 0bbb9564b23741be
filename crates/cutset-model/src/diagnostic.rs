//! Messages about a user's files, each pointing at its text.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

pub use crate::expr::did_you_mean;

pub(crate) type Span = Range<usize>;

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_SHOWN: usize = 100;
/// More marked text than this, counted in whole lines, is not quoted.
const MAX_QUOTED_BYTES: usize = 100_000;

#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<Arc<Self>, Diagnostics> {
        let bytes = read_limited(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let text =
            String::from_utf8(bytes).map_err(|_| format!("{} is not UTF-8 text; save it as UTF-8", path.display()))?;
        Ok(Self::new(path, &text))
    }

    pub fn new(path: &Path, text: &str) -> Arc<Self> {
        Arc::new(Self { path: path.to_owned(), text: text.trim_start_matches('\u{feff}').to_owned() })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// No TOML file starts with a brace.
    pub fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
            || self.text.trim_start().starts_with('{')
    }

    /// Points a JSON reader's error at its line and column.
    pub fn json_error(self: &Arc<Self>, error: &serde_json::Error) -> Diagnostic {
        let earlier_lines = self.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let line_start: usize = earlier_lines.map(str::len).sum();
        let at = self.text.floor_char_boundary(line_start + error.column().saturating_sub(1));
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&message[..], |(cause, _)| cause);
        let message = if self.text.trim().is_empty() { "the file is empty" } else { message };
        let location = Location { file: self.clone(), span: at..at };
        Diagnostic::error(message).help(error.is_syntax().then(|| location.lookalike()).flatten()).at(location)
    }
}

pub(crate) fn read_limited(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(std::io::Error::other(format!("it is past the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub file: Arc<SourceFile>,
    pub span: Span,
}

impl Location {
    /// The line that it starts in, without the line break.
    pub(crate) fn line(&self) -> Span {
        line_around(&self.file.text, self.span.start)
    }

    /// The number of that line, counted from 1.
    fn line_number(&self) -> usize {
        1 + self.file.text[..self.span.start].bytes().filter(|byte| *byte == b'\n').count()
    }

    /// Names what a word processor has put in this line for a space or a quote, since it hardly shows.
    pub(crate) fn lookalike(&self) -> Option<String> {
        let is_one = |c: &char| (c.is_whitespace() && !c.is_ascii()) || "“”‘’".contains(*c);
        let found = self.file.text[self.line()].chars().find(is_one)?;
        let meant = if found.is_whitespace() { "space" } else { "quote" };
        Some(format!("this line has U+{:04X} where a plain {meant} may be meant", u32::from(found)))
    }
}

fn line_around(text: &str, position: usize) -> Span {
    let start = text[..position].rfind('\n').map_or(0, |at| at + 1);
    let end = text[position..].find('\n').map_or(text.len(), |length| position + length);
    start..end
}

impl std::hash::Hash for Location {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.span.hash(state);
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.path.display(), self.line_number())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub is_error: bool,
    pub message: String,
    pub location: Option<Location>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { is_error: true, message: message.into(), location: None, help: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(message) }
    }

    pub fn at(self, location: impl Into<Option<Location>>) -> Self {
        Self { location: location.into(), ..self }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = if self.is_error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(location) = &self.location {
            group = group.element(excerpt(location));
        }
        renderer.render(&[group.elements(self.help.iter().map(|help| Level::HELP.message(help)))])
    }
}

/// The marked lines. The renderer gets no others, since it would index the whole file for each message.
fn excerpt(location: &Location) -> Element<'_> {
    let Location { file, span } = location;
    let path = file.path.display().to_string();
    let start = location.line().start;
    let end = line_around(&file.text, span.end).end;
    if file.text.is_empty() {
        return Origin::path(path).into();
    } else if end - start > MAX_QUOTED_BYTES {
        let column = 1 + file.text[start..span.start].chars().count();
        return Origin::path(path).line(location.line_number()).char_column(column).into();
    }
    let with_line_break = (end + 1).min(file.text.len());
    let marked = AnnotationKind::Primary.span(span.start - start..span.end - start);
    Snippet::source(&file.text[start..with_line_break])
        .line_start(location.line_number())
        .path(path)
        .annotation(marked)
        .into()
}

/// All that is wrong with an input.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.is_error)
    }

    /// With colours, which the output stream removes where they are unwanted.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let mut parts: Vec<_> = self.0.iter().take(MAX_SHOWN).map(|diagnostic| diagnostic.render(renderer)).collect();
        if self.0.len() > MAX_SHOWN {
            parts.push(format!("... and {} more", self.0.len() - MAX_SHOWN));
        }
        parts.join("\n\n")
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.render(&Renderer::plain()).fmt(f)
    }
}

impl std::error::Error for Diagnostics {}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<String> for Diagnostics {
    fn from(message: String) -> Self {
        Diagnostic::error(message).into()
    }
}

/// `gpu0` and `gpu1` are near each other, but neither is a slip for the other.
pub fn differ_only_in_number(a: &str, b: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    a.trim_end_matches(is_digit) == b.trim_end_matches(is_digit)
}

/// An error for a name that is not among `known`, with the near miss or else the choices.
pub fn unknown<'a>(what: &str, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    let known: Vec<_> = known.into_iter().collect();
    let choices = || (1..=24).contains(&known.len()).then(|| format!("expected one of: {}", known.join(", ")));
    Diagnostic::error(format!("unknown {what} `{wrong}`"))
        .help(did_you_mean(wrong, known.iter().copied()).or_else(choices))
}

//! Splits an expression's text into tokens.

use winnow::Parser;
use winnow::ascii::digit1;
use winnow::combinator::opt;
use winnow::token::{one_of, take_while};

use crate::error::{ExprError, Span};
use crate::limits::MAX_TOKENS;
use crate::value::Value;

/// The tokens of `text`. The last is always [`Kind::End`].
pub(crate) fn tokenize(text: &str) -> Result<Vec<Token<'_>>, ExprError> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        if tokens.len() == MAX_TOKENS {
            return Err(ExprError::new(&(start..start), format!("the limit is {MAX_TOKENS} words and marks")));
        }
        let kind = take_token(&mut rest, start)?;
        let end = text.len() - rest.len();
        tokens.push(Token { kind, span: start..end });
        rest = rest.trim_start();
    }
    tokens.push(Token { kind: Kind::End, span: text.len()..text.len() });
    Ok(tokens)
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Token<'a> {
    pub kind: Kind<'a>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind<'a> {
    Literal(Value),
    /// A name or a keyword. It may contain dots, as `device.type` does.
    Word(&'a str),
    Symbol(&'static str),
    End,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 24] = [
    "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+", "-", "*", "/", "%", "&", "|", "^", "~", "<", ">", "(", ")",
    "[", "]", ",",
];

/// Operators of C that would otherwise read as two bit operators, each with Python's word for it.
const C_OPERATORS: [(&str, &str); 2] = [("&&", "and"), ("||", "or")];

/// Whether `name` is valid both in an expression and as a C macro.
pub fn is_identifier(name: &str) -> bool {
    !name.contains('.') && word.parse(name).is_ok()
}

/// The names that `text` mentions, for putting definitions in order. Text that has a bad token mentions none.
pub fn names_in(text: &str) -> Vec<&str> {
    let tokens = tokenize(text).unwrap_or_default();
    let name = |token| match token {
        Token { kind: Kind::Word(word), .. } => Some(word),
        _ => None,
    };
    tokens.into_iter().filter_map(name).collect()
}

/// Takes one token off the front of `rest`, which is not empty and begins at byte `start` of the text.
fn take_token<'a>(rest: &mut &'a str, start: usize) -> Result<Kind<'a>, ExprError> {
    let mistake = |written: &str, message: String| ExprError::new(&(start..start + written.len()), message);
    if let Some((in_c, in_python)) = C_OPERATORS.iter().find(|(in_c, _)| rest.starts_with(in_c)) {
        let error = mistake(in_c, "expressions use Python's operators".to_owned());
        return Err(error.help(format!("write `{in_python}`")));
    }
    if let Ok(Some(digits)) = opt(number).parse_next(rest) {
        let invalid = || mistake(digits, format!("`{digits}` is not a number in range"));
        return number_value(digits).map(Kind::Literal).ok_or_else(invalid);
    }
    if let Ok(Some(name)) = opt(word).parse_next(rest) {
        return Ok(Kind::Word(name));
    }
    if let Some(body) = take_string(rest) {
        let invalid = || mistake(body, "this string has an escape that is not valid".to_owned());
        return unescape(body).map(|text| Kind::Literal(Value::string(&text))).ok_or_else(invalid);
    }
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
        *rest = &rest[symbol.len()..];
        return Ok(Kind::Symbol(symbol));
    }
    let character = &rest[..rest.ceil_char_boundary(1)];
    Err(mistake(character, format!("unexpected `{character}`")).help(advice_on(character)))
}

fn advice_on(unexpected: &str) -> Option<String> {
    let advice = match unexpected {
        "=" => "write `==` to compare",
        "!" => "write `not`",
        "?" => "write `a if condition else b`",
        "'" | "\"" => "this string is never closed",
        _ => return None,
    };
    Some(advice.to_owned())
}

fn word<'a>(input: &mut &'a str) -> winnow::Result<&'a str> {
    let first = one_of(|c: char| c.is_ascii_alphabetic() || c == '_');
    (first, take_while(0.., |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.')).take().parse_next(input)
}

/// Takes a quoted string off the front of `rest`, and gives what stands between the quotes.
fn take_string<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut characters = rest.char_indices();
    let (_, quote) = characters.next().filter(|(_, first)| matches!(first, '\'' | '"'))?;
    while let Some((position, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == quote {
            let body = &rest[1..position];
            *rest = &rest[position + 1..];
            return Some(body);
        }
    }
    None
}

fn unescape(body: &str) -> Option<String> {
    let mut text = String::new();
    let mut rest = body;
    while let Some((before, escape)) = rest.split_once('\\') {
        text += before;
        rest = escape;
        text.push(take_escape(&mut rest)?);
    }
    Some(text + rest)
}

/// Takes what follows a backslash. As in Python, a backslash that starts no escape stands for itself.
fn take_escape(rest: &mut &str) -> Option<char> {
    let code = |digits: &str, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
    let hexadecimal = |digits: usize| code(rest.get(1..=digits)?, 16);
    let octal_digits = rest.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
    let (character, length) = match rest.chars().next()? {
        same @ ('\\' | '\'' | '"') => (same, 1),
        'a' => ('\x07', 1),
        'b' => ('\x08', 1),
        'f' => ('\x0c', 1),
        'n' => ('\n', 1),
        'r' => ('\r', 1),
        't' => ('\t', 1),
        'v' => ('\x0b', 1),
        'x' => (hexadecimal(2)?, 3),
        'u' => (hexadecimal(4)?, 5),
        'U' => (hexadecimal(8)?, 9),
        '0'..='7' => (code(&rest[..octal_digits], 8)?, octal_digits),
        _ => ('\\', 0),
    };
    *rest = &rest[length..];
    Some(character)
}

/// Takes trailing letters too, so that `1.5f` is refused as a whole.
fn number<'a>(input: &mut &'a str) -> winnow::Result<&'a str> {
    let exponent = (one_of(['e', 'E']), one_of(['+', '-']), digit1);
    let tail = take_while(0.., |c: char| c.is_ascii_alphanumeric() || c == '_');
    (opt('.'), digit1, take_while(0.., ('0'..='9', '_', '.')), opt(exponent), tail).take().parse_next(input)
}

fn number_value(written: &str) -> Option<Value> {
    let digits = written.replace('_', "").to_ascii_lowercase();
    let in_base = |radix| i128::from_str_radix(&digits[2..], radix).ok().map(Value::Int);
    match digits.get(..2) {
        Some("0x") => in_base(16),
        Some("0o") => in_base(8),
        Some("0b") => in_base(2),
        _ if digits.contains(['.', 'e']) => {
            digits.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float)
        }
        _ => digits.parse().ok().map(Value::Int),
    }
}

use std::ops::Range;

use winnow::Parser;
use winnow::ascii::digit1;
use winnow::combinator::{alt, delimited, opt};
use winnow::token::{one_of, take_till, take_while};

use super::{ExprError, Value};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Token<'a> {
    pub kind: Kind<'a>,
    pub span: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind<'a> {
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

/// Whether `name` is valid both in an expression and as a C macro.
pub fn is_identifier(name: &str) -> bool {
    !name.contains('.') && word.parse(name).is_ok()
}

pub(super) fn tokenize(text: &str) -> Result<Vec<Token<'_>>, ExprError> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let here = |length: usize| start..start + length;
        let kind = if let Some(advice) = c_operator(rest) {
            return Err(ExprError::new(&here(2), "expressions use Python's operators").help(advice.to_owned()));
        } else if let Ok(Some(digits)) = opt(number).parse_next(&mut rest) {
            let invalid = || ExprError::new(&here(digits.len()), format!("`{digits}` is not a number in range"));
            Kind::Literal(number_value(digits).ok_or_else(invalid)?)
        } else if let Ok(Some(name)) = opt(word).parse_next(&mut rest) {
            Kind::Word(name)
        } else if let Ok(Some(body)) = opt(string).parse_next(&mut rest) {
            Kind::Literal(Value::string(body))
        } else if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            rest = &rest[symbol.len()..];
            Kind::Symbol(symbol)
        } else {
            return Err(ExprError::new(&here(first.len_utf8()), format!("unexpected `{first}`")).help(advice(first)));
        };
        tokens.push(Token { kind, span: start..text.len() - rest.len() });
        rest = rest.trim_start();
    }
    tokens.push(Token { kind: Kind::End, span: text.len()..text.len() });
    Ok(tokens)
}

fn c_operator(rest: &str) -> Option<&'static str> {
    [("&&", "write `and`"), ("||", "write `or`")].iter().find(|(c, _)| rest.starts_with(c)).map(|(_, advice)| *advice)
}

fn advice(unexpected: char) -> Option<String> {
    let advice = match unexpected {
        '=' => "write `==` to compare",
        '!' => "write `not`",
        '?' => "write `a if condition else b`",
        '\'' | '"' => "this string is never closed",
        _ => return None,
    };
    Some(advice.to_owned())
}

fn word<'a>(input: &mut &'a str) -> winnow::Result<&'a str> {
    let first = one_of(|c: char| c.is_ascii_alphabetic() || c == '_');
    (first, take_while(0.., |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.')).take().parse_next(input)
}

fn string<'a>(input: &mut &'a str) -> winnow::Result<&'a str> {
    alt((delimited('\'', take_till(0.., '\''), '\''), delimited('"', take_till(0.., '"'), '"'))).parse_next(input)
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

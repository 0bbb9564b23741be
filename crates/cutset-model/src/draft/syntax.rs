//! Parses a function's body, as far as its indices need. A statement that it cannot read stays a list of words.

use super::types::{Type, Types};
use crate::tokens::{after_brackets, enclosed, integer, is_name, split};

/// Deeper code is left unread, which bounds the recursion here and in whatever walks the tree.
const MAX_DEPTH: usize = 120;
/// From the loosest binding to the tightest.
const BINARY_OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

pub(super) enum Statement<'a> {
    Declare(Vec<Variable<'a>>),
    Evaluate(Expression<'a>),
    Return(Expression<'a>),
    Block(Vec<Statement<'a>>),
    /// An `if` or a `switch`, with the statements that may run.
    Choose(Expression<'a>, Vec<Statement<'a>>),
    Loop(Box<Loop<'a>>),
    Unread(Vec<&'a str>),
}

pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub declared: Type,
    pub value: Option<Expression<'a>>,
}

pub(super) struct Loop<'a> {
    pub start: Statement<'a>,
    pub condition: Expression<'a>,
    pub step: Expression<'a>,
    pub body: Statement<'a>,
}

type Operand<'a> = Box<Expression<'a>>;

pub(super) enum Expression<'a> {
    Integer(i64),
    /// A float, a string, or nothing at all.
    Opaque,
    Name(&'a str),
    Unary(&'a str, Operand<'a>),
    Binary(&'a str, Operand<'a>, Operand<'a>),
    /// The operator is empty for a plain `=`. `i++` is `i += 1`.
    Assign {
        operator: &'a str,
        target: Operand<'a>,
        value: Operand<'a>,
    },
    Conditional {
        condition: Operand<'a>,
        then: Operand<'a>,
        otherwise: Operand<'a>,
    },
    /// `a[i]`, and also `*a` as `a[0]`.
    Index(Operand<'a>, Operand<'a>),
    Member(Operand<'a>),
    Call(&'a str, Vec<Expression<'a>>),
    Cast(Type, Operand<'a>),
    /// The lanes of a vector, an initializer, or expressions between commas.
    List(Vec<Expression<'a>>),
}

pub(super) fn statement<'a>(words: &[&'a str], types: &Types) -> Statement<'a> {
    Parser { rest: words, types, depth: 0 }.statement()
}

pub(super) fn expression<'a>(words: &[&'a str], types: &Types) -> Option<Expression<'a>> {
    Parser { rest: &[], types, depth: 0 }.whole(words)
}

struct Parser<'w, 'a> {
    rest: &'w [&'a str],
    types: &'w Types,
    depth: usize,
}

impl<'w, 'a> Parser<'w, 'a> {
    fn inner(&self, words: &'w [&'a str]) -> Self {
        Self { rest: words, types: self.types, depth: self.depth + 1 }
    }

    fn take_if(&mut self, word: &str) -> bool {
        let is_next = self.rest.first() == Some(&word);
        if is_next {
            self.rest = &self.rest[1..];
        }
        is_next
    }

    /// Takes the bracket that comes next, and returns what it encloses.
    fn take_brackets(&mut self) -> &'w [&'a str] {
        let inside = enclosed(self.rest);
        self.rest = after_brackets(self.rest);
        inside
    }

    /// Takes the words up to the next `end` outside brackets, and that too.
    fn take_until(&mut self, end: &str) -> &'w [&'a str] {
        let all = self.rest;
        while let [word, after @ ..] = self.rest {
            if *word == end {
                let taken = &all[..all.len() - self.rest.len()];
                self.rest = after;
                return taken;
            }
            self.rest = if ["(", "[", "{"].contains(word) { after_brackets(self.rest) } else { after };
        }
        all
    }

    fn statement(&mut self) -> Statement<'a> {
        let all = self.rest;
        self.depth += 1;
        let read = if self.depth < MAX_DEPTH { self.readable_statement() } else { None };
        self.depth -= 1;
        read.unwrap_or_else(|| {
            if self.rest.len() == all.len() {
                self.take_until(";");
            }
            Statement::Unread(all[..all.len() - self.rest.len()].to_vec())
        })
    }

    fn readable_statement(&mut self) -> Option<Statement<'a>> {
        match *self.rest.first()? {
            "{" => {
                let words = self.take_brackets();
                let mut inside = self.inner(words);
                let mut statements = Vec::new();
                while !inside.rest.is_empty() {
                    statements.push(inside.statement());
                }
                Some(Statement::Block(statements))
            }
            "if" | "switch" => self.choice(),
            "for" | "while" | "do" => self.repetition(),
            "break" | "continue" | "goto" => {
                self.take_until(";");
                Some(Statement::Block(Vec::new()))
            }
            word if word == "case" || self.rest.get(1) == Some(&":") => {
                self.take_until(":");
                Some(Statement::Block(Vec::new()))
            }
            _ => {
                let words = self.take_until(";");
                self.simple_statement(words)
            }
        }
    }

    fn simple_statement(&self, words: &'w [&'a str]) -> Option<Statement<'a>> {
        match words {
            ["return", value @ ..] => self.whole(value).map(Statement::Return),
            [first, ..] if self.types.starts_a_declaration(first) => {
                let mut variables = Vec::new();
                for found in self.types.declarators(words) {
                    let value = match found.initializer {
                        Some(words) => Some(self.whole(words)?),
                        None => None,
                    };
                    variables.push(Variable { name: found.name, declared: found.declared, value });
                }
                (!variables.is_empty()).then_some(Statement::Declare(variables))
            }
            _ => self.whole(words).map(Statement::Evaluate),
        }
    }

    fn choice(&mut self) -> Option<Statement<'a>> {
        self.rest = &self.rest[1..];
        let condition = self.take_brackets();
        let mut branches = vec![self.statement()];
        if self.take_if("else") {
            branches.push(self.statement());
        }
        Some(Statement::Choose(self.whole(condition)?, branches))
    }

    fn repetition(&mut self) -> Option<Statement<'a>> {
        let body_comes_first = self.take_if("do");
        let early_body = if body_comes_first { Some(self.statement()) } else { None };
        self.rest = self.rest.get(1..)?;
        let header = self.take_brackets();
        let body = early_body.unwrap_or_else(|| self.statement());
        let (start, condition, step) = match split(header, ";")[..] {
            [start, condition, step] => (start, condition, step),
            _ => (&[][..], header, &[][..]),
        };
        Some(Statement::Loop(Box::new(Loop {
            start: self.simple_statement(start)?,
            condition: self.whole(condition)?,
            step: self.whole(step)?,
            body,
        })))
    }

    /// The expression that these words are, with none left over.
    fn whole(&self, words: &'w [&'a str]) -> Option<Expression<'a>> {
        let mut items = self.list(words)?;
        Some(match items.len() {
            0 => Expression::Opaque,
            1 => items.remove(0),
            _ => Expression::List(items),
        })
    }

    fn list(&self, words: &'w [&'a str]) -> Option<Vec<Expression<'a>>> {
        let mut items = Vec::new();
        for part in split(words, ",").into_iter().filter(|part| !part.is_empty()) {
            let mut parser = self.inner(part);
            items.push(parser.assignment()?);
            if !parser.rest.is_empty() {
                return None;
            }
        }
        Some(items)
    }

    /// Counts one more level of the tree, and fails past the limit. The caller restores `depth`.
    fn deepen(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth < MAX_DEPTH).then_some(())
    }

    fn assignment(&mut self) -> Option<Expression<'a>> {
        self.deepen()?;
        let left = self.binary(0)?;
        if self.take_if("?") {
            let then = Box::new(self.assignment()?);
            self.take_if(":").then_some(())?;
            let otherwise = Box::new(self.assignment()?);
            return Some(Expression::Conditional { condition: Box::new(left), then, otherwise });
        }
        let Some(operator) = self.rest.first().filter(|word| ASSIGNMENTS.contains(word)) else { return Some(left) };
        self.rest = &self.rest[1..];
        let value = Box::new(self.assignment()?);
        Some(Expression::Assign { operator: operator.trim_end_matches('='), target: Box::new(left), value })
    }

    /// An expression whose operators bind at least as tightly as those of level `loosest`.
    fn binary(&mut self, loosest: usize) -> Option<Expression<'a>> {
        let depth = self.depth;
        let mut left = self.unary()?;
        while let [operator, after @ ..] = self.rest
            && let Some(level) = BINARY_OPERATORS.iter().position(|level| level.contains(operator))
            && level >= loosest
        {
            self.rest = after;
            self.deepen()?;
            left = Expression::Binary(operator, Box::new(left), Box::new(self.binary(level + 1)?));
        }
        self.depth = depth;
        Some(left)
    }

    fn unary(&mut self) -> Option<Expression<'a>> {
        self.deepen()?;
        match *self.rest {
            [operator @ ("-" | "+" | "!" | "~" | "&" | "*" | "++" | "--"), ..] => {
                self.rest = &self.rest[1..];
                let operand = self.unary()?;
                Some(match operator {
                    "*" => Expression::Index(Box::new(operand), Box::new(Expression::Integer(0))),
                    "++" | "--" => increment(operator, operand),
                    _ => Expression::Unary(operator, Box::new(operand)),
                })
            }
            ["sizeof", "(", ..] => {
                self.rest = &self.rest[1..];
                let measured = self.types.declarators(self.take_brackets()).pop();
                let element = measured.and_then(|found| found.declared.element());
                Some(element.map_or(Expression::Opaque, |element| Expression::Integer(element.bytes() as i64)))
            }
            ["(", first, ..] if self.types.starts_a_declaration(first) => {
                let target = self.types.declarators(self.take_brackets()).pop()?.declared;
                Some(Expression::Cast(target, Box::new(self.unary()?)))
            }
            _ => self.postfix(),
        }
    }

    fn postfix(&mut self) -> Option<Expression<'a>> {
        let mut value = self.primary()?;
        loop {
            value = match *self.rest {
                ["[", ..] => {
                    let index = self.take_brackets();
                    Expression::Index(Box::new(value), Box::new(self.whole(index)?))
                }
                [".", _, ..] => {
                    self.rest = &self.rest[2..];
                    Expression::Member(Box::new(value))
                }
                ["->", _, ..] => {
                    self.rest = &self.rest[2..];
                    Expression::Member(Box::new(Expression::Index(Box::new(value), Box::new(Expression::Integer(0)))))
                }
                [operator @ ("++" | "--"), ..] => {
                    self.rest = &self.rest[1..];
                    increment(operator, value)
                }
                _ => return Some(value),
            };
            self.deepen()?;
        }
    }

    fn primary(&mut self) -> Option<Expression<'a>> {
        let word = *self.rest.first()?;
        if word == "(" || word == "{" {
            let inside = self.take_brackets();
            return self.whole(inside);
        }
        self.rest = &self.rest[1..];
        if !is_name(word) {
            let is_a_literal = word.starts_with(|first: char| first.is_ascii_digit() || ".'\"".contains(first));
            return is_a_literal.then(|| integer(word).map_or(Expression::Opaque, Expression::Integer));
        }
        if self.rest.first() != Some(&"(") {
            return Some(Expression::Name(word));
        }
        let arguments = self.take_brackets();
        Some(Expression::Call(word, self.list(arguments)?))
    }
}

fn increment<'a>(operator: &'a str, target: Expression<'a>) -> Expression<'a> {
    Expression::Assign { operator: &operator[..1], target: Box::new(target), value: Box::new(Expression::Integer(1)) }
}

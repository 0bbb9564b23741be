//! Precedence climbing over Python's expression grammar.

use std::ops::Range;

use super::lexer::{Kind, Token, tokenize};
use super::{Binary, ExprError, Unary, Value};

/// Brackets and prefix operators inside each other.
const MAX_NESTING: usize = 100;
/// The longest path through an expression's operators; a sum of n terms has one of n.
pub(super) const MAX_DEPTH: u32 = 500;

#[derive(Debug)]
pub(super) struct Syntax<'a> {
    pub form: Form<'a>,
    pub span: Range<usize>,
    depth: u32,
}

#[derive(Debug)]
pub(super) enum Form<'a> {
    Literal(Value),
    Name(&'a str),
    Unary(Unary, Box<Syntax<'a>>),
    Binary(Binary, Box<[Syntax<'a>; 2]>),
    /// `a < b <= c` has one relation fewer than it has operands.
    Chain(Vec<Relation>, Vec<Syntax<'a>>),
    /// The condition, then the two branches.
    Conditional(Box<[Syntax<'a>; 3]>),
    List(Vec<Syntax<'a>>),
    Comprehension(Box<Syntax<'a>>, Vec<Clause<'a>>),
    Call(&'a str, Vec<Syntax<'a>>),
    Index(Box<[Syntax<'a>; 2]>),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Relation {
    Compare(Binary),
    In,
    NotIn,
}

/// A `for` with its name, or an `if` without one.
#[derive(Debug)]
pub(super) struct Clause<'a> {
    pub name: Option<&'a str>,
    pub operand: Syntax<'a>,
}

type Parsed<'a> = Result<Syntax<'a>, ExprError>;

const OR: u8 = 1;
const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const SIGN: u8 = 11;
const INFIX: [(&str, Binary, u8); 14] = [
    ("or", Binary::Or, OR),
    ("and", Binary::And, 2),
    ("|", Binary::BitOr, 5),
    ("^", Binary::BitXor, 6),
    ("&", Binary::BitAnd, 7),
    ("<<", Binary::ShiftLeft, 8),
    (">>", Binary::ShiftRight, 8),
    ("+", Binary::Add, 9),
    ("-", Binary::Subtract, 9),
    ("*", Binary::Multiply, 10),
    ("/", Binary::Divide, 10),
    ("//", Binary::FloorDivide, 10),
    ("%", Binary::Modulo, 10),
    ("**", Binary::Power, 12),
];
const KEYWORDS: [&str; 7] = ["and", "or", "not", "in", "if", "else", "for"];

pub(super) fn parse(text: &str) -> Parsed<'_> {
    let mut parser = Parser { tokens: tokenize(text)?, next: 0, nesting: 0 };
    let syntax = parser.expression()?;
    if parser.peek().kind == Kind::End { Ok(syntax) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Parsed<'a> {
        let start = self.peek().span.start;
        let then = self.operators(OR)?;
        if !self.accept("if") {
            return Ok(then);
        }
        let condition = self.operators(OR)?;
        self.require("else")?;
        let otherwise = self.nested(Self::expression)?;
        self.node(start, Form::Conditional(Box::new([condition, then, otherwise])))
    }

    /// An expression whose operators all bind at least as tightly as `weakest`.
    fn operators(&mut self, weakest: u8) -> Parsed<'a> {
        let start = self.peek().span.start;
        let mut left = self.prefix(weakest)?;
        loop {
            if let Some(&(_, operator, strength)) = INFIX.iter().find(|row| row.2 >= weakest && self.is_at(row.0)) {
                self.next += 1;
                let weakest_right = if operator == Binary::Power { SIGN } else { strength + 1 };
                let right = self.nested(|parser| parser.operators(weakest_right))?;
                left = self.node(start, Form::Binary(operator, Box::new([left, right])))?;
                continue;
            }
            let (mut relations, mut operands) = (Vec::new(), Vec::new());
            while weakest <= COMPARISON
                && let Some(relation) = self.relation()?
            {
                relations.push(relation);
                operands.push(self.operators(COMPARISON + 1)?);
            }
            if relations.is_empty() {
                return Ok(left);
            }
            operands.insert(0, left);
            left = self.node(start, Form::Chain(relations, operands))?;
        }
    }

    fn relation(&mut self) -> Result<Option<Relation>, ExprError> {
        if self.accept("not") {
            return self.require("in").map(|()| Some(Relation::NotIn));
        }
        let comparison = Binary::COMPARISONS.iter().find(|(symbol, _)| self.accept(symbol));
        Ok(comparison.map(|row| Relation::Compare(row.1)).or_else(|| self.accept("in").then_some(Relation::In)))
    }

    fn prefix(&mut self, weakest: u8) -> Parsed<'a> {
        let start = self.peek().span.start;
        let (operator, strength) = if weakest <= NOT && self.accept("not") {
            (Unary::Not, NOT)
        } else if self.accept("-") {
            (Unary::Negate, SIGN)
        } else if self.accept("~") {
            (Unary::Invert, SIGN)
        } else if self.accept("+") {
            return self.nested(|parser| parser.operators(SIGN));
        } else {
            let mut operand = self.atom()?;
            while self.accept("[") {
                let index = self.nested(Self::expression)?;
                self.require("]")?;
                operand = self.node(start, Form::Index(Box::new([operand, index])))?;
            }
            return Ok(operand);
        };
        let operand = self.nested(|parser| parser.operators(strength))?;
        self.node(start, Form::Unary(operator, Box::new(operand)))
    }

    fn atom(&mut self) -> Parsed<'a> {
        let Token { kind, span } = self.peek().clone();
        let starts_a_value = matches!(kind, Kind::Literal(_) | Kind::Symbol("(" | "["))
            || matches!(kind, Kind::Word(word) if !KEYWORDS.contains(&word));
        if !starts_a_value {
            return Err(self.expected("a value"));
        }
        self.next += 1;
        let form = match kind {
            Kind::Literal(value) => Form::Literal(value),
            Kind::Word("True" | "true") => Form::Literal(Value::Bool(true)),
            Kind::Word("False" | "false") => Form::Literal(Value::Bool(false)),
            Kind::Word(name) if self.accept("(") => match self.items(")")?.0 {
                Form::List(arguments) => Form::Call(name, arguments),
                generator => Form::Call(name, vec![self.node(span.start, generator)?]),
            },
            Kind::Word(name) => Form::Name(name),
            Kind::Symbol("[") => self.items("]")?.0,
            _ => match self.items(")")? {
                (Form::List(mut items), false) if items.len() == 1 => return Ok(items.remove(0)),
                (tuple, _) => tuple,
            },
        };
        self.node(span.start, form)
    }

    /// A list or a comprehension up to `close`, and whether it held a comma.
    fn items(&mut self, close: &str) -> Result<(Form<'a>, bool), ExprError> {
        let (mut items, mut comma) = (Vec::new(), false);
        while !self.accept(close) {
            let item = self.nested(Self::expression)?;
            if items.is_empty() && self.is_at("for") {
                let clauses = self.clauses()?;
                return self.require(close).map(|()| (Form::Comprehension(Box::new(item), clauses), false));
            }
            items.push(item);
            if self.accept(",") {
                comma = true;
            } else if !self.is_at(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok((Form::List(items), comma))
    }

    fn clauses(&mut self) -> Result<Vec<Clause<'a>>, ExprError> {
        let mut clauses = Vec::new();
        while clauses.len() < MAX_NESTING {
            let name = if self.accept("for") {
                let Kind::Word(name) = self.peek().kind else { return Err(self.expected("a name")) };
                self.next += 1;
                self.require("in")?;
                Some(name)
            } else if self.accept("if") {
                None
            } else {
                break;
            };
            clauses.push(Clause { name, operand: self.nested(|parser| parser.operators(OR))? });
        }
        Ok(clauses)
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<'a>) -> Parsed<'a> {
        if self.nesting == MAX_NESTING {
            return Err(ExprError::new(&self.peek().span, format!("nested past the limit of {MAX_NESTING} levels")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    fn node(&self, start: usize, form: Form<'a>) -> Parsed<'a> {
        let deepest = |children: &[Syntax]| children.iter().map(|child| child.depth).max().unwrap_or(0);
        let depth = 1 + match &form {
            Form::Literal(_) | Form::Name(_) => 0,
            Form::Unary(_, operand) => operand.depth,
            Form::Binary(_, pair) | Form::Index(pair) => deepest(&pair[..]),
            Form::Conditional(parts) => deepest(&parts[..]),
            Form::Chain(_, items) | Form::List(items) | Form::Call(_, items) => deepest(items),
            Form::Comprehension(item, clauses) => clauses.iter().fold(item.depth, |d, c| d.max(c.operand.depth) + 1),
        };
        let span = start..self.tokens[self.next - 1].span.end;
        if depth > MAX_DEPTH {
            return Err(ExprError::new(&span, format!("this chains more than the limit of {MAX_DEPTH} operators")));
        }
        Ok(Syntax { form, span, depth })
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next]
    }

    fn is_at(&self, text: &str) -> bool {
        matches!(self.peek().kind, Kind::Word(found) | Kind::Symbol(found) if found == text)
    }

    fn accept(&mut self, text: &str) -> bool {
        let found = self.is_at(text);
        self.next += usize::from(found);
        found
    }

    fn require(&mut self, text: &str) -> Result<(), ExprError> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> ExprError {
        let place = if self.peek().kind == Kind::End { "before the end of the expression" } else { "here" };
        ExprError::new(&self.peek().span, format!("expected {what} {place}"))
    }
}

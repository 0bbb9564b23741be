//! From tokens to a syntax tree, by precedence climbing over Python's expression grammar.

use crate::error::ExprError;
use crate::lexer::{Kind, Token, tokenize};
use crate::limits::{MAX_DEPTH, MAX_NESTING};
use crate::operator::{Binary, Unary};
use crate::syntax::{Clause, Form, Relation, Syntax, Target};
use crate::value::Value;

pub(crate) fn parse(text: &str) -> Parsed<'_> {
    let mut parser = Parser { tokens: tokenize(text)?, next: 0, nesting: 0 };
    let syntax = parser.whole()?;
    if parser.peek().kind == Kind::End { Ok(syntax) } else { Err(parser.expected("an operator")) }
}

type Parsed<'a> = Result<Syntax<'a>, ExprError>;

/// How tightly an operator binds. The greater binds first.
type Precedence = u8;

const OR: Precedence = 1;
const AND: Precedence = 2;
const NOT: Precedence = 3;
const COMPARISON: Precedence = 4;
const BIT_OR: Precedence = 5;
const BIT_XOR: Precedence = 6;
const BIT_AND: Precedence = 7;
const SHIFT: Precedence = 8;
const SUM: Precedence = 9;
const PRODUCT: Precedence = 10;
const SIGN: Precedence = 11;
const POWER: Precedence = 12;

const INFIX: [(&str, Binary, Precedence); 14] = [
    ("or", Binary::Or, OR),
    ("and", Binary::And, AND),
    ("|", Binary::BitOr, BIT_OR),
    ("^", Binary::BitXor, BIT_XOR),
    ("&", Binary::BitAnd, BIT_AND),
    ("<<", Binary::ShiftLeft, SHIFT),
    (">>", Binary::ShiftRight, SHIFT),
    ("+", Binary::Add, SUM),
    ("-", Binary::Subtract, SUM),
    ("*", Binary::Multiply, PRODUCT),
    ("/", Binary::Divide, PRODUCT),
    ("//", Binary::FloorDivide, PRODUCT),
    ("%", Binary::Modulo, PRODUCT),
    ("**", Binary::Power, POWER),
];

const KEYWORDS: [&str; 7] = ["and", "or", "not", "in", "if", "else", "for"];

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    /// The position of the first token that has not been taken.
    next: usize,
    nesting: usize,
}

/// What stands between a pair of brackets.
struct Bracketed<'a> {
    /// A list or a comprehension.
    form: Form<'a>,
    /// A comma tells the tuple `(a,)` from the value `(a)`.
    has_comma: bool,
}

// The grammar, from the weakest construct to the strongest.
impl<'a> Parser<'a> {
    /// An expression, or several with commas, which are a tuple.
    fn whole(&mut self) -> Parsed<'a> {
        let start = self.position();
        let first = self.expression()?;
        if !self.is_at(",") {
            return Ok(first);
        }
        let mut items = vec![first];
        while self.accept(",") && self.peek().kind != Kind::End {
            items.push(self.expression()?);
        }
        self.node(start, Form::Tuple(items))
    }

    fn expression(&mut self) -> Parsed<'a> {
        let start = self.position();
        let then = self.operators(OR)?;
        if !self.accept("if") {
            return Ok(then);
        }
        let condition = Box::new(self.operators(OR)?);
        self.require("else")?;
        let otherwise = Box::new(self.nested(Self::expression)?);
        self.node(start, Form::Conditional { condition, then: Box::new(then), otherwise })
    }

    /// An expression whose operators all bind at least as tightly as `weakest`.
    fn operators(&mut self, weakest: Precedence) -> Parsed<'a> {
        let start = self.position();
        let mut left = self.prefixed(weakest)?;
        loop {
            let form = if let Some((operator, precedence)) = self.accept_infix(weakest) {
                // `**` groups to the right, and its exponent may have a sign.
                let weakest_right = if operator == Binary::Power { SIGN } else { precedence + 1 };
                let right = self.nested(|parser| parser.operators(weakest_right))?;
                Form::Binary(operator, Box::new(left), Box::new(right))
            } else if weakest <= COMPARISON
                && let Some(relation) = self.accept_relation()?
            {
                self.chain(left, relation)?
            } else {
                return Ok(left);
            };
            left = self.node(start, form)?;
        }
    }

    /// The rest of a chain of comparisons, whose first operand and first relation have been taken.
    fn chain(&mut self, first: Syntax<'a>, relation: Relation) -> Result<Form<'a>, ExprError> {
        let mut relations = vec![relation];
        let mut operands = vec![first];
        loop {
            operands.push(self.operators(COMPARISON + 1)?);
            match self.accept_relation()? {
                Some(next) => relations.push(next),
                None => return Ok(Form::Chain { relations, operands }),
            }
        }
    }

    /// An operand with any prefix operators.
    fn prefixed(&mut self, weakest: Precedence) -> Parsed<'a> {
        let start = self.position();
        let (operator, precedence) = if weakest <= NOT && self.accept("not") {
            (Unary::Not, NOT)
        } else if self.accept("-") {
            (Unary::Negate, SIGN)
        } else if self.accept("~") {
            (Unary::Invert, SIGN)
        } else if self.accept("+") {
            (Unary::Plus, SIGN)
        } else {
            return self.indexed();
        };
        let operand = self.nested(|parser| parser.operators(precedence))?;
        self.node(start, Form::Unary(operator, Box::new(operand)))
    }

    /// An atom with any `[index]` after it.
    fn indexed(&mut self) -> Parsed<'a> {
        let start = self.position();
        let mut operand = self.atom()?;
        while self.accept("[") {
            let index = Box::new(self.nested(Self::expression)?);
            self.require("]")?;
            operand = self.node(start, Form::Index { list: Box::new(operand), index })?;
        }
        Ok(operand)
    }

    fn atom(&mut self) -> Parsed<'a> {
        let start = self.position();
        if self.accept("(") {
            return self.parenthesised(start);
        }
        if self.accept("[") {
            let list = self.bracketed("]")?.form;
            return self.node(start, list);
        }
        let form = match self.peek().kind {
            Kind::Literal(value) => Form::Literal(value),
            Kind::Word("True" | "true") => Form::Literal(Value::Bool(true)),
            Kind::Word("False" | "false") => Form::Literal(Value::Bool(false)),
            Kind::Word(name) if !KEYWORDS.contains(&name) => Form::Name(name),
            _ => return Err(self.expected("a value")),
        };
        self.next += 1;
        match form {
            Form::Name(function) if self.accept("(") => self.call(start, function),
            _ => self.node(start, form),
        }
    }

    /// What follows an opening `(`: one value, a tuple or a generator.
    fn parenthesised(&mut self, start: usize) -> Parsed<'a> {
        match self.bracketed(")")? {
            Bracketed { form: Form::List(mut items), has_comma: false } if items.len() == 1 => Ok(items.remove(0)),
            Bracketed { form: Form::List(items), .. } => self.node(start, Form::Tuple(items)),
            Bracketed { form, .. } => self.node(start, form),
        }
    }

    /// What follows `function(`.
    fn call(&mut self, start: usize, function: &'a str) -> Parsed<'a> {
        let arguments = match self.bracketed(")")?.form {
            Form::List(arguments) => arguments,
            generator => vec![self.node(start, generator)?],
        };
        self.node(start, Form::Call { function, arguments })
    }

    /// A list or a comprehension, up to and including `close`.
    fn bracketed(&mut self, close: &str) -> Result<Bracketed<'a>, ExprError> {
        let mut items = Vec::new();
        let mut has_comma = false;
        while !self.accept(close) {
            let item = self.nested(Self::expression)?;
            if items.is_empty() && self.is_at("for") {
                let clauses = self.clauses()?;
                self.require(close)?;
                let form = Form::Comprehension { item: Box::new(item), clauses, is_generator: close == ")" };
                return Ok(Bracketed { form, has_comma });
            }
            items.push(item);
            if self.accept(",") {
                has_comma = true;
            } else if !self.is_at(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(Bracketed { form: Form::List(items), has_comma })
    }

    fn clauses(&mut self) -> Result<Vec<Clause<'a>>, ExprError> {
        let mut clauses = Vec::new();
        while clauses.len() < MAX_NESTING {
            if self.accept("for") {
                let target = self.targets()?;
                self.require("in")?;
                let list = self.nested(|parser| parser.operators(OR))?;
                clauses.push(Clause::For { target, list });
            } else if self.accept("if") {
                let condition = self.nested(|parser| parser.operators(OR))?;
                clauses.push(Clause::If(condition));
            } else {
                break;
            }
        }
        Ok(clauses)
    }

    /// What stands between `for` and `in`, or between the brackets there.
    fn targets(&mut self) -> Result<Target<'a>, ExprError> {
        let first = self.target()?;
        if !self.is_at(",") {
            return Ok(first);
        }
        let mut targets = vec![first];
        while self.accept(",") && !self.is_at("in") && !self.is_at(")") {
            targets.push(self.target()?);
        }
        Ok(Target::Several(targets))
    }

    fn target(&mut self) -> Result<Target<'a>, ExprError> {
        if !self.accept("(") {
            return self.require_name().map(Target::Name);
        }
        let inner = self.nested(Self::targets)?;
        self.require(")")?;
        Ok(inner)
    }

    /// Runs `parse` one level further in, within the limit that keeps the stack from overflowing.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, ExprError>) -> Result<T, ExprError> {
        if self.nesting == MAX_NESTING {
            return Err(ExprError::new(&self.peek().span, format!("nested past the limit of {MAX_NESTING} levels")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// A node whose text runs from `start` to the end of the last token taken.
    fn node(&self, start: usize, form: Form<'a>) -> Parsed<'a> {
        let end = self.tokens[self.next - 1].span.end;
        let syntax = Syntax::new(form, start..end);
        if syntax.depth > MAX_DEPTH {
            let message = format!("this chains more than the limit of {MAX_DEPTH} operators");
            return Err(ExprError::new(&syntax.span, message));
        }
        Ok(syntax)
    }
}

// Taking tokens. `accept` takes one if it is there, and `require` fails if it is not.
impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next]
    }

    /// Where in the text the next token starts.
    fn position(&self) -> usize {
        self.peek().span.start
    }

    fn is_at(&self, text: &str) -> bool {
        matches!(self.peek().kind, Kind::Word(found) | Kind::Symbol(found) if found == text)
    }

    fn accept(&mut self, text: &str) -> bool {
        let is_there = self.is_at(text);
        if is_there {
            self.next += 1;
        }
        is_there
    }

    fn accept_infix(&mut self, weakest: Precedence) -> Option<(Binary, Precedence)> {
        for (symbol, operator, precedence) in INFIX {
            if precedence >= weakest && self.accept(symbol) {
                return Some((operator, precedence));
            }
        }
        None
    }

    fn accept_relation(&mut self) -> Result<Option<Relation>, ExprError> {
        if self.accept("not") {
            self.require("in")?;
            return Ok(Some(Relation::NotIn));
        }
        if self.accept("in") {
            return Ok(Some(Relation::In));
        }
        for (symbol, operator) in Binary::COMPARISONS {
            if self.accept(symbol) {
                return Ok(Some(Relation::Compare(operator)));
            }
        }
        Ok(None)
    }

    fn require(&mut self, text: &str) -> Result<(), ExprError> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn require_name(&mut self) -> Result<&'a str, ExprError> {
        let Kind::Word(name) = self.peek().kind else { return Err(self.expected("a name")) };
        self.next += 1;
        Ok(name)
    }

    fn expected(&self, what: &str) -> ExprError {
        let place = if self.peek().kind == Kind::End { "before the end of the expression" } else { "here" };
        ExprError::new(&self.peek().span, format!("expected {what} {place}"))
    }
}

//! From syntax to terms: resolves names, unrolls lists and folds constants, in the order in which Python evaluates.
//!
//! What depends only on constants is decided here, and a branch that is not taken is never looked at. A branch that
//! depends on a parameter becomes a term that holds its own faults. Where a parameter decides which items a list has,
//! no one term can stand for the list, so the enclosing value is lowered once for each answer.

use crate::context::{Context, after};
use crate::error::{ExprError, Span};
use crate::fault::Fault;
use crate::functions::{self, Quantifier, to_boolean};
use crate::halt::{Attempt, Halt};
use crate::lowered::{Lowered, SequenceKind, check_length, check_size, join};
use crate::names::{Names, Resolved};
use crate::operator::{Binary, Unary};
use crate::sequences::Operation;
use crate::spelling::did_you_mean;
use crate::syntax::{Clause, Form, Relation, Syntax, Target};
use crate::term::Term;
use crate::value::Value;
use crate::variable::{Stored, Variable};

/// Looking for a near miss takes time, so one expression reports no more unknown names than this.
const MAX_UNKNOWN_NAMES: usize = 20;

/// Comparing a misspelt name with a known one counts as a step for each letter, up to so many.
const MAX_NAME_STEPS: usize = 16;

/// The state of lowering one expression.
pub(crate) struct Lowering<'a> {
    names: &'a Names,
    /// The variables of the enclosing comprehensions, the innermost last.
    locals: Vec<(&'a str, Lowered)>,
    pub context: Context,
    /// `Some` once a name had no meaning. It holds an error for each such name that was not defined at all.
    pub unresolved: Option<Vec<ExprError>>,
}

/// Lowers one part of an expression. It may be called again, under other assumptions.
type Part<'p, 'a> = &'p dyn Fn(&mut Lowering<'a>) -> Attempt<Lowered>;

impl<'a> Lowering<'a> {
    pub fn new(names: &'a Names) -> Self {
        Self { names, locals: Vec::new(), context: Context::default(), unresolved: None }
    }

    pub fn lower_whole(&mut self, syntax: &Syntax<'a>) -> Attempt<Lowered> {
        let span = &syntax.span;
        let term = match self.lower(syntax) {
            Ok(single) if single.is_single() => after(&self.context.evaluated, single.to_term(span)?),
            Err(Halt::Undecided(_, list)) => {
                self.locals.clear();
                self.branch(&|this| this.lower(syntax), span)?.ok_or_else(|| Halt::not_known(&list))?
            }
            other => return other,
        };
        Lowered::of_term(term, span)
    }

    fn lower(&mut self, syntax: &Syntax<'a>) -> Attempt<Lowered> {
        let span = &syntax.span;
        self.context.count_steps(1, span)?;
        match &syntax.form {
            Form::Literal(value) => Ok(Lowered::Known(*value)),
            Form::Name(name) => Ok(self.resolve(name, span)),
            Form::Unary(operator, operand) => self.unary(*operator, operand, span),
            Form::Binary(operator @ (Binary::And | Binary::Or), left, right) => {
                self.logical(*operator, left, right, span)
            }
            Form::Binary(operator, left, right) => self.binary(*operator, left, right, span),
            Form::Chain { relations, operands } => self.chain(relations, operands, span),
            Form::Conditional { condition, then, otherwise } => self.conditional(condition, then, otherwise, span),
            Form::List(items) => self.sequence(SequenceKind::List, items, span),
            Form::Tuple(items) => self.sequence(SequenceKind::Tuple, items, span),
            Form::Comprehension { item, clauses, .. } => self.comprehension(item, clauses, span),
            Form::Call { function, arguments } => self.call(function, arguments, span),
            Form::Index { list, index } => self.index(list, index),
        }
    }

    fn at<'s>(&'s mut self, span: &'s Span) -> Operation<'s> {
        Operation { context: &mut self.context, span }
    }

    /// A name without a meaning stands for 1, so that lowering goes on and finds the other such names.
    fn resolve(&mut self, name: &str, span: &Span) -> Lowered {
        if let Some((_, local)) = self.locals.iter().rev().find(|(local, _)| *local == name) {
            return local.clone();
        }
        match self.names.resolve(name) {
            Resolved::Meaning(meaning) => return meaning,
            Resolved::Failed => _ = self.unresolved.get_or_insert_default(),
            Resolved::Unknown => self.note_unknown(name, span),
        }
        Lowered::Known(Value::Int(1))
    }

    fn note_unknown(&mut self, name: &str, span: &Span) {
        let errors = self.unresolved.get_or_insert_default();
        // A comprehension lowers the same text once for each item.
        if errors.len() < MAX_UNKNOWN_NAMES && errors.iter().all(|error| error.span != *span) {
            let help = did_you_mean(name, self.names.all());
            self.context.steps += self.names.all().count() * name.len().min(MAX_NAME_STEPS);
            errors.push(ExprError::new(span, format!("unknown name `{name}`")).help(help));
        }
    }

    fn unary(&mut self, operator: Unary, operand: &Syntax<'a>, span: &Span) -> Attempt<Lowered> {
        let operand = self.lower(operand)?;
        self.at(span).unary(operator, &operand)
    }

    fn binary(&mut self, operator: Binary, left: &Syntax<'a>, right: &Syntax<'a>, span: &Span) -> Attempt<Lowered> {
        let left = self.lower(left)?;
        let right = self.lower(right)?;
        self.at(span).binary(operator, &left, &right)
    }

    fn index(&mut self, list: &Syntax<'a>, index: &Syntax<'a>) -> Attempt<Lowered> {
        if let Form::Name(name) = list.form
            && self.names_a_buffer(name)
        {
            return self.stored(name, index);
        }
        let list = self.lower(list)?;
        let position = self.lower(index)?;
        self.at(&index.span).index(&list, &position)
    }

    fn names_a_buffer(&self, name: &str) -> bool {
        let is_local = self.locals.iter().any(|(local, _)| *local == name);
        self.names.sees_buffers && !is_local && matches!(self.names.resolve(name), Resolved::Unknown)
    }

    fn stored(&mut self, buffer: &str, index: &Syntax<'a>) -> Attempt<Lowered> {
        let position = match self.lower(index)? {
            Lowered::Known(value) => value.as_whole().and_then(|whole| u32::try_from(whole).ok()),
            _ => None,
        };
        let Some(position) = position else {
            let message = format!("`{buffer}` is no list; as a buffer, it takes a constant index from 0 up");
            return Err(Halt::mistake(&index.span, message));
        };
        Ok(Lowered::Varying(Term::variable(Variable::Stored(Stored::new(buffer, position)))))
    }

    fn sequence(&mut self, kind: SequenceKind, items: &[Syntax<'a>], span: &Span) -> Attempt<Lowered> {
        Lowered::sequence(kind, self.lower_each(items)?, span)
    }

    fn call(&mut self, function: &str, arguments: &[Syntax<'a>], span: &Span) -> Attempt<Lowered> {
        if let Some(quantifier) = functions::quantifier(function)
            && let [Syntax { form: Form::Comprehension { item, clauses, is_generator: true }, .. }] = arguments
        {
            let joined = self.quantify(quantifier, item, clauses)?;
            return self.context.evaluate(to_boolean(joined), span);
        }
        let arguments = self.lower_each(arguments)?;
        functions::call(function, &arguments, self.at(span))
    }

    fn lower_each(&mut self, items: &[Syntax<'a>]) -> Attempt<Vec<Lowered>> {
        items.iter().map(|item| self.lower(item)).collect()
    }

    fn truth(&mut self, syntax: &Syntax<'a>) -> Attempt<Term> {
        let operand = self.lower(syntax)?;
        self.at(&syntax.span).truth(&operand)
    }
}

// The constructs that skip a part.
impl<'a> Lowering<'a> {
    /// The term of a part that only some configurations reach, with its faults in it. `None` if it may be a list.
    fn branch(&mut self, part: Part<'_, 'a>, span: &Span) -> Attempt<Option<Term>> {
        let outer = std::mem::take(&mut self.context.evaluated);
        let locals = self.locals.len();
        let outcome = part(self);
        self.locals.truncate(locals);
        let evaluated = std::mem::replace(&mut self.context.evaluated, outer);
        let term = match outcome {
            Ok(lowered) => lowered.as_term().map(|term| after(&evaluated, term)),
            Err(Halt::Raised(fault, _)) => Some(Term::fault(fault)),
            Err(Halt::Undecided(condition, _)) => self.each_case(condition, part, span)?,
            Err(mistake) => return Err(mistake),
        };
        if let Some(term) = &term {
            check_size(term, span)?;
        }
        Ok(term)
    }

    /// As [`Self::branch`], for a part that is never a list.
    fn single_branch(&mut self, part: Part<'_, 'a>, span: &Span) -> Attempt<Term> {
        Ok(self.branch(part, span)?.expect("this part is a single value"))
    }

    fn each_case(&mut self, condition: Term, part: Part<'_, 'a>, span: &Span) -> Attempt<Option<Term>> {
        let mut case = |holds| {
            self.context.assume(&condition, holds);
            let term = self.branch(part, span);
            self.context.forget_last_assumption();
            term
        };
        let Some(then) = case(true)? else { return Ok(None) };
        let Some(otherwise) = case(false)? else { return Ok(None) };
        Ok(Some(condition.select(then, otherwise)))
    }

    /// Lowers `and` or `or`.
    fn logical(&mut self, operator: Binary, left: &Syntax<'a>, right: &Syntax<'a>, span: &Span) -> Attempt<Lowered> {
        let first = self.lower(left)?;
        let condition = self.at(&left.span).truth(&first)?;
        if self.context.known_truth(&condition).is_none()
            && let Some(second) = self.branch(&|this| this.lower(right), span)?
        {
            return self.context.evaluate(condition.binary(operator, second), span);
        }
        let goes_on = self.context.decide(condition, &left.span)? == (operator == Binary::And);
        if goes_on { self.lower(right) } else { Ok(first) }
    }

    fn conditional(
        &mut self,
        condition: &Syntax<'a>,
        then: &Syntax<'a>,
        otherwise: &Syntax<'a>,
        span: &Span,
    ) -> Attempt<Lowered> {
        let test = self.truth(condition)?;
        if self.context.known_truth(&test).is_none()
            && let Some(if_true) = self.branch(&|this| this.lower(then), span)?
            && let Some(if_false) = self.branch(&|this| this.lower(otherwise), span)?
        {
            return self.context.evaluate(test.select(if_true, if_false), span);
        }
        if self.context.decide(test, &condition.span)? { self.lower(then) } else { self.lower(otherwise) }
    }

    /// Lowers `a < b <= c` as `a < b and b <= c`.
    fn chain(&mut self, relations: &[Relation], operands: &[Syntax<'a>], span: &Span) -> Attempt<Lowered> {
        let mut holds = self.relation(relations[0], &operands[0], &operands[1])?;
        for (relation, pair) in relations[1..].iter().zip(operands[1..].windows(2)) {
            if holds.as_constant().is_some_and(|known| !known.is_true()) {
                break;
            }
            let next = |this: &mut Self| Lowered::of_term(this.relation(*relation, &pair[0], &pair[1])?, span);
            holds = holds.binary(Binary::And, self.single_branch(&next, span)?);
            check_size(&holds, span)?;
        }
        self.context.evaluate(holds, span)
    }

    fn relation(&mut self, relation: Relation, left: &Syntax<'a>, right: &Syntax<'a>) -> Attempt<Term> {
        let first = self.lower(left)?;
        let second = self.lower(right)?;
        let mut operation = self.at(&right.span);
        match relation {
            Relation::Compare(operator) => operation.compare(operator, &first, &second),
            Relation::In => operation.contains(&second, &first),
            Relation::NotIn => Ok(operation.contains(&second, &first)?.unary(Unary::Not)),
        }
    }
}

// Comprehensions.
impl<'a> Lowering<'a> {
    fn comprehension(&mut self, item: &Syntax<'a>, clauses: &[Clause<'a>], span: &Span) -> Attempt<Lowered> {
        let mut items = Vec::new();
        self.gather(item, clauses, &mut items)?;
        Lowered::sequence(SequenceKind::List, items, span)
    }

    /// Appends `item` to `items` for each choice of variables that `clauses` allow.
    fn gather(&mut self, item: &Syntax<'a>, clauses: &[Clause<'a>], items: &mut Vec<Lowered>) -> Attempt<()> {
        match clauses {
            [] => {
                items.push(self.lower(item)?);
                check_length(items.len() as u128, &item.span)?;
            }
            [Clause::If(condition), inner @ ..] => {
                let test = self.truth(condition)?;
                if self.context.decide(test, &condition.span)? {
                    self.gather(item, inner, items)?;
                }
            }
            [Clause::For { target, list }, inner @ ..] => {
                let lowered = self.lower(list)?;
                let outer = self.locals.len();
                for value in self.at(&list.span).items(&lowered)?.iter() {
                    self.assign(target, value, &list.span)?;
                    self.gather(item, inner, items)?;
                    self.locals.truncate(outer);
                }
            }
        }
        Ok(())
    }

    /// Joins the tests of a generator's items, each of which Python reaches only if the earlier ones decide nothing.
    fn quantify(&mut self, quantifier: Quantifier, item: &Syntax<'a>, clauses: &[Clause<'a>]) -> Attempt<Term> {
        let span = &item.span;
        let neutral = Term::constant(quantifier.neutral());
        let Some((clause, inner)) = clauses.split_first() else { return self.truth(item) };
        let rest = |this: &mut Self| Lowered::of_term(this.quantify(quantifier, item, inner)?, span);
        match clause {
            Clause::If(condition) => {
                let test = self.truth(condition)?;
                match self.context.known_truth(&test) {
                    Some(true) => self.quantify(quantifier, item, inner),
                    Some(false) => Ok(neutral),
                    None => Ok(test.select(self.single_branch(&rest, span)?, neutral)),
                }
            }
            Clause::For { target, list } => {
                let lowered = self.lower(list)?;
                let mut tests = Vec::new();
                for value in self.at(&list.span).items(&lowered)?.iter() {
                    let with_value = |this: &mut Self| this.assign(target, value, &list.span).and_then(|()| rest(this));
                    let test = self.single_branch(&with_value, span)?;
                    if test != neutral {
                        tests.push(test);
                    }
                }
                join(quantifier.operator(), tests, quantifier.neutral(), span)
            }
        }
    }

    fn assign(&mut self, target: &Target<'a>, value: &Lowered, span: &Span) -> Attempt<()> {
        match target {
            Target::Name(name) => self.locals.push((name, value.clone())),
            Target::Several(targets) => {
                let parts = self.at(span).items(value)?;
                if parts.len() != targets.len() {
                    let message = format!("an item has {} parts, and the `for` names {}", parts.len(), targets.len());
                    return Err(Halt::raised(Fault::Domain, span, message));
                }
                for (target, part) in targets.iter().zip(parts.iter()) {
                    self.assign(target, part, span)?;
                }
            }
        }
        Ok(())
    }
}

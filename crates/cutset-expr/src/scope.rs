//! The names that an expression may use, and the way in from an expression's text.

use crate::error::{ExprError, Span};
use crate::lower::{Definitions, Lowering};
use crate::lowered::{Lowered, known_value};
use crate::parser::parse;
use crate::term::Term;
use crate::unroll::Unroller;
use crate::value::Value;
use crate::variable::Attribute;

/// The names that an expression may use.
///
/// A method that fails gives no errors at all if the only fault is a name whose own definition failed.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    definitions: Definitions,
    sees_device: bool,
}

impl Scope {
    /// A `meaning` of `None` stands for a definition that failed. Using such a name gives no second error.
    pub fn define(&mut self, name: &str, meaning: Option<Lowered>) {
        self.definitions.insert(name.to_owned(), meaning);
    }

    /// A copy of this scope in which `name` means `term`.
    pub fn with(&self, name: &str, term: Term) -> Self {
        let mut scope = self.clone();
        scope.define(name, Some(Lowered::Scalar(term)));
        scope
    }

    /// Adds `device.local_memory` and the other attributes.
    pub fn with_device(self) -> Self {
        Self { sees_device: true, ..self }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    /// The meaning of `text`, which may be a list.
    pub fn lower(&self, text: &str) -> Result<Lowered, Vec<ExprError>> {
        self.lower_then(text, |lowered, _, _| Ok(lowered))
    }

    /// The meaning of `text`, which must be a single value.
    pub fn term(&self, text: &str) -> Result<Term, Vec<ExprError>> {
        self.lower_then(text, |lowered, _, span| lowered.to_term(span))
    }

    /// The values of `text`, which must be known at once. A single value is a list of one.
    pub fn values(&self, text: &str) -> Result<Vec<Value>, Vec<ExprError>> {
        self.lower_then(text, |lowered, unroller, span| match lowered {
            Lowered::Scalar(term) => Ok(vec![known_value(&term, span)?]),
            list => unroller.items(&list, span)?.iter().map(|item| known_value(&item.to_term(span)?, span)).collect(),
        })
    }

    fn lower_then<T>(
        &self,
        text: &str,
        convert: impl FnOnce(Lowered, &mut Unroller, &Span) -> Result<T, ExprError>,
    ) -> Result<T, Vec<ExprError>> {
        let syntax = parse(text).map_err(|error| vec![error])?;
        let attributes = if self.sees_device { &Attribute::NAMED[..] } else { &[] };
        let mut lowering = Lowering::new(&self.definitions, attributes);
        let lowered = lowering.lower_whole(&syntax);
        // Any other error may only follow from a name that has no meaning.
        if let Some(errors) = lowering.unresolved {
            return Err(errors);
        }
        lowered.and_then(|lowered| convert(lowered, &mut lowering.unroller, &syntax.span)).map_err(|error| vec![error])
    }
}

//! The names that an expression may use, and the way in from an expression's text.

use crate::error::ExprError;
use crate::halt::Attempt;
use crate::lower::Lowering;
use crate::lowered::Lowered;
use crate::names::{Names, Resolved};
use crate::parser::parse;
use crate::quota::Quota;
use crate::sequences::Operation;
use crate::term::Term;
use crate::value::Value;

/// Reading a text counts as one step for so many bytes.
const BYTES_PER_STEP: usize = 4;

/// The names that an expression may use. A clone is cheap: it shares the definitions so far, and the [`Quota`].
///
/// A method that fails gives no errors at all if the only fault is a name whose own definition failed.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    names: Names,
    quota: Quota,
}

impl Scope {
    /// An empty scope whose expressions draw on `quota`.
    pub fn within(quota: &Quota) -> Self {
        Self { names: Names::default(), quota: quota.clone() }
    }

    /// A `meaning` of `None` stands for a definition that failed. Using such a name gives no second error.
    pub fn define(&mut self, name: &str, meaning: Option<Lowered>) {
        self.names.define(name, meaning);
    }

    /// A copy of this scope in which `name` means `term`.
    pub fn with(&self, name: &str, term: Term) -> Self {
        let mut scope = self.clone();
        scope.define(name, Some(term.into()));
        scope
    }

    /// As [`Self::with`], unless `name` has a meaning already.
    pub fn with_default(&self, name: &str, term: Term) -> Self {
        if self.contains(name) { self.clone() } else { self.with(name, term) }
    }

    /// Adds `device.local_memory` and the other attributes.
    pub fn with_device(mut self) -> Self {
        self.names.sees_device = true;
        self
    }

    /// Lets `count[0]` stand for a number in a buffer, if `count` has no other meaning.
    pub fn with_buffers(mut self) -> Self {
        self.names.sees_buffers = true;
        self
    }

    /// `new_base`, with the definitions that were added to a clone of `old_base` to make this scope.
    pub fn rebased(&self, old_base: &Self, new_base: &Self) -> Self {
        Self { names: self.names.rebased(&old_base.names, &new_base.names), quota: self.quota.clone() }
    }

    pub fn contains(&self, name: &str) -> bool {
        !matches!(self.names.resolve(name), Resolved::Unknown)
    }

    /// The meaning of `text`, which may be a list.
    pub fn lower(&self, text: &str) -> Result<Lowered, Vec<ExprError>> {
        self.lower_then(text, |lowered, _| Ok(lowered), Lowered::size)
    }

    /// The meaning of `text`, which must be a single value.
    pub fn term(&self, text: &str) -> Result<Term, Vec<ExprError>> {
        self.lower_then(text, |lowered, whole| lowered.to_term(whole.span), |term| term.size() as usize)
    }

    /// The values of `text`, which must be known at once. A single value is a list of one.
    pub fn values(&self, text: &str) -> Result<Vec<Value>, Vec<ExprError>> {
        self.lower_then(text, values_of, Vec::len)
    }

    /// Lowers `text` and converts its meaning. The work and the `size` of the result are taken from the quota.
    fn lower_then<T>(
        &self,
        text: &str,
        convert: impl FnOnce(Lowered, Operation) -> Attempt<T>,
        size: impl FnOnce(&T) -> usize,
    ) -> Result<T, Vec<ExprError>> {
        let past_the_quota = |message: String| vec![ExprError::new(&(0..text.len()), message)];
        self.quota.take_steps(text.len() / BYTES_PER_STEP).map_err(past_the_quota)?;
        let syntax = parse(text).map_err(|error| vec![error])?;
        let mut lowering = Lowering::new(&self.names);
        let lowered = lowering.lower_whole(&syntax);
        let whole = Operation { context: &mut lowering.context, span: &syntax.span };
        let converted = lowered.and_then(|lowered| convert(lowered, whole));
        self.quota.take_steps(lowering.context.steps).map_err(past_the_quota)?;
        // Any other error may only follow from a name that has no meaning.
        if let Some(errors) = lowering.unresolved {
            return Err(errors);
        }
        let converted = converted.map_err(|halt| vec![halt.into()])?;
        self.quota.hold(size(&converted)).map_err(past_the_quota)?;
        Ok(converted)
    }
}

fn values_of(lowered: Lowered, mut whole: Operation) -> Attempt<Vec<Value>> {
    if lowered.is_single() {
        return Ok(vec![lowered.to_value(whole.span)?]);
    }
    whole.items(&lowered)?.iter().map(|item| item.to_value(whole.span)).collect()
}

//! The user's questions about a space, read in the terms of one kernel.

use cutset_expr::{ExprError, Term, Value};
use cutset_model::diagnostic::{Diagnostic, Diagnostics, unknown};
use cutset_model::kernel::Kernel;

use crate::options::{Extreme, PruneOptions};

#[derive(Default)]
pub struct Question<'a> {
    /// The extreme that is asked for, with its parsed expression.
    pub extreme: Option<(&'a Extreme, Term)>,
    /// The configuration to explain: for each parameter, its value if one is given.
    pub why: Option<Vec<Option<Value>>>,
}

impl<'a> Question<'a> {
    /// Fails if the options use a name that this kernel lacks.
    pub fn read(options: &'a PruneOptions, kernel: &Kernel) -> Result<Self, Diagnostics> {
        let mut question = Self::default();
        if let Some(extreme) = &options.extreme {
            question.extreme = Some((extreme, read_expression(extreme.expression(), kernel)?));
        }
        if let Some(pairs) = &options.why {
            question.why = Some(read_configuration(pairs, kernel)?);
        }
        Ok(question)
    }
}

fn read_expression(text: &str, kernel: &Kernel) -> Result<Term, Diagnostics> {
    let mistake = |error: ExprError| Diagnostic::error(format!("in `{text}`: {error}")).help(error.help);
    kernel.scope.term(text).map_err(|errors| Diagnostics(errors.into_iter().map(mistake).collect()))
}

fn read_configuration(pairs: &[(String, String)], kernel: &Kernel) -> Result<Vec<Option<Value>>, Diagnostics> {
    let names = || kernel.parameters.iter().map(|parameter| parameter.name.as_str());
    let mut given = vec![None; kernel.parameters.len()];
    for (name, text) in pairs {
        let name = name.trim();
        let at = names().position(|known| known == name).ok_or_else(|| unknown("parameter", name, names()))?;
        let parameter = &kernel.parameters[at];
        let value = Value::from_bare(text);
        if parameter.values.iter().all(|own| own.compare(value).is_none()) {
            return Err(format!("--why: `{value}` is not the kind of value that `{name}` has").into());
        }
        if given[at].is_some() {
            return Err(format!("--why gives `{name}` twice").into());
        }
        // The parameter's own spelling is kept, such as 2.0 for 2.
        let listed = parameter.position(value).map(|position| parameter.values[position as usize]);
        given[at] = Some(listed.unwrap_or(value));
    }
    Ok(given)
}

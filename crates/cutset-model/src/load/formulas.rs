//! Formulas for the contents of buffers, and the model's `[formulas]` that they share.

use super::definitions::{self, Definition};
use crate::document::Node;
use crate::expr::{Scope, Term, Variable};
use crate::reader::Reader;

/// The variables that give way to a constant of the same name.
const COORDINATES: [(&str, Variable); 3] = [("x", Variable::Column), ("y", Variable::Row), ("lane", Variable::Lane)];

pub(super) struct Formulas<'a> {
    pub node: Option<&'a Node>,
    definitions: Vec<Definition<'a>>,
}

impl<'a> Formulas<'a> {
    pub fn read(reader: &Reader, node: Option<&'a Node>) -> Self {
        Self { node, definitions: definitions::in_dependency_order(reader, node) }
    }

    /// The formula at `node`, which sees a position in the buffer, the constants and the named formulas.
    pub fn term(&self, reader: &Reader, node: &Node, constants: &Scope) -> Option<Term> {
        reader.spend(&node.span, self.definitions.len())?;
        let mut scope = constants.with("i", Term::variable(Variable::Element));
        scope.define("frame", Some(Term::variable(Variable::Frame).into()));
        for (name, variable) in COORDINATES {
            if !constants.contains(name) {
                scope.define(name, Some(Term::variable(variable).into()));
            }
        }
        for definition in &self.definitions {
            let is_new = definitions::check_new(reader, definition.entry, &scope);
            let meaning = if is_new { definition.meaning(reader, &scope) } else { None };
            scope.define(&definition.entry.key, meaning);
        }
        reader.term(node, &scope)
    }
}

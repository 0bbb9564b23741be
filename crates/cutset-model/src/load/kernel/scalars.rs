//! The `value` of an argument that is passed by value: a number, a vector or a struct.

use crate::data::{Element, Field, Type};
use crate::document::{Content, Node};
use crate::expr::{Scope, Term, Value};
use crate::reader::{Reader, all};

/// Reads values as terms: one for each number in the order of their declarations.
pub(super) struct ValueReader<'a> {
    pub reader: &'a Reader,
    pub scope: &'a Scope,
}

impl ValueReader<'_> {
    /// A number or a vector may have one term for all its lanes.
    pub fn read(&self, node: &Node, element: &Type) -> Option<Vec<Term>> {
        match element {
            Type::Plain(plain) => self.lanes(node, *plain),
            Type::Struct(_) => {
                self.reader.hold(&node.span, element.numbers())?;
                self.array(node, element, &[])
            }
        }
    }

    fn lanes(&self, node: &Node, element: Element) -> Option<Vec<Term>> {
        let reader = self.reader;
        let term = |lane: &Node| match lane.as_non_finite() {
            Some(float) => Some(Term::constant(Value::Float(float))),
            None => reader.term(lane, self.scope),
        };
        let lanes = all(node.one_or_many().iter().map(term))?;
        if ![1, element.lanes].contains(&lanes.len()) {
            return reader.error(&node.span, format!("{element} takes {} values, not {}", element.lanes, lanes.len()));
        }
        let known: Vec<_> = lanes.iter().filter_map(Term::as_constant).collect();
        reader.accept(&node.span, element.encode(&known))?;
        Some(lanes)
    }

    /// What is no list stands for every item of an array.
    fn array(&self, node: &Node, element: &Type, shape: &[usize]) -> Option<Vec<Term>> {
        let count = shape.iter().product::<usize>() * element.numbers();
        if let Some(listed) = self.constant_list(node, element, count) {
            return listed;
        }
        let Some((&extent, inner)) = shape.split_first() else { return self.one(node, element) };
        match &node.content {
            Content::Array(items) if items.len() == extent => {
                Some(all(items.iter().map(|item| self.array(item, element, inner)))?.concat())
            }
            Content::Array(items) => {
                self.reader.error(&node.span, format!("expected {extent} values, not {}", items.len()))
            }
            _ => Some(vec![self.array(node, element, inner)?; extent].concat()),
        }
    }

    /// The numbers of an expression such as `[k / 8 for k in range(8)]`. `None` if `node` is no such list.
    fn constant_list(&self, node: &Node, element: &Type, count: usize) -> Option<Option<Vec<Term>>> {
        let plain = element.as_plain()?;
        let values = self.scope.values(node.as_str()?).ok().filter(|values| values.len() > 1)?;
        if values.len() != count {
            return Some(self.reader.error(&node.span, format!("expected {count} values, not {}", values.len())));
        }
        let fitting = |value| self.reader.accept(&node.span, plain.encode(&[value])).map(|_| Term::constant(value));
        Some(values.into_iter().map(fitting).collect())
    }

    fn one(&self, node: &Node, element: &Type) -> Option<Vec<Term>> {
        let fields = match element {
            Type::Plain(plain) => {
                return Some(self.lanes(node, *plain)?.into_iter().cycle().take(plain.lanes).collect());
            }
            Type::Struct(own) => &own.fields,
        };
        let of_field = |node: Option<&Node>, field: &Field| self.array(node?, &field.element, &field.shape);
        let terms = if node.as_scalar().is_some() {
            all(fields.iter().map(|field| of_field(Some(node), field)))
        } else {
            let table = self.reader.table(node)?;
            all(fields.iter().map(|field| of_field(table.require(&field.name), field)))
        };
        Some(terms?.concat())
    }
}

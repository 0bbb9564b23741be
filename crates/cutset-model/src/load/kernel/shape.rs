//! An argument's `shape`.

use crate::data::{Layout, Type};
use crate::document::Node;
use crate::expr::{Binary, Scope, Term, Value, Variable};
use crate::load::limits::{MAX_BUFFER_BYTES, MAX_DIMENSIONS, MAX_SIZES_OF_A_SUM};
use crate::reader::{Reader, all};
use crate::space::{Parameter, evaluate};

pub(super) struct Shape<'a> {
    pub node: &'a Node,
    extents: Vec<Term>,
}

impl<'a> Shape<'a> {
    pub fn read(reader: &Reader, node: &'a Node, scope: &Scope) -> Option<Self> {
        let items = reader.up_to(node.one_or_many(), MAX_DIMENSIONS, "dimensions")?;
        Some(Self { node, extents: all(items.iter().map(|extent| reader.term(extent, scope)))? })
    }

    pub fn elements(self) -> Term {
        Term::fold(Binary::Multiply, self.extents, Value::Int(1))
    }

    /// The extents of a buffer that tasks share, which must be the same in every configuration.
    pub fn fixed(&self, reader: &Reader, element: &Type) -> Option<Vec<u64>> {
        let extent = |(node, term): (&Node, &Term)| match term.as_constant() {
            Some(value) => reader.at_least(node, value, 1),
            None => {
                let help = "only a scratch buffer, and an output with compare = \"sum\", may change size with the configuration";
                reader.advise(&node.span, "this size depends on a parameter or on the device", help)
            }
        };
        let shape = all(self.node.one_or_many().iter().zip(&self.extents).map(extent))?;
        let layout = Layout::new(element.clone(), shape);
        if layout.bytes() > MAX_BUFFER_BYTES {
            return reader
                .error(&self.node.span, format!("this buffer is past the limit of {} TiB", MAX_BUFFER_BYTES >> 40));
        }
        Some(layout.shape)
    }

    /// The shape with each extent at the largest that any values of the parameters give it.
    pub fn at_its_largest(self, reader: &Reader, parameters: &[Parameter]) -> Option<Self> {
        let nodes = self.node.one_or_many().iter();
        let extents = nodes.zip(&self.extents).map(|(node, extent)| largest(reader, node, extent, parameters));
        Some(Self { node: self.node, extents: all(extents)? })
    }
}

/// `term` itself if no values give it one, so that the caller reports that.
fn largest(reader: &Reader, node: &Node, term: &Term, parameters: &[Parameter]) -> Option<Term> {
    let read: Vec<_> = (0..parameters.len()).filter(|position| term.reads(Variable::Parameter(*position))).collect();
    let combinations = read.iter().fold(1usize, |count, own| count.saturating_mul(parameters[*own].values.len()));
    if combinations > MAX_SIZES_OF_A_SUM {
        let message = format!("this size depends on more than {MAX_SIZES_OF_A_SUM} combinations of values");
        return reader.advise(&node.span, message, "write the largest size here");
    }
    reader.spend(&node.span, combinations * term.size() as usize)?;

    let mut values: Vec<_> = parameters.iter().map(|parameter| parameter.values[0]).collect();
    let mut largest = None;
    for mut combination in 0..combinations {
        for &position in &read {
            let own = &parameters[position].values;
            values[position] = own[combination % own.len()];
            combination /= own.len();
        }
        largest = largest.max(evaluate(term, &values).ok().and_then(Value::as_whole));
    }
    Some(largest.map_or_else(|| term.clone(), |size| Term::constant(Value::Int(size))))
}

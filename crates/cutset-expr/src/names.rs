//! The table of names that an expression can use.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::lowered::Lowered;
use crate::term::Term;
use crate::variable::{Attribute, Variable};

/// Layers of definitions, of which a later one hides an earlier one. A clone shares the layers.
#[derive(Debug, Clone, Default)]
pub(crate) struct Names {
    layers: Vec<Arc<Layer>>,
    pub sees_device: bool,
    /// Whether a name that has an index and no meaning stands for a buffer.
    pub sees_buffers: bool,
}

/// What each name means. `None` stands for a definition that failed.
type Layer = IndexMap<String, Option<Lowered>>;

pub(crate) enum Resolved {
    Meaning(Lowered),
    /// Its definition has a mistake, which has been reported.
    Failed,
    Unknown,
}

impl Names {
    pub fn define(&mut self, name: &str, meaning: Option<Lowered>) {
        match self.layers.last_mut().and_then(Arc::get_mut) {
            Some(unshared) => _ = unshared.insert(name.to_owned(), meaning),
            None => self.layers.push(Arc::new(Layer::from([(name.to_owned(), meaning)]))),
        }
    }

    /// The layers that were added to `old_base` to make these, laid over `new_base`.
    pub fn rebased(&self, old_base: &Self, new_base: &Self) -> Self {
        let added = &self.layers[old_base.layers.len()..];
        Self { layers: [&new_base.layers, added].concat(), ..*self }
    }

    pub fn resolve(&self, name: &str) -> Resolved {
        if let Some((_, attribute)) = self.attributes().iter().find(|(known, _)| *known == name) {
            return Resolved::Meaning(Lowered::Varying(Term::variable(Variable::Device(*attribute))));
        }
        match self.layers.iter().rev().find_map(|layer| layer.get(name)) {
            Some(Some(meaning)) => Resolved::Meaning(meaning.clone()),
            Some(None) => Resolved::Failed,
            None => Resolved::Unknown,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        let defined = self.layers.iter().flat_map(|layer| layer.keys()).map(String::as_str);
        defined.chain(self.attributes().iter().map(|(name, _)| *name))
    }

    fn attributes(&self) -> &[(&'static str, Attribute)] {
        if self.sees_device { &Attribute::NAMED } else { &[] }
    }
}

//! Tries every candidate, in order.

use cutset_model::space::Configuration;

use super::interface::{History, Strategy};
use crate::candidates::Candidates;

pub(super) struct Exhaustive<'a> {
    rest: Box<dyn Iterator<Item = Configuration> + 'a>,
}

impl<'a> Exhaustive<'a> {
    pub fn new(candidates: &'a Candidates) -> Self {
        Self { rest: candidates.iter() }
    }
}

impl Strategy for Exhaustive<'_> {
    fn propose(&mut self, history: &History) -> Option<Configuration> {
        self.rest.find(|next| !history.taken.contains(next))
    }
}

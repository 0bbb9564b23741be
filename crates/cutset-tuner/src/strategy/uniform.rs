//! Draws candidates at random, each with the same chance and none twice.

use cutset_model::space::Configuration;
use rand::seq::SliceRandom;

use super::interface::{History, Strategy};
use crate::candidates::{Candidates, Random};

pub(super) struct Uniform<'a> {
    candidates: &'a Candidates,
    random: Random,
    /// Once most draws would be repeats, this holds the candidates that are left, shuffled.
    rest: Option<Vec<Configuration>>,
}

impl<'a> Uniform<'a> {
    pub fn new(candidates: &'a Candidates, random: Random) -> Self {
        Self { candidates, random, rest: None }
    }

    fn draw(&mut self, history: &History) -> Option<Configuration> {
        let tried = (history.trials.len() + history.pending.len()) as u64;
        if 2 * tried <= self.candidates.count().saturating_sub(1) {
            return self.candidates.sample(&mut self.random);
        }
        let rest = self.rest.get_or_insert_with(|| {
            let mut rest: Vec<_> = self.candidates.iter().filter(|next| !history.taken.contains(next)).collect();
            rest.shuffle(&mut self.random);
            rest
        });
        rest.pop()
    }
}

impl Strategy for Uniform<'_> {
    fn propose(&mut self, history: &History) -> Option<Configuration> {
        loop {
            let drawn = self.draw(history)?;
            if !history.taken.contains(&drawn) {
                return Some(drawn);
            }
        }
    }
}

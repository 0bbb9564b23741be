//! A steady-state genetic algorithm, whose children are always candidates.

use cutset_model::space::Configuration;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::simple::Uniform;
use super::{History, Strategy, ranks};
use crate::candidates::{Candidates, Random};

/// The best so many trials breed. The first so many are random.
const POPULATION: usize = 16;
const MUTATION_RATE: f64 = 0.3;
const LEAPS: usize = 20;
const MAX_TRIES: usize = 50;

pub(super) struct Evolution<'a> {
    candidates: &'a Candidates,
    uniform: Uniform<'a>,
    random: Random,
}

impl<'a> Evolution<'a> {
    pub fn new(candidates: &'a Candidates, mut random: Random) -> Self {
        Self { candidates, uniform: Uniform::new(candidates, Random::from_rng(&mut random)), random }
    }

    fn breed(&mut self, history: &History) -> Option<Configuration> {
        let Self { candidates, random, .. } = self;
        let order = ranks::best_first(&ranks::blend(&ranks::by_objective(history.costs), random));
        (0..MAX_TRIES).find_map(|_| {
            // The better of two, drawn at random.
            let mut parent = || {
                &history.trials[order[random.random_range(0..POPULATION).min(random.random_range(0..POPULATION))]]
                    .configuration
            };
            let (mother, father) = (parent(), parent());
            let child = Configuration(
                mother.0.iter().zip(&father.0).map(|(a, b)| if random.random() { *a } else { *b }).collect(),
            );
            if candidates.contains(&child) && !history.taken.contains(&child) && !random.random_bool(MUTATION_RATE) {
                return Some(child);
            }
            // This also mends a child that breaks a constraint.
            let mut mutants = candidates.neighbours(&child, LEAPS, random);
            mutants.retain(|mutant| !history.taken.contains(mutant));
            mutants.choose(random).cloned()
        })
    }
}

impl Strategy for Evolution<'_> {
    fn propose(&mut self, history: &History) -> Option<Configuration> {
        (history.trials.len() >= POPULATION)
            .then(|| self.breed(history))
            .flatten()
            .or_else(|| self.uniform.propose(history))
    }
}

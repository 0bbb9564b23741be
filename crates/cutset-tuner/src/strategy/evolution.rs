//! A steady-state genetic algorithm, whose children are always candidates.

use cutset_model::space::Configuration;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::interface::{History, Strategy, StrategySetup};
use super::ranks;
use super::uniform::Uniform;
use crate::candidates::{Candidates, Random};

/// The best so many trials breed. The first so many are random.
const POPULATION: usize = 16;
const MUTATION_RATE: f64 = 0.3;
/// A mutation also considers so many random changes of two parameters.
const DOUBLE_CHANGES: usize = 20;
/// After so many children that were taken or infeasible, a random candidate is proposed.
const MAX_TRIES: usize = 50;

pub(super) struct Evolution<'a> {
    candidates: &'a Candidates,
    uniform: Uniform<'a>,
    random: Random,
}

impl<'a> Evolution<'a> {
    pub fn new(setup: &StrategySetup<'a>) -> Self {
        let mut random = setup.random();
        let uniform = Uniform::new(setup.candidates, Random::from_rng(&mut random));
        Self { candidates: setup.candidates, uniform, random }
    }

    fn breed(&mut self, history: &History) -> Option<Configuration> {
        let scores = ranks::blend(&ranks::by_objective(history.costs), &mut self.random);
        let best_first = ranks::best_first(&scores);
        for _ in 0..MAX_TRIES {
            let mother = &history.trials[best_first[self.tournament()]].configuration;
            let father = &history.trials[best_first[self.tournament()]].configuration;
            let child = self.cross(mother, father);
            let is_usable = self.candidates.contains(&child) && !history.taken.contains(&child);
            if is_usable && !self.random.random_bool(MUTATION_RATE) {
                return Some(child);
            }
            if let Some(mutant) = self.mutate(&child, history) {
                return Some(mutant);
            }
        }
        None
    }

    /// Returns the better of two ranks in the population, drawn at random.
    fn tournament(&mut self) -> usize {
        let first = self.random.random_range(0..POPULATION);
        let second = self.random.random_range(0..POPULATION);
        first.min(second)
    }

    /// Takes each parameter from either parent.
    fn cross(&mut self, mother: &Configuration, father: &Configuration) -> Configuration {
        let mut child = mother.clone();
        for (position, fathers) in child.0.iter_mut().zip(&father.0) {
            let keeps_mothers: bool = self.random.random();
            if !keeps_mothers {
                *position = *fathers;
            }
        }
        child
    }

    /// Returns an untaken neighbour. That also mends a child which breaks a constraint.
    fn mutate(&mut self, child: &Configuration, history: &History) -> Option<Configuration> {
        let mut mutants = self.candidates.neighbours(child, DOUBLE_CHANGES, &mut self.random);
        mutants.retain(|mutant| !history.taken.contains(mutant));
        mutants.choose(&mut self.random).cloned()
    }
}

impl Strategy for Evolution<'_> {
    fn propose(&mut self, history: &History) -> Option<Configuration> {
        if history.trials.len() >= POPULATION
            && let Some(child) = self.breed(history)
        {
            return Some(child);
        }
        self.uniform.propose(history)
    }
}

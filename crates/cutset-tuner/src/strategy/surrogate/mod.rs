//! Bayesian optimisation: a Gaussian process learns the normal scores of the trials, and the next trial is the
//! candidate with the highest expected improvement (Jones, Schonlau and Welch, 1998).
//!
//! Only a pool of candidates is scored: the neighbours of the best trials, the most promising of the last pool with
//! their neighbours, and a random sample. So the size of the space does not matter.

mod algebra;
mod covariance;
mod features;
mod lore;
mod process;

use covariance::Covariance;
use cutset_model::space::Configuration;
use features::Axes;
use lore::Lore;
use process::Process;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::simple::Uniform;
use super::{History, Precedent, Strategy, ranks};
use crate::candidates::{Candidates, Random};

/// So many results come before the first fit. Precedents stand in for some.
const FIRST_TRIALS: usize = 5;
const FIRST_TRIALS_WITH_PRECEDENTS: usize = 3;
/// The process learns from at most so many trials, since its cost grows with their cube.
const MAX_ROWS: usize = 256;
const FIRST_FIT_STEPS: usize = 16;
const LATER_FIT_STEPS: usize = 6;

const SAMPLED: usize = 1000;
const CARRIED_OVER: usize = 300;
/// The pool has the neighbours of so many of the best trials, and of the most promising candidates.
const CENTRES: usize = 8;
const LEAPS: usize = 60;

pub(super) struct Surrogate<'a> {
    candidates: &'a Candidates,
    uniform: Uniform<'a>,
    random: Random,
    axes: Axes,
    lore: Option<Lore>,
    covariance: Covariance,
    process: Process,
    /// How many trials there were at the last fit.
    fitted: Option<usize>,
}

impl<'a> Surrogate<'a> {
    pub fn new(candidates: &'a Candidates, precedents: &[Precedent], mut random: Random) -> Self {
        let axes = Axes::new(candidates.index.space());
        let lore = Lore::new(precedents, &axes, &mut random);
        let covariance = lore.as_ref().map_or_else(|| Covariance::new(axes.count()), |lore| lore.covariance.clone());
        let (uniform, process) =
            (Uniform::new(candidates, Random::from_rng(&mut random)), Process::new(covariance.clone()));
        Self { candidates, uniform, random, axes, lore, covariance, process, fitted: None }
    }

    /// Fits the covariance again, and starts a new process and pool.
    fn refit(&mut self, history: &History, objectives: &[Vec<f32>], scores: &[f32]) {
        let kept = representatives(objectives, &mut self.random);
        let points: Vec<_> = kept.iter().map(|at| self.axes.point(&history.trials[*at].configuration)).collect();
        let results: Vec<_> = objectives.iter().map(|scores| kept.iter().map(|at| scores[*at]).collect()).collect();
        let steps = if self.fitted.is_none() { FIRST_FIT_STEPS } else { LATER_FIT_STEPS };
        self.covariance.fit(&points.iter().collect::<Vec<_>>(), &results, steps);
        let promising =
            std::mem::replace(&mut self.process, Process::new(self.covariance.clone())).most_promising(CARRIED_OVER);
        self.fitted = Some(history.trials.len());

        let learnt = kept.iter().map(|at| &history.trials[*at].configuration).chain(history.pending);
        learnt.for_each(|configuration| self.process.add_row(self.describe(configuration.clone())));
        let best = ranks::best_first(scores).into_iter().take(CENTRES).map(|at| &history.trials[at].configuration);
        best.chain(promising.iter().take(CENTRES)).for_each(|centre| self.pool_around(centre, history));
        let favourites = self.lore.iter().flat_map(|lore| &lore.favourites).take(CARRIED_OVER);
        let mut others: Vec<_> =
            favourites.filter(|favourite| self.candidates.contains(favourite)).cloned().chain(promising).collect();

        match self.candidates.count() {
            count if count <= SAMPLED as u64 => others.extend(self.candidates.iter()),
            _ => others.extend((0..SAMPLED).filter_map(|_| self.candidates.sample(&mut self.random))),
        }
        self.pool(others, history);
    }

    fn pool_around(&mut self, centre: &Configuration, history: &History) {
        let mut neighbours = self.candidates.neighbours(centre, LEAPS, &mut self.random);
        if neighbours.len() > CARRIED_OVER {
            neighbours.shuffle(&mut self.random);
            neighbours.truncate(CARRIED_OVER);
        }
        self.pool(neighbours, history);
    }

    fn pool(&mut self, configurations: Vec<Configuration>, history: &History) {
        for configuration in configurations {
            if !history.taken.contains(&configuration) && !self.process.has_candidate(&configuration) {
                self.process.add_candidate(self.describe(configuration));
            }
        }
    }

    fn describe(&self, configuration: Configuration) -> process::Entry {
        let point = self.axes.point(&configuration);
        process::Entry { hint: self.lore.as_ref().map_or(0.0, |lore| lore.score(&point)), point, configuration }
    }
}

impl Strategy for Surrogate<'_> {
    fn propose(&mut self, history: &History) -> Option<Configuration> {
        let count = history.trials.len();
        let favourite = |lore: &Lore| {
            lore.favourites.iter().find(|own| self.candidates.contains(own) && !history.taken.contains(own)).cloned()
        };
        let first = if self.lore.is_some() { FIRST_TRIALS_WITH_PRECEDENTS } else { FIRST_TRIALS };
        if count < first || history.costs.iter().all(Option::is_none) {
            // Random trials in between show whether the precedents hold.
            let is_its_turn = history.taken.len().is_multiple_of(2) || history.taken.len() < 2;
            return self
                .lore
                .as_ref()
                .filter(|_| is_its_turn)
                .and_then(favourite)
                .or_else(|| self.uniform.propose(history));
        }
        let objectives = ranks::by_objective(history.costs);
        let scores = ranks::blend(&objectives, &mut self.random);
        if self.fitted.is_none_or(|fitted| count >= fitted + (fitted / 8).clamp(4, 32)) {
            self.refit(history, &objectives, &scores);
        }
        let leader = &history.trials[ranks::best_first(&scores)[0]].configuration;
        if self.process.is_new_leader(leader) {
            self.pool_around(leader, history);
        }
        let known = history.trials.iter().map(|trial| &trial.configuration).zip(scores).collect();
        let next = self.process.take_best(&known).or_else(|| self.uniform.propose(history))?;
        self.process.add_row(self.describe(next.clone()));
        Some(next)
    }
}

/// The trials to learn from. Of too many: the best in each objective, the latest, and others at random.
fn representatives(objectives: &[Vec<f32>], random: &mut Random) -> Vec<usize> {
    let mut others: Vec<_> = (0..objectives[0].len()).collect();
    if others.len() <= MAX_ROWS {
        return others;
    }
    let best = objectives
        .iter()
        .flat_map(|scores| ranks::best_first(scores).into_iter().take(MAX_ROWS / 2 / objectives.len()));
    let latest = others.split_off(others.len() - MAX_ROWS / 4);
    others.shuffle(random);
    best.chain(latest).chain(others).collect::<indexmap::IndexSet<_>>().into_iter().take(MAX_ROWS).collect()
}

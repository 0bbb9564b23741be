//! Bayesian optimisation: a Gaussian process learns the normal scores of the trials, and the next trial is the
//! candidate with the highest expected improvement (Jones, Schonlau and Welch, 1998).
//!
//! Only a pool of candidates is scored: the neighbours of the best trials, the most promising of the last pool with
//! their neighbours, and a random sample. So the size of the space does not matter.

mod algebra;
mod covariance;
mod features;
mod habits;
mod hope;
mod process;
mod training;
mod transfer;

use cutset_model::space::Configuration;
use cutset_model::stop::Stop;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use self::covariance::Covariance;
use self::features::Axes;
use self::habits::Habits;
pub(crate) use self::hope::hope;
use self::process::{Entry, Process, Values};
use self::training::{FIRST_FIT_STEPS, LATER_FIT_STEPS, representatives};
use self::transfer::TransferModel;
use super::interface::{History, Strategy, StrategySetup};
use super::ranks;
use super::uniform::Uniform;
use crate::candidates::{Candidates, Random};

/// So many results come before the first fit. Precedents stand in for some.
const FIRST_TRIALS: usize = 5;
const FIRST_TRIALS_WITH_PRECEDENTS: usize = 3;
/// Each of those trials is the likeliest of so many random candidates, by habit.
const OPENING_DRAWS: usize = 12;
/// Precedents with so many trials halve the weight of habits.
const TRIALS_WORTH_A_HABIT: f32 = 25.0;

/// A new pool has so many random candidates.
const SAMPLED: usize = 1000;
/// A new pool has at most so many from each other source.
const CARRIED_OVER: usize = 300;
/// The pool has the neighbours of so many of the best trials, and of as many of the most promising candidates.
const CENTRES: usize = 8;
/// Among a centre's neighbours are so many random changes of two parameters.
const DOUBLE_CHANGES: usize = 60;

pub(super) struct Surrogate<'a> {
    candidates: &'a Candidates,
    stop: &'a Stop,
    uniform: Uniform<'a>,
    random: Random,
    axes: Axes,
    habits: Habits,
    transfer: Option<TransferModel>,
    covariance: Covariance,
    process: Process,
    trials_at_last_fit: Option<usize>,
}

impl Strategy for Surrogate<'_> {
    fn propose(&mut self, history: &History) -> Option<Configuration> {
        if !self.has_enough_to_learn_from(history) {
            return self.opening(history);
        }
        let scores = self.learn(history);
        if self.stop.is_due() {
            return None;
        }
        let best = self.process.take_best(&scores, &log_durations(history));
        let next = best.or_else(|| self.uniform.propose(history))?;
        self.process.add_row(self.entry(next.clone()));
        Some(next)
    }
}

/// Returns how much longer than usual each trial took, if that is known and matters.
fn log_durations<'h>(history: &History<'h>) -> Values<'h> {
    let known = history.trials.iter().zip(history.durations).filter(|(_, duration)| **duration > 0.0);
    let mut logarithms: Values = known.map(|(trial, duration)| (&trial.configuration, duration.ln() as f32)).collect();
    let mean = logarithms.values().sum::<f32>() / logarithms.len() as f32;
    for logarithm in logarithms.values_mut() {
        *logarithm -= mean;
    }
    logarithms
}

impl<'a> Surrogate<'a> {
    pub fn new(setup: &StrategySetup<'a>) -> Self {
        let &StrategySetup { candidates, precedents, stop, .. } = setup;
        let mut random = setup.random();
        let axes = Axes::new(candidates.index.space());
        let transfer = TransferModel::fit(precedents, &axes, &mut random, stop);
        let covariance = match &transfer {
            Some(transfer) => transfer.covariance.clone(),
            None => Covariance::new(axes.count()),
        };
        let uniform = Uniform::new(candidates, Random::from_rng(&mut random));
        let process = Process::new(covariance.clone());
        let habits = Habits::new(candidates.index.space());
        Self {
            candidates,
            stop,
            uniform,
            random,
            axes,
            habits,
            transfer,
            covariance,
            process,
            trials_at_last_fit: None,
        }
    }

    /// Returns by how much a candidate's score may pass the best, if it is so many deviations above its mean.
    fn excess_over_the_best(&mut self, history: &History, deviations: f32) -> Option<f32> {
        let scores = self.has_enough_to_learn_from(history).then(|| self.learn(history))?;
        self.process.highest_excess(&scores, deviations)
    }

    /// Brings the process and its pool up to date, and returns the trials' scores.
    fn learn<'h>(&mut self, history: &History<'h>) -> Values<'h> {
        let objectives = ranks::by_objective(history.costs);
        let scores = ranks::blend(&objectives, &mut self.random);
        if self.is_due_for_a_fit(history) {
            self.refit(history, &objectives, &scores);
        }
        let leader = &history.trials[ranks::best_first(&scores)[0]].configuration;
        if self.process.add_leader(leader) {
            self.pool_around(leader, history);
        }
        history.trials.iter().map(|trial| &trial.configuration).zip(scores).collect()
    }

    fn has_enough_to_learn_from(&self, history: &History) -> bool {
        let needed = if self.transfer.is_some() { FIRST_TRIALS_WITH_PRECEDENTS } else { FIRST_TRIALS };
        history.trials.len() >= needed && history.costs.iter().any(Option::is_some)
    }

    /// The precedents' best take turns with random trials, which show whether the precedents hold.
    fn opening(&mut self, history: &History) -> Option<Configuration> {
        let is_precedents_turn = history.taken.len().is_multiple_of(2) || history.taken.len() < 2;
        let is_open = |own: &&Configuration| self.candidates.contains(own) && !history.taken.contains(own);
        if is_precedents_turn && let Some(favourite) = self.favourites().iter().find(is_open) {
            return Some(favourite.clone());
        }
        let drawn = (0..OPENING_DRAWS).filter_map(|_| self.candidates.sample(&mut self.random));
        let open = drawn.filter(|own| !history.taken.contains(own));
        let likeliest = open.max_by(|a, b| self.habits.score(a).total_cmp(&self.habits.score(b)));
        likeliest.or_else(|| self.uniform.propose(history))
    }

    fn favourites(&self) -> &[Configuration] {
        self.transfer.as_ref().map_or(&[], |transfer| &transfer.favourites)
    }

    /// A fit is due whenever the trials have grown by an eighth, within bounds.
    fn is_due_for_a_fit(&self, history: &History) -> bool {
        self.trials_at_last_fit.is_none_or(|then| history.trials.len() >= then + (then / 8).clamp(4, 32))
    }

    /// Fits the covariance again, and starts a new process and pool.
    fn refit(&mut self, history: &History, objectives: &[Vec<f32>], scores: &[f32]) {
        let kept = representatives(objectives, &mut self.random);
        let learnt: Vec<_> = kept.iter().map(|trial| &history.trials[*trial].configuration).collect();
        let points: Vec<_> = learnt.iter().map(|configuration| self.axes.point(configuration)).collect();
        let results: Vec<_> = objectives.iter().map(|all| kept.iter().map(|trial| all[*trial]).collect()).collect();
        let steps = if self.trials_at_last_fit.is_none() { FIRST_FIT_STEPS } else { LATER_FIT_STEPS };
        self.covariance.fit(&points, &results, steps, self.stop);
        self.trials_at_last_fit = Some(history.trials.len());

        let previous = std::mem::replace(&mut self.process, Process::new(self.covariance.clone()));
        for configuration in learnt.into_iter().chain(history.pending) {
            self.process.add_row(self.entry(configuration.clone()));
        }
        self.fill_pool(previous.most_promising(CARRIED_OVER), scores, history);
    }

    fn fill_pool(&mut self, promising: Vec<Configuration>, scores: &[f32], history: &History) {
        for trial in ranks::best_first(scores).into_iter().take(CENTRES) {
            self.pool_around(&history.trials[trial].configuration, history);
        }
        for centre in promising.iter().take(CENTRES) {
            self.pool_around(centre, history);
        }
        let favourites = self.favourites().iter().take(CARRIED_OVER);
        let favourites = favourites.filter(|favourite| self.candidates.contains(favourite)).cloned().collect();
        self.pool(favourites, history);
        self.pool(promising, history);
        let sample = self.sample();
        self.pool(sample, history);
    }

    fn sample(&mut self) -> Vec<Configuration> {
        if self.candidates.count() <= SAMPLED as u64 {
            return self.candidates.iter().collect();
        }
        let mut sample = Vec::new();
        while sample.len() < SAMPLED && !self.stop.is_due() {
            sample.extend(self.candidates.sample(&mut self.random));
        }
        sample
    }

    fn pool_around(&mut self, centre: &Configuration, history: &History) {
        if self.stop.is_due() {
            return;
        }
        let mut neighbours = self.candidates.neighbours(centre, DOUBLE_CHANGES, &mut self.random);
        if neighbours.len() > CARRIED_OVER {
            neighbours.shuffle(&mut self.random);
            neighbours.truncate(CARRIED_OVER);
        }
        self.pool(neighbours, history);
    }

    fn pool(&mut self, configurations: Vec<Configuration>, history: &History) {
        for configuration in configurations {
            if self.stop.is_due() {
                return;
            }
            if !history.taken.contains(&configuration) && !self.process.has_candidate(&configuration) {
                self.process.add_candidate(self.entry(configuration));
            }
        }
    }

    fn entry(&self, configuration: Configuration) -> Entry {
        let point = self.axes.point(&configuration);
        let habit = self.habits.score(&configuration);
        let hint = self.transfer.as_ref().map_or(habit, |transfer| {
            let trials = transfer.favourites.len() as f32;
            transfer.score(&point) + habit * TRIALS_WORTH_A_HABIT / (TRIALS_WORTH_A_HABIT + trials)
        });
        Entry { configuration, point, hint }
    }
}

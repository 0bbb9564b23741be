//! The loop that asks a strategy what to try, and a bench how it did.

use cutset_model::space::Configuration;
use cutset_model::stop::Stop;
use cutset_model::units::Nanos;
use rustc_hash::FxHashSet;

use crate::bench::{Bench, BenchResult};
use crate::candidates::Candidates;
use crate::error::{TuneError, check_stop};
use crate::goals::Goals;
use crate::options::TunerOptions;
use crate::precedent::Precedent;
use crate::strategy::{History, StrategyKind, StrategySetup};
use crate::trial::Trial;

/// One search for one task on one device.
pub(crate) struct Search<'a> {
    pub options: &'a TunerOptions,
    pub candidates: &'a Candidates,
    /// The number of trials to reach, with those that the search starts from.
    pub budget: u64,
    /// The configuration that computed the expected outputs. It is known to run, so it is the last trial of a search
    /// in which nothing else has.
    pub reference: Option<&'a Configuration>,
    /// The baseline is tried before any choice of the strategy.
    pub baseline: Option<&'a Configuration>,
    pub goals: &'a Goals,
    pub precedents: &'a [Precedent],
}

impl Search<'_> {
    /// Adds to `trials` until they fill the budget, and shows each new one to `record` as it arrives.
    pub fn run(
        &self,
        bench: &mut dyn Bench,
        trials: &mut Vec<Trial>,
        record: &mut dyn FnMut(&Trial) -> Result<(), TuneError>,
    ) -> Result<(), TuneError> {
        let TunerOptions { stop, seed, time, .. } = self.options;
        let kind = self.strategy_kind();
        let setup = StrategySetup { candidates: self.candidates, precedents: self.precedents, seed: *seed, stop };
        let mut strategy = kind.start(&setup);
        let capacity = bench.capacity();
        // A guided choice is better for every result that it waits for, so none is made before a worker is free.
        let most_pending = if kind.is_guided() { capacity.at_once } else { capacity.at_once + capacity.queued };

        let mut state = SearchState::default();
        for trial in trials.iter() {
            state.taken.insert(trial.configuration.clone());
            state.learn(trial, self.costs(trial));
        }
        let clock = time.map_or_else(Stop::default, |time| Stop::default().or_after(time));
        loop {
            // However short the time, one candidate is seen through.
            let is_late = clock.is_due() && !trials.is_empty();
            while state.pending.len() < most_pending && !stop.is_due() {
                let next = match self.next_step(&state, is_late) {
                    NextStep::Wait => None,
                    NextStep::Try(configuration) => Some(configuration.clone()),
                    NextStep::AskStrategy => strategy.propose(&state.history(trials)),
                };
                let Some(next) = next else { break };
                state.start(next.clone());
                bench.submit(next)?;
            }
            if state.pending.is_empty() {
                return check_stop(stop);
            }
            if is_late && self.needed_reference(&state).is_none() {
                bench.wind_down();
            }
            match bench.next(state.best_time)? {
                BenchResult::Abandoned(configuration) => state.finish(&configuration),
                BenchResult::Measured(trial) => {
                    state.finish(&trial.configuration);
                    state.learn(&trial, self.costs(&trial));
                    record(&trial)?;
                    trials.push(*trial);
                }
            }
        }
    }

    /// With budget for all candidates there is nothing to choose. A random order still makes an early stop fair.
    fn strategy_kind(&self) -> StrategyKind {
        let tries_all = self.budget >= self.candidates.count() && self.options.time.is_none();
        match self.options.strategy {
            StrategyKind::Exhaustive => StrategyKind::Exhaustive,
            _ if tries_all => StrategyKind::Random,
            chosen => chosen,
        }
    }

    fn next_step(&self, state: &SearchState, is_late: bool) -> NextStep<'_> {
        let trials_left = if is_late { 0 } else { self.budget.saturating_sub(state.taken.len() as u64) };
        let is_ending = trials_left <= 1 && !state.taken.is_empty();
        if is_ending && let Some(reference) = self.needed_reference(state) {
            // A pending trial may yet run correctly, and then the last choice is the strategy's.
            return if state.pending.is_empty() { NextStep::Try(reference) } else { NextStep::Wait };
        }
        match self.baseline {
            _ if trials_left == 0 => NextStep::Wait,
            Some(baseline) if self.is_untried(baseline, state) => NextStep::Try(baseline),
            _ => NextStep::AskStrategy,
        }
    }

    /// Returns the reference, for as long as nothing has run correctly and it still may.
    fn needed_reference(&self, state: &SearchState) -> Option<&Configuration> {
        let reference = self.reference.filter(|_| state.best_time.is_none())?;
        (self.is_untried(reference, state) || state.pending.contains(reference)).then_some(reference)
    }

    fn is_untried(&self, configuration: &Configuration, state: &SearchState) -> bool {
        !state.taken.contains(configuration) && self.candidates.contains(configuration)
    }

    fn costs(&self, trial: &Trial) -> Option<Vec<f64>> {
        self.goals.aimed_costs(self.candidates.index.space(), trial)
    }
}

/// What a search does when the bench has room for another candidate.
enum NextStep<'a> {
    /// It starts nothing before the next result.
    Wait,
    Try(&'a Configuration),
    AskStrategy,
}

/// What a search knows beside its trials. [`History`] describes the fields.
#[derive(Default)]
struct SearchState {
    costs: Vec<Option<Vec<f64>>>,
    pending: Vec<Configuration>,
    taken: FxHashSet<Configuration>,
    best_time: Option<Nanos>,
}

impl SearchState {
    fn history<'a>(&'a self, trials: &'a [Trial]) -> History<'a> {
        History { trials, costs: &self.costs, pending: &self.pending, taken: &self.taken }
    }

    fn start(&mut self, configuration: Configuration) {
        let is_new = self.taken.insert(configuration.clone());
        assert!(is_new, "a strategy proposes nothing twice");
        self.pending.push(configuration);
    }

    fn finish(&mut self, configuration: &Configuration) {
        self.pending.retain(|waiting| waiting != configuration);
    }

    fn learn(&mut self, trial: &Trial, costs: Option<Vec<f64>>) {
        self.costs.push(costs);
        self.best_time = self.best_time.into_iter().chain(trial.measurement.competing_time()).min();
    }
}

//! The loop that asks a strategy what to try, and a bench how it did.

use std::time::{Duration, Instant};

use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use rustc_hash::FxHashSet;

use crate::bench::{Bench, BenchResult, Capacity};
use crate::candidates::Candidates;
use crate::error::{TuneError, check_stop};
use crate::goals::Goals;
use crate::options::TunerOptions;
use crate::precedent::Precedent;
use crate::strategy::{History, Strategy, StrategyKind, StrategySetup};
use crate::trial::Trial;

/// One search for one task on one device.
pub(crate) struct Search<'a> {
    pub options: &'a TunerOptions,
    pub candidates: &'a Candidates,
    /// The number of trials to reach, with those that the search starts from.
    pub budget: u64,
    /// It starts no more trials after this time, and prefers those that are quick to make.
    pub time: Option<Duration>,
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
        let stop = &self.options.stop;
        let mut strategy = self.strategy_kind().start(&self.setup(trials));
        let mut state = self.state_after(trials, bench.capacity());
        let began = Instant::now();
        loop {
            // However short the time, one candidate is seen through.
            let elapsed = began.elapsed() + bench.skipped_time();
            let is_late = self.time.is_some_and(|time| elapsed >= time) && !trials.is_empty();
            while let Some(next) = self.start_next(&mut *strategy, &mut state, trials, is_late) {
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

    /// Returns the candidates that [`Self::run`] submits before its first result.
    pub fn opening(&self, trials: &[Trial], capacity: Capacity) -> Vec<Configuration> {
        let mut strategy = self.strategy_kind().start(&self.setup(trials));
        let mut state = self.state_after(trials, capacity);
        std::iter::from_fn(|| self.start_next(&mut *strategy, &mut state, trials, false)).collect()
    }

    /// A search that goes on from earlier trials draws other candidates than they were drawn from.
    pub fn setup(&self, trials: &[Trial]) -> StrategySetup<'_> {
        let Self { options, candidates, precedents, .. } = *self;
        let resumed_at = if self.strategy_kind().is_guided() { trials.len() as u64 } else { 0 };
        StrategySetup { candidates, precedents, seed: options.seed ^ (resumed_at << 32), stop: &options.stop }
    }

    fn state_after(&self, trials: &[Trial], capacity: Capacity) -> SearchState {
        let mut state = SearchState::new(capacity);
        for trial in trials {
            state.taken.insert(trial.configuration.clone());
            state.learn(trial, self.costs(trial));
        }
        state
    }

    /// Returns the next candidate, if the bench has room for one and there is one to start.
    fn start_next(
        &self,
        strategy: &mut dyn Strategy,
        state: &mut SearchState,
        trials: &[Trial],
        is_late: bool,
    ) -> Option<Configuration> {
        // A guided choice is better for every result that it waits for, so none is made before a worker is free.
        let Capacity { at_once, queued } = state.capacity;
        let most_pending = if self.strategy_kind().is_guided() { at_once } else { at_once + queued };
        if state.pending.len() >= most_pending || self.options.stop.is_due() {
            return None;
        }
        let next = match self.next_step(state, is_late) {
            NextStep::Wait => return None,
            NextStep::Try(configuration) => configuration.clone(),
            NextStep::AskStrategy => strategy.propose(&state.history(trials, self.time.is_some()))?,
        };
        state.start(next.clone());
        Some(next)
    }

    /// With budget for all candidates there is nothing to choose. A random order still makes an early stop fair.
    fn strategy_kind(&self) -> StrategyKind {
        let tries_all = self.budget >= self.candidates.count() && self.time.is_none();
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
struct SearchState {
    capacity: Capacity,
    costs: Vec<Option<Vec<f64>>>,
    durations: Vec<f64>,
    pending: Vec<Configuration>,
    taken: FxHashSet<Configuration>,
    best_time: Option<Nanos>,
}

impl SearchState {
    fn new(capacity: Capacity) -> Self {
        let taken = FxHashSet::default();
        Self { capacity, costs: Vec::new(), durations: Vec::new(), pending: Vec::new(), taken, best_time: None }
    }

    fn history<'a>(&'a self, trials: &'a [Trial], is_timed: bool) -> History<'a> {
        let durations = if is_timed { &self.durations[..] } else { &[] };
        History { trials, costs: &self.costs, durations, pending: &self.pending, taken: &self.taken }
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
        self.durations.push(self.capacity.share_of_time(trial.measurement.spent));
        self.best_time = self.best_time.into_iter().chain(trial.measurement.competing_time()).min();
    }
}

//! What the solvers share: the best placement so far, and the best bound.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::Cost;

use crate::evaluate::{Score, evaluate_within};
use crate::problem::Problem;
use crate::{Footprint, Placement};

pub(crate) struct Board {
    pub problem: Problem,
    /// If it is set, a placement must fit by this too. The solvers know only the problem's own sizes.
    pub footprint: Option<Footprint>,
    /// Fires when the time is up, or the bound has met the value.
    pub stop: Stop,
    /// Only a value below this is wanted. It is the best value so far, once there is one.
    to_beat: AtomicU64,
    is_closed: Arc<AtomicBool>,
    state: Mutex<State>,
    closing: Condvar,
}

#[derive(Clone, Default)]
pub(crate) struct State {
    /// Of the problem's merged tasks.
    pub best: Option<(Placement, Score)>,
    pub bound: Cost,
    pub method: &'static str,
}

impl Board {
    pub fn new(problem: Problem, to_beat: Cost, stop: &Stop) -> Self {
        let is_closed = Arc::default();
        Self {
            problem,
            footprint: None,
            stop: stop.or_on(&is_closed),
            to_beat: to_beat.into(),
            is_closed,
            state: Mutex::default(),
            closing: Condvar::new(),
        }
    }

    pub fn within(self, footprint: Option<&Footprint>) -> Self {
        Self { footprint: footprint.cloned(), ..self }
    }

    pub fn to_beat(&self) -> Cost {
        self.to_beat.load(Ordering::Relaxed)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn best(&self) -> Option<Placement> {
        self.state().best.as_ref().map(|(placement, _)| placement.clone())
    }

    /// Keeps the placement if it is the best so far. `None` if it is not legal.
    pub fn offer(&self, placement: Placement) -> Option<Score> {
        let problem = &self.problem;
        let score =
            evaluate_within(&problem.original, problem.mode, &problem.expand(&placement), self.footprint.as_ref())
                .ok()
                .filter(|score| score.devices_used <= problem.max_devices)?;
        let mut state = self.state();
        let rank = |score: &Score| (score.value, score.devices_used, score.copies);
        if state.best.as_ref().map_or(score.value < self.to_beat(), |(_, best)| rank(&score) < rank(best)) {
            assert!(score.value >= state.bound, "the bound from {} is true", state.method);
            state.best = Some((placement, score.clone()));
            self.to_beat.store(score.value, Ordering::Relaxed);
            self.close_if_proven(&state);
        }
        Some(score)
    }

    /// Offers a placement of the original tasks.
    pub fn offer_original(&self, placement: &Placement) -> Option<Score> {
        self.offer(self.problem.contract(placement))
    }

    /// The best placement, of the original tasks.
    pub fn best_original(&self) -> Option<Placement> {
        self.best().map(|best| self.problem.expand(&best))
    }

    /// Offers a placement that a solver has scored for itself.
    pub fn claim(&self, placement: Placement, value: Cost) {
        let scored = self.offer(placement).map(|score| score.value);
        let may_not_fit = scored.is_none() && self.footprint.is_some();
        assert!(scored == Some(value) || may_not_fit, "a solver and the evaluator agree: {value}, {scored:?}");
    }

    /// Records that no placement is below both `bound` and the best so far.
    pub fn raise(&self, bound: Cost, method: &'static str) {
        let mut state = self.state();
        let bound = bound.min(self.to_beat());
        if bound > state.bound || state.method.is_empty() {
            (state.bound, state.method) = (bound, method);
        }
        self.close_if_proven(&state);
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        self.closing.notify_all();
    }

    /// Sleeps for `time`, or until the board closes. True if there is still work to do.
    pub fn pause(&self, time: Duration) -> bool {
        drop(self.closing.wait_timeout_while(self.state(), time, |_| !self.stop.is_due()));
        !self.stop.is_due()
    }

    fn close_if_proven(&self, state: &State) {
        if state.bound >= self.to_beat() {
            self.close();
        }
    }
}

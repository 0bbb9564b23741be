//! How far each actor has come, and the waiting that follows from it.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cutset_plan::layout::{PipelineLayout, Wait};

use crate::RunError;

pub(crate) struct Progress {
    state: Mutex<State>,
    waits: Vec<Vec<Wait>>,
    /// For each actor, those that wait for it.
    followers: Vec<Vec<usize>>,
    turns: Vec<Condvar>,
}

struct State {
    /// For each actor, the frames that it has finished.
    finished: Vec<u64>,
    /// For each actor. Waking one that is awake would cost a system call in every frame.
    is_asleep: Vec<bool>,
    /// The first failure, or the end of the pipeline.
    ending: Option<RunError>,
}

impl Progress {
    pub fn new(layout: &PipelineLayout) -> Self {
        let count = layout.actors.len();
        let mut followers = vec![Vec::new(); count];
        layout
            .actors
            .iter()
            .enumerate()
            .for_each(|(at, actor)| actor.waits.iter().for_each(|wait| followers[wait.actor].push(at)));
        let (state, waits) = (
            State { finished: vec![0; count], is_asleep: vec![false; count], ending: None }.into(),
            layout.actors.iter().map(|actor| actor.waits.clone()).collect(),
        );
        Self { state, waits, followers, turns: (0..count).map(|_| Condvar::new()).collect() }
    }

    /// The actor's next frame, once it may start it. `None` if that takes longer than `patience`.
    pub fn wait(&self, actor: usize, patience: Duration) -> Result<Option<u64>, RunError> {
        let is_blocked = |state: &mut State| {
            state.is_asleep[actor] = state.ending.is_none() && !self.may_start(state, actor);
            state.is_asleep[actor]
        };
        let (state, wait) = self.turns[actor]
            .wait_timeout_while(self.state(), patience, is_blocked)
            .unwrap_or_else(PoisonError::into_inner);
        state.ending.clone().map_or(Ok((!wait.timed_out()).then_some(state.finished[actor])), Err)
    }

    pub fn finish_frame(&self, actor: usize) {
        let mut state = self.state();
        state.finished[actor] += 1;
        self.followers[actor]
            .iter()
            .filter(|other| state.is_asleep[**other] && self.may_start(&state, **other))
            .for_each(|other| self.turns[*other].notify_all());
    }

    pub fn end(&self, ending: RunError) {
        self.state().ending.get_or_insert(ending);
        self.turns.iter().for_each(Condvar::notify_all);
    }

    /// Whether it ended in a failure, after which a kernel may still be running.
    pub fn has_failed(&self) -> bool {
        matches!(self.state().ending, Some(RunError::Failed(_)))
    }

    fn may_start(&self, state: &State, actor: usize) -> bool {
        self.waits[actor].iter().all(|wait| state.finished[wait.actor] + wait.lag > state.finished[actor])
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

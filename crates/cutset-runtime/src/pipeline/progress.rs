//! How far each actor has come, and the waiting that follows from it.

use std::time::Duration;

use cutset_plan::layout::{PipelineLayout, Wait};
use parking_lot::{Condvar, Mutex};

use crate::error::RunError;

pub(super) struct FrameProgress {
    state: Mutex<State>,
    actors: Vec<ActorLinks>,
}

struct State {
    /// For each actor, the number of frames that it has finished.
    finished: Vec<u64>,
    /// The first failure, or the end of the pipeline.
    ending: Option<RunError>,
}

#[derive(Default)]
struct ActorLinks {
    waits: Vec<Wait>,
    /// The actors that wait for this one.
    followers: Vec<usize>,
    wake_up: Condvar,
}

impl FrameProgress {
    pub fn new(layout: &PipelineLayout) -> Self {
        let mut actors: Vec<_> = layout.actors.iter().map(|_| ActorLinks::default()).collect();
        for (follower, planned) in layout.actors.iter().enumerate() {
            for &wait in &planned.waits {
                actors[follower].waits.push(wait);
                actors[wait.actor].followers.push(follower);
            }
        }
        Self { state: Mutex::new(State { finished: vec![0; actors.len()], ending: None }), actors }
    }

    /// Waits until the actor may start its next frame, and returns that frame. It fails once the pipeline has ended.
    pub fn wait(&self, actor: usize) -> Result<u64, RunError> {
        let mut state = self.state.lock();
        self.actors[actor].wake_up.wait_while(&mut state, |state| self.is_blocked(state, actor));
        state.next_frame(actor)
    }

    /// As [`Self::wait`], but it returns `None` after `patience`.
    pub fn wait_for(&self, actor: usize, patience: Duration) -> Option<Result<u64, RunError>> {
        let mut state = self.state.lock();
        self.actors[actor].wake_up.wait_while_for(&mut state, |state| self.is_blocked(state, actor), patience);
        if self.is_blocked(&state, actor) { None } else { Some(state.next_frame(actor)) }
    }

    pub fn finish_frame(&self, actor: usize) {
        let mut state = self.state.lock();
        state.finished[actor] += 1;
        for &follower in &self.actors[actor].followers {
            if !self.is_blocked(&state, follower) {
                self.actors[follower].wake_up.notify_all();
            }
        }
    }

    /// Ends the pipeline. Only the first ending counts.
    pub fn end(&self, ending: RunError) {
        self.state.lock().ending.get_or_insert(ending);
        for actor in &self.actors {
            actor.wake_up.notify_all();
        }
    }

    /// Fails once the pipeline has ended.
    pub fn check_running(&self) -> Result<(), RunError> {
        self.state.lock().ending.clone().map_or(Ok(()), Err)
    }

    /// Whether it ended in a failure, after which a kernel may still be running.
    pub fn has_failed(&self) -> bool {
        matches!(self.state.lock().ending, Some(RunError::Failed(_)))
    }

    fn is_blocked(&self, state: &State, actor: usize) -> bool {
        let is_over = |wait: &Wait| state.finished[wait.actor] + wait.lag > state.finished[actor];
        state.ending.is_none() && !self.actors[actor].waits.iter().all(is_over)
    }
}

impl State {
    fn next_frame(&self, actor: usize) -> Result<u64, RunError> {
        match &self.ending {
            Some(ending) => Err(ending.clone()),
            None => Ok(self.finished[actor]),
        }
    }
}

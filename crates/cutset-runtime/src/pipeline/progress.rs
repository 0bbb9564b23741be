//! How far each actor has come, and the waiting that follows from it.

use std::time::Duration;

use cutset_plan::layout::{Actor, PipelineLayout, Wait};
use parking_lot::{Condvar, Mutex};

use crate::error::RunError;

pub(super) struct FrameProgress {
    state: Mutex<State>,
    actors: Vec<ActorLinks>,
}

struct State {
    actors: Vec<ActorProgress>,
    /// The first failure, or the end of the pipeline.
    ending: Option<RunError>,
}

struct ActorProgress {
    /// The number of frames that its lanes have taken.
    taken: u64,
    /// It has finished every frame below this one.
    finished: u64,
    /// For each frame of its window, by its remainder, whether it has ended ahead of an earlier one.
    has_ended: Vec<bool>,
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
        let at_the_start =
            |actor: &Actor| ActorProgress { taken: 0, finished: 0, has_ended: vec![false; actor.window] };
        Self {
            state: Mutex::new(State { actors: layout.actors.iter().map(at_the_start).collect(), ending: None }),
            actors,
        }
    }

    /// Waits until the actor may start its next frame, and gives that to the caller. It fails once the pipeline has ended.
    pub fn take_frame(&self, actor: usize) -> Result<u64, RunError> {
        let mut state = self.state.lock();
        self.actors[actor].wake_up.wait_while(&mut state, |state| self.is_blocked(state, actor));
        self.hand_out(&mut state, actor)
    }

    /// As [`Self::take_frame`], but it returns `None` after `patience`.
    pub fn take_frame_within(&self, actor: usize, patience: Duration) -> Option<Result<u64, RunError>> {
        let mut state = self.state.lock();
        self.actors[actor].wake_up.wait_while_for(&mut state, |state| self.is_blocked(state, actor), patience);
        if self.is_blocked(&state, actor) { None } else { Some(self.hand_out(&mut state, actor)) }
    }

    /// The caller is expected to ask for its next frame, so no lane of its own actor is woken.
    pub fn finish_frame(&self, actor: usize, frame: u64) {
        let mut state = self.state.lock();
        let own = &mut state.actors[actor];
        let window = own.has_ended.len();
        own.has_ended[frame as usize % window] = true;
        while std::mem::take(&mut own.has_ended[own.finished as usize % window]) {
            own.finished += 1;
        }
        for &follower in &self.actors[actor].followers {
            self.wake_a_lane(&state, follower);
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

    fn hand_out(&self, state: &mut State, actor: usize) -> Result<u64, RunError> {
        if let Some(ending) = &state.ending {
            return Err(ending.clone());
        }
        let frame = state.actors[actor].taken;
        state.actors[actor].taken += 1;
        self.wake_a_lane(state, actor);
        Ok(frame)
    }

    /// Each lane that gets a frame wakes the next, so none is woken for nothing.
    fn wake_a_lane(&self, state: &State, actor: usize) {
        if !self.is_blocked(state, actor) {
            self.actors[actor].wake_up.notify_one();
        }
    }

    fn is_blocked(&self, state: &State, actor: usize) -> bool {
        let own = &state.actors[actor];
        let is_in_the_window = own.taken < own.finished + own.has_ended.len() as u64;
        let is_over = |wait: &Wait| state.actors[wait.actor].finished + wait.lag > own.taken;
        state.ending.is_none() && !(is_in_the_window && self.actors[actor].waits.iter().all(is_over))
    }
}

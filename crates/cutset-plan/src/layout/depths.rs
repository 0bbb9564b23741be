//! How many copies each ring has, and the waits that keep a copy from being overwritten too soon.

use super::{PipelineLayout, Ring, RingUser, Wait};
use crate::flow::Flow;

/// A larger buffer gets no spare copy. Its frames take long beside any jitter, and memory is dearer.
const MAX_SPARE_BYTES: u64 = 16 << 20;

impl PipelineLayout {
    pub(super) fn size_rings(&mut self, flow: Flow, input_depth: usize) {
        // With one frame at a time, no actor is ahead of another.
        let levels = if flow.is_pipelined() { self.levels() } else { vec![0; self.actors.len()] };
        for ring in &mut self.rings {
            // One more copy on the host absorbs a stage's jitter.
            let spare = usize::from(ring.is_on_host && flow.is_pipelined() && ring.bytes <= MAX_SPARE_BYTES);
            ring.depth = frames_alive(ring, &levels) + spare;
        }
        for &input in &self.inputs {
            self.rings[input].depth = self.rings[input].depth.max(input_depth);
        }
        self.wait_before_overwriting();
        self.follow_the_host(flow, input_depth);
        for actor in &mut self.actors {
            // Of two waits for one actor, the one with the smaller lag implies the other.
            actor.waits.sort_unstable();
            actor.waits.dedup_by_key(|wait| wait.actor);
        }
    }

    /// For each actor, the longest chain of actors that a frame passes before it.
    fn levels(&self) -> Vec<usize> {
        let mut levels = vec![0; self.actors.len()];
        for (at, actor) in self.actors.iter().enumerate() {
            let feeders = actor.waits.iter().filter(|wait| wait.lag == 0);
            levels[at] = feeders.map(|feeder| levels[feeder.actor] + 1).max().unwrap_or(0);
        }
        levels
    }

    fn wait_before_overwriting(&mut self) {
        for ring in &self.rings {
            let Some(&writer) = ring.writers.first() else { continue };
            for user in ring.users.iter().filter(|user| user.actor != writer) {
                let lag = ring.depth - usize::from(user.reads_previous_frame);
                self.actors[writer].waits.push(Wait { actor: user.actor, lag: lag as u64 });
            }
        }
    }

    /// The host sets the pace, also of a stage that reads none of its inputs.
    fn follow_the_host(&mut self, flow: Flow, input_depth: usize) {
        let sink = self.sink();
        let most_in_flight = if flow.is_pipelined() { 2 * sink + input_depth } else { 1 };
        self.actors[0].waits.push(Wait { actor: sink, lag: most_in_flight as u64 });
        for actor in &mut self.actors[1..] {
            actor.waits.push(Wait { actor: 0, lag: 0 });
        }
    }
}

/// A ring must cover the frames between its first user and its last, or the pipeline would stall.
fn frames_alive(ring: &Ring, levels: &[usize]) -> usize {
    let (Some(&first_writer), Some(&last_writer)) = (ring.writers.first(), ring.writers.last()) else { return 1 };
    // A state is read a frame after its last version is written, also by an actor that comes before the writer.
    let level_of_use = |user: &RingUser| {
        let own = levels[user.actor];
        if user.reads_previous_frame { own.max(levels[last_writer]) + 1 } else { own }
    };
    let last_use = ring.users.iter().map(level_of_use).max().unwrap_or(0);
    1 + last_use.saturating_sub(levels[first_writer])
}

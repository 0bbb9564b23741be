//! How many copies each ring has, and the waits that keep a copy from being overwritten too soon.

use super::{PipelineLayout, Ring, RingUser, Wait};
use crate::flow::Flow;

/// A larger buffer gets no spare copy. Its frames take long beside any jitter, and memory is dearer.
const MAX_SPARE_BYTES: u64 = 16 << 20;

/// The ages of the frames that an actor works on in a full pipeline, counted in frames since each was pushed.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
}

impl PipelineLayout {
    pub(super) fn size_rings(&mut self, flow: Flow, input_depth: usize) {
        // With one frame at a time, no actor is ahead of another.
        let spans = if flow.is_pipelined() { self.spans() } else { vec![Span { start: 0, end: 1 }; self.actors.len()] };
        for ring in self.rings.iter_mut().filter(|ring| !ring.is_in_a_lane) {
            // One more copy on the host absorbs a stage's jitter.
            let spare = usize::from(ring.is_on_host && flow.is_pipelined() && ring.bytes <= MAX_SPARE_BYTES);
            ring.depth = frames_alive(ring, &spans) + spare;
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

    fn spans(&self) -> Vec<Span> {
        let mut spans: Vec<Span> = Vec::new();
        for actor in &self.actors {
            let feeders = actor.waits.iter().filter(|wait| wait.lag == 0);
            let start = feeders.map(|feeder| spans[feeder.actor].end).max().unwrap_or(0);
            spans.push(Span { start, end: start + actor.window });
        }
        spans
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
        let windows: usize = self.actors[..sink].iter().map(|actor| actor.window).sum();
        let most_in_flight = if flow.is_pipelined() { 2 * windows + input_depth } else { 1 };
        self.actors[0].waits.push(Wait { actor: sink, lag: most_in_flight as u64 });
        for actor in &mut self.actors[1..] {
            actor.waits.push(Wait { actor: 0, lag: 0 });
        }
    }
}

/// A ring must cover the frames between its first user and its last, or the pipeline would stall.
fn frames_alive(ring: &Ring, spans: &[Span]) -> usize {
    let (Some(&first_writer), Some(&last_writer)) = (ring.writers.first(), ring.writers.last()) else { return 1 };
    // A state is read a frame after its last version is written, also by an actor that comes before the writer.
    let end_of_use = |user: &RingUser| {
        let own = spans[user.actor].end;
        if user.reads_previous_frame { own.max(spans[last_writer].end) + 1 } else { own }
    };
    let last_use = ring.users.iter().map(end_of_use).max().unwrap_or(0);
    last_use.saturating_sub(spans[first_writer].start).max(1)
}

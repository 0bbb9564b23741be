//! The depth-first search over (cut, devices used).
//!
//! Where each device has its own context, a stage's load depends on its two cuts alone. A shared context adds two
//! ties between stages. What a stage must copy in depends on where the buffers at its first cut were made, so that
//! becomes part of the state. And what a stage must copy out is known only once the readers are placed, so its load
//! can grow later; a failure that such growth caused is the path's and not the state's, and is not remembered.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::Cost;
use rustc_hash::FxHashSet;

use super::Family;
use super::reach::Reach;
use crate::Placement;
use crate::board::Board;
use crate::problem::{Devices, Problem, members};

const MAX_MEMO_BYTES: usize = 256 << 20;
/// The position of a stage on the path that a failure depends on. This is none.
const BLAMELESS: usize = usize::MAX;

/// True if no better placement is left in the family.
pub(super) fn run(board: &Board, family: &Family, reach: &mut Reach, effort: u64, stop: &Stop) -> bool {
    let problem = &board.problem;
    let shared = members(problem.all_devices())
        .filter(|device| problem.peers[*device].count_ones() > 1)
        .fold(0, |set, device| set | 1 << device);
    let (failed, failed_in_context, path) = (vec![Vec::new(); reach.usages()], FxHashSet::default(), Vec::new());
    let mut search = Search {
        board,
        problem,
        family,
        reach,
        stop,
        shared,
        failed,
        failed_in_context,
        path,
        memo_bytes: 0,
        effort,
        stale: u64::MAX / 2,
        has_given_up: false,
    };
    if board.to_beat() > 0 {
        search.visit(0, 0, 0);
    }
    !search.has_given_up
}

struct Search<'a, 'r> {
    board: &'a Board,
    problem: &'a Problem,
    family: &'a Family,
    reach: &'a mut Reach<'r>,
    stop: &'a Stop,
    /// The devices that share a context with another.
    shared: Devices,
    /// For each usage in which every context is wholly used or wholly unused, a bit for each cut.
    failed: Vec<Vec<u64>>,
    /// For the other usages: with the cut, and the context that each crossing buffer was made in.
    failed_in_context: FxHashSet<(usize, usize, Vec<u8>)>,
    path: Vec<Stage>,
    memo_bytes: usize,
    effort: u64,
    /// States visited since the reach was last tightened.
    stale: u64,
    has_given_up: bool,
}

#[derive(Clone, Copy)]
struct Stage {
    from: usize,
    to: usize,
    device: usize,
    /// Running, copying in, and copying out. In a shared context, copies for later stages are left out.
    parts: [Cost; 3],
}

impl Search<'_, '_> {
    /// Tries every next stage from `cut`, and returns the earliest stage to blame for the failures.
    fn visit(&mut self, cut: usize, used: Devices, usage: usize) -> usize {
        self.spend();
        let (depth, mut blame) = (self.path.len(), BLAMELESS);
        for device in members(self.problem.fresh(used)) {
            let (used, usage) = (used | 1 << device, usage + self.reach.strides[device]);
            let mut ends = self.reach.ends(cut, device, usage, self.limit());
            // The largest stage comes first: it leaves the least for the others.
            while let Some(end) = self.last_untried(usage, ends.clone()) {
                ends.end = end;
                let Some(stage) = self.stage(cut, end, device) else { continue };
                self.path.push(stage);
                blame = blame.min(self.extend(used, usage));
                self.path.pop();
                if self.has_given_up {
                    return 0;
                }
                // A better placement may have made the path so far too slow.
                if let Some(overloaded) = self.overloaded(used & !(1 << device)).filter(|stage| *stage < depth) {
                    return overloaded;
                }
            }
        }
        blame
    }

    /// Goes on from the stage that was just added.
    fn extend(&mut self, used: Devices, usage: usize) -> usize {
        let cut = self.path[self.path.len() - 1].to;
        if cut == self.family.len() - 1 && self.overloaded(used).is_none() {
            let devices = (0..self.problem.tasks())
                .map(|task| self.device_of(task).expect("the last cut has every task"))
                .collect();
            let period = (0..self.path.len()).map(|stage| self.load(stage, used)).max().unwrap_or(0);
            self.board.claim(Placement { devices, starts: Vec::new() }, period);
        }
        if let Some(overloaded) = self.overloaded(used) {
            return overloaded;
        }
        let is_open = members(used & self.shared).any(|device| self.problem.peers[device] & !used != 0);
        let state = is_open.then(|| (usage, cut, self.origins(cut, used)));
        if state.as_ref().is_some_and(|state| self.failed_in_context.contains(state)) {
            return BLAMELESS;
        }
        let blame = self.visit(cut, used, usage);
        if blame >= self.path.len() {
            match state {
                Some(state) => {
                    self.memo_bytes += 128 + state.2.len();
                    self.failed_in_context.insert(state);
                }
                None => self.remember(usage, cut),
            }
        }
        blame
    }

    /// The tasks between two cuts on a device, if they fit there and the period could be beaten.
    #[inline]
    fn stage(&self, from: usize, to: usize, device: usize) -> Option<Stage> {
        let (family, limit, work) = (self.family, self.limit(), self.family.work(device));
        if self.reach.rules_out(from, to, device, limit)
            || work[to].checked_sub(work[from])? > limit
            || !family.is_within(from, to)
        {
            return None;
        }
        let (buffers, is_shared) = (&self.problem.graph.buffers, self.shared >> device & 1 == 1);
        let (mut parts, mut memory) = (family.own_parts(from, to, device), family.memory[to] - family.memory[from]);
        let is_inside = |task: &usize| family.has(to, *task) && !family.has(from, *task);
        if !is_shared {
            let made_here = family
                .crossing(to)
                .map(|at| &buffers[at])
                .filter(|buffer| !buffer.output && buffer.producer.is_some_and(|task| !family.has(from, task)));
            parts[2] += made_here.map(|buffer| buffer.d2h[device]).sum::<Cost>();
            if self.problem.load(parts) > limit {
                return None;
            }
        }
        for buffer in
            family.crossing(from).map(|at| &buffers[at]).filter(|buffer| buffer.consumers.iter().any(is_inside))
        {
            let is_near = is_shared
                && buffer
                    .producer
                    .and_then(|task| self.device_of(task))
                    .is_some_and(|source| self.problem.peers[device] >> source & 1 == 1);
            parts[1] += if is_near { 0 } else { buffer.h2d[device] };
            memory += buffer.bytes;
        }
        if self.problem.load(parts) > limit {
            return None;
        }
        let in_use = self.problem.graph.allocations.iter().filter(|allocation| allocation.tasks.iter().any(is_inside));
        memory += in_use.map(|allocation| allocation.bytes[device]).sum::<u64>();
        (memory <= self.problem.capacity(device)).then_some(Stage { from, to, device, parts })
    }

    /// A stage's load, with the copies out that the path so far makes certain.
    fn load(&self, stage: usize, used: Devices) -> Cost {
        let Stage { from, to, device, mut parts } = self.path[stage];
        if self.shared >> device & 1 == 1 {
            let peers = self.problem.peers[device];
            let is_far =
                |task: &usize| self.device_of(*task).map_or(peers & !used == 0, |reader| peers >> reader & 1 == 0);
            for buffer in self.family.crossing(to).map(|at| &self.problem.graph.buffers[at]) {
                let is_made_here = buffer.producer.is_some_and(|task| !self.family.has(from, task));
                parts[2] += if is_made_here && !buffer.output && buffer.consumers.iter().any(is_far) {
                    buffer.d2h[device]
                } else {
                    0
                };
            }
        }
        self.problem.load(parts)
    }

    /// The last stage that does not beat the best period.
    fn overloaded(&self, used: Devices) -> Option<usize> {
        (0..self.path.len()).rfind(|stage| self.load(*stage, used) >= self.board.to_beat())
    }

    /// For each buffer that crosses the cut, the unused device that could read it without a copy, if any.
    fn origins(&self, cut: usize, used: Devices) -> Vec<u8> {
        let source = |at: usize| self.problem.graph.buffers[at].producer.and_then(|task| self.device_of(task));
        self.family
            .crossing(cut)
            .map(|at| source(at).map_or(0, |device| self.problem.peers[device] & !used).trailing_zeros() as u8)
            .collect()
    }

    fn device_of(&self, task: usize) -> Option<usize> {
        self.path.iter().find(|stage| self.family.has(stage.to, task)).map(|stage| stage.device)
    }

    fn limit(&self) -> Cost {
        self.board.to_beat().saturating_sub(1)
    }

    #[inline]
    fn last_untried(&self, usage: usize, cuts: std::ops::Range<usize>) -> Option<usize> {
        let mut end = cuts.end;
        while end > cuts.start {
            let word = (end - 1) / 64;
            match !self.failed[usage].get(word).unwrap_or(&0) & u64::MAX >> (63 - (end - 1) % 64) {
                0 => end = word * 64,
                untried => return Some(word * 64 + untried.ilog2() as usize).filter(|cut| *cut >= cuts.start),
            }
        }
        None
    }

    fn remember(&mut self, usage: usize, cut: usize) {
        if self.failed[usage].is_empty() {
            self.failed[usage] = vec![0; self.family.len().div_ceil(64)];
            self.memo_bytes += self.family.len() / 8;
        }
        self.failed[usage][cut / 64] |= 1 << (cut % 64);
    }

    fn spend(&mut self) {
        self.effort = self.effort.saturating_sub(1);
        self.has_given_up |= self.effort == 0
            || self.memo_bytes > MAX_MEMO_BYTES
            || (self.effort.is_multiple_of(16) && self.stop.is_due());
        // Tightening costs about as much as a visit for every few usages.
        self.stale += 1;
        if self.reach.limit > self.limit() && self.stale > self.reach.usages() as u64 / 8 {
            self.reach.tighten(self.limit());
            self.stale = 0;
        }
    }
}

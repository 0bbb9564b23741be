//! How far back from the end the unused devices can reach.
//!
//! This relaxes the problem: it lets any earlier cut stand in for a subset, and counts a stage's copies only if its
//! cuts are far apart. What is left is one-dimensional, and a table over the sets of used devices solves it.

use std::ops::Range;

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostBuffer, Load};
use cutset_plan::ids::{DeviceId, PerBuffer, PerDevice};

use super::family::Family;
use super::tree::Cut;
use super::usages::{Usage, Usages};
use crate::problem::Problem;

/// With fewer usages, the search is over before [`LongStages`] would be built.
const MANY_USAGES: usize = 32;
/// With more usages, the search is unlikely to end.
const COSTLY_USAGES: usize = 1024;
/// The bisection for a bound ends once it is within one part in this many.
const BISECTION_PARTS: Cost = 2000;

pub(super) struct Reach<'a> {
    problem: &'a Problem,
    family: &'a Family,
    usages: &'a Usages,
    /// Only the first of a class of twins has an envelope.
    work: PerDevice<Envelope>,
    /// Only the first of a class of twins has these, and only where they are worth having.
    long_stages: PerDevice<Option<LongStages>>,
    /// For each cut, the first from which every cut is far from it.
    far: Vec<u32>,
    /// The running maximum of `far`.
    farthest: Vec<u32>,
    memory: Envelope,
    /// For each usage, the first cut from which the other devices might finish.
    earliest: Vec<u32>,
    limit: Cost,
}

/// Two cuts are *far* apart if every buffer that crosses the first is done with before the second. A stage between
/// them copies in all that crosses the one and out all that crosses the other, so its load is `end - start`.
struct LongStages {
    starts: Vec<Cost>,
    ends: Vec<Cost>,
    envelope: Envelope,
}

/// Running totals are not quite sorted by progress. These two lists are, so that both can be searched.
#[derive(Default)]
struct Envelope {
    most_up_to: Vec<u64>,
    least_from: Vec<u64>,
}

impl<'a> Reach<'a> {
    /// Returns `None` if `stop` fires.
    pub fn new(problem: &'a Problem, family: &'a Family, usages: &'a Usages, stop: &Stop) -> Option<Self> {
        let counts_copies = usages.count() >= MANY_USAGES && !problem.mode.overlaps();
        let mut work: PerDevice<Envelope> = problem.device_ids().map(|_| Envelope::default()).collect();
        let mut long_stages: PerDevice<Option<LongStages>> = problem.device_ids().map(|_| None).collect();
        for device in usages.classes.iter().map(|class| class.first) {
            if stop.is_due() {
                return None;
            }
            work[device] = Envelope::new(family.work(device), family.work(device));
            if counts_copies && problem.peers[device].len() == 1 {
                long_stages[device] = Some(LongStages::new(problem, family, device));
            }
        }
        let far = if counts_copies { family.far_cuts(problem) } else { Vec::new() };
        Some(Self {
            problem,
            family,
            usages,
            work,
            long_stages,
            farthest: running_maximum(&far),
            far,
            memory: Envelope::new(&family.memory, &family.memory),
            earliest: vec![0; usages.count()],
            limit: Cost::MAX,
        })
    }

    /// Whether the search is unlikely to end, so that a bound is wanted first.
    pub fn is_costly(&self) -> bool {
        self.usages.count() > COSTLY_USAGES
    }

    /// The period that the table was last worked out for. The table stays true for any lower one.
    pub fn limit(&self) -> Cost {
        self.limit
    }

    /// Works the table out for stages of at most `limit`.
    pub fn tighten(&mut self, limit: Cost) {
        self.limit = limit;
        let usages = self.usages;
        for usage in (0..usages.count()).rev() {
            let used: usize = usages.classes.iter().map(|class| usages.used_of(usage, class)).sum();
            let may_add = used < self.problem.max_devices;
            let unused = usages.classes.iter().filter(|class| may_add && usages.used_of(usage, class) < class.size);
            let starts = unused.map(|class| {
                let end = self.earliest[usages.with(usage, class.first)] as Cut;
                self.first_start(class.first, end)
            });
            self.earliest[usage] = starts.min().unwrap_or(self.family.last()) as u32;
        }
    }

    /// The first cut from which a stage on `device` might get as far as `end`.
    #[inline]
    fn first_start(&self, device: DeviceId, end: Cut) -> Cut {
        let by_work = self.work[device].first_start(end, self.limit);
        let by_memory = self.memory.first_start(end, self.problem.capacity(device));
        let by_copies = self.long_stages[device].as_ref().map_or(0, |long| {
            let first_near = self.farthest.partition_point(|far| *far as Cut <= end);
            long.envelope.first_start(end, self.limit).min(first_near)
        });
        by_work.max(by_memory).max(by_copies)
    }

    /// The cuts at which a stage on `device` that starts at `from` might end. `usage` includes the device.
    pub fn ends(&self, from: Cut, device: DeviceId, usage: Usage, limit: Cost) -> Range<Cut> {
        let class = self.problem.first_twin(device);
        let by_work = self.work[class].end_within(self.family.work(device)[from] + limit);
        let by_memory = self.memory.end_within(self.family.memory[from].saturating_add(self.problem.capacity(device)));
        let by_copies = self.long_stages[class]
            .as_ref()
            .map_or(Cut::MAX, |long| long.envelope.end_within(long.starts[from] + limit).max(self.far[from] as Cut));
        let first = (from + 1).max(self.earliest[usage] as Cut);
        first..by_work.min(by_memory).min(by_copies)
    }

    /// A quick test that only some stages which are too slow fail.
    #[inline]
    pub fn rules_out(&self, from: Cut, to: Cut, device: DeviceId, limit: Cost) -> bool {
        let Some(long) = &self.long_stages[self.problem.first_twin(device)] else { return false };
        to >= self.far[from] as Cut && long.ends[to] > long.starts[from] + limit
    }

    /// A lower bound on the period, if the family is complete.
    pub fn least_period(&mut self, to_beat: Cost, stop: &Stop) -> Cost {
        let mut low = 0;
        let mut high = to_beat;
        while high - low > high / BISECTION_PARTS && !stop.is_due() {
            let middle = low.midpoint(high);
            self.tighten(middle);
            if self.earliest[0] == 0 { high = middle } else { low = middle + 1 }
        }
        self.tighten(to_beat.saturating_sub(1));
        low
    }
}

impl LongStages {
    fn new(problem: &Problem, family: &Family, device: DeviceId) -> Self {
        // A task's own load already has the copies of its outputs.
        let copies = |buffer: &CostBuffer| {
            let copy_out = if buffer.output || buffer.producer.is_none() { 0 } else { buffer.d2h[device] };
            Load { run: 0, copy_in: buffer.h2d[device], copy_out }
        };
        let copies: PerBuffer<Load> = problem.graph.buffers.iter().map(copies).collect();
        let mut starts = Vec::with_capacity(family.len());
        let mut ends = Vec::with_capacity(family.len());
        for (cut, work) in family.work(device).iter().enumerate() {
            let crossing = family.crossing(cut).fold(Load::default(), |sum, buffer| sum + copies[buffer]);
            // The ceiling keeps a start from going below zero.
            starts.push(problem.ceiling + work - crossing.copy_in);
            ends.push(problem.ceiling + work + crossing.copy_out);
        }
        Self { envelope: Envelope::new(&starts, &ends), starts, ends }
    }
}

impl Envelope {
    /// Takes each cut's total as a stage's start, and as its end.
    fn new(starts: &[u64], ends: &[u64]) -> Self {
        let mut least_from = ends.to_vec();
        for cut in (1..ends.len()).rev() {
            least_from[cut - 1] = least_from[cut - 1].min(least_from[cut]);
        }
        Self { most_up_to: running_maximum(starts), least_from }
    }

    /// The first cut that is within `room` of some cut from `end` on.
    fn first_start(&self, end: Cut, room: u64) -> Cut {
        match self.least_from[end].saturating_sub(room) {
            0 => 0,
            needed => self.most_up_to.partition_point(|most| *most < needed),
        }
    }

    /// No cut from this one on has a total within `total`.
    fn end_within(&self, total: u64) -> Cut {
        self.least_from.partition_point(|least| *least <= total)
    }
}

fn running_maximum<T: Copy + Ord>(values: &[T]) -> Vec<T> {
    let mut maxima = values.to_vec();
    for at in 1..maxima.len() {
        maxima[at] = maxima[at].max(maxima[at - 1]);
    }
    maxima
}

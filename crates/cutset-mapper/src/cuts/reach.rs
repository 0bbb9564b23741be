//! How far back from the end the unused devices can reach.
//!
//! This relaxes the problem: it lets any earlier cut stand in for a subset, and counts a stage's copies only if its
//! cuts are far apart. What is left is one-dimensional, and a table over the sets of used devices solves it.

use std::ops::Range;

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostBuffer};

use super::Family;
use crate::problem::Problem;

/// The most sets of used devices, where twins count by their number alone.
const MAX_USAGES: usize = 1 << 17;
/// With fewer, the search is over before [`LongStages`] would be built.
const MANY_USAGES: usize = 32;

pub(super) struct Reach<'a> {
    problem: &'a Problem,
    family: &'a Family,
    /// What using a device adds to a *usage*, a number with a digit for each class of twins.
    pub strides: Vec<usize>,
    /// The first device of each class, and the class's size.
    classes: Vec<(usize, usize)>,
    /// By a class's first device.
    work: Vec<Envelope>,
    /// By a class's first device, where it is worth having.
    long_stages: Vec<Option<LongStages>>,
    /// For each cut, the first from which every cut is far from it. Then the most of that up to each cut.
    far: Vec<u32>,
    farthest: Vec<u32>,
    memory: Envelope,
    /// For each usage, the first cut from which the other devices might finish.
    earliest: Vec<u32>,
    /// The period that `earliest` is for. It stays true for any lower one.
    pub limit: Cost,
}

/// Two cuts are *far* apart if every buffer that crosses the first is done with before the second. A stage between
/// them copies in all that crosses the one and out all that crosses the other, so its load is `end - start`.
struct LongStages {
    starts: Vec<Cost>,
    ends: Vec<Cost>,
    envelope: Envelope,
}

/// Running totals are not quite sorted by progress. These two are, so that both can be searched.
#[derive(Default)]
struct Envelope {
    most_up_to: Vec<u64>,
    least_from: Vec<u64>,
}

impl<'a> Reach<'a> {
    /// `None` if there are too many different devices.
    pub fn new(problem: &'a Problem, family: &'a Family) -> Option<Self> {
        let (mut strides, mut classes, mut work, mut usages) = (Vec::new(), Vec::new(), Vec::new(), 1);
        for (device, twins) in problem.twins.iter().enumerate() {
            let first = twins.trailing_zeros() as usize;
            strides.push(if first == device { usages } else { strides[first] });
            work.push(if first == device {
                Envelope::new(family.work(device), family.work(device))
            } else {
                Envelope::default()
            });
            if first == device {
                classes.push((device, twins.count_ones() as usize));
                usages = Some(usages * (twins.count_ones() as usize + 1)).filter(|usages| *usages <= MAX_USAGES)?;
            }
        }
        let is_worthwhile = usages >= MANY_USAGES && !problem.mode.overlaps();
        let is_alone =
            |device: usize| problem.peers[device] == 1 << device && classes.iter().any(|class| class.0 == device);
        let long_stages = (0..problem.devices())
            .map(|device| (is_worthwhile && is_alone(device)).then(|| LongStages::new(problem, family, device)))
            .collect();
        let far = if is_worthwhile { family.far_cuts(problem) } else { Vec::new() };
        let farthest = far
            .iter()
            .scan(0, |most, far| {
                *most = *far.max(most);
                Some(*most)
            })
            .collect();
        Some(Self {
            problem,
            family,
            strides,
            classes,
            work,
            long_stages,
            far,
            farthest,
            memory: Envelope::new(&family.memory, &family.memory),
            earliest: vec![0; usages],
            limit: Cost::MAX,
        })
    }

    pub fn usages(&self) -> usize {
        self.earliest.len()
    }

    /// Whether the search is unlikely to end, so that a bound is wanted first.
    pub fn is_costly(&self) -> bool {
        self.usages() > 1024
    }

    pub fn tighten(&mut self, limit: Cost) {
        self.limit = limit;
        for usage in (0..self.usages()).rev() {
            let used = |(device, size): &(usize, usize)| usage / self.strides[*device] % (size + 1);
            let may_add = self.classes.iter().map(used).sum::<usize>() < self.problem.max_devices;
            let starts = self.classes.iter().filter(|class| may_add && used(class) < class.1).map(|&(device, _)| {
                let end = self.earliest[usage + self.strides[device]] as usize;
                let by_copies = self.long_stages[device].as_ref().map_or(0, |long| {
                    long.envelope.first_start(end, limit).min(self.farthest.partition_point(|far| *far as usize <= end))
                });
                self.work[device]
                    .first_start(end, limit)
                    .max(by_copies)
                    .max(self.memory.first_start(end, self.problem.capacity(device)))
            });
            self.earliest[usage] = starts.min().unwrap_or(self.family.len() - 1) as u32;
        }
    }

    /// The cuts at which a stage on `device` that starts at `from` might end. `usage` includes the device.
    pub fn ends(&self, from: usize, device: usize, usage: usize, limit: Cost) -> Range<usize> {
        let class = self.problem.twins[device].trailing_zeros() as usize;
        let by_copies = self.long_stages[class].as_ref().map_or(usize::MAX, |long| {
            long.envelope.end_within(long.starts[from] + limit).max(self.far[from] as usize)
        });
        let by_work = self.work[class].end_within(self.family.work(device)[from] + limit).min(by_copies);
        let by_memory = self.memory.end_within(self.family.memory[from].saturating_add(self.problem.capacity(device)));
        (from + 1).max(self.earliest[usage] as usize)..by_work.min(by_memory)
    }

    /// A quick test that only some stages which are too slow fail.
    #[inline]
    pub fn rules_out(&self, from: usize, to: usize, device: usize, limit: Cost) -> bool {
        let long = &self.long_stages[self.problem.twins[device].trailing_zeros() as usize];
        long.as_ref().is_some_and(|long| to >= self.far[from] as usize && long.ends[to] > long.starts[from] + limit)
    }

    /// A lower bound on the period, if the family is complete.
    pub fn least_period(&mut self, to_beat: Cost, stop: &Stop) -> Cost {
        let (mut low, mut high) = (0, to_beat);
        while high - low > high / 2000 && !stop.is_due() {
            let middle = low.midpoint(high);
            self.tighten(middle);
            if self.earliest[0] == 0 { high = middle } else { low = middle + 1 }
        }
        self.tighten(to_beat.saturating_sub(1));
        low
    }
}

impl LongStages {
    fn new(problem: &Problem, family: &Family, device: usize) -> Self {
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        let copies = |buffer: &CostBuffer| {
            (buffer.h2d[device], if buffer.output || buffer.producer.is_none() { 0 } else { buffer.d2h[device] })
        };
        let copies: Vec<_> = problem.graph.buffers.iter().map(copies).collect();
        for (cut, work) in family.work(device).iter().enumerate() {
            let (up, down) = family
                .crossing(cut)
                .fold((0, 0), |(up, down), buffer| (up + copies[buffer].0, down + copies[buffer].1));
            // The ceiling keeps a start from going below zero.
            starts.push(problem.ceiling + work - up);
            ends.push(problem.ceiling + work + down);
        }
        Self { envelope: Envelope::new(&starts, &ends), starts, ends }
    }
}

impl Envelope {
    /// From each cut's total as a stage's start, and as its end.
    fn new(starts: &[u64], ends: &[u64]) -> Self {
        let (mut most_up_to, mut least_from) = (starts.to_vec(), ends.to_vec());
        (1..starts.len()).for_each(|cut| most_up_to[cut] = most_up_to[cut].max(most_up_to[cut - 1]));
        (1..ends.len()).rev().for_each(|cut| least_from[cut - 1] = least_from[cut - 1].min(least_from[cut]));
        Self { most_up_to, least_from }
    }

    /// The first cut that is within `room` of some cut from `end` on.
    fn first_start(&self, end: usize, room: u64) -> usize {
        match self.least_from[end].saturating_sub(room) {
            0 => 0,
            needed => self.most_up_to.partition_point(|most| *most < needed),
        }
    }

    /// No cut from this one on has a total within `total`.
    fn end_within(&self, total: u64) -> usize {
        self.least_from.partition_point(|least| *least <= total)
    }
}

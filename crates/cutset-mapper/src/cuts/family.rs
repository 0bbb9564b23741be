//! A family of cuts, with the running totals that make a stage's cost a subtraction.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostBuffer};

use crate::bounds::own_costs;
use crate::problem::{Problem, members};

const MAX_CUTS: usize = 1 << 20;
const MAX_BYTES: usize = 256 << 20;

/// A cut is a position. They are sorted by progress, so every cut comes after its subsets: the empty one is first,
/// and the whole graph last.
pub(crate) struct Family {
    words: usize,
    sets: Vec<u64>,
    /// For each cut: its words before the first are full, and those from the second on are empty.
    extents: Vec<(u32, u32)>,
    /// For each device and cut: what its tasks cost there, wherever the others go. One that cannot run there costs
    /// the period to beat. Twins share the row of the first.
    work: Vec<Vec<Cost>>,
    /// With overlap, the copies in and out that `work` then leaves out.
    copies: Vec<Vec<[Cost; 2]>>,
    first_twin: Vec<usize>,
    /// For each cut: the memory of its tasks and of the buffers that belong to one of them.
    pub memory: Vec<u64>,
    /// The buffers that cross each cut, other than a host input with one consumer.
    crossing: Vec<u32>,
    crossing_ends: Vec<u32>,
}

/// Each cut but the empty one, as an earlier cut and one more task.
type Tree = Vec<(u32, u32)>;

impl Family {
    /// `None` if there are too many, or more than `most`.
    pub fn complete(problem: &Problem, to_beat: Cost, most: u64, stop: &Stop) -> Option<Self> {
        let bytes_each = problem.tasks().div_ceil(64) * 8 + problem.devices() * 56 + 80;
        let tree = enumerate(problem, MAX_CUTS.min(MAX_BYTES / bytes_each).min(most as usize))?;
        Self::new(problem, to_beat, &tree, stop)
    }

    pub fn of_prefixes(problem: &Problem, to_beat: Cost, order: &[usize]) -> Option<Self> {
        let fits = order.len() * order.len() / 8 <= MAX_BYTES;
        fits.then(|| {
            Self::new(problem, to_beat, &(0..).zip(order.iter().map(|task| *task as u32)).collect(), &Stop::default())
        })?
    }

    fn new(problem: &Problem, to_beat: Cost, tree: &Tree, stop: &Stop) -> Option<Self> {
        // This keeps every running total, with a period added, within 64 bits.
        to_beat.checked_mul(problem.tasks() as u64 + 1)?.checked_add(3 * problem.ceiling)?;
        let (tree, buffers, words) =
            (sorted_by_progress(problem, tree), &problem.graph.buffers, problem.tasks().div_ceil(64));
        let totals = |amount: &dyn Fn(usize) -> u64| {
            running_totals(&tree, &(0..problem.tasks()).map(amount).collect::<Vec<_>>())
        };
        let first_twin: Vec<_> = problem.twins.iter().map(|twins| twins.trailing_zeros() as usize).collect();
        let (mut work, mut copies) = (vec![Vec::new(); first_twin.len()], vec![Vec::new(); first_twin.len()]);
        for device in (0..first_twin.len()).filter(|device| first_twin[*device] == *device) {
            let own: Vec<_> = (0..problem.tasks()).map(|task| own_costs(problem, task, device)).collect();
            let counted = if problem.mode.overlaps() { 1 } else { 3 };
            work[device] = totals(&|task| {
                if problem.able[task] >> device & 1 == 1 { own[task][..counted].iter().sum() } else { to_beat }
            });
            if problem.mode.overlaps() {
                copies[device] = totals(&|task| own[task][1])
                    .into_iter()
                    .zip(totals(&|task| own[task][2]))
                    .map(Into::into)
                    .collect();
            }
        }
        let written = |task: usize| problem.writes[task].iter().map(|at| &buffers[*at]);
        let owned = |task: usize| problem.own_inputs(task).chain(written(task)).map(|buffer| buffer.bytes).sum::<u64>();
        let memory = totals(&|task| problem.graph.tasks[task].memory + owned(task));

        let shared_inputs =
            (0..buffers.len()).filter(|at| buffers[*at].producer.is_none() && buffers[*at].consumers.len() > 1);
        let crossing: Vec<_> = shared_inputs.map(|at| at as u32).collect();
        let crossing_ends = vec![0, crossing.len() as u32];
        let mut family = Self {
            words,
            sets: vec![0; words],
            extents: vec![(0, 0)],
            work,
            copies,
            first_twin,
            memory,
            crossing,
            crossing_ends,
        };
        for (at, &(parent, task)) in tree.iter().enumerate() {
            family.add(problem, parent as usize, task as usize);
            if at % 4096 == 4095 && (family.crossing.len() * 4 > MAX_BYTES / 2 || stop.is_due()) {
                return None;
            }
        }
        Some(family)
    }

    fn add(&mut self, problem: &Problem, parent: usize, task: usize) {
        let (cut, (mut full, used)) = (self.len(), self.extents[parent]);
        self.sets.extend_from_within(parent * self.words..(parent + 1) * self.words);
        self.sets[cut * self.words + task / 64] |= 1 << (task % 64);
        full += self.set(cut)[full as usize..].iter().take_while(|word| **word == u64::MAX).count() as u32;
        self.extents.push((full, used.max(task as u32 / 64 + 1)));
        let inherited = self.crossing_ends[parent] as usize..self.crossing_ends[parent + 1] as usize;
        for at in inherited {
            let buffer = self.crossing[at];
            if problem.graph.buffers[buffer as usize].consumers.iter().rev().any(|consumer| !self.has(cut, *consumer)) {
                self.crossing.push(buffer);
            }
        }
        self.crossing.extend(
            problem.writes[task]
                .iter()
                .filter(|at| !problem.graph.buffers[**at].consumers.is_empty())
                .map(|at| *at as u32),
        );
        self.crossing_ends.push(self.crossing.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.extents.len()
    }

    pub fn work(&self, device: usize) -> &[Cost] {
        &self.work[self.first_twin[device]]
    }

    /// What the tasks between two cuts cost a device, wherever the others go: running, copying in, and copying out.
    pub fn own_parts(&self, from: usize, to: usize, device: usize) -> [Cost; 3] {
        let (work, copies) = (self.work(device), &self.copies[self.first_twin[device]]);
        let copied = |way: usize| copies.get(to).map_or(0, |total| total[way] - copies[from][way]);
        [work[to] - work[from], copied(0), copied(1)]
    }

    #[inline]
    pub fn has(&self, cut: usize, task: usize) -> bool {
        self.sets[cut * self.words + task / 64] >> (task % 64) & 1 == 1
    }

    #[inline]
    pub fn is_within(&self, inner: usize, outer: usize) -> bool {
        let (inner_set, outer_set) = (self.set(inner), self.set(outer));
        (self.extents[outer].0 as usize..self.extents[inner].1 as usize)
            .all(|word| inner_set[word] & !outer_set[word] == 0)
    }

    pub fn crossing(&self, cut: usize) -> impl Iterator<Item = usize> {
        self.crossing[self.crossing_ends[cut] as usize..self.crossing_ends[cut + 1] as usize]
            .iter()
            .map(|buffer| *buffer as usize)
    }

    /// For each cut, the first from which every cut holds all the consumers of the buffers that cross it.
    pub fn far_cuts(&self, problem: &Problem) -> Vec<u32> {
        let (mut held_from, mut always) = (vec![0; self.words * 64], vec![u64::MAX; self.words]);
        for cut in (0..self.len()).rev() {
            for (word, (always, set)) in
                always.iter_mut().zip(self.set(cut)).enumerate().skip(self.extents[cut].0 as usize)
            {
                members(*always & !set).for_each(|bit| held_from[word * 64 + bit] = cut as u32 + 1);
                *always &= set;
            }
        }
        let done_from = |buffer: &CostBuffer| buffer.consumers.iter().map(|task| held_from[*task]).max().unwrap_or(0);
        let done_from: Vec<_> = problem.graph.buffers.iter().map(done_from).collect();
        (0..self.len()).map(|cut| self.crossing(cut).map(|buffer| done_from[buffer]).max().unwrap_or(0)).collect()
    }

    fn set(&self, cut: usize) -> &[u64] {
        &self.sets[cut * self.words..][..self.words]
    }
}

/// Reaches each cut once, by adding its tasks in rising order.
fn enumerate(problem: &Problem, most: usize) -> Option<Tree> {
    let mut waiting: Vec<_> = problem.predecessors.iter().map(Vec::len).collect();
    let mut ready = vec![0u64; problem.tasks() / 64 + 1];
    let flip = |ready: &mut [u64], task: usize| ready[task / 64] ^= 1 << (task % 64);
    (0..problem.tasks()).filter(|task| waiting[*task] == 0).for_each(|task| flip(&mut ready, task));
    let (mut tree, mut path, mut from) = (Tree::new(), Vec::<(u32, usize)>::new(), 0);
    loop {
        let beyond = |word: usize| ready[word] & if word == from / 64 { u64::MAX << (from % 64) } else { u64::MAX };
        if let Some(task) = (from / 64..ready.len()).find_map(|word| Some(word * 64 + members(beyond(word)).next()?)) {
            tree.push((path.last().map_or(0, |(cut, _)| *cut), task as u32));
            path.push(((tree.len() <= most).then_some(tree.len() as u32)?, task));
            for &next in &problem.successors[task] {
                waiting[next] -= 1;
                if waiting[next] == 0 {
                    flip(&mut ready, next);
                }
            }
            from = task + 1;
        } else {
            let Some((_, task)) = path.pop() else { return Some(tree) };
            for &next in &problem.successors[task] {
                if waiting[next] == 0 {
                    flip(&mut ready, next);
                }
                waiting[next] += 1;
            }
            from = task + 1;
        }
    }
}

/// Progress is the share of the work that is done, summed over the devices.
fn sorted_by_progress(problem: &Problem, tree: &Tree) -> Tree {
    let total = |device: usize| (0..problem.tasks()).map(|task| problem.time(task, device)).sum::<Cost>().max(1) as f64;
    let totals: Vec<_> = (0..problem.devices()).map(total).collect();
    let share = |task: usize| {
        let sum: f64 =
            members(problem.able[task]).map(|device| problem.time(task, device) as f64 / totals[device]).sum();
        1 + (1e12 * sum / f64::from(problem.able[task].count_ones().max(1))) as u64
    };
    let mut cuts: Vec<_> =
        running_totals(tree, &(0..problem.tasks()).map(share).collect::<Vec<_>>()).into_iter().zip(0u32..).collect();
    cuts.sort_unstable();
    let mut positions = vec![0; cuts.len()];
    cuts.iter().zip(0..).for_each(|((_, cut), position)| positions[*cut as usize] = position);
    cuts[1..]
        .iter()
        .map(|(_, cut)| tree[*cut as usize - 1])
        .map(|(parent, task)| (positions[parent as usize], task))
        .collect()
}

fn running_totals(tree: &Tree, amounts: &[u64]) -> Vec<u64> {
    let mut totals = Vec::with_capacity(tree.len() + 1);
    totals.push(0);
    tree.iter().for_each(|(parent, task)| totals.push(totals[*parent as usize] + amounts[*task as usize]));
    totals
}

//! Simulated annealing for throughput and latency. It finds good placements where no proof comes.
//!
//! The largest load makes a poor guide, since most moves leave it as it is. The energy is a smooth maximum instead,
//! so that relieving any busy device counts. Memory and tasks that cannot run are penalties.

use cutset_plan::cost_graph::Cost;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

use crate::board::Board;
use crate::loads::Loads;
use crate::problem::{Problem, members};
use crate::{Mode, Placement, cuts, stages};

/// The most tasks that one move drags along.
const MAX_DRAGGED: usize = 24;

/// Anneals again and again, for longer each time, from the best placement or from a disturbed one.
pub(crate) fn search(board: &Board, seed: u64) {
    let (problem, mut random) = (&board.problem, Random::seed_from_u64(seed));
    for round in 0u64.. {
        if board.stop.is_due() {
            return;
        }
        let is_fresh = round % 3 == 2;
        let mut walk = Walk::new(board, board.best().filter(|_| !is_fresh).map(|best| best.devices), &mut random);
        if problem.mode.is_feed_forward() && !is_fresh && round > 0 && walk.random.random_bool(0.7) {
            walk.exchange_two_devices();
        }
        let heat = if is_fresh { 0.5 } else { walk.random.random_range(0.05..0.4) };
        let sweeps = (100 + 30 * round).min(3000);
        walk.anneal(sweeps * problem.tasks().clamp(30, 1500) as u64, heat);
        if problem.mode.is_feed_forward() && problem.devices() <= 12 {
            cuts::search_along(board, &walk.order_by_stage(), 20_000);
        }
    }
}

/// One short, cool run from the best placement.
pub(crate) fn refine(board: &Board, moves: u64) {
    Walk::new(board, board.best().map(|best| best.devices), &mut Random::seed_from_u64(0)).anneal(moves, 0.1);
}

struct Walk<'a> {
    board: &'a Board,
    problem: &'a Problem,
    random: &'a mut Random,
    loads: Loads<'a>,
    /// The devices that it may use. With one stage for each, in their order.
    order: Vec<usize>,
    /// For each device, its position in `order`.
    stage: Vec<usize>,
    /// The tasks that the current move has changed, with their old devices.
    moved: Vec<(usize, usize)>,
}

impl<'a> Walk<'a> {
    fn new(board: &'a Board, start: Option<Vec<usize>>, random: &'a mut Random) -> Self {
        let problem = &board.problem;
        let mut spare: Vec<_> = (0..problem.devices()).collect();
        spare.shuffle(random);
        let mut order = Vec::new();
        for stage in start.iter().flat_map(|devices| stages::of_devices(&problem.graph, devices)) {
            order.extend(spare.iter().position(|device| *device == stage).map(|at| spare.remove(at)));
        }
        for device in spare.into_iter().take(problem.max_devices - order.len()) {
            order.insert(random.random_range(0..=order.len()), device);
        }
        let devices = start
            .unwrap_or_else(|| (0..problem.tasks()).map(|task| order[task * order.len() / problem.tasks()]).collect());
        let mut stage = vec![usize::MAX; problem.devices()];
        order.iter().enumerate().for_each(|(position, device)| stage[*device] = position);
        Self { board, problem, random, loads: Loads::of(problem, &devices), order, stage, moved: Vec::new() }
    }

    /// The stages keep their tasks. The annealing that follows moves the cuts to suit.
    fn exchange_two_devices(&mut self) {
        let (a, b) = (
            self.order[self.random.random_range(0..self.order.len())],
            self.random.random_range(0..self.problem.devices()),
        );
        let other = |device: usize| {
            if device == a {
                b
            } else if device == b {
                a
            } else {
                device
            }
        };
        self.order.iter_mut().for_each(|device| *device = other(*device));
        self.stage.swap(a, b);
        self.loads = Loads::of(self.problem, &self.loads.on.iter().copied().map(other).collect::<Vec<_>>());
    }

    /// `heat` is the first temperature, as a share of what one task adds to the value.
    fn anneal(&mut self, moves: u64, heat: f64) {
        let (problem, is_latency) = (self.problem, self.problem.mode == Mode::Latency);
        let cheapest =
            |task: usize| members(problem.able[task]).map(|device| problem.time(task, device)).min().unwrap_or(0);
        let grain = ((0..problem.tasks()).map(cheapest).sum::<Cost>() as f64 / problem.tasks() as f64).max(1.0);
        let first = heat * grain * if is_latency { 2.0 } else { 2.0 / self.order.len() as f64 };
        let last = first.min(
            grain * 10f64.powf(self.random.random_range(-2.2..-1.2))
                / if is_latency { 1.0 } else { self.order.len() as f64 },
        );
        let softness = grain * 10f64.powf(self.random.random_range(-0.3..0.7));
        let penalty = 20.0 * grain + 0.1 * self.loads.value() as f64;
        let energy = |loads: &Loads| {
            let (value, overflow) = (loads.value() as f64, loads.overflow());
            let spread = |device: usize| fast_exp((loads.load(device) as f64 - value) / softness);
            let smooth = if is_latency {
                value
            } else {
                value + softness * (0..problem.devices()).map(spread).sum::<f64>().ln()
            };
            smooth + penalty * (loads.misplaced as f64 + 10.0 * overflow + 0.1 * overflow.ceil())
        };

        let (mut current, mut temperature, mut found) = (energy(&self.loads), first, None);
        let mut to_beat = self.board.to_beat();
        for step in 0..moves {
            if step % 1024 == 0 {
                if self.board.stop.is_due() {
                    break;
                }
                temperature = first * (last / first).powf(step as f64 / moves as f64);
            }
            if step % 65_536 == 0 {
                self.report(found.take());
            }
            self.moved.clear();
            let is_whole = self.propose();
            if is_whole && self.loads.value() < to_beat && self.loads.fits() {
                to_beat = self.loads.value();
                found = Some((self.loads.on.clone(), to_beat));
            }
            match is_whole.then(|| energy(&self.loads)) {
                Some(next)
                    if next <= current || self.random.random::<f64>() < fast_exp((current - next) / temperature) =>
                {
                    current = next
                }
                _ => self.moved.iter().rev().for_each(|(task, device)| self.loads.place(*task, *device)),
            }
        }
        self.report(found);
    }

    fn report(&self, found: Option<(Vec<usize>, Cost)>) {
        found
            .into_iter()
            .for_each(|(devices, value)| self.board.claim(Placement { devices, starts: Vec::new() }, value));
    }

    /// Moves one task or a few, and often others in return. False if the result must be undone.
    fn propose(&mut self) -> bool {
        let Some((task, target)) = self.pick(None) else { return false };
        let source = self.loads.on[task];
        if !self.shift(task, target) {
            return false;
        }
        let back = self.random.random_bool(0.5).then(|| self.pick(Some(target))).flatten();
        back.is_none_or(|(other, onward)| {
            let may_return = !self.problem.mode.is_feed_forward() && self.random.random_bool(0.6);
            self.shift(other, if may_return { source } else { onward })
        })
    }

    /// A task, on the given device if any, and another device for it.
    fn pick(&mut self, on: Option<usize>) -> Option<(usize, usize)> {
        let (problem, loads) = (self.problem, &self.loads);
        for _ in 0..8 * self.order.len() {
            let task = self.random.random_range(0..problem.tasks());
            let device = loads.on[task];
            if on.is_some_and(|on| on != device) {
                continue;
            }
            let is_later = self.random.random_bool(0.5);
            let neighbours = if is_later { &problem.successors[task] } else { &problem.predecessors[task] };
            let target = if problem.mode.is_feed_forward() {
                // A task deep inside its stage would drag half of it along.
                let is_at_the_cut =
                    neighbours.iter().all(|other| loads.on[*other] != device) || self.random.random_ratio(1, 6);
                let distance = 1 + self.random.random::<u32>().trailing_zeros() as usize / 2;
                let stage = if is_later {
                    Some(self.stage[device] + distance)
                } else {
                    self.stage[device].checked_sub(distance)
                };
                stage.and_then(|stage| self.order.get(stage)).copied().filter(|_| is_at_the_cut)
            } else if self.random.random_bool(0.4) {
                neighbours.choose(self.random).map(|other| loads.on[*other])
            } else {
                self.order.choose(self.random).copied()
            };
            if let Some(target) = target.filter(|target| *target != device) {
                return Some((task, target));
            }
        }
        None
    }

    /// With one stage for each device, this drags along whatever keeps the stages feed-forward. Otherwise it may
    /// take a few neighbours, which saves their copies.
    fn shift(&mut self, task: usize, target: usize) -> bool {
        let (problem, source, mut next) = (self.problem, self.loads.on[task], self.moved.len());
        let is_later = self.stage[target] > self.stage[source];
        let mut company = if problem.mode.is_feed_forward() { 0 } else { self.random.random::<u32>().trailing_zeros() };
        self.step(task, target);
        while let Some(&(task, _)) = self.moved.get(next) {
            if problem.mode.is_feed_forward() {
                for &other in if is_later { &problem.successors[task] } else { &problem.predecessors[task] } {
                    let stage = self.stage[self.loads.on[other]];
                    if stage != self.stage[target] && (stage < self.stage[target]) == is_later {
                        self.step(other, target);
                    }
                }
            }
            for &other in problem.successors[task].iter().chain(&problem.predecessors[task]).take(if company > 0 {
                usize::MAX
            } else {
                0
            }) {
                if company > 0 && self.loads.on[other] == source && self.random.random_bool(0.7) {
                    company -= 1;
                    self.step(other, target);
                }
            }
            next += 1;
            if self.moved.len() > MAX_DRAGGED {
                return false;
            }
        }
        true
    }

    fn step(&mut self, task: usize, device: usize) {
        self.moved.push((task, self.loads.on[task]));
        self.loads.place(task, device);
    }

    /// A topological order in which each stage is a run.
    fn order_by_stage(&self) -> Vec<usize> {
        let mut tasks: Vec<_> = (0..self.problem.tasks()).collect();
        tasks.sort_by_key(|task| self.stage[self.loads.on[*task]]);
        tasks
    }
}

/// Close enough to `exp` for x <= 0, and several times as fast.
#[inline]
fn fast_exp(x: f64) -> f64 {
    (0..6).fold((1.0 + x / 64.0).max(0.0), |power, _| power * power)
}

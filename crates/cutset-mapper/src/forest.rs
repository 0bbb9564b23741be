//! A bound on the period and the latency that counts copies, and needs no solver.
//!
//! For any weights, the weighted mean of the loads is at most the period. Keep only one consumer of each buffer, so
//! that the edges form a forest: the least weighted sum is then found exactly, from the leaves up. On a graph that
//! is a forest already, as a chain is, this solves the latency outright.

use petgraph::unionfind::UnionFind;

use crate::board::Board;
use crate::bounds::{own_costs, reweigh, whole};
use crate::problem::{Problem, members};
use crate::{Mode, Placement};

const ROUNDS: i32 = 80;

pub(crate) fn bound(board: &Board) {
    let (problem, devices) = (&board.problem, board.problem.devices());
    let own = |task| (0..devices).map(|device| own_costs(problem, task, device).iter().sum()).collect();
    let forest = Forest { problem, links: links(problem), own: (0..problem.tasks()).map(own).collect() };
    let mut weights = vec![1.0; devices];
    for round in (0..if problem.mode == Mode::Latency { 1 } else { ROUNDS }).take_while(|_| !board.stop.is_due()) {
        let whole = whole(&weights);
        let (on, loads) = forest.cheapest(&whole);
        let sum: u128 = loads.iter().zip(&whole).map(|(load, weight)| u128::from(*load) * weight).sum();
        board.offer(Placement { devices: on, starts: Vec::new() });
        board.raise(
            sum.div_ceil(if problem.mode == Mode::Latency { whole[0] } else { whole.iter().sum() }) as u64,
            "the work and the copies that the devices must share",
        );
        reweigh(&mut weights, &loads.iter().map(|load| *load as f64).collect::<Vec<_>>(), round);
    }
}

struct Forest<'a> {
    problem: &'a Problem,
    /// Every task, after its parent. All but a root have the parent, and the buffer that joins the two.
    links: Vec<(usize, Option<(usize, usize)>)>,
    /// For each task and device.
    own: Vec<Vec<u64>>,
}

impl Forest<'_> {
    /// The placement with the least weighted sum of loads, and those loads.
    fn cheapest(&self, weights: &[u128]) -> (Vec<usize>, Vec<u64>) {
        let problem = self.problem;
        let weighted =
            |costs: &Vec<u64>| costs.iter().zip(weights).map(|(cost, weight)| u128::from(*cost) * weight).collect();
        let mut subtree: Vec<Vec<u128>> = self.own.iter().map(weighted).collect();
        let best = |subtree: &[Vec<u128>], task: usize, parent: Option<(usize, usize)>| {
            let copies =
                |device| parent.into_iter().flat_map(move |(other, buffer)| self.copies(buffer, task, device, other));
            let cost = |device: usize| {
                subtree[task][device]
                    + copies(device).map(|(payer, cost)| weights[payer] * u128::from(cost)).sum::<u128>()
            };
            members(problem.able[task])
                .map(|device| (cost(device), device))
                .min()
                .expect("every task can run somewhere")
        };
        for (task, (parent, buffer)) in self.links.iter().rev().filter_map(|(task, link)| Some((*task, (*link)?))) {
            members(problem.able[parent])
                .for_each(|device| subtree[parent][device] += best(&subtree, task, Some((device, buffer))).0);
        }
        let (mut on, mut loads) = (vec![0; problem.tasks()], vec![0; weights.len()]);
        for &(task, link) in &self.links {
            let parent = link.map(|(parent, buffer)| (on[parent], buffer));
            on[task] = best(&subtree, task, parent).1;
            loads[on[task]] += self.own[task][on[task]];
            parent
                .into_iter()
                .flat_map(|(other, buffer)| self.copies(buffer, task, on[task], other))
                .for_each(|(payer, cost)| loads[payer] += cost);
        }
        (on, loads)
    }

    /// Who pays what for the buffer, when `task` is on `device` and its other end is on `other`.
    fn copies(&self, buffer: usize, task: usize, device: usize, other: usize) -> [(usize, u64); 2] {
        let (buffer, is_far) = (&self.problem.graph.buffers[buffer], self.problem.peers[device] >> other & 1 == 0);
        let (from, to) = if buffer.producer == Some(task) { (device, other) } else { (other, device) };
        [
            (from, if is_far && !buffer.output { buffer.d2h[from] } else { 0 }),
            (to, if is_far { buffer.h2d[to] } else { 0 }),
        ]
    }
}

/// The dearest buffers get their edges first.
fn links(problem: &Problem) -> Vec<(usize, Option<(usize, usize)>)> {
    let (buffers, mut trees) = (&problem.graph.buffers, UnionFind::<usize>::new(problem.tasks()));
    let mut by_cost: Vec<_> = (0..buffers.len()).collect();
    by_cost.sort_by_key(|at| std::cmp::Reverse(buffers[*at].h2d.iter().chain(&buffers[*at].d2h).sum::<u64>()));
    let mut neighbours = vec![Vec::new(); problem.tasks()];
    for (at, producer) in by_cost.into_iter().filter_map(|at| Some((at, buffers[at].producer?))) {
        if let Some(&consumer) = buffers[at].consumers.iter().find(|consumer| trees.union(producer, **consumer)) {
            neighbours[producer].push((consumer, at));
            neighbours[consumer].push((producer, at));
        }
    }
    let mut links: Vec<_> =
        (0..problem.tasks()).filter(|task| trees.find(*task) == *task).map(|root| (root, None)).collect();
    for next in 0..problem.tasks() {
        let (task, link) = links[next];
        links.extend(
            neighbours[task]
                .iter()
                .filter(|edge| Some(**edge) != link)
                .map(|(child, buffer)| (*child, Some((task, *buffer)))),
        );
    }
    links
}

//! A decision diagram over one group of parameters. Each path from its root to an end is one configuration.
//!
//! The methods that take `positions` read or write the entries of this group's parameters, and leave the others.

use num_bigint::BigUint;
use num_traits::Zero;

use crate::group::Domain;

#[derive(Debug)]
pub(crate) struct Diagram {
    levels: Vec<Level>,
    /// For each end, whether a check faulted on the way to it.
    faulted: Vec<bool>,
    /// The 64-bit digits in a count.
    digits: usize,
    pub count: BigUint,
}

/// The nodes at which one parameter is chosen.
#[derive(Debug)]
pub(crate) struct Level {
    parameter: usize,
    /// Node n has `edges[starts[n]..starts[n + 1]]`, by rising value.
    starts: Vec<u32>,
    edges: Vec<Edge>,
    /// The number of paths from each of the next level's nodes.
    counts_below: Vec<u64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Edge {
    /// A position among the parameter's values.
    pub value: u32,
    /// A node of the next level, or an end.
    pub child: u32,
}

/// One node of a path.
struct Visit<'a> {
    depth: usize,
    level: &'a Level,
    edges: &'a [Edge],
    /// Which of `edges` the path takes.
    taken: usize,
}

impl Diagram {
    /// Counts the paths, and drops the edges that lead to no end.
    pub fn new(mut levels: Vec<Level>, faulted: Vec<bool>) -> Self {
        let digits = digits_in_product(levels.iter().map(Level::most_edges));
        // Each end counts as one path.
        let mut counts: Vec<u64> = (0..faulted.len() * digits).map(|digit| u64::from(digit % digits == 0)).collect();
        for level in levels.iter_mut().rev() {
            level.counts_below = counts;
            counts = level.count_paths_and_drop_dead_ends(digits);
        }
        Self { levels, faulted, digits, count: number(&counts) }
    }

    pub fn bytes(&self) -> usize {
        self.levels.iter().map(|level| level.bytes() + size_of_val(&level.counts_below[..])).sum()
    }

    /// The parameters, from the root down.
    pub fn order(&self) -> impl Iterator<Item = usize> {
        self.levels.iter().map(|level| level.parameter)
    }

    /// Each parameter with the values that it has on some path.
    pub fn possible_values(&self) -> impl Iterator<Item = (usize, Domain)> {
        self.levels.iter().map(|level| (level.parameter, level.values()))
    }

    pub fn has_a_fault(&self) -> bool {
        self.faulted.contains(&true)
    }

    /// Writes a path on which a check faults, if there is one.
    pub fn write_a_faulty_path(&self, positions: &mut [u32]) {
        let Some(end) = self.faulted.iter().position(|faulted| *faulted) else { return };
        let mut node = end as u32;
        for level in self.levels.iter().rev() {
            let (parent, edge) = level.edge_into(node).expect("every node has a parent");
            positions[level.parameter] = edge.value;
            node = parent;
        }
    }

    /// Writes the path of this rank.
    pub fn unrank(&self, mut rank: BigUint, positions: &mut [u32]) {
        let mut node = 0;
        for level in &self.levels {
            for edge in level.edges_of(node) {
                let paths = self.paths_through(level, edge);
                if rank < paths {
                    positions[level.parameter] = edge.value;
                    node = edge.child;
                    break;
                }
                rank -= paths;
            }
        }
    }

    pub fn rank(&self, positions: &[u32]) -> Option<BigUint> {
        let mut rank = BigUint::zero();
        let is_a_path = self.follow(positions, |visit| {
            for earlier in &visit.edges[..visit.taken] {
                rank += self.paths_through(visit.level, earlier);
            }
        });
        is_a_path.then_some(rank)
    }

    pub fn contains(&self, positions: &[u32]) -> bool {
        self.follow(positions, |_| {})
    }

    /// Moves to the next path. After the last, moves to the first and returns false.
    pub fn advance(&self, positions: &mut [u32]) -> bool {
        // The next path turns off at the deepest node that has a later edge.
        let mut turn = None;
        self.follow(positions, |visit| {
            if let Some(later) = visit.edges.get(visit.taken + 1) {
                turn = Some((visit.depth, *later));
            }
        });
        let (depth, mut edge) = turn.unwrap_or((0, self.levels[0].edges[0]));
        positions[self.levels[depth].parameter] = edge.value;
        for level in &self.levels[depth + 1..] {
            edge = level.edges_of(edge.child)[0];
            positions[level.parameter] = edge.value;
        }
        turn.is_some()
    }

    /// Writes the path with the least sum of `costs[parameter][position]`.
    pub fn cheapest(&self, costs: &[Vec<u64>], positions: &mut [u32]) {
        let cost_through = |level: &Level, edge: &Edge, least_below: &[u64]| {
            costs[level.parameter][edge.value as usize].saturating_add(least_below[edge.child as usize])
        };

        // For each depth, the least cost from each of its nodes to an end.
        let mut least = vec![Vec::new(); self.levels.len()];
        least.push(vec![0; self.faulted.len()]);
        for (depth, level) in self.levels.iter().enumerate().rev() {
            let below = &least[depth + 1];
            let least_of = |edges: &[Edge]| edges.iter().map(|edge| cost_through(level, edge, below)).min();
            least[depth] = level.nodes().map(|edges| least_of(edges).unwrap_or(u64::MAX)).collect();
        }

        let mut node = 0;
        for (level, below) in self.levels.iter().zip(&least[1..]) {
            let edges = level.edges_of(node).iter();
            let edge = edges.min_by_key(|edge| cost_through(level, edge, below)).expect("dead ends are dropped");
            positions[level.parameter] = edge.value;
            node = edge.child;
        }
    }

    /// Calls `visit` at each node from the root down. Returns whether `positions` is a whole path.
    fn follow(&self, positions: &[u32], mut visit: impl FnMut(Visit)) -> bool {
        let mut node = 0;
        for (depth, level) in self.levels.iter().enumerate() {
            let edges = level.edges_of(node);
            let Ok(taken) = edges.binary_search_by_key(&positions[level.parameter], |edge| edge.value) else {
                return false;
            };
            visit(Visit { depth, level, edges, taken });
            node = edges[taken].child;
        }
        true
    }

    fn paths_through(&self, level: &Level, edge: &Edge) -> BigUint {
        number(&level.counts_below[edge.child as usize * self.digits..][..self.digits])
    }
}

impl Level {
    pub fn new(parameter: usize) -> Self {
        Self { parameter, starts: vec![0], edges: Vec::new(), counts_below: Vec::new() }
    }

    /// Adds an edge to the node that is being made.
    #[inline]
    pub fn add_edge(&mut self, edge: Edge) {
        self.edges.push(edge);
    }

    pub fn finish_node(&mut self) {
        self.starts.push(self.edges.len() as u32);
    }

    pub fn shrink_to_fit(&mut self) {
        self.edges.shrink_to_fit();
        self.starts.shrink_to_fit();
    }

    /// The memory of the nodes and the edges, without the counts.
    pub fn bytes(&self) -> usize {
        self.edges.capacity() * size_of::<Edge>() + self.starts.capacity() * size_of::<u32>()
    }

    /// Returns the number of paths from each node.
    fn count_paths_and_drop_dead_ends(&mut self, digits: usize) -> Vec<u64> {
        let mut counts = vec![0; self.node_count() * digits];
        let mut old_start = 0;
        let mut kept = 0;
        for (node, count) in counts.chunks_exact_mut(digits).enumerate() {
            let old_end = self.starts[node + 1] as usize;
            for at in old_start..old_end {
                let edge = self.edges[at];
                let paths = &self.counts_below[edge.child as usize * digits..][..digits];
                add(count, paths);
                // Writing every edge, and stepping past the live ones, avoids a branch that is hard to predict.
                self.edges[kept] = edge;
                kept += usize::from(paths.iter().any(|digit| *digit != 0));
            }
            self.starts[node + 1] = kept as u32;
            old_start = old_end;
        }
        self.edges.truncate(kept);
        self.edges.shrink_to_fit();
        counts
    }

    fn values(&self) -> Domain {
        let value_count = self.edges.iter().map(|edge| edge.value + 1).max().unwrap_or(0);
        let mut occurs = vec![false; value_count as usize];
        for edge in &self.edges {
            occurs[edge.value as usize] = true;
        }
        (0..value_count).filter(|value| occurs[*value as usize]).collect()
    }

    /// The first edge that leads to `child`, with the node that it leaves.
    fn edge_into(&self, child: u32) -> Option<(u32, Edge)> {
        let from = |(node, edges): (u32, &[Edge])| Some((node, *edges.iter().find(|edge| edge.child == child)?));
        (0..).zip(self.nodes()).find_map(from)
    }

    fn most_edges(&self) -> usize {
        self.nodes().map(<[_]>::len).max().unwrap_or(0)
    }

    fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    fn nodes(&self) -> impl Iterator<Item = &[Edge]> {
        (0..self.node_count() as u32).map(|node| self.edges_of(node))
    }

    fn edges_of(&self, node: u32) -> &[Edge] {
        let start = self.starts[node as usize] as usize;
        let end = self.starts[node as usize + 1] as usize;
        &self.edges[start..end]
    }
}

/// How many 64-bit digits hold the product of these numbers.
pub(crate) fn digits_in_product(factors: impl Iterator<Item = usize>) -> usize {
    let bits: f64 = factors.map(|factor| (factor.max(1) as f64).log2()).sum();
    // One more bit covers the rounding of the logarithms.
    (bits + 1.0) as usize / 64 + 1
}

fn add(sum: &mut [u64], addend: &[u64]) {
    let mut carry = false;
    for (digit, other) in sum.iter_mut().zip(addend) {
        (*digit, carry) = digit.carrying_add(*other, carry);
    }
}

/// The least significant digit is first.
fn number(digits: &[u64]) -> BigUint {
    digits.iter().rev().fold(BigUint::zero(), |number, digit| (number << 64u8) + digit)
}

//! A decision diagram over one group of parameters. Each path from its root to an end is one configuration.

use num_bigint::BigUint;
use num_traits::Zero;

#[derive(Debug)]
pub(crate) struct Diagram {
    levels: Vec<Level>,
    /// For each end, whether a check faulted on the way to it.
    faulted: Vec<bool>,
    /// The 64-bit digits in a count.
    digits: usize,
    pub count: BigUint,
}

#[derive(Debug)]
pub(crate) struct Level {
    parameter: usize,
    /// Node n has `edges[starts[n]..starts[n + 1]]`, by rising value.
    pub starts: Vec<u32>,
    pub edges: Vec<Edge>,
    /// The number of paths from each of the next level's nodes.
    counts_below: Vec<u64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Edge {
    pub value: u32,
    pub child: u32,
}

impl Level {
    pub fn new(parameter: usize) -> Self {
        Self { parameter, starts: vec![0], edges: Vec::new(), counts_below: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        self.edges.capacity() * size_of::<Edge>() + self.starts.len() * 16
    }

    fn nodes(&self) -> impl Iterator<Item = &[Edge]> {
        (0..self.starts.len() as u32 - 1).map(|node| self.edges_of(node))
    }

    fn edges_of(&self, node: u32) -> &[Edge] {
        &self.edges[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }
}

impl Diagram {
    /// Counts the paths, and drops the edges that lead to no end.
    pub fn new(mut levels: Vec<Level>, faulted: Vec<bool>) -> Self {
        let bits: f64 =
            levels.iter().map(|level| (level.nodes().map(<[_]>::len).max().unwrap_or(0).max(1) as f64).log2()).sum();
        let digits = (bits + 1.0) as usize / 64 + 1;
        let mut below: Vec<u64> = (0..faulted.len() * digits).map(|digit| u64::from(digit % digits == 0)).collect();
        for level in levels.iter_mut().rev() {
            let mut counts = vec![0; (level.starts.len() - 1) * digits];
            let (mut read, mut kept) = (0, 0);
            for (node, count) in counts.chunks_exact_mut(digits).enumerate() {
                for at in read..level.starts[node + 1] as usize {
                    let edge = level.edges[at];
                    let paths = &below[edge.child as usize * digits..][..digits];
                    add(count, paths);
                    level.edges[kept] = edge;
                    kept += usize::from(paths.iter().any(|digit| *digit != 0));
                }
                read = std::mem::replace(&mut level.starts[node + 1], kept as u32) as usize;
            }
            level.edges.truncate(kept);
            level.counts_below = std::mem::replace(&mut below, counts);
        }
        Self { levels, faulted, digits, count: number(&below) }
    }

    /// Each parameter with the values that it has on some path, in rising order.
    pub fn possible_values(&self) -> impl Iterator<Item = (usize, Vec<u32>)> {
        self.levels.iter().map(|level| {
            let mut occurs = vec![false; level.edges.iter().map(|edge| edge.value as usize + 1).max().unwrap_or(0)];
            level.edges.iter().for_each(|edge| occurs[edge.value as usize] = true);
            (level.parameter, (0..occurs.len() as u32).filter(|value| occurs[*value as usize]).collect())
        })
    }

    /// Writes a path on which a check faults, if there is one.
    pub fn find_fault(&self, positions: &mut [u32]) -> bool {
        let Some(mut node) = self.faulted.iter().position(|faulted| *faulted) else { return false };
        for level in self.levels.iter().rev() {
            let mut edges =
                level.nodes().enumerate().flat_map(|(parent, edges)| edges.iter().map(move |edge| (parent, edge)));
            let (parent, edge) = edges.find(|(_, edge)| edge.child as usize == node).expect("every node has a parent");
            (positions[level.parameter], node) = (edge.value, parent);
        }
        true
    }

    pub fn unrank(&self, mut rank: BigUint, positions: &mut [u32]) {
        let mut node = 0;
        for level in &self.levels {
            for edge in level.edges_of(node) {
                let paths = self.paths(level, edge);
                if rank < paths {
                    (positions[level.parameter], node) = (edge.value, edge.child);
                    break;
                }
                rank -= paths;
            }
        }
    }

    pub fn rank(&self, positions: &[u32]) -> Option<BigUint> {
        let mut rank = BigUint::zero();
        self.follow(positions, |level, edges, taken| {
            edges[..taken].iter().for_each(|edge| rank += self.paths(level, edge))
        })?;
        Some(rank)
    }

    pub fn contains(&self, positions: &[u32]) -> bool {
        self.follow(positions, |_, _, _| {}).is_some()
    }

    /// Moves to the next path. After the last, moves to the first and returns false.
    pub fn advance(&self, positions: &mut [u32]) -> bool {
        let (mut turn, mut depth) = (None, 0);
        self.follow(positions, |_, edges, taken| {
            turn = edges.get(taken + 1).map(|edge| (depth, *edge)).or(turn);
            depth += 1;
        });
        let (depth, mut edge) = turn.unwrap_or((0, self.levels[0].edges[0]));
        positions[self.levels[depth].parameter] = edge.value;
        for level in &self.levels[depth + 1..] {
            edge = level.edges_of(edge.child)[0];
            positions[level.parameter] = edge.value;
        }
        turn.is_some()
    }

    /// Writes the path whose values cost least in sum.
    pub fn cheapest(&self, costs: &[Vec<u64>], positions: &mut [u32]) {
        let price = |level: &Level, edge: &Edge, below: &[u64]| {
            costs[level.parameter][edge.value as usize].saturating_add(below[edge.child as usize])
        };
        let mut least = vec![vec![0; self.faulted.len()]];
        for level in self.levels.iter().rev() {
            let below = &least[least.len() - 1];
            least.push(
                level
                    .nodes()
                    .map(|edges| edges.iter().map(|edge| price(level, edge, below)).min().unwrap_or(u64::MAX))
                    .collect(),
            );
        }
        let mut node = 0;
        for (level, below) in self.levels.iter().zip(least.iter().rev().skip(1)) {
            let edge = level
                .edges_of(node)
                .iter()
                .min_by_key(|edge| price(level, edge, below))
                .expect("dead ends are dropped");
            (positions[level.parameter], node) = (edge.value, edge.child);
        }
    }

    /// Shows `visit` each node's edges on the path, and which is taken.
    fn follow(&self, positions: &[u32], mut visit: impl FnMut(&Level, &[Edge], usize)) -> Option<()> {
        let mut node = 0;
        for level in &self.levels {
            let edges = level.edges_of(node);
            let taken = edges.binary_search_by_key(&positions[level.parameter], |edge| edge.value).ok()?;
            visit(level, edges, taken);
            node = edges[taken].child;
        }
        Some(())
    }

    fn paths(&self, level: &Level, edge: &Edge) -> BigUint {
        number(&level.counts_below[edge.child as usize * self.digits..][..self.digits])
    }
}

fn add(sum: &mut [u64], addend: &[u64]) {
    let mut carry = false;
    for (digit, other) in sum.iter_mut().zip(addend) {
        (*digit, carry) = digit.carrying_add(*other, carry);
    }
}

fn number(digits: &[u64]) -> BigUint {
    digits.iter().rev().fold(BigUint::zero(), |number, digit| (number << 64u8) + digit)
}

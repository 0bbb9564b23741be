//! Topological order that keeps to the numbering wherever the edges allow.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The nodes `0..count` with every edge pointing forwards, or else a node on a cycle.
pub fn topological(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Result<Vec<usize>, usize> {
    let mut successors = vec![Vec::new(); count];
    let mut unplaced_predecessors = vec![0usize; count];
    for (from, to) in edges {
        successors[from].push(to);
        unplaced_predecessors[to] += 1;
    }
    let mut ready: BinaryHeap<_> = (0..count).filter(|node| unplaced_predecessors[*node] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(count);
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for &next in &successors[node] {
            unplaced_predecessors[next] -= 1;
            if unplaced_predecessors[next] == 0 {
                ready.push(Reverse(next));
            }
        }
    }
    let stuck: Vec<_> = (0..count).filter(|node| unplaced_predecessors[*node] > 0).collect();
    if stuck.is_empty() { Ok(order) } else { Err(node_on_a_cycle(&stuck, &successors)) }
}

/// Every stuck node has a stuck predecessor, so walking backwards ends up going round a cycle.
fn node_on_a_cycle(stuck: &[usize], successors: &[Vec<usize>]) -> usize {
    let mut predecessor = vec![0; successors.len()];
    for &node in stuck {
        for &next in &successors[node] {
            predecessor[next] = node;
        }
    }
    let mut node = stuck[0];
    for _ in successors {
        node = predecessor[node];
    }
    node
}

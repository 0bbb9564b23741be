//! Topological order that keeps to the numbering wherever the edges allow.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The nodes `0..count` with every edge pointing forwards, or else a node on a cycle.
pub fn topological(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Result<Vec<usize>, usize> {
    let (mut successors, mut waiting) = (vec![Vec::new(); count], vec![0usize; count]);
    for (from, to) in edges {
        successors[from].push(to);
        waiting[to] += 1;
    }
    let mut ready: BinaryHeap<_> = (0..count).filter(|node| waiting[*node] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(count);
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for &next in &successors[node] {
            waiting[next] -= 1;
            ready.extend((waiting[next] == 0).then_some(Reverse(next)));
        }
    }
    let Some(stuck) = waiting.iter().position(|waits| *waits > 0) else { return Ok(order) };
    // Every stuck node has a stuck predecessor, so walking backwards ends up going round a cycle.
    let mut predecessor = vec![0; count];
    (0..count)
        .filter(|node| waiting[*node] > 0)
        .for_each(|node| successors[node].iter().for_each(|next| predecessor[*next] = node));
    Err((0..count).fold(stuck, |node, _| predecessor[node]))
}

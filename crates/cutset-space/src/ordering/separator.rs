//! A few parameters that, once bound, leave the others as independent sub-problems.
//!
//! If each sub-problem is finished before the next begins, all that remains of it in a state is its term of any sum.
//! So the next one is solved once for each value of that sum and of the separator, whatever led to them.

use cutset_model::circuit::Gate;
use cutset_model::expr::Binary;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use crate::group::{Domain, Subcircuit};

/// Every set of up to so many parameters is tried, in a group of up to so many.
const LARGEST_SEPARATOR: usize = 4;
const MAX_PARAMETERS: usize = 24;
/// The separator and the largest sub-problem must have this many times fewer configurations than the group.
const LEAST_GAIN: f64 = 100.0;

/// Returns the separator, and then the sub-problems from the smallest.
pub(super) fn blocks(subcircuit: &Subcircuit, domains: &[Domain]) -> Option<Vec<Vec<usize>>> {
    let parameters = &subcircuit.group.parameters;
    if parameters.len() > MAX_PARAMETERS {
        return None;
    }
    let ties = ties(subcircuit);
    let size = |block: &[usize]| block.iter().map(|parameter| domains[*parameter].len() as f64).product::<f64>();
    let separated_by = |separator: Vec<usize>| {
        let mut blocks = sub_problems(parameters, &ties, &separator);
        blocks.sort_by(|a, b| size(a).total_cmp(&size(b)));
        blocks.insert(0, separator);
        blocks
    };
    let cost = |blocks: &[Vec<usize>]| size(&blocks[0]) * size(&blocks[blocks.len() - 1]);

    let counts = 0..=LARGEST_SEPARATOR.min(parameters.len() - 1);
    let separators = counts.flat_map(|count| parameters.iter().copied().combinations(count));
    let best = separators.map(separated_by).min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
    (cost(&best) * LEAST_GAIN <= size(parameters)).then_some(best)
}

/// The sets of parameters that some gate reads together. A sum does not tie its terms, nor does what is made of it.
fn ties<'a>(subcircuit: &Subcircuit<'a>) -> Vec<&'a [usize]> {
    let circuit = subcircuit.circuit;
    let mut has_a_sum = vec![false; subcircuit.table_len()];
    for &gate in &subcircuit.gates {
        let is_a_sum = matches!(circuit.gates[gate], Gate::Binary(Binary::Add | Binary::Subtract, ..));
        has_a_sum[gate] = is_a_sum || circuit.gates[gate].operands().any(|operand| has_a_sum[operand]);
    }
    let tying = subcircuit.gates.iter().filter(|gate| !has_a_sum[**gate]);
    tying.map(|gate| circuit.support[*gate].as_slice()).filter(|tie| tie.len() > 1).unique().collect()
}

/// `parameters` are in rising order.
fn sub_problems(parameters: &[usize], ties: &[&[usize]], separator: &[usize]) -> Vec<Vec<usize>> {
    let is_open = |parameter: &usize| !separator.contains(parameter);
    let mut tied = UnionFind::new(parameters.last().map_or(0, |last| last + 1));
    for tie in ties {
        for (a, b) in tie.iter().copied().filter(is_open).tuple_windows() {
            tied.union(a, b);
        }
    }
    let open = parameters.iter().copied().filter(is_open).sorted_by_key(|parameter| tied.find(*parameter));
    open.as_slice().chunk_by(|a, b| tied.equiv(*a, *b)).map(<[_]>::to_vec).collect()
}

//! Splits a space's parameters into groups that can be indexed apart.

use cutset_model::circuit::{Circuit, GateId};
use petgraph::unionfind::UnionFind;

/// The positions of the values that one parameter may still take, in rising order.
pub(crate) type Domain = Vec<u32>;

/// Parameters that checks tie together, and that no check ties to any other.
#[derive(Debug, Clone, Default)]
pub(crate) struct Group {
    /// In rising order.
    pub parameters: Vec<usize>,
    pub checks: Vec<GateId>,
}

impl Group {
    /// The groups that `checks` make, in the order of their first parameters.
    pub fn all(circuit: &Circuit, checks: &[GateId]) -> Vec<Self> {
        let parameter_count = circuit.parameters.len();
        let mut tied = UnionFind::new(parameter_count);
        for &check in checks {
            for pair in circuit.support[check].windows(2) {
                tied.union(pair[0], pair[1]);
            }
        }

        let mut groups: Vec<Self> = Vec::new();
        let mut group_of_root = vec![None; parameter_count];
        let mut group_of_parameter = Vec::with_capacity(parameter_count);
        for (parameter, root) in tied.into_labeling().into_iter().enumerate() {
            let group = *group_of_root[root].get_or_insert(groups.len());
            if group == groups.len() {
                groups.push(Self::default());
            }
            groups[group].parameters.push(parameter);
            group_of_parameter.push(group);
        }
        for &check in checks {
            let first_parameter = circuit.support[check][0];
            groups[group_of_parameter[first_parameter]].checks.push(check);
        }
        groups
    }

    /// One check, and the parameters that it reads.
    pub fn of_one(circuit: &Circuit, check: GateId) -> Self {
        Self { parameters: circuit.support[check].clone(), checks: vec![check] }
    }
}

/// The part of a circuit that one group's checks use.
pub(crate) struct Subcircuit<'a> {
    pub circuit: &'a Circuit,
    pub group: &'a Group,
    /// The gates that are not constant, operands first.
    pub gates: Vec<GateId>,
    is_check: Vec<bool>,
}

impl<'a> Subcircuit<'a> {
    pub fn new(circuit: &'a Circuit, group: &'a Group) -> Self {
        let gate_count = group.checks.iter().max().map_or(0, |last| last + 1);
        let mut is_check = vec![false; gate_count];
        for &check in &group.checks {
            is_check[check] = true;
        }

        let mut is_used = is_check.clone();
        for gate in (0..gate_count).rev() {
            if is_used[gate] {
                for operand in circuit.gates[gate].operands() {
                    is_used[operand] = true;
                }
            }
        }
        let gates = (0..gate_count).filter(|gate| is_used[*gate] && circuit.constant(*gate).is_none()).collect();
        Self { circuit, group, gates, is_check }
    }

    /// The length of a table that has an entry for each of these gates and their operands.
    pub fn table_len(&self) -> usize {
        self.is_check.len()
    }

    pub fn is_check(&self, gate: GateId) -> bool {
        self.is_check[gate]
    }
}

/// Every value of every parameter.
pub(crate) fn whole_domains(circuit: &Circuit) -> Vec<Domain> {
    circuit.parameters.iter().map(|parameter| (0..parameter.values.len() as u32).collect()).collect()
}

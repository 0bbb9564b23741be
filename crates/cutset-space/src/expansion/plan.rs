//! Says for each level which gates it computes, and which of their values later levels need.

use cutset_model::circuit::{Gate, GateId};

use crate::group::Subcircuit;

/// What to do once one more parameter is bound.
pub(super) struct LevelPlan {
    pub parameter: usize,
    /// The gate that is the parameter itself, if any check reads it.
    pub input: Option<GateId>,
    pub actions: Vec<Action>,
    /// The words of a state that the actions read.
    pub read: Vec<Held>,
    /// The words of a state that the next state keeps.
    pub carried: Vec<usize>,
    /// The gates that this level computes and the next state keeps.
    pub fresh: Vec<GateId>,
}

/// One gate to compute.
pub(super) struct Action {
    pub gate: GateId,
    pub operator: Gate,
    pub is_check: bool,
}

/// A gate whose value a state holds.
pub(super) struct Held {
    pub word: usize,
    pub gate: GateId,
}

/// The plan of each level, one at a time, since a build may be given up early.
pub(super) fn levels(subcircuit: &Subcircuit, order: &[usize]) -> impl Iterator<Item = LevelPlan> {
    let mut planner = Planner::new(subcircuit, order);
    order.iter().enumerate().map(move |(depth, parameter)| planner.level(depth, *parameter))
}

struct Planner<'a> {
    subcircuit: &'a Subcircuit<'a>,
    /// By gate, the depth at which its last parameter is bound.
    computed_at: Vec<Option<usize>>,
    /// By gate, the depth of the last gate that reads it.
    last_read_at: Vec<usize>,
    /// By depth, the checks and the gates that are computed there.
    checks_at: Vec<Vec<GateId>>,
    gates_at: Vec<Vec<GateId>>,
    is_planned: Vec<bool>,
    /// By gate, the last depth so far whose actions read it.
    read_at: Vec<Option<usize>>,
    /// The gates that a state of the coming level holds, in the order of its words.
    live: Vec<GateId>,
}

/// A gate is visited twice: to plan its operands, and then to plan itself.
enum Pending {
    Operands(GateId),
    Itself(GateId),
}

impl<'a> Planner<'a> {
    fn new(subcircuit: &'a Subcircuit, order: &[usize]) -> Self {
        let circuit = subcircuit.circuit;
        let mut depth_of = vec![0; circuit.parameters.len()];
        for (depth, parameter) in order.iter().enumerate() {
            depth_of[*parameter] = depth;
        }

        let gate_count = subcircuit.table_len();
        let mut computed_at = vec![None; gate_count];
        let mut last_read_at = vec![0; gate_count];
        let mut gates_at = vec![Vec::new(); order.len()];
        for &gate in &subcircuit.gates {
            let depth = match circuit.gates[gate] {
                Gate::Parameter(parameter) => depth_of[parameter],
                other => other.operands().filter_map(|operand| computed_at[operand]).max().unwrap_or(0),
            };
            computed_at[gate] = Some(depth);
            gates_at[depth].push(gate);
            for operand in circuit.gates[gate].operands() {
                last_read_at[operand] = depth.max(last_read_at[operand]);
            }
        }

        let mut checks_at = vec![Vec::new(); order.len()];
        for &check in &subcircuit.group.checks {
            checks_at[computed_at[check].expect("a check is among its group's gates")].push(check);
        }
        Self {
            subcircuit,
            computed_at,
            last_read_at,
            checks_at,
            gates_at,
            is_planned: vec![false; gate_count],
            read_at: vec![None; gate_count],
            live: Vec::new(),
        }
    }

    fn level(&mut self, depth: usize, parameter: usize) -> LevelPlan {
        let operators = &self.subcircuit.circuit.gates;
        let input = self.gates_at[depth].iter().copied().find(|gate| operators[*gate] == Gate::Parameter(parameter));
        let mut actions = self.actions(depth);
        actions.retain(|action| action.is_check || Some(action.gate) != input);
        for operand in actions.iter().flat_map(|action| action.operator.operands()) {
            self.read_at[operand] = Some(depth);
        }

        let is_read_later = |gate: &GateId| depth < self.last_read_at[*gate];
        // The first word of a state is not a gate's.
        let held = || (1..).zip(&self.live).map(|(word, gate)| Held { word, gate: *gate });
        let read = held().filter(|held| self.read_at[held.gate] == Some(depth)).collect();
        let carried = held().filter(|held| is_read_later(&held.gate)).map(|held| held.word).collect();
        let fresh: Vec<_> = self.gates_at[depth].iter().copied().filter(is_read_later).collect();

        self.live.retain(is_read_later);
        self.live.extend(&fresh);
        LevelPlan { parameter, input, actions, read, carried, fresh }
    }

    /// Each check comes as soon as its own operands allow, so that a failure skips the rest.
    fn actions(&mut self, depth: usize) -> Vec<Action> {
        let operators = &self.subcircuit.circuit.gates;
        let wanted = self.checks_at[depth].iter().chain(&self.gates_at[depth]);
        let mut stack: Vec<_> = wanted.rev().copied().map(Pending::Operands).collect();
        let mut actions = Vec::new();
        while let Some(pending) = stack.pop() {
            match pending {
                Pending::Operands(gate) if self.computed_at[gate] == Some(depth) && !self.is_planned[gate] => {
                    stack.push(Pending::Itself(gate));
                    stack.extend(operators[gate].operands().map(Pending::Operands));
                }
                Pending::Operands(_) => {}
                Pending::Itself(gate) => {
                    self.is_planned[gate] = true;
                    actions.push(Action { gate, operator: operators[gate], is_check: self.subcircuit.is_check(gate) });
                }
            }
        }
        actions
    }
}

//! Builds a group's decision diagram, one parameter to a level.
//!
//! A state holds only what the rest of the rules can still see of the choices made: the values of the largest
//! sub-expressions that are fully bound. Choices that agree on those share one node. So for
//! `X * TX * Y <= 4096`, all pairs with the same `X * TX` are one sub-problem.

mod evaluator;
mod plan;
mod states;

use evaluator::{Evaluator, Outcomes};
use plan::LevelPlan;
use states::States;

use crate::allowance::{Allowance, GaveUp};
use crate::diagram::{Diagram, Edge, Level, digits_in_product};
use crate::group::{Domain, Subcircuit};

/// The word of a state that is 1 if a check has faulted. The gates' values follow it.
const HAS_FAULTED: usize = 0;

/// Binds the parameters in `order`. The diagram's memory is within the allowance, and its steps are taken from it.
pub(crate) fn expand(
    subcircuit: &Subcircuit,
    order: &[usize],
    domains: &[Domain],
    allowance: &mut Allowance,
) -> Result<Diagram, GaveUp> {
    allowance.check_stop()?;
    let digits = digits_in_product(order.iter().map(|parameter| domains[*parameter].len()));
    let mut expansion = Expansion {
        evaluator: Evaluator::new(subcircuit),
        allowance,
        bytes_per_count: digits * size_of::<u64>(),
        kept_bytes: 0,
    };

    let mut states = States::new(1);
    states.find_or_add(&[0]);
    let mut levels = Vec::new();
    for plan in plan::levels(subcircuit, order) {
        let (level, next_states) = expansion.level(&plan, &domains[plan.parameter], &states)?;
        levels.push(level);
        states = next_states;
    }
    let faulted = states.iter().map(|state| state[HAS_FAULTED] == 1).collect();
    Ok(Diagram::new(levels, faulted))
}

struct Expansion<'a, 'stop> {
    evaluator: Evaluator<'a>,
    allowance: &'a mut Allowance<'stop>,
    /// The diagram will count the paths from each node.
    bytes_per_count: usize,
    /// The memory of the levels so far.
    kept_bytes: usize,
}

impl Expansion<'_, '_> {
    /// Makes a node of each state. Returns the level, and the states that its edges lead to.
    fn level(&mut self, plan: &LevelPlan, domain: &[u32], states: &States) -> Result<(Level, States), GaveUp> {
        // A state's view is the part that this level reads. Equal views have equal outcomes, which are found once.
        let views_repeat = 1 + plan.read.len() < states.width();
        if !views_repeat {
            self.allowance.require_steps(states.len() as u64 * domain.len() as u64)?;
        }
        let mut views = States::new(plan.read.len());
        let mut view = vec![0; plan.read.len()];
        let mut outcomes = Outcomes::new(plan);
        let mut next = NextStates::new(plan);
        let mut level = Level::new(plan.parameter);

        for state in states.iter() {
            for (word, read) in view.iter_mut().zip(&plan.read) {
                *word = state[read.word];
            }
            let view_number = if views_repeat {
                views.find_or_add(&view) as usize
            } else {
                outcomes.clear();
                0
            };
            if view_number == outcomes.view_count() {
                self.allowance.spend(domain.len() as u64)?;
                self.evaluator.try_values(plan, &view, domain, &mut outcomes);
            }
            let edge_count = next.add_node(state, &outcomes, view_number, &mut level);
            if views_repeat {
                self.allowance.spend(edge_count)?;
            }

            let working = states.bytes() + next.states.bytes() + views.bytes() + outcomes.bytes();
            let growing = level.bytes() + next.states.len() * self.bytes_per_count;
            self.allowance.require_bytes(self.kept_bytes + growing + working + self.evaluator.bytes())?;
        }

        level.shrink_to_fit();
        self.kept_bytes += level.bytes() + next.states.len() * self.bytes_per_count;
        self.allowance.require_bytes(self.kept_bytes)?;
        Ok((level, next.states))
    }
}

/// The states that a level leads to. Each is [`HAS_FAULTED`], then the carried words, then the fresh ones.
struct NextStates<'a> {
    carried: &'a [usize],
    states: States,
    /// The state that is being put together.
    key: Vec<u64>,
}

impl<'a> NextStates<'a> {
    fn new(plan: &'a LevelPlan) -> Self {
        let width = 1 + plan.carried.len() + plan.fresh.len();
        Self { carried: &plan.carried, states: States::new(width), key: vec![0; width] }
    }

    /// Gives `state` a node in `level`, with an edge for each outcome of its view. Returns the number of edges.
    #[inline]
    fn add_node(&mut self, state: &[u64], outcomes: &Outcomes, view_number: usize, level: &mut Level) -> u64 {
        for (word, carried) in self.key[1..].iter_mut().zip(self.carried) {
            *word = state[*carried];
        }
        let first_fresh = 1 + self.carried.len();

        let mut edge_count = 0;
        let mut child = 0;
        let mut last_effect: &[u64] = &[];
        for outcome in outcomes.of_view(view_number) {
            // Neighbouring values often have the same effect, which saves looking their child up.
            if !last_effect.iter().eq(outcome.effect()) {
                last_effect = outcome.effect();
                self.key[HAS_FAULTED] = state[HAS_FAULTED] | outcome.has_faulted();
                // A state has a few words, so a loop is faster than a call to copy them.
                for (word, fresh) in self.key[first_fresh..].iter_mut().zip(outcome.fresh()) {
                    *word = *fresh;
                }
                child = self.states.find_or_add(&self.key);
            }
            level.add_edge(Edge { value: outcome.position(), child });
            edge_count += 1;
        }
        level.finish_node();
        edge_count
    }
}

//! Proves one point of the front with integer programs: first the goal, and then the other objective beside it.

use std::cell::{Cell, RefCell};

use cutset_ilp::mapping::{MappingObjective, MappingProgram, MappingQuestion, StageOrder, TradeOffQuestion};
use cutset_ilp::{IntegerProgram, SolveObserver, SolveOutcome};
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, CostGraph, Energy};
use cutset_plan::ids::DeviceId;

use super::front::{Front, Member};
use super::{Bounds, Goal, Question, TradeOffRequest};
use crate::answer::NoPlacement;
use crate::placement::Placement;
use crate::portfolio::MAX_PROGRAM_SIZE;
use crate::problem::Problem;
use crate::programs;
use crate::request::SolverChoice;

const METHOD: &str = "the integer program";
/// Up to so many devices, a program for each of their orders is quicker than one that ranks them.
const MAX_ORDERED_DEVICES: usize = 4;
/// The coefficients that an alternative adds.
const SIZE_OF_AN_ALTERNATIVE: usize = 6;

/// The program for the goal, in the graph's own units. Returns `None` if it is too large.
pub fn trade_off_program(graph: &CostGraph, request: &TradeOffRequest) -> Option<IntegerProgram> {
    let question = Question { graph, request, footprint: None };
    let stages = if request.mapping.mode.is_feed_forward() { StageOrder::Free } else { StageOrder::Given(&[]) };
    let limits = Limits::widest(&question);
    let written = MappingQuestion { unscaled: true, ..limits.question(&question, request.goal, stages) };
    is_small_enough(&question, graph).then(|| MappingProgram::encode(&written).program)
}

/// Adds what it finds to the front, and returns the better of its own bounds and the `known` ones.
pub(super) fn prove(
    question: &Question,
    fastest: &CostGraph,
    front: &mut Front,
    known: Bounds,
) -> Result<Bounds, NoPlacement> {
    if !is_small_enough(question, fastest) {
        let is_the_only_solver = question.request.mapping.solver == SolverChoice::IntegerProgram;
        return if is_the_only_solver { Err(NoPlacement::TooLarge(MAX_PROGRAM_SIZE)) } else { Ok(known) };
    }
    let solver = Solver { question, front: RefCell::new(front) };
    let mut bounds = known;
    let goal = question.request.goal;
    for objective in if goal == Goal::Period { [Goal::Period, Goal::Energy] } else { [Goal::Energy, Goal::Period] } {
        let bound = if objective == Goal::Period { &mut bounds.period } else { &mut bounds.energy };
        if *bound < solver.to_beat(objective) {
            *bound = solver.bound(objective).max(*bound);
            bounds.method = METHOD;
        }
        if *bound < solver.to_beat(objective) || solver.to_beat(objective) == u64::MAX {
            break;
        }
    }
    // Nothing is within the limits. That says of a period only that it is past its own.
    if bounds.period == Cost::MAX || bounds.energy == Energy::MAX {
        bounds.period = question.request.mapping.max_value.map_or(Cost::MAX, |longest| longest.saturating_add(1));
    }
    Ok(bounds)
}

fn is_small_enough(question: &Question, graph: &CostGraph) -> bool {
    let mapping = &question.request.mapping;
    let alternatives: usize = question.graph.tasks.iter().map(|task| task.alternatives.len()).sum();
    let plain = programs::size(&Problem::new(graph, mapping.mode, mapping.max_devices));
    plain + SIZE_OF_AN_ALTERNATIVE * alternatives <= MAX_PROGRAM_SIZE
}

/// The longest period and the most energy that are wanted.
#[derive(Clone, Copy)]
struct Limits {
    period: Cost,
    energy: Energy,
}

impl Limits {
    /// They let every placement in that the request does.
    fn widest(question: &Question) -> Self {
        let graph = question.graph;
        let choices = |task| graph.device_ids().flat_map(move |device| graph.choices(task, device));
        let times: Cost = graph.task_ids().filter_map(|task| choices(task).map(|choice| choice.time).max()).sum();
        let work = graph.task_ids().filter_map(|task| choices(task).filter_map(|choice| choice.energy).max()).sum();
        let copies: Cost = graph.buffers.iter().flat_map(|buffer| buffer.h2d.iter().chain(&buffer.d2h)).sum();
        let period = question.period(times + copies, work).min(question.request.mapping.max_value.unwrap_or(Cost::MAX));
        Self { period, energy: question.energy(period, work) }
    }

    fn question<'a>(self, question: &Question<'a>, objective: Goal, stages: StageOrder<'a>) -> MappingQuestion<'a> {
        let TradeOffRequest { mapping, max_power, .. } = question.request;
        let minimises_energy = objective == Goal::Energy;
        // A longer period would pass the limit on energy by idling alone. A low cutoff gives a fine scale.
        let idle_power = question.graph.idle_power();
        let longest = if idle_power > 0.0 { (self.energy as f64 / idle_power).ceil() as Cost } else { Cost::MAX };
        MappingQuestion {
            graph: question.graph,
            objective: MappingObjective::Period { overlap: mapping.mode.overlaps(), stages },
            max_devices: mapping.max_devices.unwrap_or(usize::MAX),
            cutoff: self.period.min(longest),
            unscaled: false,
            trade_off: Some(TradeOffQuestion { minimises_energy, energy_cutoff: self.energy, max_power: *max_power }),
        }
    }
}

struct Solver<'a> {
    question: &'a Question<'a>,
    front: RefCell<&'a mut Front>,
}

impl Solver<'_> {
    fn to_beat(&self, objective: Goal) -> u64 {
        let best = self.question.best_of(&self.front.borrow());
        best.map_or(u64::MAX, |best| if objective == Goal::Period { best.period } else { best.energy })
    }

    fn bound(&self, objective: Goal) -> u64 {
        let graph = self.question.graph;
        if !self.question.request.mapping.mode.is_feed_forward() {
            return self.bound_in(objective, StageOrder::Given(&[]));
        }
        if graph.devices.len() > MAX_ORDERED_DEVICES {
            return self.bound_in(objective, StageOrder::Free);
        }
        let orders = orders(DeviceSet::all(graph.devices.len()));
        orders.iter().map(|order| self.bound_in(objective, StageOrder::Given(order))).fold(u64::MAX, u64::min)
    }

    /// Returns a bound for the placements with these stages that beat the best.
    fn bound_in(&self, objective: Goal, stages: StageOrder) -> u64 {
        let stop = &self.question.request.mapping.stop;
        let proven = Cell::new(0);
        while let to_beat @ 1.. = self.to_beat(objective)
            && !stop.is_due()
        {
            let mut mapping =
                MappingProgram::encode(&self.limits(objective).question(self.question, objective, stages));
            while self.to_beat(objective) == to_beat {
                let observer = Observer { solver: self, mapping: &mapping, proven: &proven };
                let (columns, least) = match mapping.program.solve_warily(stop, &observer) {
                    SolveOutcome::Optimal { columns, objective } => (columns, objective),
                    SolveOutcome::Infeasible => return to_beat,
                    SolveOutcome::Stopped => return proven.get().min(to_beat),
                };
                proven.set(proven.get().max(mapping.proven(least)).min(to_beat));
                if proven.get() >= self.to_beat(objective) {
                    return proven.get();
                }
                let blamed = self.devices_to_blame(&mapping, &columns, objective);
                mapping.exclude(&columns, blamed);
            }
        }
        proven.get()
    }

    /// A device whose load is too long stays so, whatever the others do. Energy is a sum over all of them.
    fn devices_to_blame(&self, mapping: &MappingProgram, columns: &[f64], objective: Goal) -> DeviceSet {
        let placement = Placement::unscheduled(mapping.devices(columns));
        match self.question.score(&placement, &mapping.picks(columns)) {
            Some((score, _)) if score.value > self.limits(objective).period => DeviceSet::only(score.bottleneck),
            _ => DeviceSet::all(self.question.graph.devices.len()),
        }
    }

    /// Only what beats the best in `objective` is wanted. For a tie-break, it must also be as good in the goal.
    fn limits(&self, objective: Goal) -> Limits {
        let widest = Limits::widest(self.question);
        let within = |own: Goal, widest: u64| match self.to_beat(own) {
            best if own == objective => widest.min(best - 1),
            best if own == self.question.request.goal => widest.min(best),
            _ => widest,
        };
        Limits { period: within(Goal::Period, widest.period), energy: within(Goal::Energy, widest.energy) }
    }
}

struct Observer<'o, 'a> {
    solver: &'o Solver<'a>,
    mapping: &'o MappingProgram,
    proven: &'o Cell<u64>,
}

impl SolveObserver for Observer<'_, '_> {
    fn found(&self, columns: &[f64]) {
        let placement = Placement::unscheduled(self.mapping.devices(columns));
        let picks = self.mapping.picks(columns);
        if let Some((score, work)) = self.solver.question.score(&placement, &picks) {
            self.solver.front.borrow_mut().offer(Member { load: score.value, work, devices: placement.devices, picks });
        }
    }

    fn bounded(&self, bound: f64) -> bool {
        // An infinite bound is a claim of infeasibility, which is checked before it counts.
        if bound.is_finite() {
            self.proven.set(self.proven.get().max(self.mapping.proven(bound)));
        }
        true
    }
}

fn orders(devices: DeviceSet) -> Vec<Vec<DeviceId>> {
    if devices.is_empty() {
        return vec![Vec::new()];
    }
    let mut all = Vec::new();
    for last in devices.iter() {
        all.extend(orders(devices.without(last)).into_iter().map(|earlier| [earlier, vec![last]].concat()));
    }
    all
}

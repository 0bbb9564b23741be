//! Picks each task's device and configuration together, for the period and the energy of a frame.
//!
//! A frame takes the *work* of its tasks, and every device's idle power for one period. Under a limit on the mean
//! power, frames are held back until that is met. Both the energy and such a period only grow with the largest load and
//! with the work, so every answer is on the front of those two.
//!
//! A search finds that whole front. Where it does not end, an integer program may still prove the one answer.

mod front;
mod program;
mod search;
mod sums;

use std::sync::Arc;
use std::time::Instant;

use cutset_plan::cost_graph::{Cost, CostGraph, Energy, Pick};
use cutset_plan::ids::PerTask;

use self::front::Front;
pub use self::program::trade_off_program;
use self::search::FrontSearch;
use crate::answer::{Answer, NoPlacement, Proof};
use crate::evaluate::{Footprint, Score, evaluate_within};
use crate::placement::Placement;
use crate::request::{MappingRequest, SolverChoice};
use crate::solve::solve_within;

/// Shares of the time that is left.
const FASTEST_SHARE: f64 = 0.25;
const FASTEST_SHARE_WITHOUT_ENERGIES: f64 = 0.8;
const NEIGHBOURS_SHARE: f64 = 0.25;
const SEARCH_SHARE: f64 = 0.5;

#[derive(Debug, Clone)]
pub struct TradeOffRequest {
    /// Its mode is [`crate::Mode::Throughput`].
    pub mapping: MappingRequest,
    pub goal: Goal,
    pub max_power: Option<f64>,
}

/// What comes first. The other breaks ties.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Goal {
    Period,
    Energy,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TradeOffPoint {
    pub placement: Placement,
    pub picks: PerTask<Pick>,
    pub period: Cost,
    pub energy: Energy,
    /// Whether the period is longer than the largest load, to keep to the limit on power.
    pub is_held_back: bool,
}

#[derive(Debug, Clone)]
pub struct TradeOff {
    pub chosen: TradeOffPoint,
    /// With the least energy as the goal, its proof is among the placements that take no more.
    pub answer: Answer,
    /// With the least energy as the goal, no placement within the limits takes less.
    pub energy_bound: Energy,
    /// From the shortest period to the least energy, whatever the limit on the period.
    pub front: Vec<TradeOffPoint>,
    pub is_front_complete: bool,
}

/// A request with its graph. It defines a point's period and energy.
struct Question<'a> {
    graph: &'a CostGraph,
    request: &'a TradeOffRequest,
    footprint: Option<&'a Footprint>,
}

/// What is proved about the goal, and about the other objective among the points that are best in it.
#[derive(Clone, Copy)]
struct Bounds {
    period: Cost,
    energy: Energy,
    method: &'static str,
}

/// `graph` must have no [`CostGraph::mistakes`]. An energy that it lacks counts as 0.
///
/// A footprint is that of each task's least memory, and a choice's further memory is added to it.
pub fn trade_off(
    graph: &CostGraph,
    request: &TradeOffRequest,
    footprint: Option<&Footprint>,
) -> Result<TradeOff, NoPlacement> {
    let began = Instant::now();
    let question = Question { graph, request, footprint };
    let MappingRequest { solver, ref stop, .. } = request.mapping;
    if request.max_power.is_some_and(|most| most <= graph.idle_power()) {
        return Err(NoPlacement::Impossible("the devices' idle power alone reaches the limit on power".into()));
    }
    let fastest_graph = question.at_its_fastest();
    let mut front = Front::default();
    let mut bounds = Bounds { period: 0, energy: 0, method: "" };
    let mut is_front_complete = false;

    if solver != SolverChoice::IntegerProgram {
        let mut search = FrontSearch::new(&question, &fastest_graph, &mut front);
        let has_energies = graph.lack_of_energy().is_none();
        let share = if has_energies { FASTEST_SHARE } else { FASTEST_SHARE_WITHOUT_ENERGIES };
        let relaxed = MappingRequest { max_value: None, stop: stop.or_after_share(share), ..request.mapping.clone() };
        match solve_within(&fastest_graph, &relaxed, &[], footprint) {
            Ok(fastest) => {
                search.try_placement(&fastest.placement);
                let period = question.period(fastest.proof.bound, search.least_work());
                bounds = Bounds {
                    period,
                    energy: question.energy(period, search.least_work()),
                    method: fastest.proof.method,
                };
            }
            Err(NoPlacement::NotFound) => {}
            Err(reason) => return Err(reason),
        }
        // Without energies there is nothing to trade a proved period for.
        if has_energies || !search.has_reached(bounds.period) {
            search.try_neighbours(&stop.or_after_share(NEIGHBOURS_SHARE));
            is_front_complete = match solver {
                SolverChoice::Local => false,
                SolverChoice::Search => search.run(stop),
                _ => search.run(&stop.or_after_share(SEARCH_SHARE)),
            };
        }
    }
    if is_front_complete {
        bounds = Bounds { period: Cost::MAX, energy: Energy::MAX, method: "the search over the front" };
    } else if matches!(solver, SolverChoice::Auto | SolverChoice::IntegerProgram) {
        bounds = program::prove(&question, &fastest_graph, &mut front, bounds)?;
    }

    let points = question.points_of(&front);
    let Some(chosen) = question.best_of(&front) else {
        return Err(match points.first() {
            Some(fastest) => NoPlacement::TooSlow { best: fastest.period, bound: bounds.period.min(fastest.period) },
            None if is_front_complete => NoPlacement::Impossible("no configurations fit together".into()),
            None if bounds.period > request.mapping.max_value.unwrap_or(Cost::MAX - 1) => {
                NoPlacement::Impossible("no configurations keep to the limits together".into())
            }
            None => NoPlacement::NotFound,
        });
    };
    let (score, work) = question.score(&chosen.placement, &chosen.picks).expect("a point of the front is legal");
    let period = question.period(score.value, work);
    assert_eq!([period, question.energy(period, work)], [chosen.period, chosen.energy], "the evaluator agrees");
    // A proved period must not pass for a proved answer.
    let is_goal_open = request.goal == Goal::Energy && bounds.energy < chosen.energy;
    let bound = bounds.period.min(period.saturating_sub(u64::from(is_goal_open)));
    let answer = Answer {
        placement: chosen.placement.clone(),
        score: Score { value: period, ..score },
        proof: Proof { value: period, bound, method: bounds.method },
        elapsed: began.elapsed(),
    };
    Ok(TradeOff { energy_bound: bounds.energy.min(chosen.energy), chosen, answer, front: points, is_front_complete })
}

impl Question<'_> {
    fn period(&self, largest_load: Cost, work: Energy) -> Cost {
        let spare_power = self.request.max_power.map(|most| most - self.graph.idle_power());
        largest_load.max(spare_power.map_or(0, |spare| (work as f64 / spare).ceil() as Cost))
    }

    fn energy(&self, period: Cost, work: Energy) -> Energy {
        work.saturating_add(self.graph.idle_energy(period))
    }

    /// Returns the score and the work of a legal placement. It shares no code with the search or the program.
    fn score(&self, placement: &Placement, picks: &PerTask<Pick>) -> Option<(Score, Energy)> {
        let picked = self.graph.with_picks(picks);
        let footprint = self.footprint.cloned().map(|least| -> Footprint {
            let further: PerTask<u64> =
                picked.tasks.iter_enumerated().map(|(id, task)| task.memory - self.least_memory(id)).collect();
            Arc::new(move |stages| {
                let mut needs = least(stages);
                for stage in stages {
                    needs[stage.device] += stage.tasks.iter().map(|task| further[*task]).sum::<u64>();
                }
                needs
            })
        });
        let MappingRequest { mode, max_devices, .. } = self.request.mapping;
        let score = evaluate_within(&picked, mode, placement, footprint.as_ref()).ok()?;
        let energies = placement.devices.iter_enumerated().filter_map(|(task, on)| picked.choices(task, *on)[0].energy);
        max_devices.is_none_or(|most| score.devices_used <= most).then(|| (score, energies.sum()))
    }

    fn least_memory(&self, task: cutset_plan::ids::TaskId) -> u64 {
        let own = &self.graph.tasks[task];
        own.alternatives.iter().filter_map(|alternative| alternative.memory).fold(own.memory, u64::min)
    }

    /// A relaxation, in which each task has its least time on each device and its least memory.
    fn at_its_fastest(&self) -> CostGraph {
        let mut fastest = self.graph.clone();
        for (id, task) in fastest.tasks.iter_mut_enumerated() {
            let least_time = |device| self.graph.choices(id, device).iter().map(|choice| choice.time).min();
            task.time = self.graph.device_ids().map(least_time).collect();
            task.memory = self.least_memory(id);
            task.alternatives.clear();
        }
        fastest
    }

    /// Idling, and the limit on power, may leave a point of the front with nothing to gain for its longer period.
    fn points_of(&self, front: &Front) -> Vec<TradeOffPoint> {
        let mut points: Vec<_> = front.members().iter().map(|member| self.point(member)).collect();
        points.sort_by_key(|point| (point.period, point.energy));
        let mut least_energy = None;
        points.retain(|point| {
            let is_less = least_energy.is_none_or(|least| point.energy < least);
            least_energy = least_energy.filter(|_| !is_less).or(Some(point.energy));
            is_less
        });
        points
    }

    fn best_of(&self, front: &Front) -> Option<TradeOffPoint> {
        let longest = self.request.mapping.max_value.unwrap_or(Cost::MAX);
        let mut in_time = self.points_of(front).into_iter().filter(|point| point.period <= longest);
        match self.request.goal {
            Goal::Period => in_time.next(),
            Goal::Energy => in_time.next_back(),
        }
    }

    fn point(&self, member: &front::Member) -> TradeOffPoint {
        let period = self.period(member.load, member.work);
        TradeOffPoint {
            placement: Placement::unscheduled(member.devices.clone()),
            picks: member.picks.clone(),
            period,
            energy: self.energy(period, member.work),
            is_held_back: period > member.load,
        }
    }
}

//! Decides whether replicated stages reach a period.
//!
//! It goes through the cuts in rising order. For each cut and each handover of the buffers that cross it, it keeps the
//! least usages of devices with which the tasks up to the cut are fast enough. A usage is dropped at once if the devices
//! that it leaves cannot do the work that is left.

use cutset_model::stop::Stop;
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{PerTask, TaskId, filled};

use super::handover::{self, Copies, Handover, Home};
use super::kinds::{Kinds, Usage};
use super::stage::Stage;
use super::teams::{self, Candidate};
use crate::bounds::WorkBound;
use crate::cuts::{Cut, Family};
use crate::placement::Placement;
use crate::problem::Problem;

/// So many chains take about 100 MB.
const MAX_CHAINS: usize = 1_000_000;

pub(super) struct Sweep<'a> {
    problem: &'a Problem,
    family: &'a Family,
    stop: &'a Stop,
    kinds: Kinds,
    homes: Vec<Home>,
    /// The weight of one device of each kind, in the bound from the work.
    weights: Vec<u128>,
    /// For each cut, the least weighted work of the tasks after it.
    work_after: Vec<u128>,
    /// For each cut, how many of its tasks are stateful.
    stateful: Vec<usize>,
}

pub(super) enum SweepEnd {
    /// No placement with that period has fewer devices.
    Reached(Placement),
    Impossible,
    /// None was found, but some were too many to try.
    NotFound,
    Stopped,
}

/// Stages from the empty cut up to one cut.
#[derive(Clone, Copy)]
struct Chain {
    cut: Cut,
    usage: Usage,
    last_team: Usage,
    /// The position of the chain that lacks the last stage.
    shorter: usize,
}

/// The chains that end at one cut with one handover. None has all of another's devices.
struct Front {
    handover: Handover,
    chains: Vec<usize>,
}

/// One attempt at one period.
struct Attempt<'a> {
    sweep: &'a Sweep<'a>,
    period: Cost,
    chains: Vec<Chain>,
    /// For each cut that has not been left yet.
    fronts: Vec<Vec<Front>>,
    is_exhaustive: bool,
}

impl<'a> Sweep<'a> {
    pub fn new(problem: &'a Problem, family: &'a Family, stop: &'a Stop) -> Self {
        let kinds = Kinds::of(problem);
        let bound = WorkBound::new(problem, stop);
        // Any weights give a true bound, and a device that weighs more only weakens it.
        let heaviest = |devices: DeviceSet| devices.iter().map(|device| bound.weights[device]).max().unwrap_or(0);
        let weights: Vec<_> = kinds.list.iter().map(|kind| heaviest(kind.devices)).collect();
        let work_of = |task: TaskId| {
            let able = kinds.list.iter().zip(&weights).filter(|(kind, _)| problem.able[task].contains(kind.first));
            able.map(|(kind, weight)| weight * u128::from(problem.own_load(task, kind.first).sum())).min().unwrap_or(0)
        };
        let work: PerTask<u128> = problem.task_ids().map(work_of).collect();
        let work_after = |cut| family.between(cut, family.last()).map(|task| work[task]).sum();
        let stateful = |cut| family.between(0, cut).filter(|task| problem.graph.tasks[*task].stateful).count();
        Self {
            work_after: (0..family.len()).map(work_after).collect(),
            stateful: (0..family.len()).map(stateful).collect(),
            homes: handover::homes(problem),
            problem,
            family,
            stop,
            kinds,
            weights,
        }
    }

    pub fn reach(&self, period: Cost) -> SweepEnd {
        let empty = Chain { cut: 0, usage: Usage::default(), last_team: Usage::default(), shorter: 0 };
        let fronts = (0..self.family.len()).map(|_| Vec::new()).collect();
        let mut attempt = Attempt { sweep: self, period, chains: vec![empty], fronts, is_exhaustive: true };
        attempt.fronts[0].push(Front { handover: handover::at_the_start(self.family), chains: vec![0] });

        let mut poller = self.problem.poller(self.stop);
        for from in 0..self.family.last() {
            for front in std::mem::take(&mut attempt.fronts[from]) {
                for to in (from + 1..self.family.len()).filter(|to| self.family.is_within(from, *to)) {
                    if poller.is_due() || attempt.chains.len() > MAX_CHAINS {
                        return SweepEnd::Stopped;
                    }
                    attempt.add_stage(&front, Stage { problem: self.problem, family: self.family, from, to });
                }
            }
        }
        attempt.end()
    }
}

impl Attempt<'_> {
    fn add_stage(&mut self, front: &Front, stage: Stage) {
        let sweep = self.sweep;
        // The crossing buffers only add to the loads, and take longer to look at.
        let mut candidates = Vec::new();
        for kind in &sweep.kinds.list {
            let fewest_taken = front.chains.iter().map(|chain| self.chains[*chain].usage.of(kind)).min().unwrap_or(0);
            let most = kind.devices.len() - fewest_taken;
            candidates.extend(stage.own_load(kind.first).filter(|_| most > 0).map(|load| Candidate {
                kind,
                load,
                most,
            }));
        }
        if !teams::may_keep_up(&candidates, self.period, self.is_stateful(stage)) {
            return;
        }
        candidates.retain(|candidate| stage.fits(candidate.kind.first));

        let buffers = &sweep.problem.graph.buffers;
        for &home in &sweep.homes {
            let Some(uploads) = stage.uploads(&front.handover, home) else { continue };
            let mut choices = Vec::new();
            self.is_exhaustive &= stage.choose_downloads(&front.handover, home, &mut choices);
            for Copies { downloads, handover } in choices {
                let mut at_home = candidates.clone();
                at_home.retain(|candidate| home.is_none_or(|context| context.contains(candidate.kind.first)));
                for Candidate { kind, load, .. } in &mut at_home {
                    *load += uploads.iter().map(|buffer| buffers[*buffer].h2d[kind.first]).sum::<Cost>();
                    *load += downloads.iter().map(|buffer| buffers[*buffer].d2h[kind.first]).sum::<Cost>();
                }
                let mut teams = Vec::new();
                self.is_exhaustive &= teams::smallest(&mut at_home, self.period, self.is_stateful(stage), &mut teams);
                self.lengthen(front, &teams, stage.to, handover);
            }
        }
    }

    fn is_stateful(&self, stage: Stage) -> bool {
        self.sweep.stateful[stage.to] > self.sweep.stateful[stage.from]
    }

    /// Gives each of the front's chains a further stage up to `cut`, with each of the teams.
    fn lengthen(&mut self, front: &Front, teams: &[Usage], cut: Cut, handover: Handover) {
        let kinds = &self.sweep.kinds;
        let known = self.fronts[cut].iter().position(|other| other.handover == handover);
        let mut kept = known.map_or_else(Vec::new, |at| std::mem::take(&mut self.fronts[cut][at].chains));
        for &shorter in &front.chains {
            for &last_team in teams {
                let Some(usage) = kinds.add(self.chains[shorter].usage, last_team) else { continue };
                let is_needless = |other: &usize| kinds.is_within(self.chains[*other].usage, usage);
                if !self.leaves_enough(usage, cut) || kept.iter().any(is_needless) {
                    continue;
                }
                kept.retain(|other| !kinds.is_within(usage, self.chains[*other].usage));
                kept.push(self.chains.len());
                self.chains.push(Chain { cut, usage, last_team, shorter });
            }
        }
        match known {
            Some(at) => self.fronts[cut][at].chains = kept,
            None if kept.is_empty() => {}
            None => self.fronts[cut].push(Front { handover, chains: kept }),
        }
    }

    fn leaves_enough(&self, usage: Usage, cut: Cut) -> bool {
        let Sweep { kinds, weights, work_after, .. } = self.sweep;
        let left = kinds.list.iter().map(|kind| (kind.devices.len() - usage.of(kind)) as u128);
        let weight: u128 = left.zip(weights).map(|(count, weight)| count * weight).sum();
        weight * u128::from(self.period) >= work_after[cut]
    }

    fn end(self) -> SweepEnd {
        let Sweep { problem, family, kinds, .. } = self.sweep;
        let whole = self.fronts[family.last()].iter().flat_map(|front| &front.chains).map(|at| self.chains[*at]);
        let Some(longest) = whole.min_by_key(|chain| chain.usage.total) else {
            return if self.is_exhaustive { SweepEnd::Impossible } else { SweepEnd::NotFound };
        };
        let shorter = |chain: &Chain| Some(self.chains[chain.shorter]).filter(|shorter| shorter.cut > 0);
        let chains: Vec<_> = std::iter::successors(Some(longest), shorter).collect();

        let mut free = problem.all_devices();
        let mut teams: PerTask<DeviceSet> = filled(DeviceSet::EMPTY, problem.task_count());
        for chain in chains.iter().rev() {
            let team = kinds.take(chain.last_team, &mut free);
            let stage = Stage { problem, family, from: self.chains[chain.shorter].cut, to: chain.cut };
            for task in stage.tasks() {
                teams[task] = team;
            }
        }
        SweepEnd::Reached(Placement::of_teams(&teams))
    }
}

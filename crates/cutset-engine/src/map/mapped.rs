//! A placement with the mapper's proof state, and what it is compared with.

use cutset_mapper::{Answer, BaselinePlacement, Mode, Placement};
use cutset_plan::PlacedStage;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::DeviceId;
use cutset_report::map::ShapeSummary;
use serde::{Deserialize, Serialize};

use super::trade_off::Traded;

#[derive(Clone)]
pub struct Mapped {
    /// The graph that was solved: at its paces, and with the user's pins and bans.
    pub graph: CostGraph,
    pub mode: Mode,
    pub answer: Answer,
    pub stages: Vec<PlacedStage>,
    /// The simple placements that the answer is compared with.
    pub rivals: Vec<BaselinePlacement>,
    /// The solver's own answer, if a given placement has replaced it.
    pub replaced: Option<Answer>,
    /// A shorter period that several stages on a device would reach.
    pub with_many_stages: Option<Cost>,
    /// The answer at each scale of the copies that the user asked for.
    pub at_scales: Vec<ScaledAnswer>,
    pub correction: Correction,
    /// The ways to run that it was chosen from, if it was.
    pub shapes: Vec<ShapeSummary>,
    pub traded: Option<Traded>,
}

/// The solver's answer with the cost of every copy multiplied by `scale`.
#[derive(Clone)]
pub struct ScaledAnswer {
    pub scale: f64,
    pub answer: Answer,
    pub rivals: Vec<BaselinePlacement>,
}

/// What rehearsals have done to the costs.
#[derive(Clone, Default)]
pub struct Correction {
    /// How many placements were run briefly.
    pub rehearsals: usize,
    /// For each device. Empty if nothing was rehearsed.
    pub paces: Vec<Pace>,
    /// Whether the rehearsals gave no times that repeat.
    pub is_noisy: bool,
}

/// How many times as long a device's work takes in a pipeline as it does alone.
///
/// The store holds it, so fields may only be added.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    pub copy_in: f64,
    pub run: f64,
    pub copy_out: f64,
}

impl Pace {
    pub const UNCHANGED: Self = Self { copy_in: 1.0, run: 1.0, copy_out: 1.0 };

    pub fn times(self, factor: f64) -> Self {
        Self { copy_in: self.copy_in * factor, run: self.run * factor, copy_out: self.copy_out * factor }
    }
}

impl Mapped {
    /// The graph that gives the same answer if it is mapped again.
    pub fn whole_graph(&self) -> &CostGraph {
        self.traded.as_ref().map_or(&self.graph, |traded| &traded.graph)
    }

    pub fn placement(&self) -> &Placement {
        &self.answer.placement
    }

    /// Each task's device, or the first of its stage's.
    pub fn devices(&self) -> &[DeviceId] {
        &self.answer.placement.devices.raw
    }

    /// The period, latency or makespan.
    pub fn value(&self) -> Cost {
        self.answer.score.value
    }

    /// Whether the solver proved its own answer, which is not the placement if that was given.
    pub fn is_solved(&self) -> bool {
        self.replaced.as_ref().unwrap_or(&self.answer).proof.is_optimal()
    }

    /// No placement has a lower value.
    pub fn bound(&self) -> Cost {
        self.answer.proof.bound()
    }

    /// Lets the placement also compete with those of another problem, whose own bound is `other_bound`.
    pub fn weaken_proof(&mut self, other_bound: Cost) {
        self.answer.proof = self.answer.proof.weakened_to(other_bound);
    }
}

/// The value of a placement at other costs. Under the makespan it is that of a schedule made for this graph's times.
pub fn value_of(graph: &CostGraph, mapped: &Mapped) -> Option<Cost> {
    let completed = cutset_mapper::complete(graph, mapped.mode, mapped.placement().devices.clone()).ok()?;
    let placement = Placement { teams: mapped.placement().teams.clone(), ..completed };
    Some(cutset_mapper::evaluate(graph, mapped.mode, &placement).ok()?.value)
}

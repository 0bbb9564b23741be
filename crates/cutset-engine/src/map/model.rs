//! Maps a tuned model: within its exact memory, and at the paces that rehearsals have shown.

use cutset_mapper::{BaselinePlacement, Footprint, Mode, Placement};
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::{DeviceId, TaskId};

use super::demands::{self, Demands, Origin};
use super::mapped::{Mapped, Pace};
use super::paces::{Paces, paced};
use super::solve::{Terms, solve};
use super::trade_off::{self, WayNames};
use crate::context::Context;
use crate::costs::Costs;
use crate::failure::Failure;

/// Shares of the time that is left. A solve at corrected costs may be followed by others, each with less to gain.
const CORRECTED_SHARE: f64 = 0.7;
const SINGLE_DEVICE_SHARE: f64 = 0.1;

pub struct ModelMapper<'a> {
    context: &'a Context<'a>,
    /// The isolated costs, with the user's pins, bans and groups.
    graph: CostGraph,
    demands: Demands,
    footprint: Footprint,
}

impl<'a> ModelMapper<'a> {
    pub fn new(context: &'a Context<'a>, costs: &Costs, mode: Mode) -> Result<Self, Failure> {
        let options = &context.options.map;
        let mut graph = costs.isolated.clone();
        demands::restrict(&mut graph, options)?;
        let demands = Demands::read(&graph, options, mode, Origin::Model)?;
        Ok(Self { context, graph, demands, footprint: costs.footprint() })
    }

    /// Maps at the times that tuning measured, in a share of the time that is left.
    pub fn map_isolated(&self, share: f64, starts: &[Placement]) -> Result<Mapped, Failure> {
        solve(self.context, self.graph.clone(), &self.demands, Terms { starts, ..self.terms(share) })
    }

    /// Picks among the graph's alternatives too, at the times that tuning measured.
    pub fn trade_off(&self, names: WayNames) -> Result<Mapped, Failure> {
        trade_off::solve(self.context, self.graph.clone(), &self.demands, Some(&self.footprint), names)
    }

    /// The better of the best placement at the pace of company, and the best single device at its own. With `kept`,
    /// it scores that placement instead.
    ///
    /// The two kinds of placement are solved apart, so only the lower of their bounds holds for the answer.
    pub fn map_paced(&self, paces: &Paces, starts: &[Placement], kept: Option<&Placement>) -> Result<Mapped, Failure> {
        let terms = Terms { starts, kept, ..self.terms(CORRECTED_SHARE) };
        let rival = self.best_single_device(paces);
        // The rival is an answer only if it also meets the user's demands.
        let on_one_device = Demands { max_devices: Some(1), lp_file: None, ..self.demands.clone() };
        let single = self.solve_paced(paces.alone(), &on_one_device, Terms { share: SINGLE_DEVICE_SHARE, ..terms });
        let any = self.solve_paced(paces.together(), &self.demands, terms);

        let mut best = match (any, single) {
            (Ok(any), Ok(mut single)) if single.value() <= any.value() => {
                single.weaken_proof(any.bound());
                Mapped { rivals: any.rivals, replaced: any.replaced, ..single }
            }
            (Err(_), Ok(mut single)) => {
                let at_any_value = Demands { max_value: None, ..self.demands.clone() };
                let any = self.solve_paced(paces.together(), &at_any_value, terms);
                single.weaken_proof(any.map_or(0, |any| any.bound()));
                single
            }
            (any, _) => any?,
        };
        if let Some(rival) = rival {
            best.weaken_proof(rival.bound());
            adopt_single_devices(&mut best.rivals, &rival.rivals);
        }
        Ok(best)
    }

    /// `None` if no device can run everything.
    pub fn best_single_device(&self, paces: &Paces) -> Option<Mapped> {
        let demands = Demands { max_devices: Some(1), max_value: None, placement: None, lp_file: None, ..self.demands };
        self.solve_paced(paces.alone(), &demands, self.terms(SINGLE_DEVICE_SHARE)).ok()
    }

    /// The graph with the user's pins, bans and groups.
    pub fn graph(&self) -> &CostGraph {
        &self.graph
    }

    pub fn keep_off(&mut self, device: DeviceId, tasks: &[TaskId]) {
        for &task in tasks {
            self.graph.tasks[task].time[device] = None;
        }
    }

    pub fn on_one_device(self) -> Self {
        Self { demands: Demands { max_devices: Some(1), ..self.demands }, ..self }
    }

    /// Drops the user's limit on the value, which only the last of several solves has to meet.
    pub fn at_any_value(self) -> Self {
        Self { demands: Demands { max_value: None, ..self.demands }, ..self }
    }

    /// Maps at these paces, in a share of the time that is left. With `kept`, it scores that placement instead.
    pub fn map_at(&self, paces: &[Pace], share: f64, kept: Option<&Placement>) -> Result<Mapped, Failure> {
        let terms = Terms { starts: kept.map_or(&[], std::slice::from_ref), kept, ..self.terms(share) };
        self.solve_paced(paces.to_vec(), &self.demands, terms)
    }

    /// The paces before any rehearsal.
    pub fn unknown_paces(&self) -> Paces {
        Paces::unknown(self.graph.devices.len())
    }

    fn solve_paced(&self, paces: Vec<Pace>, demands: &Demands, terms: Terms) -> Result<Mapped, Failure> {
        let mut mapped = solve(self.context, paced(&self.graph, &paces), demands, terms)?;
        mapped.correction.paces = paces;
        Ok(mapped)
    }

    fn terms(&self, share: f64) -> Terms<'_> {
        Terms { footprint: Some(&self.footprint), share, ..Terms::PLAIN }
    }
}

/// Takes each single device's value from `alone`, whose costs are those of devices that work by themselves.
fn adopt_single_devices(rivals: &mut [BaselinePlacement], alone: &[BaselinePlacement]) {
    for rival in rivals.iter_mut().filter(|rival| rival.device.is_some()) {
        if let Some(own) = alone.iter().find(|own| own.device == rival.device) {
            *rival = own.clone();
        }
    }
}

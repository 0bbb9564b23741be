//! The energy of a placement and the front of period against energy: as data, as phrases and as a table.

use cutset_model::expr::Value;
use cutset_model::metric;
use cutset_model::units::{joules_in, three_figures};
use cutset_plan::cost_graph::{Cost, Energy};
use indexmap::IndexMap;
use serde::Serialize;

use super::data::{Mapping, Status};
use super::text::shares;
use crate::table::ConfigurationTable;
use crate::text::{abridged, counted, percent};
use crate::tune::{format_metric, told_apart};

/// Amounts are for one frame, in `unit`.
#[derive(Debug, Clone, Serialize)]
pub struct EnergySummary {
    pub value: Energy,
    pub unit: String,
    /// These two are there if the energy was minimised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Energy>,
    /// The part that the devices' idle power takes.
    pub idle: Energy,
    /// The value over the period.
    pub power: f64,
    /// The same, if the units are known.
    pub watts: Option<f64>,
    /// Whether frames are held back, to keep to the limit on power.
    pub held_back: bool,
    /// The devices whose energies are a stated power times a time.
    pub modelled: Vec<String>,
    /// From the shortest period to the least energy.
    pub front: Vec<EnergyPoint>,
    /// Whether it is proved that the front lacks nothing.
    pub front_is_complete: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct EnergyPoint {
    pub period: Cost,
    pub energy: Energy,
    pub chosen: bool,
    pub placement: IndexMap<String, String>,
    /// A model's configurations, or the names of a cost graph's alternatives.
    pub alternatives: IndexMap<String, String>,
}

impl EnergySummary {
    pub(crate) const HEADER: [&str; 5] = ["", ">Period", ">Energy", ">Power", "Tasks"];

    pub(crate) fn amount(&self, energy: Energy) -> String {
        match joules_in(&self.unit) {
            Some(joules) => format_metric(metric::ENERGY, energy as f64 * joules),
            None => format!("{energy} {}", self.unit).trim().to_owned(),
        }
    }

    /// Takes a power in the graph's units.
    pub(crate) fn format_power(&self, power: f64) -> String {
        match self.watts.filter(|_| self.power > 0.0) {
            Some(watts) => format!("{} W", three_figures(power * watts / self.power)),
            None => three_figures(power),
        }
    }

    pub(crate) fn remarks(&self) -> Vec<String> {
        let proof = match self.bound {
            None => String::new(),
            Some(bound) if bound == self.value => " That is optimal.".to_owned(),
            Some(bound) => format!(" That is not proved optimal: nothing is below {}.", self.amount(bound)),
        };
        let idle = percent(self.idle as f64 / self.value.max(1) as f64);
        let power = self.format_power(self.power);
        let mut remarks = vec![format!(
            "A frame is predicted to take {}, {idle} of it as idle power, at {power}.{proof}",
            self.amount(self.value)
        )];
        if self.held_back {
            remarks.push("Frames are held back, to keep to the limit on power.".to_owned());
        }
        if !self.modelled.is_empty() {
            remarks.push(format!("The energy on {} is modelled from a stated power.", abridged(&self.modelled, 8)));
        }
        remarks
    }

    pub(crate) fn caption(&self) -> String {
        let points = counted(self.front.len(), "point");
        if self.front_is_complete {
            format!("The whole front of period against energy has {points}")
        } else {
            format!("The front of period against energy has {points} so far, and may lack better ones")
        }
    }

    /// A row for each point. Both ends and the chosen point come first.
    pub(crate) fn rows(&self, mapping: &Mapping) -> Vec<[String; 5]> {
        let periods = match mapping.unit.as_str() {
            "ns" => told_apart(metric::TIME, self.front.iter().map(|point| point.period as f64)),
            _ => self.front.iter().map(|point| mapping.cost(point.period)).collect(),
        };
        let energies = match joules_in(&self.unit) {
            Some(joules) => told_apart(metric::ENERGY, self.front.iter().map(|point| point.energy as f64 * joules)),
            None => self.front.iter().map(|point| self.amount(point.energy)).collect(),
        };
        let mut rows = Vec::new();
        for (at, point) in self.front.iter().enumerate() {
            let marks = [("fastest", at == 0), ("least energy", at + 1 == self.front.len()), ("chosen", point.chosen)];
            let marks: Vec<_> = marks.into_iter().filter_map(|(mark, applies)| applies.then_some(mark)).collect();
            let power = self.format_power(point.energy as f64 / point.period.max(1) as f64);
            rows.push([marks.join(", "), periods[at].clone(), energies[at].clone(), power, shares(&point.placement)]);
        }
        rows.sort_by_key(|[marks, ..]| marks.is_empty());
        rows
    }
}

/// A row for each task of each point, in the mapping's own units.
pub fn front_csv(mapping: &Mapping, energy: &EnergySummary) -> String {
    const IN_MEMORY: &str = "memory takes any write";
    let cell = |text: &str| ConfigurationTable::<Vec<u8>>::cell(Value::string(text));
    let with_unit = |name: &str, unit: &str| if unit.is_empty() { name.to_owned() } else { format!("{name}_{unit}") };
    let period_column = with_unit("period", &mapping.unit);
    let energy_column = with_unit("energy", &energy.unit);

    let mut bytes = Vec::new();
    let mut table = ConfigurationTable::new(&mut bytes);
    table.row(["point", &period_column, &energy_column, "chosen", "task", "device", "configuration"]).expect(IN_MEMORY);
    for (number, point) in (1..).zip(&energy.front) {
        let numbers = [number, point.period, point.energy, point.chosen.into()].map(|number| number.to_string());
        for (task, device) in &point.placement {
            let texts =
                [task.as_str(), device.as_str(), point.alternatives.get(task).map_or("", String::as_str)].map(cell);
            table.row(numbers.iter().chain(&texts).map(String::as_str)).expect(IN_MEMORY);
        }
    }
    table.finish().expect(IN_MEMORY);
    String::from_utf8(bytes).expect("every cell is text")
}

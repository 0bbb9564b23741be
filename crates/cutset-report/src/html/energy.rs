//! The section with the front of period against energy.

use cutset_model::metric;
use cutset_model::units::joules_in;
use maud::{Markup, html};

use super::chart::{Chart, Spot};
use super::scale::Scale;
use super::widgets::{table, text};
use crate::map::{EnergyPoint, EnergySummary, Mapping};

const MAX_ROWS: usize = 200;
/// More dots than this would hide the line.
const MAX_DOTS: usize = 60;

pub(super) fn section(mapping: &Mapping) -> Option<Markup> {
    let energy = mapping.energy.as_ref()?;
    let rows = energy.rows(mapping).into_iter().take(MAX_ROWS).map(|row| row.map(text).to_vec());
    Some(html! {
        .card {
            @for remark in energy.remarks() { p { (remark) } }
            .panels {
                @if energy.front.len() > 1 { figure { figcaption { "Period against energy" } (chart(mapping, energy)) } }
                figure { figcaption { (energy.caption()) } .short.front { (table(&EnergySummary::HEADER, rows)) } }
            }
        }
    })
}

fn chart(mapping: &Mapping, energy: &EnergySummary) -> Markup {
    let joules = joules_in(&energy.unit);
    let spot = |point: &EnergyPoint| Spot { x: point.period as f64, y: point.energy as f64 * joules.unwrap_or(1.0) };
    let spots = || energy.front.iter().map(spot);
    let periods = spots().map(|spot| spot.x);
    let mut x = match mapping.unit.as_str() {
        "ns" => Scale::of_metric(metric::TIME, periods),
        _ => Scale::new("", periods, |period| mapping.cost(period as u64)),
    };
    x.title = "period".to_owned();
    let y = match joules {
        Some(_) => Scale::of_metric(metric::ENERGY, spots().map(|spot| spot.y)),
        None => Scale::new("energy", spots().map(|spot| spot.y), |amount| energy.amount(amount as u64)),
    };
    let chart = Chart { x, y };
    let hint = |point: &EnergyPoint| format!("{}, {}", mapping.cost(point.period), energy.amount(point.energy));
    let marks = html! {
        (chart.stairs(spots()))
        @for point in energy.front.iter().filter(|point| !point.chosen && energy.front.len() <= MAX_DOTS) {
            (chart.dot("hollow", spot(point), &hint(point)))
        }
        @for point in energy.front.iter().filter(|point| point.chosen) {
            (chart.dot("solid", spot(point), &hint(point)))
            (chart.label(spot(point), "chosen"))
        }
    };
    chart.draw("The least energy at each period", marks)
}

//! How costs are written and compared.

use cutset_model::units::format_time;
use cutset_plan::cost_graph::Cost;

pub fn format_cost(cost: Cost, unit: &str) -> String {
    if unit == "ns" { format_time(cost) } else { format!("{cost} {unit}").trim().to_owned() }
}

/// How many times as large `cost` is as `to`. Two zeros are equal.
pub fn ratio(cost: Cost, to: Cost) -> f64 {
    if cost == to { 1.0 } else { cost as f64 / to.max(1) as f64 }
}

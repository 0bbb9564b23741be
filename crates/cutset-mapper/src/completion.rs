//! Gives a schedule to a placement that comes from outside the solvers.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::{DeviceId, PerTask};

use crate::evaluate::{Illegal, ignoring_memory};
use crate::makespan;
use crate::mode::Mode;
use crate::placement::Placement;
use crate::problem::Problem;

/// A user's own devices as a placement, which may still not fit in memory. Under the makespan they get a schedule,
/// which need not be the best for them.
pub fn complete(graph: &CostGraph, mode: Mode, devices: PerTask<DeviceId>) -> Result<Placement, Illegal> {
    let unscheduled = Placement::unscheduled(devices);
    if mode != Mode::Makespan {
        ignoring_memory(graph, mode, &unscheduled)?;
        return Ok(unscheduled);
    }
    // The latency has the makespan's rules about devices, and needs no starts.
    ignoring_memory(graph, Mode::Latency, &unscheduled)?;
    let problem = Problem::new(graph, mode, None);
    let devices = problem.contract(&unscheduled).devices;
    let scheduled = makespan::scheduled(&problem, devices, &Stop::default()).expect("nothing stops the scheduling");
    Ok(problem.expand(&scheduled))
}

/// A placement that was made for other costs, with the same devices and order, and starts that suit `graph`'s.
pub fn reschedule(graph: &CostGraph, placement: &Placement) -> Placement {
    if !placement.is_scheduled() {
        return placement.clone();
    }
    let problem = Problem::new(graph, Mode::Makespan, None);
    let earlier = problem.contract(placement);
    let order = makespan::order_of_starts(&problem, &earlier);
    problem.expand(&makespan::in_order(&problem, &order, earlier.devices))
}

//! HEFT (Topcuoglu, Hariri and Wu, 2002): tasks by falling upward rank, each where it ends first, in a gap if one fits.

use cutset_plan::cost_graph::Cost;

use super::{delay, delivery, groups, ready_time};
use crate::Placement;
use crate::loads::{Loads, UNPLACED};
use crate::problem::{Problem, members};

/// With `fixed` devices it only schedules.
pub(crate) fn heft(problem: &Problem, fixed: Option<&[usize]>) -> Placement {
    let (mut loads, mut ends, groups) = (Loads::new(problem), vec![0; problem.tasks()], groups(problem));
    let mut busy = vec![Vec::<(Cost, Cost)>::new(); problem.devices()];
    for task in by_rank(problem) {
        let settled = fixed
            .map(|devices| devices[task])
            .or_else(|| groups[task].iter().map(|other| loads.on[*other]).find(|device| *device != UNPLACED));
        let able = groups[task].iter().fold(problem.able[task], |able, other| able & problem.able[*other]).max(1);
        let options = members(settled.map_or(able, |device| 1 << device)).map(|device| {
            let time = problem.time(task, device);
            let (position, start) = first_gap(&busy[device], ready_time(problem, task, device, &loads.on, &ends), time);
            loads.place(task, device);
            (!loads.fits(), start + time + delivery(problem, task, device), device, position, start)
        });
        let (.., device, position, start) = options.min().expect("there is at least one option");
        loads.place(task, device);
        ends[task] = start + problem.time(task, device);
        busy[device].insert(position, (start, ends[task]));
    }
    Placement {
        starts: ends.iter().enumerate().map(|(task, end)| end - problem.time(task, loads.on[task])).collect(),
        devices: loads.on,
    }
}

/// A rank is the longest path to the end, by mean costs. The sort is stable, so the order stays topological.
fn by_rank(problem: &Problem) -> Vec<usize> {
    let (devices, mut ranks) = (problem.devices(), vec![0.0; problem.tasks()]);
    for task in (0..problem.tasks()).rev() {
        let mean_delay = |at: usize| {
            let total: Cost =
                (0..devices).flat_map(|from| (0..devices).map(move |to| delay(problem, at, from, to))).sum();
            total as f64 / (devices * (devices - 1)).max(1) as f64
        };
        let onward = problem.writes[task].iter().flat_map(|at| {
            let (delay, ranks) = (mean_delay(*at), &ranks);
            problem.graph.buffers[*at].consumers.iter().map(move |reader| delay + ranks[*reader])
        });
        let total: Cost = members(problem.able[task]).map(|device| problem.time(task, device)).sum();
        ranks[task] = total as f64 / f64::from(problem.able[task].count_ones().max(1)) + onward.fold(0.0, f64::max);
    }
    let mut order: Vec<_> = (0..problem.tasks()).collect();
    // Rounding keeps equal ranks equal.
    order.sort_by(|a, b| (ranks[*b] as f32).total_cmp(&(ranks[*a] as f32)));
    order
}

/// Where in a device's sorted spans a task goes, and its start.
fn first_gap(busy: &[(Cost, Cost)], ready: Cost, time: Cost) -> (usize, Cost) {
    let (mut position, mut start) = (busy.partition_point(|(_, end)| *end <= ready), ready);
    while let Some((_, end)) = busy.get(position).filter(|(next, _)| start + time > *next) {
        (position, start) = (position + 1, *end);
    }
    (position, start)
}

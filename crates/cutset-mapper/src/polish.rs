//! Of equally good placements, prefers one with few devices and few copies.
//!
//! It only makes offers: the search state keeps whichever is best by value, then devices, then copies.

use cutset_model::stop::Stop;
use cutset_plan::DeviceSet;

use crate::loads::Loads;
use crate::mode::Mode;
use crate::placement::Placement;
use crate::state::SearchState;
use crate::{exact, makespan, replicated};

/// The states or nodes for each attempt to do with one device fewer.
const EFFORT: u64 = 1500;

pub(crate) fn polish(state: &SearchState, stop: &Stop) {
    if state.problem.mode == Mode::Replicated {
        return replicated::use_fewest_devices(state, stop);
    }
    while !stop.is_due()
        && let Some(placement) = with_one_device_fewer(state, stop)
        && state.offer(placement).is_some()
    {}
    if !stop.is_due() {
        save_copies(state, stop);
    }
}

/// A placement that is as good as the best, on fewer devices.
fn with_one_device_fewer(state: &SearchState, stop: &Stop) -> Option<Placement> {
    let used = state.best_score()?.devices_used;
    if used <= 1 {
        return None;
    }
    let problem = state.problem.with_max_devices(used - 1);
    let fewer =
        SearchState::new(&state.original, problem, stop).at_most(state.to_beat()).within(state.footprint.as_ref());
    // Matching the value is enough, and nothing is below the bound.
    fewer.inherit_bound(state);
    exact::raise_simple_bounds(&fewer);
    offer_joined_devices(&fewer, &state.best()?);
    if !fewer.stop.is_due() {
        exact::search(&fewer, EFFORT, &fewer.stop);
    }
    fewer.best()
}

/// Moving all of one device's tasks to another is the likeliest way to do without it.
fn offer_joined_devices(fewer: &SearchState, best: &Placement) {
    let used: DeviceSet = best.devices.iter().copied().collect();
    for from in used.iter() {
        for to in fewer.problem.all_devices().without(from).iter() {
            if fewer.stop.is_due() {
                return;
            }
            let devices = best.devices.iter().map(|&device| if device == from { to } else { device }).collect();
            if let Some(placement) = makespan::scheduled(&fewer.problem, devices, &fewer.stop) {
                fewer.offer(placement);
            }
        }
    }
}

/// Moves each task to a neighbour's device, wherever that saves a copy and costs nothing.
fn save_copies(state: &SearchState, stop: &Stop) {
    let problem = &state.problem;
    let Some(best) = state.best() else { return };
    let mut loads = Loads::of(problem, &best.devices);
    for task in problem.task_ids() {
        let neighbours = problem.predecessors[task].iter().chain(&problem.successors[task]);
        let nearby: DeviceSet = neighbours.map(|other| loads.devices()[*other]).collect();
        for device in nearby.without(loads.devices()[task]).iter() {
            if stop.is_due() {
                return;
            }
            let old_device = loads.devices()[task];
            let old_copies = loads.copies;
            loads.place(task, device);
            if loads.copies >= old_copies || !offer_if_as_good(state, &loads, stop) {
                loads.place(task, old_device);
            }
        }
    }
}

/// Returns whether the placement proved to be as good as the best.
fn offer_if_as_good(state: &SearchState, loads: &Loads, stop: &Stop) -> bool {
    let problem = &state.problem;
    let is_promising = loads.fits() && (problem.mode == Mode::Makespan || loads.value() <= state.to_beat());
    if !is_promising {
        return false;
    }
    let Some(placement) = makespan::scheduled(problem, loads.devices().clone(), stop) else { return false };
    state.offer(placement).is_some_and(|score| score.value <= state.to_beat())
}

//! Solves in which memory depends on the whole placement.

use std::sync::Arc;
use std::time::Duration;

use cutset_mapper::{
    Footprint, Mode, NoPlacement, SolverChoice, baselines, evaluate_within, solve_within, stages, starting_points,
};
use cutset_model::stop::Stop;
use cutset_plan::PlacedStage;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::{DeviceId, TaskId};

use crate::brute_force::{brute_force, brute_force_within};
use crate::random_graphs::random_graph;
use crate::requests::{MODES, request};

/// A graph whose devices all have a limit, and a footprint above its sizes. That differs between devices which the
/// graph has as twins, and depends on the order of the stages where it may.
fn graph_with_a_footprint(seed: u64, mode: Mode) -> (CostGraph, Option<usize>, Footprint) {
    let (mut graph, max_devices) = random_graph(seed, if mode == Mode::Makespan { 4 } else { 6 });
    let sizes = graph.clone();
    for device in &mut graph.devices {
        device.memory = Some(14 + seed % 11);
    }
    let footprint = move |stages: &[PlacedStage]| {
        let on = |device: DeviceId| {
            let own = || stages.iter().zip(0..).filter(move |(stage, _)| stage.device == device);
            let held: Vec<_> = own().flat_map(|(stage, _)| stage.tasks.iter().copied()).collect();
            let holds_any = |tasks: &[TaskId]| tasks.iter().any(|task| held.contains(task));
            let buffers = sizes
                .buffers
                .iter()
                .filter(|buffer| holds_any(&buffer.consumers) || holds_any(buffer.producer.as_slice()));
            let allocations = sizes.allocations.iter().filter(|allocation| holds_any(&allocation.tasks));
            let waiting: u64 = own().map(|(_, position)| if mode == Mode::Makespan { 0 } else { 2 * position }).sum();
            held.iter().map(|task| sizes.tasks[*task].memory + 3 * ((task.0 + device.0) % 3) as u64).sum::<u64>()
                + buffers.map(|buffer| buffer.bytes).sum::<u64>()
                + allocations.map(|allocation| allocation.bytes[device]).sum::<u64>()
                + waiting
        };
        sizes.device_ids().map(on).collect()
    };
    (graph, max_devices, Arc::new(footprint))
}

#[test]
fn a_solve_within_a_footprint_agrees_with_brute_force() {
    let mut slower = 0;
    let mut impossible = 0;
    for (seed, mode) in (0..250).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, max_devices, footprint) = graph_with_a_footprint(seed, mode);
        let solver = match seed % 25 {
            0 => SolverChoice::IntegerProgram,
            1..=4 => SolverChoice::Auto,
            _ => SolverChoice::Search,
        };
        let request = request(mode, solver, max_devices, Duration::from_secs(120));
        let found = match solve_within(&graph, &request, &[], Some(&footprint)) {
            Ok(answer) if answer.proof.is_optimal() => {
                assert_eq!(answer.score.memory, footprint(&stages(&graph, &answer.placement)), "seed {seed}, {mode:?}");
                Some(evaluate_within(&graph, mode, &answer.placement, Some(&footprint)).unwrap().value)
            }
            Err(NoPlacement::Impossible(_)) => None,
            other => panic!("no proof for seed {seed} under {mode:?}: {other:?}"),
        };
        assert_eq!(found, brute_force_within(&graph, mode, max_devices, Some(&footprint)), "seed {seed}, {mode:?}");
        let relaxed = brute_force(&graph, mode, max_devices);
        slower += usize::from(found > relaxed);
        impossible += usize::from(found < relaxed);
    }
    assert!(slower > 100 && impossible > 50, "the footprints matter: {slower}, {impossible}");
}

#[test]
fn a_solve_within_a_footprint_claims_nothing_that_it_has_not_proved() {
    let mut answers = 0;
    for (seed, mode) in (0..30).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, max_devices, footprint) = graph_with_a_footprint(seed, mode);
        let best = brute_force_within(&graph, mode, max_devices, Some(&footprint));
        let starts = starting_points(&baselines(&graph, mode, &Stop::default()));
        for (solver, limit) in [(SolverChoice::Auto, Duration::ZERO), (SolverChoice::Local, Duration::from_millis(10))]
        {
            match solve_within(&graph, &request(mode, solver, max_devices, limit), &starts, Some(&footprint)) {
                Ok(answer) => {
                    let value = evaluate_within(&graph, mode, &answer.placement, Some(&footprint)).unwrap().value;
                    assert!(Some(answer.proof.bound()) <= best && best <= Some(value), "seed {seed}, {mode:?}");
                    answers += 1;
                }
                Err(NoPlacement::Impossible(_)) => assert_eq!(best, None, "seed {seed}, {mode:?}"),
                Err(other) => assert_eq!(other, NoPlacement::NotFound),
            }
        }
    }
    assert!(answers > 50, "{answers}");
}

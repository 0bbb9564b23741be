//! The searches, the integer programs and brute force agree in every mode.

use std::time::Duration;

use cutset_mapper::{Mode, SolverChoice, evaluate, integer_program};
use cutset_plan::cost_graph::{Cost, CostDevice};
use cutset_plan::ids::DeviceId;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

use crate::brute_force::brute_force;
use crate::random_graphs::random_graph;
use crate::requests::{MODES, ONE, optimum, solved};

fn agrees_with_brute_force(solver: SolverChoice, seeds: u64, most_tasks: usize) {
    let mut split = 0;
    let mut impossible = 0;
    for (seed, mode) in (0..seeds).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, max_devices) = random_graph(seed, if mode == Mode::Makespan { 5 } else { most_tasks });
        let expected = brute_force(&graph, mode, max_devices);
        assert_eq!(optimum(&graph, mode, solver, max_devices), expected, "seed {seed}, {mode:?}");
        split += u64::from(expected != brute_force(&graph, mode, Some(1)));
        impossible += u64::from(expected.is_none());
    }
    assert!(split > 2 * seeds && impossible > seeds / 10, "the graphs are varied: {split} {impossible}");
}

#[test]
fn the_exact_searches_agree_with_brute_force() {
    agrees_with_brute_force(SolverChoice::Search, 500, 7);
}

#[test]
fn the_integer_programs_agree_with_brute_force() {
    agrees_with_brute_force(SolverChoice::IntegerProgram, 120, 6);
}

#[test]
fn all_solvers_together_agree_with_brute_force() {
    agrees_with_brute_force(SolverChoice::Auto, 60, 6);
}

#[test]
fn the_cut_set_search_and_the_programs_agree_beyond_brute_force() {
    for (seed, mode) in (1..80).step_by(4).flat_map(|seed| [MODES[0], MODES[2]].map(|mode| (seed, mode))) {
        let (graph, max_devices) = random_graph(seed, 13);
        assert_eq!(
            optimum(&graph, mode, SolverChoice::Search, max_devices),
            optimum(&graph, mode, SolverChoice::IntegerProgram, max_devices),
            "seed {seed}"
        );
    }
}

/// With this many devices the search bounds stages by their copies too.
#[test]
fn the_cut_set_search_agrees_with_brute_force_on_six_devices() {
    for seed in 0..150 {
        let (mut graph, max_devices) = random_graph(seed, 6);
        let random = &mut Random::seed_from_u64(seed);
        for device in graph.devices.len()..6 {
            graph.devices.push(CostDevice { name: format!("d{device}"), ..CostDevice::default() });
            for allocation in &mut graph.allocations {
                allocation.bytes.push(0);
            }
            for task in &mut graph.tasks {
                task.time.push(task.time[DeviceId(0)].map(|time| random.random_range(time / 2..=2 * time)));
            }
            for costs in graph.buffers.iter_mut().flat_map(|buffer| [&mut buffer.h2d, &mut buffer.d2h]) {
                costs.push(random.random_range(0..=costs[DeviceId(0)]));
            }
        }
        assert_eq!(
            optimum(&graph, ONE, SolverChoice::Search, max_devices),
            brute_force(&graph, ONE, max_devices),
            "seed {seed}"
        );
    }
}

#[test]
fn local_search_gives_legal_placements_and_true_bounds() {
    let mut found = 0;
    for (seed, mode) in (0..25).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, max_devices) = random_graph(seed, 5);
        let Ok(answer) = solved(&graph, mode, SolverChoice::Local, max_devices, Duration::from_millis(15)) else {
            continue;
        };
        let best = brute_force(&graph, mode, max_devices).unwrap();
        assert!(
            answer.proof.bound() <= best && best <= evaluate(&graph, mode, &answer.placement).unwrap().value,
            "seed {seed}, {mode:?}"
        );
        found += 1;
    }
    assert!(found > 0);
}

#[test]
fn a_written_program_solves_to_the_optimum() {
    let file = tempfile::Builder::new().suffix(".lp").tempfile().unwrap();
    for (seed, mode) in (0..48).filter(|seed| seed % 4 < 2).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, max_devices) = random_graph(seed, 5);
        std::fs::write(file.path(), integer_program(&graph, mode, max_devices).unwrap().to_lp()).unwrap();
        let from_file = cutset_ilp::solve_lp_file(file.path()).map(|value| value.round() as Cost);
        assert_eq!(from_file, brute_force(&graph, mode, max_devices), "seed {seed}, {mode:?}");
    }
}

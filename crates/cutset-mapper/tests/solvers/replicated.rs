//! Replicated stages.

use std::time::Duration;

use cutset_mapper::{Mode, Placement, SolverChoice, evaluate, integer_program, shared_period, stage_loads, stages};
use cutset_model::stop::Stop;
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, CostBuffer, CostDevice, CostGraph, CostTask};
use cutset_plan::ids::{DeviceId, PerTask, TaskId, filled};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

use crate::random_graphs::random_graph;
use crate::requests::{ONE, optimum, solved};

const MODE: Mode = Mode::Replicated;

fn graph_with_states(seed: u64, most_tasks: usize) -> (CostGraph, Option<usize>) {
    let (mut graph, max_devices) = random_graph(seed, most_tasks);
    let mut random = Random::seed_from_u64(!seed);
    for task in &mut graph.tasks {
        task.stateful = random.random_bool(0.25);
    }
    (graph, max_devices)
}

/// Every way to put each of so many things into one of so many bins.
fn assignments(things: usize, bins: usize) -> impl Iterator<Item = Vec<usize>> {
    let digits = move |code: usize| (0..things).map(|thing| code / bins.pow(thing as u32) % bins).collect();
    (0..bins.pow(things as u32)).map(digits)
}

/// The least period, and the fewest devices that reach it.
fn brute_force(graph: &CostGraph, max_devices: Option<usize>) -> Option<(Cost, usize)> {
    let devices = graph.devices.len();
    let mut scores = Vec::new();
    // Each device leads a team, or joins that of an earlier one.
    for leaders in
        assignments(devices, devices).filter(|own| own.iter().enumerate().all(|(at, to)| *to <= at && own[*to] == *to))
    {
        let team_of =
            |leader: usize| graph.device_ids().filter(|device| leaders[device.0] == leader).collect::<DeviceSet>();
        for on in
            assignments(graph.tasks.len(), devices).filter(|on| on.iter().all(|device| leaders[*device] == *device))
        {
            let teams: PerTask<_> = on.into_iter().map(team_of).collect();
            let score = evaluate(graph, MODE, &Placement::of_teams(&teams)).ok();
            scores.extend(score.map(|score| (score.value, score.devices_used)));
        }
    }
    scores.into_iter().filter(|(_, used)| max_devices.is_none_or(|most| *used <= most)).min()
}

fn agrees_with_brute_force(solver: SolverChoice, seeds: u64, most_tasks: usize) {
    let mut gains = 0;
    for seed in 0..seeds {
        let (graph, max_devices) = graph_with_states(seed, most_tasks);
        let expected = brute_force(&graph, max_devices).map(|(period, _)| period);
        assert_eq!(optimum(&graph, MODE, solver, max_devices), expected, "seed {seed}");
        gains += u64::from(expected < optimum(&graph, ONE, SolverChoice::Search, max_devices));
    }
    assert!(gains > seeds / 5, "replicas matter: {gains}");
}

#[test]
fn the_search_agrees_with_brute_force() {
    agrees_with_brute_force(SolverChoice::Search, 1500, 6);
}

#[test]
fn the_integer_program_agrees_with_brute_force() {
    agrees_with_brute_force(SolverChoice::IntegerProgram, 60, 4);
}

#[test]
fn all_solvers_together_agree_with_brute_force() {
    agrees_with_brute_force(SolverChoice::Auto, 60, 5);
}

#[test]
fn an_answer_has_the_fewest_devices_and_its_stages_give_its_period() {
    for seed in 0..400 {
        let (graph, max_devices) = graph_with_states(seed, 5);
        let Ok(answer) = solved(&graph, MODE, SolverChoice::Search, max_devices, Duration::from_secs(120)) else {
            continue;
        };
        assert_eq!(
            Some((answer.score.value, answer.score.devices_used)),
            brute_force(&graph, max_devices),
            "seed {seed}"
        );
        let loads = stage_loads(&graph, &stages(&graph, &answer.placement));
        let periods = loads.iter().map(|own| shared_period(own.iter().map(|load| load.sum())));
        assert_eq!(periods.max(), Some(answer.score.value), "seed {seed}");
    }
}

#[test]
fn a_written_program_solves_to_the_optimum() {
    for seed in (1..40).step_by(4) {
        let (graph, max_devices) = graph_with_states(seed, 4);
        let Some((expected, _)) = brute_force(&graph, max_devices) else { continue };
        let program = integer_program(&graph, MODE, max_devices).unwrap();
        let cutset_ilp::SolveOutcome::Optimal { objective, .. } = program.solve(&Stop::default(), &()) else {
            panic!("seed {seed}")
        };
        assert_eq!((objective - 1e-4).ceil() as Cost, expected, "seed {seed}");
    }
}

/// A chain without copies. Each task has its time on each kind of device, and whether it is stateful.
fn chain(tasks: &[([Cost; 2], bool)], counts: [usize; 2]) -> CostGraph {
    let kinds: Vec<_> = [vec![0; counts[0]], vec![1; counts[1]]].concat();
    let devices = (0..kinds.len()).map(|at| CostDevice { name: format!("d{at}"), ..CostDevice::default() }).collect();
    let task = |(at, (times, stateful)): (usize, &([Cost; 2], bool))| CostTask {
        name: format!("t{at}"),
        time: kinds.iter().map(|kind| Some(times[*kind])).collect(),
        stateful: *stateful,
        ..CostTask::default()
    };
    let link = |to| CostBuffer {
        producer: Some(TaskId(to - 1)),
        consumers: vec![TaskId(to)],
        h2d: filled(0, kinds.len()),
        d2h: filled(0, kinds.len()),
        ..CostBuffer::default()
    };
    CostGraph::new(
        "chain",
        "ns",
        devices,
        tasks.iter().enumerate().map(task).collect(),
        (1..tasks.len()).map(link).collect(),
    )
}

#[test]
fn sixty_four_cores_of_two_kinds_are_proved_and_a_stage_may_mix_them() {
    // The stateful task takes a slow core. The 31 others and the 32 fast ones are as fast as 47.5.
    let graph = chain(&[([10, 20], true), ([2375, 4750], false), ([2375, 4750], false)], [32, 32]);
    assert_eq!(optimum(&graph, MODE, SolverChoice::Search, None), Some(100));
}

#[test]
fn a_period_is_rounded_up_exactly() {
    assert_eq!(shared_period([30, 60]), 20);
    assert_eq!(shared_period([3 << 50; 3]), 1 << 50);
    assert_eq!(shared_period([3 << 50, 3 << 50, (3 << 50) + 1]), (1 << 50) + 1);
    assert_eq!(shared_period([7, 0]), 0);
}

#[test]
fn the_evaluator_rejects_illegal_teams() {
    let graph = chain(&[([1, 1], true), ([1, 1], false)], [3, 0]);
    let why = |mode, on: [usize; 2], team: [usize; 2]| {
        let teams = vec![team.map(DeviceId).into_iter().collect()];
        let placement = Placement { teams, ..Placement::unscheduled(on.map(DeviceId).to_vec().into()) };
        evaluate(&graph, mode, &placement).err().map(|illegal| illegal.0)
    };
    assert_eq!(why(MODE, [0, 1], [1, 2]), None);
    assert_eq!(why(MODE, [1, 0], [1, 2]).unwrap(), "`t0` is stateful, so its stage has one device");
    assert_eq!(why(MODE, [2, 1], [1, 2]).unwrap(), "a device is in two stages");
    assert!(why(ONE, [0, 1], [1, 2]).unwrap().contains("needs --stages replicated"));
}

//! The searches, the integer programs and brute force agree in every mode.

use std::sync::Arc;
use std::time::Duration;

use cutset_mapper::{
    Answer, Footprint, Mode, NoPlacement, Placement, Request, Solver, SolverThreads, Stage, baselines, cut_sets,
    evaluate, evaluate_within, integer_program, reschedule, solve, solve_within, stages,
};
use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostAllocation, CostBuffer, CostDevice, CostGraph, CostTask};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

const ONE: Mode = Mode::Throughput { one_stage_each: true, overlap: false };
const MANY: Mode = Mode::Throughput { one_stage_each: false, overlap: false };
const MODES: [Mode; 6] = [
    ONE,
    MANY,
    Mode::Throughput { one_stage_each: true, overlap: true },
    Mode::Throughput { one_stage_each: false, overlap: true },
    Mode::Latency,
    Mode::Makespan,
];
const MINUTE: f64 = 6e10;

/// By the seed, costs are tiny with ties and zeros, ordinary, of minutes, or anything from nanoseconds to minutes.
fn random_graph(seed: u64, most_tasks: usize) -> (CostGraph, Option<usize>) {
    let random = &mut Random::seed_from_u64(seed);
    let cost = |random: &mut Random| match seed % 4 {
        0 => random.random_range(0..5),
        1 => random.random_range(100..5000),
        2 => (MINUTE * random.random_range(0.5..3.0)) as Cost,
        _ => MINUTE.powf(random.random()) as Cost,
    };
    let (tasks, devices) =
        (random.random_range(1..=most_tasks), random.random_range(1..=4).max(random.random_range(1..=3)));
    let (has_twins, has_memory, contexts) =
        (random.random_bool(0.3), random.random_bool(0.3), random.random_bool(0.4).then_some(2));
    let per_device = |random: &mut Random, divisor: Cost| {
        let mut costs: Vec<_> = (0..devices).map(|_| cost(random) / divisor).collect();
        costs[devices - 1] = costs[if has_twins { 0 } else { devices - 1 }];
        costs
    };
    let capacity = random.random_range(6..20);
    let device = |at| CostDevice {
        name: format!("d{at}"),
        context: contexts.map(|contexts| format!("c{}", random.random_range(0..contexts))),
        memory: has_memory.then_some(capacity),
    };
    let devices_of_graph: Vec<_> = (0..devices).map(device).collect();
    let task = |at| CostTask {
        name: format!("t{at}"),
        time: per_device(random, 1).into_iter().map(|time| random.random_bool(0.95).then_some(time)).collect(),
        memory: random.random_range(0..4),
        pin: random.random_bool(0.04).then(|| format!("d{}", random.random_range(0..devices))),
        source_ids: None,
    };
    let tasks_of_graph: Vec<_> = (0..tasks).map(task).collect();
    let mut order: Vec<_> = (0..tasks).collect();
    order.shuffle(random);
    let buffer = |at| {
        let first = random.random_range(0..=tasks);
        let consumers: Vec<_> = order[first..].iter().copied().filter(|_| random.random_bool(0.45)).collect();
        let (h2d, d2h, output) =
            (per_device(random, 2), per_device(random, 2), consumers.is_empty() || random.random_bool(0.15));
        CostBuffer {
            name: format!("b{at}"),
            producer: first.checked_sub(1).map(|at| order[at]),
            consumers,
            h2d,
            d2h,
            output,
            bytes: random.random_range(0..3),
        }
    };
    let buffers = (0..tasks + 2).map(buffer).collect();
    let mut graph = CostGraph::new("random", "ns", devices_of_graph, tasks_of_graph, buffers);
    graph
        .together
        .extend(random.random_bool(0.2).then(|| vec![random.random_range(0..tasks), random.random_range(0..tasks)]));
    let max_devices = random.random_bool(0.2).then(|| random.random_range(1..=devices));
    for at in 0..random.random_range(0..4) {
        graph.allocations.push(CostAllocation {
            name: format!("a{at}"),
            tasks: (0..tasks).filter(|_| random.random_bool(0.4)).collect(),
            bytes: (0..devices).map(|_| if at == 0 { 3 } else { random.random_range(0..8) }).collect(),
        });
    }
    assert_eq!(graph.mistakes(), [""; 0]);
    (graph, max_devices)
}

/// Every way to finish a schedule by starting one more task as early as it can.
fn schedules(graph: &CostGraph, on: &[usize], starts: &mut Vec<Option<Cost>>, visit: &mut dyn FnMut(Vec<Cost>)) {
    if let Some(complete) = starts.iter().copied().collect() {
        return visit(complete);
    }
    for task in (0..on.len()).filter(|task| starts[*task].is_none()).collect::<Vec<_>>() {
        let end = |other: usize| Some(starts[other]? + graph.tasks[other].time[on[other]]?);
        let arrival = |buffer: &CostBuffer| match buffer.producer {
            None => Some(buffer.h2d[on[task]]),
            Some(from) if graph.share_context(on[from], on[task]) => end(from),
            Some(from) => Some(end(from)? + buffer.d2h[on[from]] + buffer.h2d[on[task]]),
        };
        let Some(arrivals) = graph
            .buffers
            .iter()
            .filter(|buffer| buffer.consumers.contains(&task))
            .map(arrival)
            .collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        starts[task] = Some(
            (0..on.len()).filter(|other| on[*other] == on[task]).filter_map(end).chain(arrivals).max().unwrap_or(0),
        );
        schedules(graph, on, starts, visit);
        starts[task] = None;
    }
}

fn brute_force(graph: &CostGraph, mode: Mode, max_devices: Option<usize>) -> Option<Cost> {
    brute_force_within(graph, mode, max_devices, None)
}

fn brute_force_within(
    graph: &CostGraph,
    mode: Mode,
    max_devices: Option<usize>,
    footprint: Option<&Footprint>,
) -> Option<Cost> {
    let tasks = graph.tasks.len();
    let devices = graph.devices.len();
    let mut values = Vec::new();
    for code in 0..devices.pow(tasks as u32) {
        let on: Vec<_> = (0..tasks).map(|task| code / devices.pow(task as u32) % devices).collect();
        let mut visit = |starts| {
            if let Ok(score) = evaluate_within(graph, mode, &Placement { devices: on.clone(), starts }, footprint)
                && max_devices.is_none_or(|most| score.devices_used <= most)
            {
                values.push(score.value);
            }
        };
        if mode == Mode::Makespan {
            schedules(graph, &on, &mut vec![None; tasks], &mut visit)
        } else {
            visit(Vec::new())
        }
    }
    values.into_iter().min()
}

fn request(mode: Mode, solver: Solver, max_devices: Option<usize>, limit: Duration) -> Request {
    Request {
        mode,
        solver,
        max_devices,
        max_value: None,
        threads: 1,
        leftovers: SolverThreads::default(),
        stop: Stop::default().or_after(limit),
        grace: Duration::from_secs(120),
    }
}

/// With no baseline to start from, so that the solver does all the work.
fn solved(
    graph: &CostGraph,
    mode: Mode,
    solver: Solver,
    max_devices: Option<usize>,
    limit: Duration,
) -> Result<Answer, NoPlacement> {
    solve(graph, &request(mode, solver, max_devices, limit), &[])
}

fn optimum(graph: &CostGraph, mode: Mode, solver: Solver, max_devices: Option<usize>) -> Option<Cost> {
    match solved(graph, mode, solver, max_devices, Duration::from_secs(120)) {
        Ok(answer) if answer.is_optimal() => Some(evaluate(graph, mode, &answer.placement).unwrap().value),
        Err(NoPlacement::Impossible(_)) => None,
        other => panic!("no proof from {solver:?} under {mode:?}: {other:?}"),
    }
}

fn agrees_with_brute_force(solver: Solver, seeds: u64, most_tasks: usize) {
    let (mut split, mut impossible) = (0, 0);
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
    agrees_with_brute_force(Solver::Search, 500, 7);
}

#[test]
fn the_integer_programs_agree_with_brute_force() {
    agrees_with_brute_force(Solver::IntegerProgram, 120, 6);
}

#[test]
fn all_solvers_together_agree_with_brute_force() {
    agrees_with_brute_force(Solver::Auto, 60, 6);
}

/// A graph whose devices all have a limit, and a footprint above its sizes. That differs between devices which the
/// graph has as twins, and depends on the order of the stages where it may.
fn graph_with_a_footprint(seed: u64, mode: Mode) -> (CostGraph, Option<usize>, Footprint) {
    let (mut graph, max_devices) = random_graph(seed, if mode == Mode::Makespan { 4 } else { 6 });
    let sizes = graph.clone();
    for device in &mut graph.devices {
        device.memory = Some(14 + seed % 11);
    }
    let footprint = move |stages: &[Stage]| {
        let on = |device: usize| {
            let own = || stages.iter().zip(0..).filter(move |(stage, _)| stage.device == device);
            let held: Vec<_> = own().flat_map(|(stage, _)| stage.tasks.iter().copied()).collect();
            let holds_any = |tasks: &[usize]| tasks.iter().any(|task| held.contains(task));
            let buffers = sizes
                .buffers
                .iter()
                .filter(|buffer| holds_any(&buffer.consumers) || holds_any(buffer.producer.as_slice()));
            let allocations = sizes.allocations.iter().filter(|allocation| holds_any(&allocation.tasks));
            let waiting: u64 = own().map(|(_, position)| if mode == Mode::Makespan { 0 } else { 2 * position }).sum();
            held.iter().map(|task| sizes.tasks[*task].memory + 3 * ((task + device) % 3) as u64).sum::<u64>()
                + buffers.map(|buffer| buffer.bytes).sum::<u64>()
                + allocations.map(|allocation| allocation.bytes[device]).sum::<u64>()
                + waiting
        };
        (0..sizes.devices.len()).map(on).collect()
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
            0 => Solver::IntegerProgram,
            1..=4 => Solver::Auto,
            _ => Solver::Search,
        };
        let request = request(mode, solver, max_devices, Duration::from_secs(120));
        let found = match solve_within(&graph, &request, &[], Some(&footprint)) {
            Ok(answer) if answer.is_optimal() => {
                let memory: Vec<_> = answer.score.loads.iter().map(|load| load.memory).collect();
                assert_eq!(memory, footprint(&stages(&graph, &answer.placement)), "seed {seed}, {mode:?}");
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
        let starts: Vec<_> =
            baselines(&graph, mode, &Stop::default()).into_iter().map(|rival| rival.placement).collect();
        for (solver, limit) in [(Solver::Auto, Duration::ZERO), (Solver::Local, Duration::from_millis(10))] {
            match solve_within(&graph, &request(mode, solver, max_devices, limit), &starts, Some(&footprint)) {
                Ok(answer) => {
                    let value = evaluate_within(&graph, mode, &answer.placement, Some(&footprint)).unwrap().value;
                    assert!(Some(answer.bound) <= best && best <= Some(value), "seed {seed}, {mode:?}");
                    answers += 1;
                }
                Err(NoPlacement::Impossible(_)) => assert_eq!(best, None, "seed {seed}, {mode:?}"),
                Err(other) => assert_eq!(other, NoPlacement::NotFound),
            }
        }
    }
    assert!(answers > 50, "{answers}");
}

#[test]
fn a_solve_with_no_time_keeps_an_earlier_answer_also_at_other_costs() {
    for (seed, mode) in (0..40).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (mut graph, _) = random_graph(seed, 6);
        let Ok(earlier) = solved(&graph, mode, Solver::Search, None, Duration::from_secs(120)) else { continue };
        let times = graph.tasks.iter_mut().flat_map(|task| task.time.iter_mut().flatten());
        let copies = graph.buffers.iter_mut().flat_map(|buffer| buffer.h2d.iter_mut().chain(&mut buffer.d2h));
        for cost in times.chain(copies) {
            *cost *= 3;
        }
        let start = reschedule(&graph, &earlier.placement);
        let late = solve(&graph, &request(mode, Solver::Auto, None, Duration::ZERO), &[start]).unwrap();
        assert_eq!(late.score.value, 3 * earlier.score.value, "seed {seed}, {mode:?}");
    }
}

#[test]
fn the_cut_set_search_and_the_programs_agree_beyond_brute_force() {
    for (seed, mode) in (1..80).step_by(4).flat_map(|seed| [MODES[0], MODES[2]].map(|mode| (seed, mode))) {
        let (graph, max_devices) = random_graph(seed, 13);
        assert_eq!(
            optimum(&graph, mode, Solver::Search, max_devices),
            optimum(&graph, mode, Solver::IntegerProgram, max_devices),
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
            graph
                .tasks
                .iter_mut()
                .for_each(|task| task.time.push(task.time[0].map(|time| random.random_range(time / 2..=2 * time))));
            graph
                .buffers
                .iter_mut()
                .flat_map(|buffer| [&mut buffer.h2d, &mut buffer.d2h])
                .for_each(|costs| costs.push(random.random_range(0..=costs[0])));
        }
        assert_eq!(
            optimum(&graph, ONE, Solver::Search, max_devices),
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
        let Ok(answer) = solved(&graph, mode, Solver::Local, max_devices, Duration::from_millis(15)) else { continue };
        let best = brute_force(&graph, mode, max_devices).unwrap();
        assert!(
            answer.bound <= best && best <= evaluate(&graph, mode, &answer.placement).unwrap().value,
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

#[test]
fn a_faster_link_never_hurts_and_the_order_of_tasks_never_matters() {
    for (seed, mode) in (0..60).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, _) = random_graph(seed, 7);
        let (mut faster, mut reversed, last) = (graph.clone(), graph.clone(), graph.tasks.len() - 1);
        faster.buffers.iter_mut().for_each(|buffer| buffer.h2d[0] /= 2);
        reversed.tasks.reverse();
        let numbers =
            reversed.buffers.iter_mut().flat_map(|buffer| buffer.producer.iter_mut().chain(&mut buffer.consumers));
        numbers.chain(reversed.together.iter_mut().flatten()).for_each(|task| *task = last - *task);
        for task in reversed.allocations.iter_mut().flat_map(|allocation| &mut allocation.tasks) {
            *task = last - *task;
        }
        let [plain, faster, reversed] =
            [&graph, &faster, &reversed].map(|graph| optimum(graph, mode, Solver::Search, None));
        assert!(faster <= plain && reversed == plain, "seed {seed}, {mode:?}");
    }
}

#[test]
fn of_equal_placements_one_with_the_fewest_devices_is_chosen() {
    for (seed, mode) in (0..200).step_by(4).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, _) = random_graph(seed, 5);
        let Ok(Answer { score, .. }) = solved(&graph, mode, Solver::Auto, None, Duration::from_secs(120)) else {
            continue;
        };
        assert_ne!(brute_force(&graph, mode, Some(score.devices_used - 1)), Some(score.value), "seed {seed}, {mode:?}");
    }
}

#[test]
fn stages_hold_each_task_once_and_read_only_from_earlier_ones() {
    for (seed, mode) in (0..100).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, _) = random_graph(seed, 7);
        let Ok(answer) = solved(&graph, mode, Solver::Search, None, Duration::from_secs(120)) else { continue };
        let stages = stages(&graph, &answer.placement);
        let order: Vec<_> = stages.iter().flat_map(|stage| stage.tasks.clone()).collect();
        let position = |task| order.iter().position(|own| *own == task).unwrap();
        assert!(
            order.len() == graph.tasks.len() && graph.edges().all(|(from, to)| position(from) < position(to)),
            "seed {seed}, {mode:?}"
        );
        assert!(!mode.is_feed_forward() || stages.len() == answer.score.devices_used, "seed {seed}");
        assert_eq!(cut_sets(&graph, &stages).len(), stages.len() - 1);
    }
}

fn graph_of(times: &[[Cost; 3]], edges: &[(usize, usize, Cost)]) -> CostGraph {
    let devices = (0..3).map(|at| CostDevice { name: format!("d{at}"), ..CostDevice::default() }).collect();
    let tasks = times.iter().zip(0..).map(|(time, at)| CostTask {
        name: format!("t{at}"),
        time: time.map(|time| Some(2 * time)).into(),
        ..CostTask::default()
    });
    let buffer = |&(from, to, cost): &(usize, usize, Cost)| CostBuffer {
        producer: Some(from - 1),
        consumers: vec![to - 1],
        h2d: vec![cost; 3],
        d2h: vec![cost; 3],
        ..CostBuffer::default()
    };
    CostGraph::new("", "", devices, tasks.collect(), edges.iter().map(buffer).collect())
}

/// The example of Topcuoglu, Hariri and Wu (2002), in half units.
#[test]
fn heft_gives_its_published_schedule_and_the_optimum_is_shorter() {
    let times = [
        [14, 16, 9],
        [13, 19, 18],
        [11, 13, 19],
        [13, 8, 17],
        [12, 13, 10],
        [13, 16, 9],
        [7, 15, 11],
        [5, 11, 14],
        [18, 12, 20],
        [21, 7, 16],
    ];
    let from_the_first = [(1, 2, 18), (1, 3, 12), (1, 4, 9), (1, 5, 11), (1, 6, 14)];
    let others = [
        (2, 8, 19),
        (2, 9, 16),
        (3, 7, 23),
        (4, 8, 27),
        (4, 9, 23),
        (5, 9, 13),
        (6, 8, 15),
        (7, 10, 17),
        (8, 10, 11),
        (9, 10, 13),
    ];
    let graph = graph_of(&times, &[&from_the_first[..], &others].concat());
    assert_eq!(
        baselines(&graph, Mode::Makespan, &Stop::default())
            .into_iter()
            .find(|baseline| baseline.name == "HEFT")
            .unwrap()
            .value,
        Ok(160)
    );
    assert_eq!(optimum(&graph, Mode::Makespan, Solver::Auto, None), Some(146));
}

#[test]
fn the_evaluator_rejects_illegal_placements() {
    let mut graph = graph_of(&[[5; 3]; 4], &[(1, 2, 1), (2, 3, 1)]);
    let refusal = |graph: &CostGraph, mode, devices: [usize; 4], starts: &[Cost]| {
        evaluate(graph, mode, &Placement { devices: devices.into(), starts: starts.into() }).unwrap_err().0
    };
    assert!(refusal(&graph, ONE, [0, 1, 0, 0], &[]).contains("not feed-forward"));
    assert!(refusal(&graph, Mode::Makespan, [0, 1, 1, 2], &[0, 11, 22, 0]).contains("`t1` starts before"));
    assert!(refusal(&graph, Mode::Makespan, [0, 0, 0, 0], &[0, 10, 20, 25]).contains("at once"));
    (graph.together, graph.tasks[0].time[2], graph.tasks[3].pin) = (vec![vec![1, 2]], None, Some("d0".into()));
    (graph.devices[1].memory, graph.buffers[0].bytes) = (Some(7), 8);
    assert!(refusal(&graph, MANY, [2, 0, 0, 0], &[]).contains("cannot run"));
    assert!(refusal(&graph, MANY, [0, 0, 0, 1], &[]).contains("pinned"));
    assert!(refusal(&graph, MANY, [0, 0, 2, 0], &[]).contains("stay together"));
    assert!(refusal(&graph, MANY, [0, 1, 1, 0], &[]).contains("needs 8 of memory"));
}

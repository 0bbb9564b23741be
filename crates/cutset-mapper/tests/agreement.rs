//! The searches, the integer programs and brute force agree in every mode.

use std::sync::Arc;
use std::time::Duration;

use cutset_mapper::{
    Answer, Footprint, MappingRequest, Mode, NoPlacement, Placement, SolverChoice, SolverThreads, baselines, cut_sets,
    evaluate, evaluate_within, integer_program, reschedule, solve, solve_within, stages, starting_points,
};
use cutset_model::stop::Stop;
use cutset_plan::PlacedStage;
use cutset_plan::cost_graph::{Cost, CostAllocation, CostBuffer, CostDevice, CostGraph, CostTask};
use cutset_plan::ids::{BufferId, DeviceId, PerDevice, PerTask, TaskId, filled};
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

/// The graph, and the most devices that a placement of it may use.
fn random_graph(seed: u64, most_tasks: usize) -> (CostGraph, Option<usize>) {
    let mut draw = Draw::new(seed, most_tasks);
    let devices = draw.devices();
    let tasks = (0..draw.tasks).map(|at| draw.task(at)).collect();
    let mut order: Vec<_> = (0..draw.tasks).map(TaskId).collect();
    order.shuffle(&mut draw.random);
    let buffers = (0..draw.tasks + 2).map(|at| draw.buffer(at, &order)).collect();
    let mut graph = CostGraph::new("random", "ns", devices, tasks, buffers);
    if draw.random.random_bool(0.2) {
        graph.together.push(vec![draw.any_task(), draw.any_task()]);
    }
    let max_devices = draw.random.random_bool(0.2).then(|| draw.random.random_range(1..=draw.devices));
    for at in 0..draw.random.random_range(0..4) {
        graph.allocations.push(draw.allocation(at));
    }
    assert_eq!(graph.mistakes(), [""; 0]);
    (graph, max_devices)
}

/// Draws the parts of a random graph.
struct Draw {
    seed: u64,
    random: Random,
    tasks: usize,
    devices: usize,
    has_twins: bool,
}

impl Draw {
    fn new(seed: u64, most_tasks: usize) -> Self {
        let mut random = Random::seed_from_u64(seed);
        let tasks = random.random_range(1..=most_tasks);
        let devices = random.random_range(1..=4).max(random.random_range(1..=3));
        let has_twins = random.random_bool(0.3);
        Self { seed, random, tasks, devices, has_twins }
    }

    /// By the seed, costs are tiny with ties and zeros, ordinary, of minutes, or anything from nanoseconds to minutes.
    fn cost(&mut self) -> Cost {
        match self.seed % 4 {
            0 => self.random.random_range(0..5),
            1 => self.random.random_range(100..5000),
            2 => (MINUTE * self.random.random_range(0.5..3.0)) as Cost,
            _ => MINUTE.powf(self.random.random()) as Cost,
        }
    }

    fn per_device(&mut self, divisor: Cost) -> PerDevice<Cost> {
        let mut costs: Vec<_> = (0..self.devices).map(|_| self.cost() / divisor).collect();
        if self.has_twins {
            costs[self.devices - 1] = costs[0];
        }
        costs.into()
    }

    fn any_task(&mut self) -> TaskId {
        TaskId(self.random.random_range(0..self.tasks))
    }

    fn devices(&mut self) -> PerDevice<CostDevice> {
        let has_memory = self.random.random_bool(0.3);
        let has_contexts = self.random.random_bool(0.4);
        let capacity = self.random.random_range(6..20);
        let device = |at| CostDevice {
            name: format!("d{at}"),
            context: has_contexts.then(|| format!("c{}", self.random.random_range(0..2))),
            memory: has_memory.then_some(capacity),
        };
        (0..self.devices).map(device).collect()
    }

    fn task(&mut self, at: usize) -> CostTask {
        let times = self.per_device(1);
        CostTask {
            name: format!("t{at}"),
            time: times.into_iter().map(|time| self.random.random_bool(0.95).then_some(time)).collect(),
            memory: self.random.random_range(0..4),
            pin: self.random.random_bool(0.04).then(|| format!("d{}", self.random.random_range(0..self.devices))),
            source_ids: None,
        }
    }

    /// The buffer goes forward in `order`.
    fn buffer(&mut self, at: usize, order: &[TaskId]) -> CostBuffer {
        let first = self.random.random_range(0..=self.tasks);
        let consumers: Vec<_> = order[first..].iter().copied().filter(|_| self.random.random_bool(0.45)).collect();
        CostBuffer {
            name: format!("b{at}"),
            producer: first.checked_sub(1).map(|at| order[at]),
            h2d: self.per_device(2),
            d2h: self.per_device(2),
            output: consumers.is_empty() || self.random.random_bool(0.15),
            bytes: self.random.random_range(0..3),
            consumers,
        }
    }

    fn allocation(&mut self, at: usize) -> CostAllocation {
        CostAllocation {
            name: format!("a{at}"),
            tasks: (0..self.tasks).map(TaskId).filter(|_| self.random.random_bool(0.4)).collect(),
            bytes: (0..self.devices).map(|_| if at == 0 { 3 } else { self.random.random_range(0..8) }).collect(),
        }
    }
}

/// Every way to finish a schedule by starting one more task as early as it can.
fn schedules(
    graph: &CostGraph,
    on: &PerTask<DeviceId>,
    starts: &mut PerTask<Option<Cost>>,
    visit: &mut dyn FnMut(PerTask<Cost>),
) {
    if let Some(complete) = starts.iter().copied().collect() {
        return visit(complete);
    }
    for task in graph.task_ids() {
        if starts[task].is_none()
            && let Some(start) = earliest_start(graph, on, starts, task)
        {
            starts[task] = Some(start);
            schedules(graph, on, starts, visit);
            starts[task] = None;
        }
    }
}

/// Returns `None` if a task that it reads from has no start yet.
fn earliest_start(
    graph: &CostGraph,
    on: &PerTask<DeviceId>,
    starts: &PerTask<Option<Cost>>,
    task: TaskId,
) -> Option<Cost> {
    let device = on[task];
    let context = &graph.devices[device].context;
    let is_near = |other: DeviceId| other == device || (context.is_some() && graph.devices[other].context == *context);
    let end = |other: TaskId| Some(starts[other]? + graph.tasks[other].time[on[other]]?);
    let mut start = graph.task_ids().filter(|other| on[*other] == device).filter_map(end).max().unwrap_or(0);
    for buffer in graph.buffers.iter().filter(|buffer| buffer.consumers.contains(&task)) {
        start = start.max(match buffer.producer {
            None => buffer.h2d[device],
            Some(from) if is_near(on[from]) => end(from)?,
            Some(from) => end(from)? + buffer.d2h[on[from]] + buffer.h2d[device],
        });
    }
    Some(start)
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
        let on: PerTask<_> = (0..tasks).map(|task| DeviceId(code / devices.pow(task as u32) % devices)).collect();
        let mut visit = |starts| {
            if let Ok(score) = evaluate_within(graph, mode, &Placement { devices: on.clone(), starts }, footprint)
                && max_devices.is_none_or(|most| score.devices_used <= most)
            {
                values.push(score.value);
            }
        };
        if mode == Mode::Makespan {
            schedules(graph, &on, &mut filled(None, tasks), &mut visit)
        } else {
            visit(PerTask::new())
        }
    }
    values.into_iter().min()
}

fn request(mode: Mode, solver: SolverChoice, max_devices: Option<usize>, limit: Duration) -> MappingRequest {
    MappingRequest {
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
    solver: SolverChoice,
    max_devices: Option<usize>,
    limit: Duration,
) -> Result<Answer, NoPlacement> {
    solve(graph, &request(mode, solver, max_devices, limit), &[])
}

fn optimum(graph: &CostGraph, mode: Mode, solver: SolverChoice, max_devices: Option<usize>) -> Option<Cost> {
    match solved(graph, mode, solver, max_devices, Duration::from_secs(120)) {
        Ok(answer) if answer.proof.is_optimal() => Some(evaluate(graph, mode, &answer.placement).unwrap().value),
        Err(NoPlacement::Impossible(_)) => None,
        other => panic!("no proof from {solver:?} under {mode:?}: {other:?}"),
    }
}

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

#[test]
fn a_solve_with_no_time_keeps_an_earlier_answer_also_at_other_costs() {
    for (seed, mode) in (0..40).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (mut graph, _) = random_graph(seed, 6);
        let Ok(earlier) = solved(&graph, mode, SolverChoice::Search, None, Duration::from_secs(120)) else { continue };
        let times = graph.tasks.iter_mut().flat_map(|task| task.time.iter_mut().flatten());
        let copies = graph.buffers.iter_mut().flat_map(|buffer| buffer.h2d.iter_mut().chain(&mut buffer.d2h));
        for cost in times.chain(copies) {
            *cost *= 3;
        }
        let start = reschedule(&graph, &earlier.placement);
        let late = solve(&graph, &request(mode, SolverChoice::Auto, None, Duration::ZERO), &[start]).unwrap();
        assert_eq!(late.score.value, 3 * earlier.score.value, "seed {seed}, {mode:?}");
    }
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

#[test]
fn a_faster_link_never_hurts_and_the_order_of_tasks_never_matters() {
    for (seed, mode) in (0..60).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, _) = random_graph(seed, 7);
        let mut faster = graph.clone();
        for buffer in &mut faster.buffers {
            buffer.h2d[DeviceId(0)] /= 2;
        }
        let mut reversed = graph.clone();
        reversed.tasks.reverse();
        let numbers =
            reversed.buffers.iter_mut().flat_map(|buffer| buffer.producer.iter_mut().chain(&mut buffer.consumers));
        let allocated = reversed.allocations.iter_mut().flat_map(|allocation| &mut allocation.tasks);
        for task in numbers.chain(reversed.together.iter_mut().flatten()).chain(allocated) {
            task.0 = graph.tasks.len() - 1 - task.0;
        }
        let [plain, faster, reversed] =
            [&graph, &faster, &reversed].map(|graph| optimum(graph, mode, SolverChoice::Search, None));
        assert!(faster <= plain && reversed == plain, "seed {seed}, {mode:?}");
    }
}

#[test]
fn of_equal_placements_one_with_the_fewest_devices_is_chosen() {
    for (seed, mode) in (0..200).step_by(4).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, _) = random_graph(seed, 5);
        let Ok(Answer { score, .. }) = solved(&graph, mode, SolverChoice::Auto, None, Duration::from_secs(120)) else {
            continue;
        };
        assert_ne!(brute_force(&graph, mode, Some(score.devices_used - 1)), Some(score.value), "seed {seed}, {mode:?}");
    }
}

#[test]
fn stages_hold_each_task_once_and_read_only_from_earlier_ones() {
    for (seed, mode) in (0..100).flat_map(|seed| MODES.map(|mode| (seed, mode))) {
        let (graph, _) = random_graph(seed, 7);
        let Ok(answer) = solved(&graph, mode, SolverChoice::Search, None, Duration::from_secs(120)) else { continue };
        let stages = stages(&graph, &answer.placement);
        let order: Vec<_> = stages.iter().flat_map(|stage| stage.tasks.clone()).collect();
        let position = |task| order.iter().position(|own| *own == task).unwrap();
        assert!(
            order.len() == graph.tasks.len() && graph.edges().all(|edge| position(edge.from) < position(edge.to)),
            "seed {seed}, {mode:?}"
        );
        assert!(!mode.is_feed_forward() || stages.len() == answer.score.devices_used, "seed {seed}");
        assert_eq!(cut_sets(&graph, &stages).unwrap().len(), stages.len() - 1);
    }
}

fn graph_of(times: &[[Cost; 3]], edges: &[(usize, usize, Cost)]) -> CostGraph {
    let devices = (0..3).map(|at| CostDevice { name: format!("d{at}"), ..CostDevice::default() }).collect();
    let tasks = times.iter().zip(0..).map(|(time, at)| CostTask {
        name: format!("t{at}"),
        time: time.iter().map(|time| Some(2 * time)).collect(),
        ..CostTask::default()
    });
    let buffer = |&(from, to, cost): &(usize, usize, Cost)| CostBuffer {
        producer: Some(TaskId(from - 1)),
        consumers: vec![TaskId(to - 1)],
        h2d: filled(cost, 3),
        d2h: filled(cost, 3),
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
    assert_eq!(optimum(&graph, Mode::Makespan, SolverChoice::Auto, None), Some(146));
}

#[test]
fn the_evaluator_rejects_illegal_placements() {
    let mut graph = graph_of(&[[5; 3]; 4], &[(1, 2, 1), (2, 3, 1)]);
    let refusal = |graph: &CostGraph, mode, devices: [usize; 4], starts: &[Cost]| {
        evaluate(
            graph,
            mode,
            &Placement { devices: devices.into_iter().map(DeviceId).collect(), starts: starts.to_vec().into() },
        )
        .unwrap_err()
        .0
    };
    assert!(refusal(&graph, ONE, [0, 1, 0, 0], &[]).contains("not feed-forward"));
    assert!(refusal(&graph, Mode::Makespan, [0, 1, 1, 2], &[0, 11, 22, 0]).contains("`t1` starts before"));
    assert!(refusal(&graph, Mode::Makespan, [0, 0, 0, 0], &[0, 10, 20, 25]).contains("at once"));
    graph.together = vec![vec![TaskId(1), TaskId(2)]];
    graph.tasks[TaskId(0)].time[DeviceId(2)] = None;
    graph.tasks[TaskId(3)].pin = Some("d0".into());
    graph.devices[DeviceId(1)].memory = Some(7);
    graph.buffers[BufferId(0)].bytes = 8;
    assert!(refusal(&graph, MANY, [2, 0, 0, 0], &[]).contains("cannot run"));
    assert!(refusal(&graph, MANY, [0, 0, 0, 1], &[]).contains("pinned"));
    assert!(refusal(&graph, MANY, [0, 0, 2, 0], &[]).contains("stay together"));
    assert!(refusal(&graph, MANY, [0, 1, 1, 0], &[]).contains("needs 8 of memory"));
}

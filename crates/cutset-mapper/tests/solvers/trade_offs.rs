//! Configurations and devices together, against every combination of them.

use std::time::Duration;

use cutset_mapper::{
    Goal, MappingRequest, Mode, NoPlacement, Placement, SolverChoice, TradeOffRequest, evaluate, trade_off,
};
use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Alternative, CostGraph};
use cutset_plan::ids::{DeviceId, TaskId};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

use crate::random_graphs::random_graph;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Outcome {
    period: u64,
    energy: u64,
}

/// One way to run one task, as the file has it.
#[derive(Clone, Copy)]
struct Way {
    device: DeviceId,
    time: u64,
    energy: Option<u64>,
    memory: u64,
}

fn random_case(seed: u64) -> (CostGraph, TradeOffRequest) {
    let (mut graph, max_devices) = random_graph(seed, 4);
    let random = &mut Random::seed_from_u64(seed);
    let are_alike = random.random_bool(0.2);
    for device in &mut graph.devices {
        device.idle_power = if are_alike { 0.0 } else { f64::from(random.random_range(0..3)) / 4.0 };
        device.power = (are_alike || random.random_bool(0.3)).then_some(5.5);
    }
    for task in graph.tasks.iter_mut().filter(|_| !are_alike) {
        for (device, time) in graph.devices.iter().zip(&task.time) {
            let time = time.unwrap_or(1);
            let energy = |random: &mut Random| device.power.is_none().then(|| random.random_range(0..=9 * time + 2));
            task.energy.push(energy(random));
            for _ in 0..random.random_range(0..3) {
                task.alternatives.push(Alternative {
                    name: String::new(),
                    device: device.name.clone(),
                    time: random.random_range(time / 2..=2 * time + 1),
                    energy: energy(random),
                    memory: random.random_bool(0.5).then(|| random.random_range(0..7)),
                });
            }
        }
    }
    assert_eq!(graph.mistakes(), [""; 0]);
    let mapping = MappingRequest {
        mode: Mode::Throughput { one_stage_each: random.random(), overlap: random.random_bool(0.3) },
        solver: SolverChoice::Auto,
        max_devices,
        max_value: None,
        threads: 1,
        leftovers: Default::default(),
        stop: Stop::default(),
        grace: Duration::ZERO,
    };
    let goal = if random.random() { Goal::Energy } else { Goal::Period };
    let max_power = random.random_bool(0.4).then(|| graph.idle_power() + f64::from(random.random_range(1..20)) / 2.0);
    (graph, TradeOffRequest { mapping, goal, max_power })
}

fn ways(graph: &CostGraph, id: TaskId) -> Vec<Way> {
    let task = &graph.tasks[id];
    let mut ways = Vec::new();
    for device in graph.device_ids() {
        let Some(time) = task.time[device] else { continue };
        ways.push(Way { device, time, energy: task.energy.get(device).copied().flatten(), memory: task.memory });
        for other in task.alternatives.iter().filter(|other| other.device == graph.devices[device].name) {
            ways.push(Way {
                device,
                time: other.time,
                energy: other.energy,
                memory: other.memory.unwrap_or(task.memory),
            });
        }
    }
    ways
}

/// The front of every legal combination.
fn brute_force(graph: &CostGraph, request: &TradeOffRequest) -> Vec<Outcome> {
    let all_ways: Vec<_> = graph.task_ids().map(|task| ways(graph, task)).collect();
    let mut plain = graph.clone();
    let mut outcomes = Vec::new();
    for mut code in 0..all_ways.iter().map(Vec::len).product() {
        let mut placement = Placement::default();
        let mut work = 0;
        for (task, ways) in plain.tasks.iter_mut().zip(&all_ways) {
            let Way { device, time, energy, memory } = ways[code % ways.len()];
            code /= ways.len();
            placement.devices.push(device);
            task.time[device] = Some(time);
            task.memory = memory;
            let host = &graph.devices[device];
            work += energy.unwrap_or_else(|| ((host.power.unwrap() - host.idle_power) * time as f64).round() as u64);
        }
        if let Ok(score) = evaluate(&plain, request.mapping.mode, &placement)
            && request.mapping.max_devices.is_none_or(|most| score.devices_used <= most)
        {
            let held_back = request.max_power.map_or(0.0, |most| work as f64 / (most - graph.idle_power()));
            let period = score.value.max(held_back.ceil() as u64);
            outcomes.push(Outcome { period, energy: work + (period as f64 * graph.idle_power()).ceil() as u64 });
        }
    }
    outcomes.sort_unstable();
    outcomes.dedup_by(|later, earlier| later.energy >= earlier.energy);
    outcomes
}

fn check(seeds: std::ops::Range<u64>, solver: SolverChoice) {
    let mut long_fronts = 0;
    for seed in seeds {
        let (graph, mut request) = random_case(seed);
        let front = brute_force(&graph, &request);
        long_fronts += usize::from(front.len() > 3);
        request.mapping.solver = solver;
        request.mapping.max_value = match seed % 5 {
            0 => front.first().map(|fastest| fastest.period.saturating_sub(1)),
            1 | 2 => front.get(front.len() / 2).map(|middle| middle.period),
            _ => None,
        };
        let mut in_time = front.iter().filter(|own| request.mapping.max_value.is_none_or(|most| own.period <= most));
        let best = if request.goal == Goal::Energy { in_time.next_back() } else { in_time.next() };
        let found = match trade_off(&graph, &request, None) {
            Ok(found) => found,
            Err(reason) => {
                assert!(best.is_none() && reason != NoPlacement::NotFound, "{seed}: {reason}");
                continue;
            }
        };
        assert_eq!(Some(&Outcome { period: found.chosen.period, energy: found.chosen.energy }), best, "{seed}");
        assert!(found.answer.proof.is_optimal() && found.energy_bound == found.chosen.energy, "{seed}");
        if solver == SolverChoice::Search {
            let own: Vec<_> =
                found.front.iter().map(|own| Outcome { period: own.period, energy: own.energy }).collect();
            assert!(found.is_front_complete && own == front, "{seed}: {own:?} {front:?}");
        }
    }
    assert!(long_fronts > 10, "{long_fronts}");
}

#[test]
fn the_search_finds_the_whole_front() {
    check(0..1500, SolverChoice::Search);
}

#[test]
fn the_integer_program_proves_the_same_answer() {
    check(0..300, SolverChoice::IntegerProgram);
}

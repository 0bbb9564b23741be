//! What holds of any answer, and the answers that are known.

use std::time::Duration;

use cutset_mapper::{Answer, Mode, Placement, SolverChoice, baselines, cut_sets, evaluate, reschedule, solve, stages};
use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostBuffer, CostDevice, CostGraph, CostTask};
use cutset_plan::ids::{BufferId, DeviceId, TaskId, filled};

use crate::brute_force::brute_force;
use crate::random_graphs::random_graph;
use crate::requests::{MANY, MODES, ONE, optimum, request, solved};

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
            &Placement::scheduled(devices.into_iter().map(DeviceId).collect(), starts.to_vec().into()),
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

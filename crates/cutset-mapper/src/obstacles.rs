//! Why a problem has no placement, in the user's terms.

use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::{DeviceId, TaskId};

use crate::mode::Mode;
use crate::problem::Problem;

/// Fails with a reason that takes no search to find.
pub(crate) fn check_the_obvious(problem: &Problem) -> Result<(), String> {
    for task in problem.task_ids() {
        check_task(problem, task)?;
    }
    let graph = &problem.graph;
    for group in &graph.together {
        if group.iter().fold(problem.all_devices(), |able, task| able & problem.able[*task]).is_empty() {
            let name = &graph.tasks[group[0]].name;
            return Err(format!("no device can run `{name}` and all the tasks that stay with it"));
        }
    }
    check_total_memory(problem)
}

fn check_task(problem: &Problem, task: TaskId) -> Result<(), String> {
    let graph = &problem.graph;
    let name = &graph.tasks[task].name;
    let able = problem.able[task].iter();
    let Some(roomiest) = able.clone().max_by_key(|device| problem.capacity(*device)) else {
        return Err(format!("`{name}` can run on no device that its times, pins and forbidden devices leave it"));
    };
    let buffers = problem.reads[task].iter().chain(&problem.writes[task]).map(|buffer| graph.buffers[*buffer].bytes);
    let on_any_device = graph.tasks[task].memory + buffers.sum::<u64>();
    let needs = |device: DeviceId| {
        let allocations =
            problem.allocations[task].iter().map(|allocation| graph.allocations[*allocation].bytes[device]);
        on_any_device + allocations.sum::<u64>()
    };
    if able.clone().any(|device| needs(device) <= problem.capacity(device)) {
        return Ok(());
    }
    let most = problem.capacity(roomiest);
    Err(match able.map(needs).min().filter(|least| *least > most) {
        Some(least) => format!("`{name}` needs {least} of memory, and no device that can run it has over {most}"),
        None => format!(
            "`{name}` is too large for each device that can run it: it needs {} of memory on `{}`, which has {most}",
            needs(roomiest),
            graph.devices[roomiest].name
        ),
    })
}

fn check_total_memory(problem: &Problem) -> Result<(), String> {
    let graph = &problem.graph;
    let of_tasks = graph.tasks.iter().map(|task| task.memory);
    let of_allocations = graph.allocations.iter().filter_map(|allocation| allocation.bytes.iter().copied().min());
    let needs: u64 = of_tasks.chain(of_allocations).sum();

    let mut capacities: Vec<_> = problem.device_ids().map(|device| problem.capacity(device)).collect();
    capacities.sort_unstable_by(|a, b| b.cmp(a));
    let has = capacities[..problem.max_devices].iter().fold(0, |sum: u64, room| sum.saturating_add(*room));
    if needs > has {
        Err(format!("the tasks need {needs} of memory, and the devices have {has} in all"))
    } else {
        Ok(())
    }
}

/// Lists the limits of a problem that a search has proved to have no placement.
pub(crate) fn what_conflicts(original: &CostGraph, problem: &Problem) -> String {
    let mut limits = Vec::new();
    if problem.able.iter().any(|able| *able != problem.all_devices()) {
        limits.push("the devices that each task may use".to_owned());
    }
    if original.devices.iter().any(|device| device.memory.is_some()) {
        limits.push("the devices' memory".to_owned());
    }
    if !original.together.is_empty() {
        limits.push("the tasks that stay together".to_owned());
    }
    if problem.max_devices < problem.device_count() {
        limits.push(format!("the limit of {} devices", problem.max_devices));
    }
    if problem.mode == Mode::Replicated {
        limits.push("one stage for each device".to_owned());
    } else if problem.mode.is_feed_forward() {
        limits.push("one stage for each device (--stages many lifts that)".to_owned());
    }
    format!("none keeps to all of: {}", limits.join("; "))
}

//! Why a problem has no placement, in the user's terms.

use crate::problem::{Problem, members};

/// Fails with a reason that takes no search to find.
pub(crate) fn check_the_obvious(problem: &Problem) -> Result<(), String> {
    for task in 0..problem.tasks() {
        check_task(problem, task)?;
    }
    let graph = &problem.graph;
    for group in &graph.together {
        if group.iter().fold(u64::MAX, |able, task| able & problem.able[*task]) == 0 {
            let name = &graph.tasks[group[0]].name;
            return Err(format!("no device can run `{name}` and all the tasks that stay with it"));
        }
    }
    check_total_memory(problem)
}

fn check_task(problem: &Problem, at: usize) -> Result<(), String> {
    let graph = &problem.graph;
    let name = &graph.tasks[at].name;
    let able = members(problem.able[at]);
    let Some(roomiest) = able.clone().max_by_key(|device| problem.capacity(*device)) else {
        return Err(format!("`{name}` can run on no device that its times, pins and forbidden devices leave it"));
    };
    let buffers = problem.reads[at].iter().chain(&problem.writes[at]).map(|buffer| graph.buffers[*buffer].bytes);
    let on_any_device = graph.tasks[at].memory + buffers.sum::<u64>();
    let needs = |device: usize| {
        let allocations = problem.allocations[at].iter().map(|allocation| graph.allocations[*allocation].bytes[device]);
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

    let mut capacities: Vec<_> = (0..problem.devices()).map(|device| problem.capacity(device)).collect();
    capacities.sort_unstable_by(|a, b| b.cmp(a));
    let has = capacities[..problem.max_devices].iter().fold(0, |sum: u64, room| sum.saturating_add(*room));
    if needs > has {
        Err(format!("the tasks need {needs} of memory, and the devices have {has} in all"))
    } else {
        Ok(())
    }
}

/// For a problem that a search has proved to have no placement.
pub(crate) fn what_conflicts(problem: &Problem) -> String {
    let limits = [
        (
            problem.able.iter().any(|able| *able != problem.all_devices()),
            "the devices that each task may use".to_owned(),
        ),
        (problem.graph.devices.iter().any(|device| device.memory.is_some()), "the devices' memory".to_owned()),
        (!problem.original.together.is_empty(), "the tasks that stay together".to_owned()),
        (problem.max_devices < problem.devices(), format!("the limit of {} devices", problem.max_devices)),
        (problem.mode.is_feed_forward(), "one stage for each device (--stages many lifts that)".to_owned()),
    ];
    let applying: Vec<_> = limits.into_iter().filter(|(applies, _)| *applies).map(|(_, limit)| limit).collect();
    format!("none keeps to all of: {}", applying.join("; "))
}

//! Gives launches their tuned work-group sizes.

use super::api::{self, Handle, Status, Table, slot};
use super::kernels::KERNELS;
use super::launch_call::{LaunchCall, launch_hooks};
use super::{queries, state};
use crate::counters::Counter;

pub fn install(table: &mut Table) {
    table.set(slot::launch, launch);
    table.set(slot::launch_task, launch_task);
}

launch_hooks!(resize);

fn resize(call: LaunchCall) -> Status {
    let counters = state::counters();
    let mut status = None;
    if let Some(tuned) = tuned_local(&call) {
        let local = if tuned[0] == 0 { std::ptr::null() } else { tuned.as_ptr() };
        // A driver that refuses the tuned size has queued nothing, so the program's own can still be tried.
        status = Some(LaunchCall { local, ..call }.forward()).filter(|status| *status == api::SUCCESS);
        counters.add(Counter::Resized, status.is_some().into());
    }
    let status = status.unwrap_or_else(|| call.forward());
    counters.add(Counter::Launches, (status == api::SUCCESS).into());
    status
}

fn tuned_local(call: &LaunchCall) -> Option<[usize; 3]> {
    let kernels = KERNELS.read().unwrap();
    let changes = &kernels.get(&call.kernel)?.changes;
    let sizes = call.sizes()?;
    let mut alike = changes.iter().filter(|change| change.sizes == sizes);
    alike.find(|change| queries::device_of(call.queue) == Some(change.device)).map(|change| change.tuned_local)
}

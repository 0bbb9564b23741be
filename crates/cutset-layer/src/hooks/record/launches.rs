//! Records a launch, and reads its memory just before and just after it.

use super::arguments::{self, Described};
use super::reading::{Reading, wait_list};
use super::{completion, journal, policy, transfers};
use crate::counters::Counter;
use crate::hooks::api::{self, Handle, Status, Table, slot};
use crate::hooks::kernels::{KERNELS, Kernel};
use crate::hooks::launch_call::{LaunchCall, launch_hooks};
use crate::hooks::programs::Build;
use crate::hooks::{queries, state};
use crate::trace::{Argument, Blob, Call, Launch, Memory, Passed, Place, Record, Snapshot};
use crate::wire::Wire;

const UNREADABLE: &str = "has memory that could not be read";
const UNWRITABLE: &str = "has data that could not be written to the disk";

/// A launch that is to be recorded.
struct Wanted {
    launch: Launch,
    /// `None` if the launch gets no snapshot.
    arguments: Option<Vec<Described>>,
}

pub fn install(table: &mut Table) {
    table.set(slot::launch, launch);
    table.set(slot::launch_task, launch_task);
}

launch_hooks!(record);

fn record(call: LaunchCall) -> Status {
    let status = match Wanted::of(&call) {
        None => call.forward(),
        Some(Wanted { launch, arguments: Some(arguments) }) => with_a_snapshot(call, launch, arguments),
        Some(Wanted { launch, arguments: None }) => noted(call.forward(), launch),
    };
    state::counters().add(Counter::Launches, (status == api::SUCCESS).into());
    status
}

fn noted(status: Status, launch: Launch) -> Status {
    if status == api::SUCCESS {
        transfers::follow(launch.omission.is_none());
        journal::append(&Record::Launch(launch));
    }
    status
}

impl Wanted {
    fn of(made: &LaunchCall) -> Option<Self> {
        let sizes = made.sizes().filter(|_| made.awaited().is_some())?;
        let number = state::counters().add(Counter::Attempts, 1);
        let kernel = KERNELS.read().unwrap().get(&made.kernel)?.clone();
        let position = policy::position(&kernel.entry)?;
        let call = Call {
            recipe: kernel.origin.as_deref().ok().and_then(stored_recipe),
            entry: kernel.entry.clone(),
            device: queries::describe_device(queries::device_of(made.queue)?)?,
            sizes,
        };
        let arguments = admitted_arguments(made.kernel, &kernel, &call, position);
        let omission = arguments.as_ref().err().cloned();
        Some(Self { launch: Launch { number, call, omission }, arguments: arguments.ok() })
    }
}

fn stored_recipe(build: &Build) -> Option<Blob> {
    match build.stored_as.get() {
        Some(known) => Some(*known),
        None => journal::store(&build.recipe.to_bytes()).map(|blob| *build.stored_as.get_or_init(|| blob)),
    }
}

fn admitted_arguments(handle: Handle, kernel: &Kernel, call: &Call, position: u64) -> Result<Vec<Described>, String> {
    kernel.origin.clone()?;
    call.recipe.ok_or(UNWRITABLE)?;
    policy::require_novelty(call, position)?;
    let arguments = arguments::describe(handle, kernel)?;
    policy::admit(call, 2 * places(&arguments).map(|(_, place)| place.bytes as u64).sum::<u64>())?;
    Ok(arguments)
}

fn places(arguments: &[Described]) -> impl Iterator<Item = (Handle, Place)> {
    arguments.iter().filter_map(|own| match own.argument.passed {
        Passed::Memory(Some(Memory { place, .. })) => Some((own.memory, place)),
        _ => None,
    })
}

/// The events order the commands, so this also holds in a queue that runs them out of order.
fn with_a_snapshot(call: LaunchCall, launch: Launch, arguments: Vec<Described>) -> Status {
    let read_all = |waits: &[Handle]| -> Vec<_> {
        places(&arguments).map(|(memory, place)| Reading::start(call.queue, memory, place, waits)).collect()
    };
    let awaited = call.awaited().unwrap_or_default();
    let before = read_all(awaited);
    let waits = [awaited, &events(&before)].concat();
    let (wait_count, wait_list) = wait_list(&waits);
    let mut own_event = 0;
    let event = if call.event.is_null() { &raw mut own_event } else { call.event };

    let number = launch.number;
    let status = noted(LaunchCall { wait_count, waits: wait_list, event, ..call }.forward(), launch);
    if status != api::SUCCESS {
        completion::after(call.queue, &events(&before), move |_| drop(before));
        return status;
    }
    // SAFETY: the driver has just written the event.
    let after = read_all(&[unsafe { *event }]);
    if own_event != 0 {
        // SAFETY: the program did not ask for this event.
        unsafe { api::release_event(own_event) };
    }
    let extensions = queries::device_of(call.queue).and_then(queries::extensions_of).unwrap_or_default();
    completion::after(call.queue, &[events(&before), events(&after)].concat(), move |has_run| {
        let arguments =
            if has_run { stored(arguments, &before, &after) } else { Err("failed on its device".to_owned()) };
        journal::append(&Record::Snapshot(Snapshot { launch: number, arguments, extensions }));
    });
    status
}

fn events(readings: &[Option<Reading>]) -> Vec<Handle> {
    readings.iter().flatten().map(|reading| reading.event).collect()
}

/// There is a reading of each kind for each argument that has memory.
fn stored(
    described: Vec<Described>,
    before: &[Option<Reading>],
    after: &[Option<Reading>],
) -> Result<Vec<Argument>, String> {
    let mut arguments: Vec<_> = described.into_iter().map(|own| own.argument).collect();
    let memories = arguments.iter_mut().filter_map(|argument| match &mut argument.passed {
        Passed::Memory(memory) => memory.as_mut(),
        _ => None,
    });
    for (memory, readings) in memories.zip(before.iter().zip(after)) {
        let (Some(before), Some(after)) = readings else { return Err(UNREADABLE.to_owned()) };
        memory.before = journal::store(&before.contents).ok_or(UNWRITABLE)?;
        let is_unchanged = after.contents == before.contents;
        memory.after = if is_unchanged { memory.before } else { journal::store(&after.contents).ok_or(UNWRITABLE)? };
    }
    Ok(arguments)
}

//! Does something once events have ended, without ever blocking the thread that they wait for.
//!
//! Waiting is simplest, and loses nothing if the program ends. But a command may wait for a user event that this thread
//! is yet to set, and a driver's callback must not wait at all.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ptr::null_mut;
use std::sync::Mutex;

use super::reading::wait_list;
use crate::hooks::api::{self, EventCallback, Handle, Opaque, Status, Table, slot};
use crate::hooks::queries;

const COMPLETE: Status = 0;

/// The program's user events that it has not set yet.
static OPEN_EVENTS: Mutex<BTreeSet<Handle>> = Mutex::new(BTreeSet::new());

thread_local! {
    static IS_IN_A_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// It is given the event and its state.
type Callback = Box<dyn FnOnce(Handle, Status) + Send>;

pub fn install(table: &mut Table) {
    table.set(slot::create_user_event, create_user_event);
    table.set(slot::set_user_event, set_user_event);
    table.set(slot::set_event_callback, set_event_callback);
}

/// Tells `work` whether all of `events` have succeeded. It is neither called nor dropped before they have ended.
pub fn after(queue: Handle, events: &[Handle], work: impl FnOnce(bool) + Send + 'static) {
    let may_wait = !IS_IN_A_CALLBACK.get() && OPEN_EVENTS.lock().unwrap().is_empty();
    let (count, list) = wait_list(events);
    if events.is_empty() || may_wait {
        // SAFETY: the events are alive.
        return work(events.is_empty() || unsafe { api::wait_for_events(count, list) } == api::SUCCESS);
    }
    // SAFETY: the queue and the events are alive, and the driver keeps the new ones while commands need them.
    unsafe {
        let mut end = 0;
        let gate = api::create_user_event(queries::context_of(queue).unwrap_or(0), null_mut());
        if gate == 0 || api::marker(queue, count, list, &mut end) != api::SUCCESS {
            return std::mem::forget(work);
        }
        let work_and_open = move |_, state| {
            work(state == COMPLETE);
            api::set_user_event(gate, COMPLETE);
            api::release_event(gate);
        };
        // The queue is held until the work is done, so that a program which finishes it cannot end before that.
        api::barrier(queue, 1, &gate, null_mut());
        if call_back(end, COMPLETE, Box::new(work_and_open)) != api::SUCCESS {
            api::set_user_event(gate, COMPLETE);
        }
        api::release_event(end);
        api::flush(queue);
    }
}

unsafe fn call_back(event: Handle, state: Status, callback: Callback) -> Status {
    unsafe extern "C" fn run(event: Handle, state: Status, data: Opaque) {
        let was_in_one = IS_IN_A_CALLBACK.replace(true);
        // SAFETY: the data is the box below, and a driver calls back once.
        let callback = unsafe { Box::from_raw(data.cast::<Callback>()) };
        callback(event, state);
        IS_IN_A_CALLBACK.set(was_in_one);
    }
    // SAFETY: the caller passes an event that is alive.
    unsafe { api::set_event_callback(event, state, Some(run), Box::into_raw(Box::new(callback)).cast()) }
}

unsafe extern "C" fn create_user_event(context: Handle, status: *mut Status) -> Handle {
    // SAFETY: the arguments are the program's.
    let event = unsafe { api::create_user_event(context, status) };
    OPEN_EVENTS.lock().unwrap().extend(Some(event).filter(|event| *event != 0));
    event
}

unsafe extern "C" fn set_user_event(event: Handle, state: Status) -> Status {
    OPEN_EVENTS.lock().unwrap().remove(&event);
    // SAFETY: the arguments are the program's.
    unsafe { api::set_user_event(event, state) }
}

unsafe extern "C" fn set_event_callback(event: Handle, state: Status, callback: EventCallback, data: Opaque) -> Status {
    let address = data.expose_provenance();
    // SAFETY: the arguments are the program's, and its callback gets what the driver would have given it.
    unsafe {
        let Some(callback) = callback else { return api::set_event_callback(event, state, None, data) };
        let call = move |event, state| callback(event, state, std::ptr::with_exposed_provenance_mut(address));
        call_back(event, state, Box::new(call))
    }
}

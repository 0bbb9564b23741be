//! Queues a copy of a buffer or an image to the host, without waiting for it.

use std::ptr::{null, null_mut};

use super::places;
use crate::hooks::api::{self, Handle};
use crate::hooks::queries;
use crate::trace::Place;

const MEM_READ_WRITE: u64 = 1;
const ORIGIN: &[usize; 3] = &[0; 3];

/// It must be kept until its event has ended, since the driver writes to its contents.
pub struct Reading {
    pub contents: Vec<u8>,
    pub event: Handle,
}

impl Reading {
    /// Reads all of `memory`, which is at `place`, after the events `waits`.
    pub fn start(queue: Handle, memory: Handle, place: Place, waits: &[Handle]) -> Option<Self> {
        if places::is_hidden_from_the_host(memory) {
            Self::through_a_copy(queue, memory, place, waits)
        } else {
            Self::directly(queue, memory, place, waits)
        }
    }

    fn directly(queue: Handle, memory: Handle, place: Place, waits: &[Handle]) -> Option<Self> {
        let mut contents = vec![0; place.bytes];
        let host = contents.as_mut_ptr().cast();
        let (count, waits) = wait_list(waits);
        let mut event = 0;
        // SAFETY: `contents` has room for all of the memory, and is kept until the event has ended.
        let status = unsafe {
            match place.image {
                Some(image) => api::read_image(
                    queue,
                    memory,
                    0,
                    ORIGIN.as_ptr(),
                    image.extents.as_ptr(),
                    0,
                    0,
                    host,
                    count,
                    waits,
                    &mut event,
                ),
                None => api::read_buffer(queue, memory, 0, 0, place.bytes, host, count, waits, &mut event),
            }
        };
        (status == api::SUCCESS).then(|| Self { contents, event })
    }

    fn through_a_copy(queue: Handle, memory: Handle, place: Place, waits: &[Handle]) -> Option<Self> {
        let (count, waits) = wait_list(waits);
        let mut copied = 0;
        // SAFETY: the copy has the memory's size, and the driver keeps it until its commands have ended.
        unsafe {
            let copy =
                api::create_buffer(queries::context_of(queue)?, MEM_READ_WRITE, place.bytes, null_mut(), null_mut());
            if copy == 0 {
                return None;
            }
            let status = match place.image {
                Some(image) => api::copy_image_to_buffer(
                    queue,
                    memory,
                    copy,
                    ORIGIN.as_ptr(),
                    image.extents.as_ptr(),
                    0,
                    count,
                    waits,
                    &mut copied,
                ),
                None => api::copy_buffer(queue, memory, copy, 0, 0, place.bytes, count, waits, &mut copied),
            };
            let mut reading = None;
            if status == api::SUCCESS {
                reading = Self::directly(queue, copy, Place { image: None, ..place }, &[copied]);
                api::release_event(copied);
            }
            api::release_memory(copy);
            reading
        }
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        // SAFETY: the event is this reading's own.
        unsafe { api::release_event(self.event) };
    }
}

/// OpenCL wants a null pointer for an empty list.
pub fn wait_list(events: &[Handle]) -> (u32, *const Handle) {
    (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() })
}

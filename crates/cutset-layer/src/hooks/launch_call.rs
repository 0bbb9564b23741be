//! The arguments of one call of `clEnqueueNDRangeKernel`.

use super::api::{self, Handle, Status, Triple, items};
use crate::trace::Sizes;

/// Only a hook makes one, from its own arguments, so the pointers are valid while it exists.
#[derive(Clone, Copy)]
pub struct LaunchCall {
    pub queue: Handle,
    pub kernel: Handle,
    pub dimensions: u32,
    pub offset: Triple,
    pub global: Triple,
    pub local: Triple,
    pub wait_count: u32,
    pub waits: *const Handle,
    pub event: *mut Handle,
}

/// Defines `launch` and `launch_task`, which both hand their call to `$handle`.
macro_rules! launch_hooks {
    ($handle:path) => {
        #[allow(clippy::too_many_arguments)]
        unsafe extern "C" fn launch(
            queue: Handle,
            kernel: Handle,
            dimensions: u32,
            offset: *const usize,
            global: *const usize,
            local: *const usize,
            wait_count: u32,
            waits: *const Handle,
            event: *mut Handle,
        ) -> Status {
            $handle(LaunchCall { queue, kernel, dimensions, offset, global, local, wait_count, waits, event })
        }

        /// OpenCL defines a task as a launch of one work-item.
        unsafe extern "C" fn launch_task(
            queue: Handle,
            kernel: Handle,
            wait_count: u32,
            waits: *const Handle,
            event: *mut Handle,
        ) -> Status {
            let offset = std::ptr::null();
            $handle(LaunchCall {
                queue,
                kernel,
                dimensions: 1,
                offset,
                global: &1,
                local: &1,
                wait_count,
                waits,
                event,
            })
        }
    };
}

pub(super) use launch_hooks;

impl LaunchCall {
    /// `None` if the launch has nothing to do, or is not valid.
    pub fn sizes(&self) -> Option<Sizes> {
        let dimensions = Some(self.dimensions as usize).filter(|count| (1..=3).contains(count))?;
        // SAFETY: each list is null, or has an entry for each dimension.
        let [global, local, offset] =
            [self.global, self.local, self.offset].map(|list| unsafe { items(list, dimensions) });
        (!global.is_empty() && !global.contains(&0)).then(|| Sizes::new(global, local, offset))
    }

    /// `None` if the list is not valid.
    pub fn awaited(&self) -> Option<&[Handle]> {
        // SAFETY: the list is null, or has that many events.
        (self.waits.is_null() == (self.wait_count == 0)).then(|| unsafe { items(self.waits, self.wait_count as usize) })
    }

    pub fn forward(self) -> Status {
        let Self { queue, kernel, dimensions, offset, global, local, wait_count, waits, event } = self;
        // SAFETY: the arguments are the program's, or stand-ins that outlive the call.
        unsafe { api::launch(queue, kernel, dimensions, offset, global, local, wait_count, waits, event) }
    }
}

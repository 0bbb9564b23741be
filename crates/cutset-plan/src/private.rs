//! The buffers that only one task sees, and which of them tasks can share.

use cutset_model::image::Image;

use crate::launch::{Launch, PrivateBuffer};

/// What the account of memory needs to know of a buffer that only one task sees.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PrivateMemory {
    pub bytes: u64,
    pub image: Option<Image>,
    /// Scratch means nothing once its task ends. The spare of a swap and the stand-in of an output are not scratch,
    /// because what a kernel leaves unwritten there must stay zero.
    pub is_scratch: bool,
}

/// One buffer of a device's scratch pool. A device runs one task at a time, so all its tasks can use the same ones,
/// which then stay in the cache as they did in tuning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PoolSlot {
    pub bytes: u64,
    pub image: Option<Image>,
    /// The number tells apart the buffers of one size that a task needs at once.
    pub number: usize,
}

impl PrivateMemory {
    /// The private buffers of a launch whose task has `ports` ports, in the order of their slots.
    pub fn of(launch: &Launch, ports: usize) -> Vec<Self> {
        let is_spare = |slot: usize| launch.swaps.iter().any(|swap| swap.spare == slot);
        let is_copied_out = |slot: usize| launch.copies_out.iter().any(|copy| copy.from == slot);
        let describe = |(&PrivateBuffer { bytes, image, .. }, slot)| Self {
            bytes,
            image,
            is_scratch: !is_spare(slot) && !is_copied_out(slot),
        };
        launch.private.iter().zip(ports..).map(describe).collect()
    }
}

/// Where in the pool one of a task's private buffers is. Returns `None` if the task has it to itself.
pub(crate) fn pool_slot(buffers: &[PrivateMemory], position: usize) -> Option<PoolSlot> {
    let buffer = buffers[position];
    let number = buffers[..position].iter().filter(|earlier| **earlier == buffer).count();
    buffer.is_scratch.then_some(PoolSlot { bytes: buffer.bytes, image: buffer.image, number })
}

//! The indices of tasks, buffers and devices, and the vectors that only the right index can read.

pub use cutset_model::device::DeviceId;
pub use cutset_model::model::{BufferId, TaskId};
use typed_index_collections::TiVec;

pub type PerTask<T> = TiVec<TaskId, T>;
pub type PerBuffer<T> = TiVec<BufferId, T>;
pub type PerDevice<T> = TiVec<DeviceId, T>;

/// A vector with `count` copies of `value`.
pub fn filled<Id, T: Clone>(value: T, count: usize) -> TiVec<Id, T> {
    vec![value; count].into()
}

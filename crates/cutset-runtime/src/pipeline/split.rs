//! Runs a task in parts on several devices, and joins what they write.
//!
//! Each part works on its own copy of the task's buffers, and all start from the same contents. So what a part has
//! changed is what it has written, wherever that is. The lane's own device ends up with the whole.

use std::ops::Range;

use cutset_device::backend::{DeviceMemory, HostMemory};
use cutset_device::{DeviceError, Runnable, Turn};
use cutset_model::kernel::Access;
use cutset_model::model::TaskId;
use cutset_plan::launch::{Launch, Passed};
use cutset_plan::layout::{Place, TaskRun};

use super::frame_work::FrameWork;
use super::queues::{Care, LaneQueue};
use super::shared::Shared;
use crate::error::RunError;
use crate::launches::Builds;

/// Most blocks of so many bytes are written by one part alone, and are compared and copied as a whole.
const BLOCK: usize = 4096;

pub(super) struct SplitTask {
    own: Runnable,
    helpers: Vec<Helper>,
    ports: Vec<Port>,
}

struct Helper {
    /// A position among the pipeline's queues.
    queue: usize,
    runnable: Runnable,
}

struct Port {
    start: Start,
    /// What it holds before any part runs.
    before: HostMemory,
    /// `None` if the task only reads it.
    joining: Option<Joining>,
}

#[derive(Clone, Copy, PartialEq)]
enum Start {
    Constant,
    /// Another task or the host has given it in this frame.
    Given,
    /// It has zeros, or what the launch fills it with.
    Blank,
}

struct Joining {
    part: HostMemory,
    whole: HostMemory,
    /// The size of the smallest number in it.
    unit: usize,
}

impl SplitTask {
    /// `own` is the part on the device of `queue`.
    pub fn new<'a>(
        shared: &'a Shared,
        queue: &LaneQueue,
        task: TaskId,
        own: Runnable,
        builds: &mut Builds<'a>,
    ) -> Result<Self, RunError> {
        let job = &shared.job;
        let mut helpers = Vec::new();
        for &part in job.helpers(task) {
            let is_its = |other: &LaneQueue| other.actor == queue.actor && other.device == part.device;
            let position = shared.queues.iter().position(is_its).expect("each helper has a queue");
            let backend = shared.queues[position].backend(Care::Watched);
            let built = builds.prepare(job.device(part.device), 0, backend, job.launch(part));
            let runnable = built.map_err(|cause| RunError::does_not_build(job.task_name(task), &cause))?;
            helpers.push(Helper { queue: position, runnable });
        }
        let operations = &shared.lane(queue).operations;
        let run = operations.iter().find_map(|operation| operation.run_of(task)).expect("the lane runs the task");
        let mut ports = Vec::new();
        for (slot, read) in job.read_by(task).enumerate() {
            let start =
                read.map_or(Start::Blank, |buffer| if buffer.is_constant { Start::Constant } else { Start::Given });
            ports.push(Port::new(queue, own.launch(), slot, start, shared.memory(run.slots[slot], 0).bytes())?);
        }
        Ok(Self { own, helpers, ports })
    }

    pub fn run(&mut self, work: FrameWork, operation: usize, run: &TaskRun) -> Result<(), RunError> {
        let FrameWork { shared, frame, .. } = work;
        work.finish_batch()?;
        work.announce(run.task)?;
        let began = shared.now();
        let earlier_time = work.queue.meter.lock().work.run_ns;
        let own_slot = |slot: usize| shared.memory(run.slots[slot], frame);
        let work_of = |helper: &Helper| FrameWork { queue: &shared.queues[helper.queue], ..work };

        for (slot, port) in self.ports.iter_mut().enumerate().filter(|(_, port)| port.is_sent(work)) {
            work.backend().read(own_slot(slot), 0, &mut port.before).map_err(|cause| work.copy_failure(&cause))?;
        }
        start_part(work, operation, run.task, &self.ports, &mut self.own, own_slot)?;
        for (helper, rings) in self.helpers.iter_mut().zip(&run.helpers) {
            let work = work_of(helper);
            let slot_of = |slot: usize| shared.memory(Place::Current(rings[slot]), frame);
            for (slot, port) in self.ports.iter().enumerate() {
                // A constant that the task updates is a new copy in each frame.
                if port.is_sent(work) || (port.start == Start::Constant && port.joining.is_some()) {
                    work.backend().write(slot_of(slot), 0, &port.before).map_err(|cause| work.copy_failure(&cause))?;
                }
            }
            start_part(work, operation, run.task, &self.ports, &mut helper.runnable, slot_of)?;
        }

        work.finish_batch()?;
        for (helper, rings) in self.helpers.iter().zip(&run.helpers) {
            let helping = work_of(helper);
            helping.finish_batch()?;
            for (slot, port) in self.ports.iter_mut().enumerate() {
                port.join(helping, shared.memory(Place::Current(rings[slot]), frame), work, own_slot(slot))?;
            }
        }
        if work.is_timed() {
            work.queue.meter.lock().work.run_ns = earlier_time + shared.now() - began;
        }
        Ok(())
    }
}

/// Sets a part going, and does not wait for it.
fn start_part<'a>(
    work: FrameWork,
    operation: usize,
    task: TaskId,
    ports: &[Port],
    runnable: &mut Runnable,
    slot_of: impl Fn(usize) -> &'a DeviceMemory,
) -> Result<(), RunError> {
    let backend = work.backend();
    work.add_to_batch(operation, task, |on_queued| {
        // A buffer still has what was joined in an earlier frame.
        for slot in (0..ports.len()).filter(|slot| ports[*slot].start == Start::Blank) {
            on_queued(backend.fill(slot_of(slot), &[0])?)?;
        }
        runnable.enqueue(backend, &slot_of, Turn { frame: work.frame, round: 0 }, on_queued)?;
        backend.flush()
    })
}

impl Port {
    fn new(queue: &LaneQueue, launch: &Launch, slot: usize, start: Start, bytes: usize) -> Result<Self, DeviceError> {
        let on_host = || queue.backend(Care::Watched).allocate_on_host(bytes);
        let mut before = on_host()?;
        if let Some((_, pattern)) = launch.fills.iter().find(|(filled, _)| *filled == slot) {
            before.copy_from_slice(&pattern.repeat(bytes / pattern.len()));
        }
        let mut arguments = launch.steps[0].arguments.iter();
        let joining = match arguments.find(|own| own.passed == Passed::Slot(slot) && own.access != Access::Read) {
            Some(written) => {
                let unit = written.element.scalars().iter().map(|scalar| scalar.bytes()).min().unwrap_or(1);
                Some(Joining { part: on_host()?, whole: on_host()?, unit })
            }
            None => None,
        };
        Ok(Self { start, before, joining })
    }

    fn is_sent(&self, work: FrameWork) -> bool {
        self.start == Start::Given || (self.start == Start::Constant && work.care == Care::First)
    }

    /// Adds what the helper has written to `part` to the owner's `whole`.
    fn join(
        &mut self,
        helper: FrameWork,
        part: &DeviceMemory,
        owner: FrameWork,
        whole: &DeviceMemory,
    ) -> Result<(), RunError> {
        let Some(joining) = &mut self.joining else { return Ok(()) };
        helper.backend().read(part, 0, &mut joining.part).map_err(|cause| helper.copy_failure(&cause))?;
        let Some(changed) = changed_range(&self.before, &joining.part) else { return Ok(()) };
        let range = if whole.image().is_some() { 0..whole.bytes() } else { changed };

        let joined = &mut joining.whole[range.clone()];
        owner.backend().read(whole, range.start, joined).map_err(|cause| owner.copy_failure(&cause))?;
        add_changes(&self.before[range.clone()], &joining.part[range.clone()], joined, joining.unit);
        owner.backend().write(whole, range.start, joined).map_err(|cause| owner.copy_failure(&cause))
    }
}

/// The blocks from the first that differs to the last.
fn changed_range(before: &[u8], after: &[u8]) -> Option<Range<usize>> {
    let differences = || before.chunks(BLOCK).zip(after.chunks(BLOCK)).map(|(old, new)| old != new);
    let first = differences().position(|differs| differs)?;
    let last = differences().rposition(|differs| differs)?;
    Some(first * BLOCK..before.len().min((last + 1) * BLOCK))
}

/// Copies each number of `part` that differs from `before` into `whole`. Where parts overlap, two devices may have
/// rounded a number differently, and bytes from both would be neither's.
fn add_changes(before: &[u8], part: &[u8], whole: &mut [u8], unit: usize) {
    for ((before, part), whole) in before.chunks(BLOCK).zip(part.chunks(BLOCK)).zip(whole.chunks_mut(BLOCK)) {
        if whole == before {
            whole.copy_from_slice(part);
        } else if part != before {
            for ((before, part), whole) in before.chunks(unit).zip(part.chunks(unit)).zip(whole.chunks_mut(unit)) {
                if part != before {
                    whole.copy_from_slice(part);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_takes_whole_numbers_from_the_part_that_changed_them() {
        let bytes = |numbers: [f32; 4]| numbers.map(f32::to_le_bytes).concat();
        let below_one = 1f32.next_down();
        let mut whole = bytes([5.0, below_one, 0.0, 0.0]);
        add_changes(&bytes([0.0; 4]), &bytes([0.0, 1.0, 7.0, 0.0]), &mut whole, 4);
        assert_eq!(whole, bytes([5.0, 1.0, 7.0, 0.0]));
    }

    #[test]
    fn only_the_blocks_between_the_changes_are_joined() {
        let before = vec![9; 3 * BLOCK + 10];
        let mut after = before.clone();
        assert_eq!(changed_range(&before, &after), None);
        after[BLOCK] = 0;
        assert_eq!(changed_range(&before, &after), Some(BLOCK..2 * BLOCK));
        after[3 * BLOCK + 9] = 0;
        assert_eq!(changed_range(&before, &after), Some(BLOCK..3 * BLOCK + 10));
    }
}

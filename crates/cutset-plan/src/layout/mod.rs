//! From stages to threads and buffers.
//!
//! An *actor* does the same operations for every frame, in one or more *lanes*: threads that each have a queue and take
//! the next frame when they are free. A *ring* is a few copies of a buffer, on a device or on the host, of which frame f
//! uses number f mod depth. A buffer that never leaves its actor has a ring of one copy for each lane.
//!
//! An actor has finished a frame once it has finished all earlier ones too. It may start frame f once those that it
//! reads from have finished f, and those that read what it overwrites have finished f - depth. Reading goes only
//! from earlier actors to later ones, so the earliest unfinished frame can always move, and nothing deadlocks.

mod depths;
mod planner;
mod sections;
mod sites;

use cutset_model::device::Device;
use cutset_model::image::Image;

use crate::dataflow::{Dataflow, Port};
use crate::flow::Flow;
use crate::ids::{BufferId, DeviceId, PerDevice, TaskId, filled};
use crate::private::PrivateMemory;

#[derive(Debug, Default)]
pub struct PipelineLayout {
    /// The first is the host, which pushes frames. The last is the host again, which takes them.
    pub actors: Vec<Actor>,
    /// All that a run allocates.
    pub rings: Vec<Ring>,
    /// The host's rings of the model's inputs.
    pub inputs: Vec<usize>,
    /// The host's rings of the model's outputs.
    pub outputs: Vec<usize>,
    pub preloads: Vec<Preload>,
}

/// Tasks that a device runs in a row.
#[derive(Debug, Clone)]
pub struct LayoutStage {
    /// With several, each takes some of the frames.
    pub devices: Vec<DeviceId>,
    /// See [`crate::PlacedStage::spread`].
    pub spread: usize,
    pub tasks: Vec<LayoutTask>,
}

#[derive(Debug, Clone)]
pub struct LayoutTask {
    pub id: TaskId,
    /// For each of the stage's devices, the private buffers of the task's configuration there.
    pub private: Vec<Vec<PrivateMemory>>,
    /// The other devices that do parts of the task, if it is split.
    pub helpers: Vec<DeviceId>,
}

/// A constant or a state, with the place that holds its contents in frame 0.
#[derive(Debug, Clone, Copy)]
pub struct Preload {
    pub buffer: BufferId,
    pub place: Place,
}

#[derive(Debug, Default)]
pub struct Actor {
    /// The host has no stage.
    pub stage: Option<usize>,
    /// The host has none.
    pub lanes: Vec<Lane>,
    /// How many frames it may have begun since the oldest that it has not finished.
    pub window: usize,
    pub waits: Vec<Wait>,
}

#[derive(Debug)]
pub struct Lane {
    pub device: DeviceId,
    /// Which of the device's lanes it is. Actors that have the same one take turns.
    pub number: usize,
    pub operations: Vec<Operation>,
}

/// The waiting actor may start frame f once `actor` has finished frame f - `lag`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait {
    pub actor: usize,
    pub lag: u64,
}

#[derive(Debug)]
pub enum Operation {
    Upload {
        buffer: BufferId,
        from: usize,
        to: usize,
    },
    Download {
        buffer: BufferId,
        from: usize,
        to: usize,
    },
    /// Copies a buffer that is still needed before a task updates it in place.
    Duplicate {
        task: TaskId,
        from: Place,
        to: usize,
    },
    Run(TaskRun),
    Loop(LoopRun),
}

#[derive(Debug)]
pub struct LoopRun {
    /// A position among the model's loops.
    pub position: usize,
    /// The place of each of its cells.
    pub cells: Vec<Place>,
    /// For each of its tasks, the places of the private buffers.
    pub private: Vec<Vec<Place>>,
    /// These come before the first round.
    pub clears: Vec<Clear>,
}

#[derive(Debug)]
pub struct TaskRun {
    pub task: TaskId,
    /// The place of each slot of the launch: first the task's ports, then its private buffers.
    pub slots: Vec<Place>,
    pub clears: Vec<Clear>,
    /// For each helper of a split task, its own ring for each of the task's ports.
    pub helpers: Vec<Vec<usize>>,
}

/// A ring's copy that is set to zero before a task writes it. What a kernel leaves unwritten is zero, and must not
/// become the value of another buffer that has used the same memory.
#[derive(Debug, Clone, Copy)]
pub struct Clear {
    pub ring: usize,
    /// If this is `None`, the copy is cleared in every frame.
    pub only_in_frame: Option<u64>,
}

/// Where a buffer is on a device.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Current(usize),
    /// A state is in the ring of the buffer that it follows, one frame back. In frame 0 it is in the ring `initial`,
    /// if it has one.
    Previous {
        ring: usize,
        initial: Option<usize>,
    },
}

#[derive(Debug)]
pub struct Ring {
    /// The size of one copy.
    pub bytes: u64,
    /// `None` for plain bytes.
    pub image: Option<Image>,
    pub depth: usize,
    /// The device that allocates it. For a ring on the host, it is the one whose driver pins it.
    pub device: DeviceId,
    pub is_on_host: bool,
    /// Whether one lane has it to itself.
    is_in_a_lane: bool,
    /// The devices that read or write it, which are several only in a shared context. A ring on the host has none.
    used_on: Vec<DeviceId>,
    users: Vec<RingUser>,
    /// The actor that writes each version of the buffer, in their order.
    writers: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
struct RingUser {
    actor: usize,
    reads_previous_frame: bool,
}

/// One of the copies in a ring.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RingCopy {
    pub ring: usize,
    pub copy: usize,
}

impl Operation {
    pub fn run_of(&self, task: TaskId) -> Option<&TaskRun> {
        match self {
            Self::Run(run) if run.task == task => Some(run),
            _ => None,
        }
    }
}

impl PipelineLayout {
    /// Every stage must read only from earlier ones, and the readers of a state must be on the device of the writer
    /// that it follows. What reads from a loop must come after all its tasks.
    ///
    /// The host's rings of the inputs get at least `input_depth` copies.
    pub fn new(
        dataflow: &Dataflow,
        devices: &[Device],
        stages: &[LayoutStage],
        flow: Flow,
        input_depth: usize,
    ) -> Self {
        let mut layout = planner::plan(dataflow, devices, &sections::of(dataflow, devices, stages, flow), flow);
        layout.size_rings(flow, input_depth);
        layout.clear_reused_copies(dataflow);
        layout
    }

    /// The bytes that it takes on each of so many devices. A driver may keep a shared context's buffer on every
    /// device that uses it, so each of them is charged.
    pub fn footprint(&self, devices: usize) -> PerDevice<u64> {
        let mut bytes: PerDevice<u64> = filled(0, devices);
        for ring in &self.rings {
            for &device in &ring.used_on {
                bytes[device] = bytes[device].saturating_add(ring.bytes.saturating_mul(ring.depth as u64));
            }
        }
        bytes
    }

    /// The copy that `place` means in a frame.
    pub fn locate(&self, place: Place, frame: u64) -> RingCopy {
        let depth = |ring: usize| self.rings[ring].depth as u64;
        match place {
            Place::Current(ring) => RingCopy { ring, copy: (frame % depth(ring)) as usize },
            Place::Previous { initial: Some(initial), .. } if frame == 0 => RingCopy { ring: initial, copy: 0 },
            Place::Previous { ring, .. } => RingCopy { ring, copy: ((frame + depth(ring) - 1) % depth(ring)) as usize },
        }
    }

    /// The actor that takes the frames.
    pub fn sink(&self) -> usize {
        self.actors.len() - 1
    }

    /// The most frames that any actor works on at once.
    pub fn width(&self) -> usize {
        self.actors.iter().map(|actor| actor.lanes.len()).max().unwrap_or(1)
    }

    /// How many frames can be pushed before one must be taken.
    pub fn capacity(&self) -> u64 {
        let mut lead = vec![u64::MAX; self.actors.len()];
        lead[self.sink()] = 0;
        loop {
            let before = lead.clone();
            for (at, actor) in self.actors.iter().enumerate().rev() {
                let allowed = actor.waits.iter().map(|wait| lead[wait.actor].saturating_add(wait.lag));
                lead[at] = allowed.fold(lead[at], u64::min);
            }
            if lead == before {
                return lead[0];
            }
        }
    }

    /// An upload or a duplicate replaces a whole copy, and so does a fill. A kernel need not.
    fn clear_reused_copies(&mut self, dataflow: &Dataflow) {
        let clear_of = |port: &Port, place: Place| {
            let (None, Some(written), Place::Current(at)) = (port.from, port.to, place) else { return None };
            let ring = &self.rings[at];
            let holds_an_initial_value = ring.users.iter().any(|user| user.reads_previous_frame);
            if dataflow.buffer(written).is_filled {
                None
            } else if ring.writers.len() > 1 {
                Some(Clear { ring: at, only_in_frame: None })
            } else {
                holds_an_initial_value.then_some(Clear { ring: at, only_in_frame: Some(ring.depth as u64 - 1) })
            }
        };
        let lanes = self.actors.iter_mut().flat_map(|actor| &mut actor.lanes);
        for operation in lanes.flat_map(|lane| &mut lane.operations) {
            match operation {
                Operation::Run(run) => {
                    let ports = dataflow.ports(run.task).iter().zip(&run.slots);
                    run.clears.extend(ports.filter_map(|(port, place)| clear_of(port, *place)));
                }
                Operation::Loop(run) => {
                    for task in &dataflow.loops()[run.position].tasks {
                        let ports = dataflow.ports(task.id).iter().zip(&task.ports);
                        run.clears.extend(ports.filter_map(|(port, cell)| clear_of(port, run.cells[*cell])));
                    }
                }
                _ => {}
            }
        }
    }
}

//! All that a pipeline needs, in a form that can go to another process.

use cutset_model::data::{Data, Layout, Tolerance};
use cutset_model::device::Device;
use cutset_model::launch::Launch;
use cutset_model::model::{BufferId, Model, TaskId};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub(crate) devices: Vec<Device>,
    pub(crate) stages: Vec<JobStage>,
    pub(crate) tasks: Vec<JobTask>,
    pub(crate) buffers: Vec<JobBuffer>,
    pub(crate) flow: Flow,
}

/// Tasks that one device runs in a row. A stage reads only from earlier ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobStage {
    pub device: usize,
    pub tasks: Vec<(TaskId, Launch)>,
}

/// What may happen at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flow {
    /// Each stage has its own frame. A device copies or computes.
    Pipelined,
    /// As `Pipelined`, and copies run beside kernels.
    Overlapped,
    /// One frame, and one stage at a time.
    Sequential,
    /// One frame. Each device takes its stages in order, and copies run beside kernels.
    Scheduled,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobTask {
    pub name: String,
    /// What each port reads, and what it writes.
    pub ports: Vec<(Option<BufferId>, Option<BufferId>)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobBuffer {
    pub name: String,
    pub layout: Layout,
    pub data: Option<Data>,
    pub is_streamed: bool,
    pub is_output: bool,
    pub previous: Option<BufferId>,
    /// Whether an update in place may overwrite it, because nothing else needs it.
    pub is_expendable: bool,
    /// For an output, against another run. `None` if it is not verified.
    pub tolerance: Option<Tolerance>,
}

impl Job {
    /// Every task of the model has a kernel and is in one stage. Devices without a stage are left out.
    pub fn new(model: &Model, devices: &[Device], mut stages: Vec<JobStage>, flow: Flow) -> Self {
        let mut used: Vec<_> = stages.iter().map(|stage| stage.device).collect();
        used.sort_unstable();
        used.dedup();
        stages.iter_mut().for_each(|stage| stage.device = used.partition_point(|device| *device < stage.device));
        let tasks: Vec<_> = model
            .tasks
            .iter()
            .map(|task| JobTask {
                name: task.name.clone(),
                ports: task.ports.iter().map(|port| (port.from, port.to)).collect(),
            })
            .collect();
        let tolerances = accumulated_tolerances(model);
        let buffer = |id: BufferId| {
            let buffer = &model[id];
            let reads = buffer
                .readers
                .iter()
                .flat_map(|reader| &model[*reader].ports)
                .filter(|port| port.from == Some(id))
                .count();
            let is_kept =
                buffer.is_output || buffer.is_constant || buffer.previous.is_some() || model.feeds_a_state(id);
            JobBuffer {
                name: buffer.name.clone(),
                layout: buffer.kernel_layout().clone(),
                data: buffer.data.clone(),
                is_streamed: buffer.is_streamed(),
                is_output: buffer.is_output,
                previous: buffer.previous,
                is_expendable: reads == 1 && !is_kept,
                tolerance: tolerances[id.0],
            }
        };
        Self {
            devices: used.iter().map(|at| devices[*at].clone()).collect(),
            stages,
            tasks,
            buffers: model.buffer_ids().map(buffer).collect(),
            flow,
        }
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = BufferId> {
        (0..self.buffers.len()).filter(|at| self.buffers[*at].is_streamed).map(BufferId)
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = BufferId> {
        (0..self.buffers.len()).filter(|at| self.buffers[*at].is_output).map(BufferId)
    }

    /// Whether a frame's outputs depend on more than its inputs.
    pub(crate) fn has_memory(&self) -> bool {
        let mut launches = self.stages.iter().flat_map(|stage| &stage.tasks);
        self.buffers.iter().any(|buffer| buffer.previous.is_some())
            || launches.any(|(_, launch)| launch.reads_the_frame())
    }
}

impl JobBuffer {
    pub fn bytes(&self) -> usize {
        self.layout.bytes() as usize
    }

    pub fn generate(&self, frame: u64) -> Result<Vec<u8>, crate::Error> {
        let data = self.data.as_ref().expect("a buffer that no task writes has data");
        data.generate(&self.name, &self.layout, frame)
            .map_err(|cause| crate::Error::Input(format!("buffer `{}`: {cause}", self.name)))
    }
}

/// Each task may differ from its reference by its tolerance, so along a path the relative tolerances of floats add up.
fn accumulated_tolerances(model: &Model) -> Vec<Option<Tolerance>> {
    let mut tolerances: Vec<_> = model.buffers.iter().map(|buffer| buffer.tolerance).collect();
    let is_float = |id: &BufferId| model[*id].kernel_layout().element.scalar.is_float();
    for task in &model.tasks {
        let computed =
            task.ports.iter().filter_map(|port| port.from).filter(|id| model[*id].writer.is_some() && is_float(id));
        let inherited = computed.filter_map(|id| tolerances[id.0]).map(|tolerance| tolerance.rel).fold(0.0, f64::max);
        for id in task.ports.iter().filter_map(|port| port.to).filter(is_float) {
            tolerances[id.0].iter_mut().filter(|own| own.rel > 0.0).for_each(|own| own.rel += inherited);
        }
    }
    tolerances
}

//! Where a section keeps each buffer, and which buffers pass between sections without a copy.

use cutset_model::device::Device;
use rustc_hash::FxHashMap;

use super::sections::Section;
use crate::dataflow::Dataflow;
use crate::ids::{BufferId, DeviceId, PerBuffer, PerDevice, filled};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Site {
    Host,
    /// A context is known by its first device.
    Context(DeviceId),
    /// One lane of one section, by their positions.
    Lane {
        section: usize,
        lane: usize,
    },
}

pub(super) struct Sites<'a> {
    dataflow: &'a Dataflow,
    sections: &'a [Section],
    contexts: PerDevice<DeviceId>,
    /// For each section, the context that has all its lanes, if one does.
    homes: Vec<Option<DeviceId>>,
    /// The sections that read each buffer.
    readers: PerBuffer<Vec<usize>>,
    /// For a root and a context, the section that uses its versions there. It is `None` if several do.
    only_users: FxHashMap<(BufferId, DeviceId), Option<usize>>,
    /// The buffers that no task writes and that the host does not send.
    is_preloaded: PerBuffer<bool>,
}

impl<'a> Sites<'a> {
    pub fn new(dataflow: &'a Dataflow, devices: &[Device], sections: &'a [Section]) -> Self {
        let first_in = |context: &str| devices.iter().take_while(|other| other.context != context).count();
        let contexts: PerDevice<_> = devices.iter().map(|device| DeviceId(first_in(&device.context))).collect();
        let home_of = |section: &Section| {
            let first = contexts[section.lanes[0].device];
            section.lanes.iter().all(|lane| contexts[lane.device] == first).then_some(first)
        };
        let homes: Vec<_> = sections.iter().map(home_of).collect();

        let mut readers: PerBuffer<Vec<usize>> = filled(Vec::new(), dataflow.buffer_ids().count());
        let mut is_preloaded: PerBuffer<bool> =
            dataflow.buffer_ids().map(|id| !dataflow.buffer(id).is_streamed).collect();
        let mut only_users = FxHashMap::default();
        for (at, section) in sections.iter().enumerate() {
            for port in section.ports(dataflow) {
                if let Some(read) = port.from {
                    readers[read].push(at);
                }
                if let Some(written) = port.to {
                    is_preloaded[written] = false;
                }
                let Some(home) = homes[at] else { continue };
                for buffer in port.from.into_iter().chain(port.to) {
                    let user = only_users.entry((dataflow.buffer(buffer).root, home)).or_insert(Some(at));
                    *user = user.filter(|known| *known == at);
                }
            }
        }
        Self { dataflow, sections, contexts, homes, readers, only_users, is_preloaded }
    }

    pub fn of(&self, buffer: BufferId, section: usize, lane: usize) -> Site {
        let lanes = &self.sections[section].lanes;
        let root = self.dataflow.buffer(buffer).root;
        let stays_in_its_section = self.homes[section].is_none_or(|home| self.only_users[&(root, home)].is_some());
        if lanes.len() > 1 && stays_in_its_section && !self.is_preloaded[buffer] {
            Site::Lane { section, lane }
        } else {
            self.context(lanes[lane].device)
        }
    }

    pub fn context(&self, device: DeviceId) -> Site {
        Site::Context(self.contexts[device])
    }

    /// Whether a buffer that this section writes must go through the host to one of its readers.
    pub fn is_read_elsewhere(&self, buffer: BufferId, section: usize) -> bool {
        let is_near = |reader: &usize| {
            *reader == section || self.homes[*reader].is_some_and(|home| Some(home) == self.homes[section])
        };
        !self.readers[buffer].iter().all(is_near)
    }

    pub fn first_reader(&self, buffer: BufferId) -> DeviceId {
        self.sections[self.readers[buffer][0]].lanes[0].device
    }
}

//! Follows the sections in order, and gives each buffer a ring wherever it is needed.

use cutset_model::device::Device;
use cutset_model::image::Image;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sections::{Section, SectionLane};
use super::sites::{Site, Sites};
use super::{
    Actor, Lane, LayoutTask, LoopRun, Operation, PipelineLayout, Place, Preload, Ring, RingUser, TaskRun, Wait,
};
use crate::dataflow::Dataflow;
use crate::flow::Flow;
use crate::ids::{BufferId, DeviceId, PerDevice, filled};
use crate::private::{PoolSlot, PrivateMemory, pool_slot};
use crate::rounds::Cell;

/// The actors and the rings, with the waits of readers for writers. The rings have no depth yet.
pub(super) fn plan(dataflow: &Dataflow, devices: &[Device], sections: &[Section], flow: Flow) -> PipelineLayout {
    let mut planner = Planner {
        dataflow,
        devices,
        sections,
        flow,
        sites: Sites::new(dataflow, devices, sections),
        layout: PipelineLayout::default(),
        rings: FxHashMap::default(),
        pools: FxHashMap::default(),
        arrivals: FxHashMap::default(),
        preloaded: FxHashSet::default(),
        state_readers: Vec::new(),
        last_runner: filled(None, devices.len()),
    };
    planner.add_source();
    for section in 0..sections.len() {
        planner.add_section(section);
    }
    planner.add_sink();
    planner.wait_for_states();
    planner.layout
}

struct Planner<'a> {
    dataflow: &'a Dataflow,
    devices: &'a [Device],
    sections: &'a [Section],
    flow: Flow,
    sites: Sites<'a>,
    layout: PipelineLayout,
    rings: FxHashMap<(BufferId, Site), usize>,
    /// The rings of the scratch pool of each lane of each device.
    pools: FxHashMap<(DeviceId, usize, PoolSlot), usize>,
    /// The actor after which a buffer is at a site.
    arrivals: FxHashMap<(BufferId, Site), usize>,
    preloaded: FxHashSet<Place>,
    state_readers: Vec<StateReader>,
    /// The last actor so far that runs tasks on a device.
    last_runner: PerDevice<Option<usize>>,
}

/// One lane of one of a section's actors.
#[derive(Clone, Copy)]
struct User {
    actor: usize,
    section: usize,
    /// A position among the lanes of both.
    lane: usize,
    device: DeviceId,
}

struct StateReader {
    actor: usize,
    /// The buffer that the state follows.
    followed: BufferId,
    site: Site,
}

impl Planner<'_> {
    fn add_source(&mut self) {
        let dataflow = self.dataflow;
        let source = self.add_host();
        for input in dataflow.buffer_ids().filter(|id| dataflow.buffer(*id).is_streamed) {
            let ring = self.write(source, input, Site::Host, self.sites.first_reader(input));
            self.layout.inputs.push(ring);
        }
    }

    fn add_section(&mut self, at: usize) {
        let dataflow = self.dataflow;
        let section = &self.sections[at];
        let uploads = self.uploads(at);
        let written = section.ports(dataflow).filter_map(|port| port.to);
        let downloads: Vec<_> = written
            .filter(|buffer| dataflow.buffer(*buffer).is_output || self.sites.is_read_elsewhere(*buffer, at))
            .collect();
        let window =
            section.window(uploads.iter().chain(&downloads).map(|buffer| dataflow.buffer(*buffer).bytes).sum());
        // Among several lanes, one copies while another computes.
        let copies_have_actors = self.flow.copies_beside_kernels() && section.lanes.len() == 1;

        let first_actor = self.add_actor(section, window);
        for user in self.users(first_actor, at) {
            self.upload(user, &uploads);
        }
        let runner =
            if copies_have_actors && !uploads.is_empty() { self.add_actor(section, window) } else { first_actor };
        for user in self.users(runner, at) {
            self.run_tasks(user);
        }
        let before_on_the_device = self.last_runner[section.lanes[0].device].replace(runner);
        match (self.flow, before_on_the_device) {
            (Flow::Sequential, _) => self.wait(first_actor, first_actor - 1, 0),
            (Flow::Scheduled, Some(before)) => self.wait(runner, before, 0),
            _ => {}
        }
        let downloader =
            if copies_have_actors && !downloads.is_empty() { self.add_actor(section, window) } else { runner };
        for user in self.users(downloader, at) {
            self.download(user, &downloads);
        }
    }

    /// The buffers that a section reads, and that only the host has for it.
    fn uploads(&self, section: usize) -> Vec<BufferId> {
        let is_missing = |buffer: &BufferId| {
            self.arrivals.contains_key(&(*buffer, Site::Host))
                && !self.arrivals.contains_key(&(*buffer, self.sites.of(*buffer, section, 0)))
        };
        let mut seen = FxHashSet::default();
        let read = self.sections[section].ports(self.dataflow).filter_map(|port| port.from);
        read.filter(is_missing).filter(|buffer| seen.insert(*buffer)).collect()
    }

    fn upload(&mut self, user: User, buffers: &[BufferId]) {
        for &buffer in buffers {
            let from = self.read(user.actor, buffer, Site::Host, user.device);
            let to = self.write(user.actor, buffer, self.site(buffer, user), user.device);
            self.add_operation(user, Operation::Upload { buffer, from, to });
        }
    }

    fn download(&mut self, user: User, buffers: &[BufferId]) {
        for &buffer in buffers {
            let from = self.read(user.actor, buffer, self.site(buffer, user), user.device);
            let to = self.write(user.actor, buffer, Site::Host, user.device);
            self.add_operation(user, Operation::Download { buffer, from, to });
        }
    }

    fn add_sink(&mut self) {
        let dataflow = self.dataflow;
        let sink = self.add_host();
        for output in dataflow.buffer_ids().filter(|id| dataflow.buffer(*id).is_output) {
            let ring = self.rings[&(output, Site::Host)];
            self.layout.rings[ring].users.push(RingUser { actor: sink, reads_previous_frame: false });
            self.layout.outputs.push(ring);
        }
        // A frame is done only when every actor is, also one whose results nobody reads.
        for actor in 0..sink {
            self.wait(sink, actor, 0);
        }
    }

    /// A state's writer may come after its readers, so it is known only once every stage is.
    fn wait_for_states(&mut self) {
        for StateReader { actor, followed, site } in std::mem::take(&mut self.state_readers) {
            self.wait(actor, self.arrivals[&(followed, site)], 1);
        }
    }

    fn run_tasks(&mut self, user: User) {
        let dataflow = self.dataflow;
        let loop_of = |task: &LayoutTask| dataflow.loop_of(task.id);
        let are_in_one_loop =
            |one: &LayoutTask, next: &LayoutTask| loop_of(one).is_some() && loop_of(one) == loop_of(next);
        for tasks in self.sections[user.section].tasks.chunk_by(are_in_one_loop) {
            match loop_of(&tasks[0]) {
                Some(position) => self.run_loop(user, position, tasks),
                None => self.run(user, &tasks[0]),
            }
        }
    }

    fn run(&mut self, user: User, task: &LayoutTask) {
        let mut slots = Vec::new();
        for port in self.dataflow.ports(task.id) {
            let mut place = None;
            if let Some(read) = port.from {
                place = Some(self.read_for_a_task(user, read));
            }
            if let Some(written) = port.to {
                let to = self.write(user.actor, written, self.site(written, user), user.device);
                if let Some(from) = place.filter(|from| *from != Place::Current(to)) {
                    self.add_operation(user, Operation::Duplicate { task: task.id, from, to });
                }
                place = Some(Place::Current(to));
            }
            slots.extend(place);
        }
        slots.extend(self.private_places(user, task));
        let helpers = task.helpers.iter().map(|helper| self.rings_of_a_helper(task, *helper)).collect();
        self.add_operation(user, Operation::Run(TaskRun { task: task.id, slots, clears: Vec::new(), helpers }));
    }

    fn rings_of_a_helper(&mut self, task: &LayoutTask, helper: DeviceId) -> Vec<usize> {
        let dataflow = self.dataflow;
        let buffers =
            dataflow.ports(task.id).iter().filter_map(|port| port.to.or(port.from)).map(|id| dataflow.buffer(id));
        buffers
            .map(|buffer| self.add_own_ring(buffer.bytes, self.devices[helper.0].storage(buffer.image), helper))
            .collect()
    }

    fn run_loop(&mut self, user: User, position: usize, tasks: &[LayoutTask]) {
        let dataflow = self.dataflow;
        for written in tasks.iter().flat_map(|task| dataflow.ports(task.id)).filter_map(|port| port.to) {
            self.write(user.actor, written, self.site(written, user), user.device);
        }
        let mut place_of = |cell: &Cell| match *cell {
            Cell::Entering(buffer) => self.read_for_a_task(user, buffer),
            Cell::Written(buffer) => Place::Current(self.ring(buffer, self.site(buffer, user), user.device)),
            Cell::SpareOf(buffer) => {
                let twin = self.ring(buffer, self.site(buffer, user), user.device);
                let Ring { bytes, image, .. } = self.layout.rings[twin];
                Place::Current(self.add_own_ring(bytes, image, user.device))
            }
        };
        let cells = dataflow.loops()[position].cells.iter().map(&mut place_of).collect();
        let private = tasks.iter().map(|task| self.private_places(user, task)).collect();
        self.add_operation(user, Operation::Loop(LoopRun { position, cells, private, clears: Vec::new() }));
    }

    fn private_places(&mut self, user: User, task: &LayoutTask) -> Vec<Place> {
        let lane = self.sections[user.section].lanes[user.lane];
        let private = &task.private[lane.replica];
        (0..private.len()).map(|at| Place::Current(self.private_ring(private, at, lane))).collect()
    }

    fn read_for_a_task(&mut self, user: User, buffer: BufferId) -> Place {
        let User { actor, device, .. } = user;
        let site = self.site(buffer, user);
        let place = match self.dataflow.buffer(buffer).state {
            None => Place::Current(self.read(actor, buffer, site, device)),
            Some(state) => {
                let ring = self.ring(state.follows, site, device);
                self.layout.rings[ring].users.push(RingUser { actor, reads_previous_frame: true });
                self.state_readers.push(StateReader { actor, followed: state.follows, site });
                let initial = if state.is_first { None } else { Some(self.ring(buffer, site, device)) };
                Place::Previous { ring, initial }
            }
        };
        // What no actor brings is a constant or a state.
        if !self.arrivals.contains_key(&(buffer, site)) && self.preloaded.insert(place) {
            self.layout.preloads.push(Preload { buffer, place });
        }
        place
    }

    fn read(&mut self, actor: usize, buffer: BufferId, site: Site, device: DeviceId) -> usize {
        let ring = self.ring(buffer, site, device);
        self.layout.rings[ring].users.push(RingUser { actor, reads_previous_frame: false });
        if let Some(&writer) = self.arrivals.get(&(buffer, site)) {
            self.wait(actor, writer, 0);
        }
        ring
    }

    fn write(&mut self, actor: usize, buffer: BufferId, site: Site, device: DeviceId) -> usize {
        let ring = self.ring(buffer, site, device);
        self.layout.rings[ring].users.push(RingUser { actor, reads_previous_frame: false });
        let is_first_lane_here = self.arrivals.insert((buffer, site), actor).is_none();
        if is_first_lane_here {
            self.layout.rings[ring].writers.push(actor);
        }
        ring
    }

    /// The buffer's ring at a site, which `device` is about to use. On a device, versions share their root's.
    fn ring(&mut self, buffer: BufferId, site: Site, device: DeviceId) -> usize {
        let owner = if site == Site::Host { buffer } else { self.dataflow.buffer(buffer).root };
        let bytes = self.dataflow.buffer(owner).bytes;
        let image = self.devices[device.0].storage(self.dataflow.buffer(owner).image).filter(|_| site != Site::Host);
        let rings = &mut self.layout.rings;
        let at = *self.rings.entry((owner, site)).or_insert_with(|| add_ring(rings, bytes, image, device, site));
        let ring = &mut rings[at];
        // Pinning helps only the driver that did it, and a CPU has no use for it.
        if ring.is_on_host && self.devices[ring.device.0].is_cpu() {
            ring.device = device;
        }
        if !ring.is_on_host && !ring.used_on.contains(&device) {
            ring.used_on.push(device);
        }
        at
    }

    fn private_ring(&mut self, private: &[PrivateMemory], position: usize, lane: SectionLane) -> usize {
        let PrivateMemory { bytes, image, .. } = private[position];
        let site = self.sites.context(lane.device);
        let mut new_ring = || add_ring(&mut self.layout.rings, bytes, image, lane.device, site);
        match pool_slot(private, position) {
            Some(slot) => *self.pools.entry((lane.device, lane.number, slot)).or_insert_with(new_ring),
            None => new_ring(),
        }
    }

    /// A ring that only one operation knows.
    fn add_own_ring(&mut self, bytes: u64, image: Option<Image>, device: DeviceId) -> usize {
        add_ring(&mut self.layout.rings, bytes, image, device, self.sites.context(device))
    }

    fn site(&self, buffer: BufferId, user: User) -> Site {
        self.sites.of(buffer, user.section, user.lane)
    }

    /// An actor does its own operations in order, and so never waits for itself.
    fn wait(&mut self, actor: usize, other: usize, lag: u64) {
        if actor != other {
            self.layout.actors[actor].waits.push(Wait { actor: other, lag });
        }
    }

    fn add_operation(&mut self, user: User, operation: Operation) {
        self.layout.actors[user.actor].lanes[user.lane].operations.push(operation);
    }

    fn users(&self, actor: usize, section: usize) -> Vec<User> {
        let lanes = self.sections[section].lanes.iter().enumerate();
        lanes.map(|(lane, own)| User { actor, section, lane, device: own.device }).collect()
    }

    fn add_actor(&mut self, section: &Section, window: usize) -> usize {
        let lane = |lane: &SectionLane| Lane { device: lane.device, number: lane.number, operations: Vec::new() };
        let lanes = section.lanes.iter().map(lane).collect();
        self.layout.actors.push(Actor { stage: Some(section.stage), lanes, window, waits: Vec::new() });
        self.layout.actors.len() - 1
    }

    fn add_host(&mut self) -> usize {
        self.layout.actors.push(Actor { window: 1, ..Actor::default() });
        self.layout.actors.len() - 1
    }
}

fn add_ring(rings: &mut Vec<Ring>, bytes: u64, image: Option<Image>, device: DeviceId, site: Site) -> usize {
    let is_on_host = site == Site::Host;
    rings.push(Ring {
        bytes,
        image,
        depth: 1,
        device,
        is_on_host,
        is_in_a_lane: matches!(site, Site::Lane { .. }),
        used_on: if is_on_host { Vec::new() } else { vec![device] },
        users: Vec::new(),
        writers: Vec::new(),
    });
    rings.len() - 1
}

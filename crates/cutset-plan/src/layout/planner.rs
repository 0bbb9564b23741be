//! Follows the stages in order, and gives each buffer a ring wherever it is needed.

use cutset_model::device::Device;
use cutset_model::image::Image;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Actor, LayoutStage, LayoutTask, LoopRun, Operation, PipelineLayout, Place, Preload, Ring, RingUser, TaskRun, Wait,
};
use crate::dataflow::{Dataflow, Port};
use crate::flow::Flow;
use crate::ids::{BufferId, DeviceId, PerBuffer, PerDevice, filled};
use crate::private::{PoolSlot, PrivateMemory, pool_slot};
use crate::rounds::Cell;

/// The actors and the rings, with the waits of readers for writers. The rings have no depth yet.
pub(super) fn plan(dataflow: &Dataflow, devices: &[Device], stages: &[LayoutStage], flow: Flow) -> PipelineLayout {
    let mut planner = Planner {
        dataflow,
        devices,
        flow,
        contexts: contexts(devices),
        read_on: devices_that_read(dataflow, stages),
        layout: PipelineLayout::default(),
        rings: FxHashMap::default(),
        pools: FxHashMap::default(),
        arrivals: FxHashMap::default(),
        preloaded: FxHashSet::default(),
        state_readers: Vec::new(),
        last_runner: filled(None, devices.len()),
    };
    planner.add_source();
    for (at, stage) in stages.iter().enumerate() {
        planner.add_stage(at, stage);
    }
    planner.add_sink();
    planner.wait_for_states();
    planner.layout
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Site {
    Host,
    /// A context is known by its first device.
    Context(DeviceId),
}

struct Planner<'a> {
    dataflow: &'a Dataflow,
    devices: &'a [Device],
    flow: Flow,
    contexts: PerDevice<Site>,
    /// The device of each of a buffer's readers.
    read_on: PerBuffer<Vec<DeviceId>>,
    layout: PipelineLayout,
    rings: FxHashMap<(BufferId, Site), usize>,
    /// The rings of each device's scratch pool.
    pools: FxHashMap<(DeviceId, PoolSlot), usize>,
    /// The actor after which a buffer is at a site.
    arrivals: FxHashMap<(BufferId, Site), usize>,
    preloaded: FxHashSet<Place>,
    state_readers: Vec<StateReader>,
    /// The last actor so far that runs tasks on a device.
    last_runner: PerDevice<Option<usize>>,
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
        let source = self.add_actor(None);
        for input in dataflow.buffer_ids().filter(|id| dataflow.buffer(*id).is_streamed) {
            let ring = self.write(source, input, Site::Host, self.read_on[input][0]);
            self.layout.inputs.push(ring);
        }
    }

    fn add_stage(&mut self, at: usize, stage: &LayoutStage) {
        let first_actor = self.layout.actors.len();
        let copies_have_actors = self.flow.copies_beside_kernels();

        let uploader = self.upload_inputs(at, stage);
        let runner = match uploader {
            Some(uploader) if !copies_have_actors => uploader,
            _ => self.add_actor(Some(at)),
        };
        let loop_of = |task: &LayoutTask| self.dataflow.loop_of(task.id);
        let units: Vec<_> =
            stage.tasks.chunk_by(|one, next| loop_of(one).is_some() && loop_of(one) == loop_of(next)).collect();
        for tasks in units {
            match self.dataflow.loop_of(tasks[0].id) {
                Some(position) => self.run_loop(runner, position, tasks, stage.device),
                None => self.run(runner, &tasks[0], stage.device),
            }
        }
        let before_on_the_device = self.last_runner[stage.device].replace(runner);
        match (self.flow, before_on_the_device) {
            (Flow::Sequential, _) => self.wait(first_actor, first_actor - 1, 0),
            (Flow::Scheduled, Some(before)) => self.wait(runner, before, 0),
            _ => {}
        }
        self.download_results(at, stage, (!copies_have_actors).then_some(runner));
    }

    /// Returns the actor that does it, if there is anything to upload.
    fn upload_inputs(&mut self, at: usize, stage: &LayoutStage) -> Option<usize> {
        let dataflow = self.dataflow;
        let site = self.contexts[stage.device];
        let mut uploader = None;
        for buffer in ports_of(dataflow, stage).filter_map(|port| port.from) {
            if self.arrivals.contains_key(&(buffer, Site::Host)) && !self.arrivals.contains_key(&(buffer, site)) {
                let actor = *uploader.get_or_insert_with(|| self.add_actor(Some(at)));
                let from = self.read(actor, buffer, Site::Host, stage.device);
                let to = self.write(actor, buffer, site, stage.device);
                self.layout.actors[actor].operations.push(Operation::Upload { buffer, from, to });
            }
        }
        uploader
    }

    /// Without a `downloader`, it adds one if there is anything to download.
    fn download_results(&mut self, at: usize, stage: &LayoutStage, mut downloader: Option<usize>) {
        let dataflow = self.dataflow;
        let site = self.contexts[stage.device];
        for buffer in ports_of(dataflow, stage).filter_map(|port| port.to) {
            let is_read_elsewhere = self.read_on[buffer].iter().any(|reader| self.contexts[*reader] != site);
            if dataflow.buffer(buffer).is_output || is_read_elsewhere {
                let actor = *downloader.get_or_insert_with(|| self.add_actor(Some(at)));
                let from = self.read(actor, buffer, site, stage.device);
                let to = self.write(actor, buffer, Site::Host, stage.device);
                self.layout.actors[actor].operations.push(Operation::Download { buffer, from, to });
            }
        }
    }

    fn add_sink(&mut self) {
        let dataflow = self.dataflow;
        let sink = self.add_actor(None);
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

    fn run(&mut self, actor: usize, task: &LayoutTask, device: DeviceId) {
        let &LayoutTask { id: task, ref private } = task;
        let mut slots = Vec::new();
        for port in self.dataflow.ports(task) {
            let mut place = None;
            if let Some(read) = port.from {
                place = Some(self.read_for_a_task(actor, read, device));
            }
            if let Some(written) = port.to {
                let to = self.write(actor, written, self.contexts[device], device);
                if let Some(from) = place.filter(|from| *from != Place::Current(to)) {
                    self.layout.actors[actor].operations.push(Operation::Duplicate { task, from, to });
                }
                place = Some(Place::Current(to));
            }
            slots.extend(place);
        }
        slots.extend(self.private_places(private, device));
        let run = TaskRun { task, slots, clears: Vec::new() };
        self.layout.actors[actor].operations.push(Operation::Run(run));
    }

    fn run_loop(&mut self, actor: usize, position: usize, tasks: &[LayoutTask], device: DeviceId) {
        let dataflow = self.dataflow;
        let site = self.contexts[device];
        for written in tasks.iter().flat_map(|task| dataflow.ports(task.id)).filter_map(|port| port.to) {
            self.write(actor, written, site, device);
        }
        let mut place_of = |cell: &Cell| match *cell {
            Cell::Entering(buffer) => self.read_for_a_task(actor, buffer, device),
            Cell::Written(buffer) => Place::Current(self.ring(buffer, site, device)),
            Cell::SpareOf(buffer) => {
                let twin = self.ring(buffer, site, device);
                let Ring { bytes, image, .. } = self.layout.rings[twin];
                Place::Current(add_ring(&mut self.layout.rings, bytes, image, device, site))
            }
        };
        let cells = dataflow.loops()[position].cells.iter().map(&mut place_of).collect();
        let private = tasks.iter().map(|task| self.private_places(&task.private, device)).collect();
        let run = LoopRun { position, cells, private, clears: Vec::new() };
        self.layout.actors[actor].operations.push(Operation::Loop(run));
    }

    fn private_places(&mut self, private: &[PrivateMemory], device: DeviceId) -> Vec<Place> {
        (0..private.len()).map(|at| Place::Current(self.private_ring(private, at, device))).collect()
    }

    fn read_for_a_task(&mut self, actor: usize, buffer: BufferId, device: DeviceId) -> Place {
        let site = self.contexts[device];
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
        self.layout.rings[ring].writers.push(actor);
        self.arrivals.insert((buffer, site), actor);
        ring
    }

    /// The buffer's ring at a site, which `device` is about to use. In a context, versions share their root's.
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

    fn private_ring(&mut self, private: &[PrivateMemory], position: usize, device: DeviceId) -> usize {
        let PrivateMemory { bytes, image, .. } = private[position];
        let mut new_ring = || add_ring(&mut self.layout.rings, bytes, image, device, self.contexts[device]);
        match pool_slot(private, position) {
            Some(slot) => *self.pools.entry((device, slot)).or_insert_with(new_ring),
            None => new_ring(),
        }
    }

    /// An actor does its own operations in order, and so never waits for itself.
    fn wait(&mut self, actor: usize, other: usize, lag: u64) {
        if actor != other {
            self.layout.actors[actor].waits.push(Wait { actor: other, lag });
        }
    }

    fn add_actor(&mut self, stage: Option<usize>) -> usize {
        self.layout.actors.push(Actor { stage, ..Actor::default() });
        self.layout.actors.len() - 1
    }
}

fn add_ring(rings: &mut Vec<Ring>, bytes: u64, image: Option<Image>, device: DeviceId, site: Site) -> usize {
    let is_on_host = site == Site::Host;
    let used_on = if is_on_host { Vec::new() } else { vec![device] };
    rings.push(Ring { bytes, image, depth: 1, device, is_on_host, used_on, users: Vec::new(), writers: Vec::new() });
    rings.len() - 1
}

fn contexts(devices: &[Device]) -> PerDevice<Site> {
    let first_in = |context: &str| devices.iter().take_while(|other| other.context != context).count();
    devices.iter().map(|device| Site::Context(DeviceId(first_in(&device.context)))).collect()
}

fn ports_of<'a>(dataflow: &'a Dataflow, stage: &'a LayoutStage) -> impl Iterator<Item = &'a Port> {
    stage.tasks.iter().flat_map(|task| dataflow.ports(task.id))
}

fn devices_that_read(dataflow: &Dataflow, stages: &[LayoutStage]) -> PerBuffer<Vec<DeviceId>> {
    let mut read_on: PerBuffer<Vec<DeviceId>> = filled(Vec::new(), dataflow.buffer_ids().count());
    for stage in stages {
        for buffer in ports_of(dataflow, stage).filter_map(|port| port.from) {
            read_on[buffer].push(stage.device);
        }
    }
    read_on
}

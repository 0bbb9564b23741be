//! From stages to threads and buffers, without touching a device.
//!
//! An *actor* is a thread that does the same operations for every frame. A *ring* is a few copies of a buffer, on a
//! device or on the host, of which frame f uses number f mod depth. An actor may start frame f once those that it
//! reads from have finished f, and those that read what it overwrites have finished f - depth. Reading goes only
//! from earlier actors to later ones, so the earliest unfinished frame can always move, and nothing deadlocks.

use cutset_model::model::{BufferId, TaskId};
use cutset_model::plan::Flow;
use rustc_hash::FxHashMap;

use crate::job::Job;

#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// The first is the host, which pushes frames. The last is the host again, which takes them.
    pub actors: Vec<Actor>,
    pub rings: Vec<Ring>,
    /// The host's rings of the job's inputs, and of its outputs.
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// Constants and states, with the place of their first value.
    pub preloads: Vec<(BufferId, Place)>,
}

#[derive(Debug, Default)]
pub(crate) struct Actor {
    /// `None` for the host.
    pub stage: Option<usize>,
    pub operations: Vec<Operation>,
    /// It may start frame f once each of these actors has finished frame f - lag.
    pub waits: Vec<(usize, u64)>,
}

#[derive(Debug)]
pub(crate) enum Operation {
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
    /// For an update in place of a buffer that is still needed.
    Duplicate {
        task: TaskId,
        from: Place,
        to: usize,
    },
    /// With the stage and the position in it.
    Run {
        task: TaskId,
        launch: (usize, usize),
        ports: Vec<Place>,
    },
}

/// A state is the ring of the buffer that it follows, one frame back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    pub ring: usize,
    pub is_previous: bool,
}

#[derive(Debug)]
pub(crate) struct Ring {
    pub bytes: usize,
    pub depth: usize,
    /// The device that holds it. For a ring on the host, the one whose driver pins it.
    pub device: usize,
    pub is_on_host: bool,
    /// The actors that use it, and whether they read the previous frame.
    users: Vec<(usize, bool)>,
    first_writer: Option<usize>,
}

impl Layout {
    /// The rings of the inputs get at least `input_depth` copies.
    pub fn new(job: &Job, input_depth: usize) -> Self {
        let mut device_of = vec![0; job.tasks.len()];
        job.stages.iter().for_each(|stage| stage.tasks.iter().for_each(|(task, _)| device_of[task.0] = stage.device));
        let (layout, ring_of, arrivals, roots) = (
            Self::default(),
            FxHashMap::default(),
            FxHashMap::default(),
            (0..job.buffers.len()).map(BufferId).collect(),
        );
        let mut planner = Planner { job, layout, device_of, ring_of, arrivals, roots, state_readers: Vec::new() };
        planner.plan();
        let mut layout = planner.layout;
        layout.size_rings(job.flow, input_depth);
        layout
    }

    pub fn sink(&self) -> usize {
        self.actors.len() - 1
    }

    /// How many frames can be pushed before one must be taken.
    pub fn capacity(&self) -> u64 {
        let mut reach = vec![u64::MAX; self.actors.len()];
        reach[self.sink()] = 0;
        loop {
            let before = reach.clone();
            for (at, actor) in self.actors.iter().enumerate().rev() {
                reach[at] =
                    actor.waits.iter().map(|(other, lag)| reach[*other].saturating_add(*lag)).fold(reach[at], u64::min);
            }
            if reach == before {
                return reach[0];
            }
        }
    }

    /// A ring must cover the frames between its first user and its last, or the pipeline would stall.
    fn size_rings(&mut self, flow: Flow, input_depth: usize) {
        let mut levels = vec![0; self.actors.len()];
        for (at, actor) in self.actors.iter().enumerate() {
            levels[at] = actor
                .waits
                .iter()
                .filter(|(_, lag)| *lag == 0)
                .map(|(earlier, _)| levels[*earlier] + 1)
                .max()
                .unwrap_or(0);
        }
        let is_pipelined = flow.is_pipelined();
        for (at, ring) in self.rings.iter_mut().enumerate() {
            let Some(writer) = ring.first_writer else { continue };
            let span = |(user, is_previous): &(usize, bool)| {
                usize::from(*is_previous)
                    + if is_pipelined { levels[*user].max(levels[writer]) - levels[writer] } else { 0 }
            };
            // One more on the host absorbs a stage's jitter.
            ring.depth =
                1 + ring.users.iter().map(span).max().unwrap_or(0) + usize::from(ring.is_on_host && is_pipelined);
            ring.depth = ring.depth.max(if self.inputs.contains(&at) { input_depth } else { 0 });
            let others = ring.users.iter().filter(|(user, _)| *user != writer);
            self.actors[writer]
                .waits
                .extend(others.map(|(user, is_previous)| (*user, (ring.depth - usize::from(*is_previous)) as u64)));
        }
        // The host sets the pace, also of a stage that reads none of its inputs.
        let sink = self.sink();
        self.actors[0].waits.push((sink, if is_pipelined { (2 * sink + input_depth) as u64 } else { 1 }));
        self.actors[1..].iter_mut().for_each(|actor| actor.waits.push((0, 0)));
        for actor in &mut self.actors {
            actor.waits.sort_unstable();
            actor.waits.dedup_by_key(|(other, _)| *other);
        }
    }
}

/// A context, by its first device. `None` is the host.
type Site = Option<usize>;

struct Planner<'a> {
    job: &'a Job,
    layout: Layout,
    device_of: Vec<usize>,
    ring_of: FxHashMap<(BufferId, Site), usize>,
    /// The actor after which a buffer is at a site.
    arrivals: FxHashMap<(BufferId, Site), usize>,
    /// For each buffer, the first of the versions that overwrite one another in place.
    roots: Vec<BufferId>,
    state_readers: Vec<(usize, BufferId, Site)>,
}

impl Planner<'_> {
    fn plan(&mut self) {
        let (job, source) = (self.job, self.add_actor(None));
        let mut read_at = vec![Vec::new(); job.buffers.len()];
        for (task, _) in job.stages.iter().flat_map(|stage| &stage.tasks) {
            for (from, to) in &job.tasks[task.0].ports {
                from.iter().for_each(|from| read_at[from.0].push(self.device_of[task.0]));
                if let Some((from, to)) = from.zip(*to).filter(|(from, _)| job.buffers[from.0].is_expendable) {
                    self.roots[to.0] = self.roots[from.0];
                }
            }
        }
        self.layout.inputs = job.inputs().map(|input| self.write(source, input, None, read_at[input.0][0])).collect();

        let mut last_on = vec![None; job.devices.len()];
        for (at, stage) in job.stages.iter().enumerate() {
            let (device, site) = (stage.device, self.site(stage.device));
            let is_split = job.flow.copies_beside_kernels();
            let ports = || stage.tasks.iter().flat_map(|(task, _)| &job.tasks[task.0].ports);
            let (mut actor, first) = (None, self.layout.actors.len());

            for buffer in ports().filter_map(|(from, _)| *from) {
                if self.arrivals.contains_key(&(buffer, None)) && !self.arrivals.contains_key(&(buffer, site)) {
                    let uploader = *actor.get_or_insert_with(|| self.add_actor(Some(at)));
                    let (from, to) =
                        (self.read(uploader, buffer, None, device).ring, self.write(uploader, buffer, site, device));
                    self.layout.actors[uploader].operations.push(Operation::Upload { buffer, from, to });
                }
            }

            let runner = actor.filter(|_| !is_split).unwrap_or_else(|| self.add_actor(Some(at)));
            stage
                .tasks
                .iter()
                .enumerate()
                .for_each(|(position, (task, _))| self.run(runner, *task, (at, position), device));
            match job.flow {
                Flow::Sequential => self.layout.actors[first].waits.push((first - 1, 0)),
                Flow::Scheduled => {
                    self.layout.actors[runner].waits.extend(last_on[device].replace(runner).map(|last| (last, 0)))
                }
                Flow::Pipelined | Flow::Overlapped => {}
            }

            actor = (!is_split).then_some(runner);
            for buffer in ports().filter_map(|(_, to)| *to) {
                if job.buffers[buffer.0].is_output || read_at[buffer.0].iter().any(|reader| self.site(*reader) != site)
                {
                    let downloader = *actor.get_or_insert_with(|| self.add_actor(Some(at)));
                    let (from, to) = (
                        self.read(downloader, buffer, site, device).ring,
                        self.write(downloader, buffer, None, device),
                    );
                    self.layout.actors[downloader].operations.push(Operation::Download { buffer, from, to });
                }
            }
        }

        let sink = self.add_actor(None);
        self.layout.outputs = job.outputs().map(|output| self.read(sink, output, None, 0).ring).collect();
        // A frame is done only when every actor is, also one whose results nobody reads.
        self.layout.actors[sink].waits.extend((0..sink).map(|actor| (actor, 0)));
        for (reader, followed, site) in std::mem::take(&mut self.state_readers) {
            let writer = self.arrivals[&(followed, site)];
            self.layout.actors[reader].waits.extend((writer != reader).then_some((writer, 1)));
        }
    }

    fn run(&mut self, actor: usize, task: TaskId, launch: (usize, usize), device: usize) {
        let (site, mut ports) = (self.site(device), Vec::new());
        for (from, to) in &self.job.tasks[task.0].ports {
            let read = from.map(|from| self.read(actor, from, site, device));
            let written = to.map(|to| Place { ring: self.write(actor, to, site, device), is_previous: false });
            if let Some((from, to)) = read.zip(written).filter(|(from, to)| from.ring != to.ring || from.is_previous) {
                self.layout.actors[actor].operations.push(Operation::Duplicate { task, from, to: to.ring });
            }
            ports.extend(written.or(read));
        }
        self.layout.actors[actor].operations.push(Operation::Run { task, launch, ports });
    }

    fn read(&mut self, actor: usize, buffer: BufferId, site: Site, device: usize) -> Place {
        let followed = self.job.buffers[buffer.0].previous;
        let place =
            Place { ring: self.ring(followed.unwrap_or(buffer), site, device), is_previous: followed.is_some() };
        self.layout.rings[place.ring].users.push((actor, place.is_previous));
        self.state_readers.extend(followed.map(|followed| (actor, followed, site)));
        match self.arrivals.get(&(buffer, site)) {
            Some(&writer) => self.layout.actors[actor].waits.extend((writer != actor).then_some((writer, 0))),
            None => self.layout.preloads.push((buffer, place)),
        }
        place
    }

    fn write(&mut self, actor: usize, buffer: BufferId, site: Site, device: usize) -> usize {
        let at = self.ring(buffer, site, device);
        let ring = &mut self.layout.rings[at];
        ring.users.push((actor, false));
        ring.first_writer.get_or_insert(actor);
        self.arrivals.insert((buffer, site), actor);
        at
    }

    fn ring(&mut self, buffer: BufferId, site: Site, device: usize) -> usize {
        let (rings, bytes) = (&mut self.layout.rings, self.job.buffers[buffer.0].bytes());
        let key = (if site.is_some() { self.roots[buffer.0] } else { buffer }, site);
        let at = *self.ring_of.entry(key).or_insert(rings.len());
        if at == rings.len() {
            rings.push(Ring {
                bytes,
                depth: 1,
                device,
                is_on_host: site.is_none(),
                users: Vec::new(),
                first_writer: None,
            });
        }
        // Pinning helps only the driver that did it, and a CPU has no use for it.
        if site.is_none() && self.job.devices[rings[at].device].is_cpu() {
            rings[at].device = device;
        }
        at
    }

    fn site(&self, device: usize) -> Site {
        self.job.devices.iter().position(|other| other.context == self.job.devices[device].context)
    }

    fn add_actor(&mut self, stage: Option<usize>) -> usize {
        self.layout.actors.push(Actor { stage, ..Actor::default() });
        self.layout.actors.len() - 1
    }
}

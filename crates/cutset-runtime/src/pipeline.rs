//! A running pipeline: one thread for each actor of a [`Layout`].

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use cutset_device::opencl::{self, Built, Command, Handle, Memory, Pinned, Queue, Runnable};
use cutset_model::launch::Program;
use cutset_model::model::TaskId;
use cutset_model::units::{Nanos, format_time};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::job::{Flow, Job};
use crate::layout::{Layout, Operation, Place};
use crate::progress::Progress;

/// How often a wait looks for a task that hangs.
const WATCH: Duration = Duration::from_millis(100);

/// Frames come out in the order in which they went in. One thread may push while another takes.
pub struct Pipeline {
    shared: Arc<Shared>,
    /// For one command of the first frame, when a driver may still compile, and for one of any other.
    deadlines: [Duration; 2],
}

struct Shared {
    job: Job,
    layout: Layout,
    progress: Progress,
    /// By ring. The waits keep a writer and a reader apart, so these locks are never contended.
    on_host: Vec<Vec<RwLock<Pinned>>>,
    on_device: Vec<Vec<Memory>>,
    /// Stages on one device take turns, as the cost model assumes.
    turns: Vec<Mutex<()>>,
    /// For each actor: the task and the frame that it waits for, and since when.
    running: Vec<Mutex<Option<(TaskId, u64, Instant)>>>,
    /// For each device, how long its stages have held it.
    busy: Vec<AtomicU64>,
}

/// What one actor's thread owns.
struct Station {
    actor: usize,
    device: usize,
    queue: Queue,
    /// For each of its `Run` operations.
    tasks: Vec<(Runnable, Vec<Memory>)>,
    commands: Vec<Command>,
    /// The task that each command belongs to.
    owners: Vec<TaskId>,
}

impl Pipeline {
    /// Each input gets at least `input_depth` buffers, which [`Pipeline::push`] hands out in turn.
    pub fn start(job: Job, input_depth: usize, deadlines: [Duration; 2]) -> Result<Self, Error> {
        let (layout, handles) = (Layout::new(&job, input_depth), opencl::open(&job.devices).map_err(machine)?);
        let queues = handles.iter().map(Handle::queue).collect::<Result<Vec<_>, _>>().map_err(machine)?;
        let (mut on_host, mut on_device) = (Vec::new(), Vec::new());
        for ring in &layout.rings {
            let (queue, [host_copies, device_copies]) =
                (&queues[ring.device], if ring.is_on_host { [ring.depth, 0] } else { [0, ring.depth] });
            on_host.push(
                (0..host_copies)
                    .map(|_| queue.handle().pin(ring.bytes).map(RwLock::new))
                    .collect::<Result<_, _>>()
                    .map_err(machine)?,
            );
            on_device.push(
                (0..device_copies)
                    .map(|_| zeroed(queue, ring.bytes))
                    .collect::<Result<Vec<_>, _>>()
                    .map_err(machine)?,
            );
        }
        let (turns, busy) = job.devices.iter().map(|_| Default::default()).unzip();
        let (progress, running) = (Progress::new(&layout), layout.actors.iter().map(|_| Mutex::default()).collect());
        let shared = Arc::new(Shared { job, layout, progress, on_host, on_device, turns, running, busy });
        for (buffer, place) in &shared.layout.preloads {
            let queue = &queues[shared.layout.rings[place.ring].device];
            queue.write(shared.memory(*place, 0), 0, &shared.job.buffers[buffer.0].generate(0)?).map_err(machine)?;
        }

        let (pipeline, mut programs) = (Self { shared: shared.clone(), deadlines }, FxHashMap::default());
        for (actor, device) in
            shared.layout.actors.iter().enumerate().filter_map(|(at, actor)| Some((at, actor.device?)))
        {
            let (mut station, shared) =
                (Station::new(&shared, actor, device, &handles[device], &mut programs)?, shared.clone());
            let work = move || shared.progress.end(station.work(&shared));
            std::thread::Builder::new()
                .spawn(work)
                .map_err(|error| Error::Machine(format!("cannot start a stage's thread: {error}")))?;
        }
        Ok(pipeline)
    }

    /// Waits for room, and has `fill` write each input of the next frame, by its number.
    pub fn push(&self, mut fill: impl FnMut(usize, &mut [u8])) -> Result<(), Error> {
        let frame = self.wait(0)?;
        for (input, ring) in self.shared.layout.inputs.iter().enumerate() {
            fill(input, &mut self.shared.staging(*ring, frame).write().unwrap_or_else(PoisonError::into_inner));
        }
        self.shared.progress.finish_frame(0);
        Ok(())
    }

    /// Waits for the next frame, and shows `read` each of its outputs, by its number.
    pub fn take(&self, mut read: impl FnMut(usize, &[u8])) -> Result<(), Error> {
        let frame = self.wait(self.shared.layout.sink())?;
        for (output, ring) in self.shared.layout.outputs.iter().enumerate() {
            read(output, &self.shared.staging(*ring, frame).read().unwrap_or_else(PoisonError::into_inner));
        }
        self.shared.progress.finish_frame(self.shared.layout.sink());
        Ok(())
    }

    /// For each of the job's devices, how long it has been at work.
    pub fn busy_times(&self) -> Vec<Nanos> {
        self.shared.busy.iter().map(|busy| busy.load(Ordering::Relaxed)).collect()
    }

    /// Makes every wait, now and later, fail with `reason`.
    pub fn abandon(&self, reason: Error) {
        self.shared.progress.end(reason);
    }

    fn wait(&self, actor: usize) -> Result<u64, Error> {
        loop {
            if let Some(frame) = self.shared.progress.wait(actor, WATCH)? {
                return Ok(frame);
            }
            for (task, frame, since) in
                self.shared.running.iter().filter_map(|running| *running.lock().unwrap_or_else(PoisonError::into_inner))
            {
                let deadline = self.deadlines[usize::from(frame > 0)];
                if since.elapsed() > deadline {
                    self.abandon(self.shared.failure(
                        task,
                        frame,
                        &format!("it ran for more than {}", format_time(deadline.as_nanos() as Nanos)),
                    ));
                }
            }
        }
    }
}

/// The threads end by themselves, unless a kernel hangs.
impl Drop for Pipeline {
    fn drop(&mut self) {
        self.abandon(Error::Interrupted);
    }
}

impl Shared {
    fn memory(&self, place: Place, frame: u64) -> &Memory {
        let ring = &self.on_device[place.ring];
        &ring[(frame as usize + if place.is_previous { ring.len() - 1 } else { 0 }) % ring.len()]
    }

    fn staging(&self, ring: usize, frame: u64) -> &RwLock<Pinned> {
        &self.on_host[ring][frame as usize % self.on_host[ring].len()]
    }

    fn failure(&self, task: TaskId, frame: u64, cause: &dyn std::fmt::Display) -> Error {
        Error::Failed(format!("task `{}` failed in frame {frame}: {cause}", self.job.tasks[task.0].name))
    }
}

impl Station {
    fn new<'a>(
        shared: &'a Shared,
        actor: usize,
        device: usize,
        handle: &Handle,
        programs: &mut FxHashMap<(usize, &'a Program), Built>,
    ) -> Result<Self, Error> {
        let (queue, mut tasks) = (handle.queue().map_err(machine)?, Vec::new());
        for operation in &shared.layout.actors[actor].operations {
            let Operation::Run { task, launch: (stage, position), .. } = operation else { continue };
            let launch = &shared.job.stages[*stage].tasks[*position].1;
            let failed =
                |cause| Error::Failed(format!("task `{}` does not build: {cause}", shared.job.tasks[task.0].name));
            let built = match programs.entry((device, &launch.program)) {
                std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
                std::collections::hash_map::Entry::Vacant(new) => {
                    new.insert(handle.build(&launch.program).map_err(failed)?)
                }
            };
            let private = launch
                .private
                .iter()
                .map(|buffer| zeroed(&queue, buffer.bytes as usize))
                .collect::<Result<_, _>>()
                .map_err(machine)?;
            tasks.push((built.prepare(handle, launch.clone()).map_err(failed)?, private));
        }
        Ok(Self { actor, device, queue, tasks, commands: Vec::new(), owners: Vec::new() })
    }

    /// Works until the pipeline ends, and says why it did.
    fn work(&mut self, shared: &Shared) -> Error {
        let holds_the_device = !self.tasks.is_empty() || !matches!(shared.job.flow, Flow::Overlapped | Flow::Scheduled);
        loop {
            let frame = match shared.progress.wait(self.actor, Duration::from_secs(3600)) {
                Ok(Some(frame)) => frame,
                Ok(None) => continue,
                Err(ending) => return ending,
            };
            let (turn, start) = (holds_the_device.then(|| shared.turns[self.device].lock()), Instant::now());
            if let Err(failure) = self.do_frame(shared, frame) {
                return failure;
            }
            shared.busy[self.device]
                .fetch_add(if holds_the_device { start.elapsed().as_nanos() as Nanos } else { 0 }, Ordering::Relaxed);
            drop(turn);
            shared.progress.finish_frame(self.actor);
        }
    }

    fn do_frame(&mut self, shared: &Shared, frame: u64) -> Result<(), Error> {
        let (current, name) =
            (|ring| shared.memory(Place { ring, is_previous: false }, frame), &shared.job.devices[self.device].name);
        let copy_failed = |cause| Error::Failed(format!("a copy on `{name}` failed in frame {frame}: {cause}"));
        let mut next_task = 0;
        for operation in &shared.layout.actors[self.actor].operations {
            match operation {
                Operation::Upload { from, to } => {
                    let staged = shared.staging(*from, frame).read().unwrap_or_else(PoisonError::into_inner);
                    self.queue.write(current(*to), 0, &staged).map_err(copy_failed)?;
                }
                Operation::Duplicate { from, to } => {
                    drop(self.queue.copy(shared.memory(*from, frame), current(*to)).map_err(copy_failed)?)
                }
                Operation::Run { task, ports, .. } => {
                    let (runnable, private) = &mut self.tasks[next_task];
                    let slot = |slot: usize| {
                        ports
                            .get(slot)
                            .map_or_else(|| &private[slot - ports.len()], |place| shared.memory(*place, frame))
                    };
                    runnable
                        .enqueue(&self.queue, slot, frame, &mut self.commands)
                        .map_err(|cause| shared.failure(*task, frame, &cause))?;
                    self.owners.resize(self.commands.len(), *task);
                    next_task += 1;
                }
                Operation::Download { from, to } => {
                    self.await_tasks(shared, frame)?;
                    let mut staged = shared.staging(*to, frame).write().unwrap_or_else(PoisonError::into_inner);
                    self.queue.read(current(*from), 0, &mut staged).map_err(copy_failed)?;
                }
            }
        }
        self.await_tasks(shared, frame)
    }

    /// All are in the queue before the first is waited for, so the device never waits for the host in between.
    fn await_tasks(&mut self, shared: &Shared, frame: u64) -> Result<(), Error> {
        let note = |running| *shared.running[self.actor].lock().unwrap_or_else(PoisonError::into_inner) = running;
        for (command, task) in self.commands.drain(..).zip(self.owners.drain(..)) {
            note(Some((task, frame, Instant::now())));
            command.wait().map_err(|cause| shared.failure(task, frame, &cause))?;
        }
        note(None);
        Ok(())
    }
}

/// So that what a kernel leaves unwritten is the same on every device.
fn zeroed(queue: &Queue, bytes: usize) -> Result<Memory, opencl::Error> {
    let memory = queue.handle().allocate(bytes)?;
    queue.fill(&memory, &[0])?.wait().map(|()| memory)
}

fn machine(error: opencl::Error) -> Error {
    Error::Machine(error.to_string())
}

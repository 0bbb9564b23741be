use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use cutset_model::device::Device;
use cutset_model::units::Nanos;
use cutset_plan::launch::{Launch, Program};

use super::energy::Meter;
use super::fenced::Fenced;
use super::fixture::{Doubt, Fixture, Inspection};
use super::{WorkerFailure, WorkerReply, WorkerRequest, calibration};
use crate::lock::{DeviceLocks, Use};
use crate::opencl::{self, Built, DeviceError, Queue, Runnable};
use crate::process::{Blobs, Parent};

const KEPT_PROGRAMS: usize = 32;
/// NaN in every float type.
const SCRATCH_POISON: u8 = 0xff;
/// A launch's deadline is late by at most this.
const HEARTBEAT: Duration = Duration::from_millis(20);
/// To measure energy, runs are queued in batches of about this length, so that the device is hardly ever idle.
const BATCH_TIME: Nanos = 20_000_000;
const MAX_BATCH_COMMANDS: u64 = 2000;

/// Answers the parent until it goes away.
pub fn serve() -> std::io::Result<()> {
    let parent = Parent::<WorkerRequest>::attach()?;
    let mut bench = None;
    loop {
        let (request, blobs) = parent.next();
        let answer = match (request, &mut bench) {
            (WorkerRequest::Discover, _) => {
                opencl::discover().map(|found| (WorkerReply::Devices(found), Vec::new())).map_err(WorkerFailure::from)
            }
            (WorkerRequest::Open(device), _) => Bench::open(*device).map(|opened| {
                bench = Some(opened);
                (WorkerReply::Done, Vec::new())
            }),
            (request, Some(bench)) => bench.answer_in_turn(request, blobs, &parent),
            (_, None) => Err(DeviceError::Driver("no device is open".into()).into()),
        };
        let (reply, blobs) = answer.unwrap_or_else(|failure| (WorkerReply::Failed(failure), Vec::new()));
        parent.reply(&reply, &blobs.iter().map(Vec::as_slice).collect::<Vec<_>>());
    }
}

struct Bench {
    queue: Queue,
    is_cpu: bool,
    lock: Rc<DeviceLocks>,
    fixture: Fixture,
    /// The latest last.
    programs: VecDeque<(Program, Rc<Built>)>,
    shelves: BTreeMap<usize, Candidate>,
    meter: Option<Meter>,
}

struct Candidate {
    runnable: Runnable,
    private: Vec<Fenced>,
    has_run: bool,
}

impl Bench {
    fn open(device: Device) -> Result<Self, WorkerFailure> {
        let devices = [device];
        Ok(Self {
            queue: opencl::open(&devices)?[0].queue()?,
            is_cpu: devices[0].is_cpu(),
            lock: Rc::new(DeviceLocks::of(&devices)),
            fixture: Fixture::default(),
            programs: VecDeque::new(),
            shelves: BTreeMap::new(),
            meter: None,
        })
    }

    fn answer_in_turn(
        &mut self,
        request: WorkerRequest,
        blobs: Blobs,
        parent: &Parent<WorkerRequest>,
    ) -> Result<(WorkerReply, Blobs), WorkerFailure> {
        let usage = match request {
            // A build takes the host's cores, and nothing of another device.
            WorkerRequest::Compile(_) | WorkerRequest::Load { .. } if !self.is_cpu => {
                return self.answer(request, blobs, parent);
            }
            WorkerRequest::Time { .. }
            | WorkerRequest::Energy { .. }
            | WorkerRequest::TimeCopies { .. }
            | WorkerRequest::TimeDuplicate { .. }
            | WorkerRequest::TimeOverhead => Use::Exclusive,
            _ => Use::Shared,
        };
        let lock = self.lock.clone();
        let has_spoken = std::cell::Cell::new(false);
        let _turn = lock.take(usage, &|notice| {
            has_spoken.set(true);
            parent.reply(&WorkerReply::Notice(notice), &[]);
        });
        if has_spoken.get() {
            parent.reply(&WorkerReply::Preparing, &[]);
        }
        self.answer(request, blobs, parent)
    }

    fn answer(
        &mut self,
        request: WorkerRequest,
        blobs: Blobs,
        parent: &Parent<WorkerRequest>,
    ) -> Result<(WorkerReply, Blobs), WorkerFailure> {
        let reply = match request {
            WorkerRequest::Discover | WorkerRequest::Open(_) => unreachable!("these need no bench"),
            WorkerRequest::Supply(sets) => {
                // The old buffers go first, since the device may not hold both.
                (self.shelves, self.fixture) = Default::default();
                self.fixture = Fixture::new(&self.queue, sets, blobs)?;
                WorkerReply::Done
            }
            WorkerRequest::Compile(launch) => {
                let (built, runnable) = self.build(launch, None)?;
                return Ok((
                    WorkerReply::Built { log: built.log.clone(), local_memory: runnable.local_memory },
                    vec![built.binary()?],
                ));
            }
            WorkerRequest::Load { candidate, launch } => {
                self.shelves.remove(&candidate);
                let (built, runnable) = self.build(launch, blobs.first())?;
                let private = runnable
                    .launch
                    .private
                    .iter()
                    .zip(1000..)
                    .map(|(buffer, seed)| Fenced::new(&self.queue, &buffer.name, buffer.bytes as usize, seed));
                let (private, local_memory) = (private.collect::<Result<_, _>>()?, runnable.local_memory);
                self.shelves.insert(candidate, Candidate { runnable, private, has_run: false });
                WorkerReply::Built { log: built.log.clone(), local_memory }
            }
            WorkerRequest::Verify { candidate } => {
                let mut error = 0.0f64;
                for set in 0..self.fixture.sets() {
                    error = error.max(self.verify(candidate, set, parent)?);
                }
                WorkerReply::Verified { error }
            }
            WorkerRequest::Produce { candidate, poison } => {
                let mut outputs = Vec::new();
                for set in 0..self.fixture.sets() {
                    self.run_on_fresh_buffers(candidate, set, Some(poison), parent)?;
                    outputs.extend(self.fixture.outputs(&self.queue, set)?);
                }
                return Ok((WorkerReply::Done, outputs));
            }
            WorkerRequest::Time { candidate, repeats } => {
                WorkerReply::Times((0..repeats).map(|_| self.sample(candidate, parent)).collect::<Result<_, _>>()?)
            }
            WorkerRequest::Energy { candidate } => {
                let [joules, standard_error] = self.energy(candidate, parent)?;
                WorkerReply::Energy { joules, standard_error }
            }
            WorkerRequest::TimeCopies { bytes } => {
                let [upload, download] = calibration::copies(&self.queue, bytes as usize)?;
                WorkerReply::CopyTimes { upload, download }
            }
            WorkerRequest::TimeDuplicate { bytes } => {
                WorkerReply::Times(vec![calibration::duplicate(&self.queue, bytes as usize)?])
            }
            WorkerRequest::TimeOverhead => WorkerReply::Times(vec![calibration::launch_overhead(&self.queue)?]),
        };
        Ok((reply, Vec::new()))
    }

    fn build(&mut self, launch: Launch, binary: Option<&Vec<u8>>) -> Result<(Rc<Built>, Runnable), DeviceError> {
        let handle = self.queue.handle();
        let known = self
            .programs
            .iter()
            .position(|(program, _)| *program == launch.program)
            .and_then(|at| self.programs.remove(at));
        // Some drivers cannot load their own binaries.
        let loaded = || binary.and_then(|binary| handle.load(&launch.program, binary).ok());
        let built = match known {
            Some((_, built)) => built,
            None => Rc::new(loaded().map_or_else(|| handle.build(&launch.program), Ok)?),
        };
        self.programs.push_back((launch.program.clone(), built.clone()));
        if self.programs.len() > KEPT_PROGRAMS {
            self.programs.pop_front();
        }
        built.prepare(handle, launch).map(|runnable| (built, runnable))
    }

    /// The largest difference from the expected outputs.
    fn verify(&mut self, candidate: usize, set: usize, parent: &Parent<WorkerRequest>) -> Result<f64, WorkerFailure> {
        self.run_on_fresh_buffers(candidate, set, None, parent)?;
        let Inspection { mut error, mut doubts } = self.fixture.inspect(&self.queue, set)?;
        if !doubts.is_empty() {
            let observed = self.observe_noise(candidate, set, &mut doubts, parent);
            self.fixture.restore_inputs(&self.queue, set)?;
            observed?;
        }
        for doubt in &doubts {
            error = error.max(self.fixture.resolve(set, doubt)?);
        }
        Ok(error)
    }

    /// A right candidate is as sensitive to its inputs as the reference is, and one that writes zeros shows no noise.
    fn observe_noise(
        &mut self,
        candidate: usize,
        set: usize,
        doubts: &mut [Doubt],
        parent: &Parent<WorkerRequest>,
    ) -> Result<(), WorkerFailure> {
        for nudge in self.fixture.nudges(set) {
            self.fixture.reset(&self.queue, set, None)?;
            self.fixture.nudge_inputs(&self.queue, set, nudge)?;
            self.run_between_fences(candidate, set, SCRATCH_POISON, parent)?;
            for doubt in doubts.iter_mut() {
                self.fixture.observe(&self.queue, set, nudge, doubt)?;
            }
        }
        Ok(())
    }

    fn run_on_fresh_buffers(
        &mut self,
        candidate: usize,
        set: usize,
        poison: Option<u8>,
        parent: &Parent<WorkerRequest>,
    ) -> Result<(), WorkerFailure> {
        self.fixture.reset(&self.queue, set, poison)?;
        self.run_between_fences(candidate, set, poison.unwrap_or(SCRATCH_POISON), parent)?;
        self.fixture.check_inputs(&self.queue, set)
    }

    fn run_between_fences(
        &mut self,
        candidate: usize,
        set: usize,
        scratch_poison: u8,
        parent: &Parent<WorkerRequest>,
    ) -> Result<(), WorkerFailure> {
        for buffer in &self.shelves[&candidate].private {
            self.queue.fill(&buffer.inner, &[scratch_poison])?;
        }
        self.execute(candidate, set, 1, parent)?;
        let mut buffers = self.shelves[&candidate].private.iter().chain(self.fixture.buffers(set));
        buffers.try_for_each(|buffer| buffer.check_fences(&self.queue))
    }

    fn sample(&mut self, candidate: usize, parent: &Parent<WorkerRequest>) -> Result<Nanos, DeviceError> {
        let (sets, mut total) = (self.fixture.sets(), 0);
        for set in 0..sets {
            self.fixture.restore_in_place(&self.queue, set)?;
            total += self.execute(candidate, set, 1, parent)?;
        }
        Ok(total / sets as u64)
    }

    fn energy(&mut self, candidate: usize, parent: &Parent<WorkerRequest>) -> Result<[f64; 2], WorkerFailure> {
        let unknown = || WorkerFailure::NoMeter("its driver does not say which card it is".into());
        let meter = self.meter.take().map_or_else(|| Meter::of(self.queue.handle().uuid().ok_or_else(unknown)?), Ok)?;
        let (once, commands) =
            (self.sample(candidate, parent)?.max(1), self.shelves[&candidate].runnable.launch.commands());
        let repeats = (BATCH_TIME / once).min(MAX_BATCH_COMMANDS / commands).max(1);
        let joules = meter.measure(|| {
            for set in 0..self.fixture.sets() {
                self.fixture.restore_in_place(&self.queue, set)?;
                self.execute(candidate, set, repeats, parent)?;
            }
            Ok(repeats * self.fixture.sets() as u64)
        });
        self.meter = Some(meter);
        joules
    }

    /// The sum of the commands' times. It keeps the parent told of which deadline applies.
    fn execute(
        &mut self,
        candidate: usize,
        set: usize,
        repeats: u64,
        parent: &Parent<WorkerRequest>,
    ) -> Result<Nanos, DeviceError> {
        let Candidate { runnable, private, has_run } =
            self.shelves.get_mut(&candidate).expect("the parent loads before it runs");
        let slots: Vec<_> = self.fixture.buffers(set).chain(private.iter()).map(|buffer| &buffer.inner).collect();
        // PoCL compiles each step at its first launch, after it is enqueued and before it runs.
        let cold = if *has_run { 0 } else { runnable.launch.fills.len() + runnable.launch.steps.len() };
        *has_run = true;
        // Speaking up while a kernel runs would take a core from it.
        parent.reply(if cold == 0 { &WorkerReply::Running } else { &WorkerReply::Preparing }, &[]);
        let (mut commands, mut spoke) = (Vec::new(), Instant::now());
        for repeat in 0..repeats {
            if repeat > 0 {
                self.fixture.restore_in_place(&self.queue, set)?;
            }
            runnable.enqueue(&self.queue, |slot| slots[slot], set as u64, |command| commands.push(command))?;
        }
        self.queue.flush()?;
        for (at, command) in commands.iter().enumerate() {
            if at < cold {
                parent.reply(&WorkerReply::Preparing, &[]);
                while !command.has_started()? {
                    std::thread::sleep((spoke.elapsed() / 16).min(HEARTBEAT));
                }
            }
            if at < cold || spoke.elapsed() > HEARTBEAT {
                parent.reply(&WorkerReply::Running, &[]);
                spoke = Instant::now();
            }
            command.wait()?;
        }
        parent.reply(&WorkerReply::Preparing, &[]);
        commands.iter().map(opencl::Command::duration).sum()
    }
}

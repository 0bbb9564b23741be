use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use cutset_model::device::Device;
use cutset_model::units::Nanos;
use cutset_plan::launch::{Launch, Program};

use super::energy::Meter;
use super::fenced::Fenced;
use super::fixture::{Doubt, Fixture, Inspection};
use super::{Failure, Reply, Request, calibration};
use crate::lock::{DeviceLocks, Use};
use crate::opencl::{self, Built, Error, Queue, Runnable};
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
    let parent = Parent::<Request>::attach()?;
    let mut bench = None;
    loop {
        let (request, blobs) = parent.next();
        let answer = match (request, &mut bench) {
            (Request::Discover, _) => {
                opencl::discover().map(|found| (Reply::Devices(found), Vec::new())).map_err(Failure::from)
            }
            (Request::Open(device), _) => Bench::open(*device).map(|opened| {
                bench = Some(opened);
                (Reply::Done, Vec::new())
            }),
            (request, Some(bench)) => bench.answer_in_turn(request, blobs, &parent),
            (_, None) => Err(Error::Driver("no device is open".into()).into()),
        };
        let (reply, blobs) = answer.unwrap_or_else(|failure| (Reply::Failed(failure), Vec::new()));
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
    fn open(device: Device) -> Result<Self, Failure> {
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
        request: Request,
        blobs: Blobs,
        parent: &Parent<Request>,
    ) -> Result<(Reply, Blobs), Failure> {
        let usage = match request {
            // A build takes the host's cores, and nothing of another device.
            Request::Compile(_) | Request::Load { .. } if !self.is_cpu => return self.answer(request, blobs, parent),
            Request::Time { .. }
            | Request::Energy { .. }
            | Request::TimeCopies { .. }
            | Request::TimeDuplicate { .. }
            | Request::TimeOverhead => Use::Exclusive,
            _ => Use::Shared,
        };
        let lock = self.lock.clone();
        let has_spoken = std::cell::Cell::new(false);
        let _turn = lock.take(usage, &|notice| {
            has_spoken.set(true);
            parent.reply(&Reply::Notice(notice), &[]);
        });
        if has_spoken.get() {
            parent.reply(&Reply::Preparing, &[]);
        }
        self.answer(request, blobs, parent)
    }

    fn answer(&mut self, request: Request, blobs: Blobs, parent: &Parent<Request>) -> Result<(Reply, Blobs), Failure> {
        let reply = match request {
            Request::Discover | Request::Open(_) => unreachable!("these need no bench"),
            Request::Supply(sets) => {
                // The old buffers go first, since the device may not hold both.
                (self.shelves, self.fixture) = Default::default();
                self.fixture = Fixture::new(&self.queue, sets, blobs)?;
                Reply::Done
            }
            Request::Compile(launch) => {
                let (built, runnable) = self.build(launch, None)?;
                return Ok((
                    Reply::Built { log: built.log.clone(), local_memory: runnable.local_memory },
                    vec![built.binary()?],
                ));
            }
            Request::Load { shelf, launch } => {
                self.shelves.remove(&shelf);
                let (built, runnable) = self.build(launch, blobs.first())?;
                let private = runnable
                    .launch
                    .private
                    .iter()
                    .zip(1000..)
                    .map(|(buffer, seed)| Fenced::new(&self.queue, &buffer.name, buffer.bytes as usize, seed));
                let (private, local_memory) = (private.collect::<Result<_, _>>()?, runnable.local_memory);
                self.shelves.insert(shelf, Candidate { runnable, private, has_run: false });
                Reply::Built { log: built.log.clone(), local_memory }
            }
            Request::Verify { shelf } => {
                let mut error = 0.0f64;
                for set in 0..self.fixture.sets() {
                    error = error.max(self.verify(shelf, set, parent)?);
                }
                Reply::Verified { error }
            }
            Request::Produce { shelf, poison } => {
                let mut outputs = Vec::new();
                for set in 0..self.fixture.sets() {
                    self.run_on_fresh_buffers(shelf, set, Some(poison), parent)?;
                    outputs.extend(self.fixture.outputs(&self.queue, set)?);
                }
                return Ok((Reply::Done, outputs));
            }
            Request::Time { shelf, repeats } => {
                Reply::Times((0..repeats).map(|_| self.sample(shelf, parent)).collect::<Result<_, _>>()?)
            }
            Request::Energy { shelf } => Reply::Joules(self.energy(shelf, parent)?),
            Request::TimeCopies { bytes } => Reply::Times(calibration::copies(&self.queue, bytes as usize)?.into()),
            Request::TimeDuplicate { bytes } => {
                Reply::Times(vec![calibration::duplicate(&self.queue, bytes as usize)?])
            }
            Request::TimeOverhead => Reply::Times(vec![calibration::launch_overhead(&self.queue)?]),
        };
        Ok((reply, Vec::new()))
    }

    fn build(&mut self, launch: Launch, binary: Option<&Vec<u8>>) -> Result<(Rc<Built>, Runnable), Error> {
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
    fn verify(&mut self, shelf: usize, set: usize, parent: &Parent<Request>) -> Result<f64, Failure> {
        self.run_on_fresh_buffers(shelf, set, None, parent)?;
        let Inspection { mut error, mut doubts } = self.fixture.inspect(&self.queue, set)?;
        if !doubts.is_empty() {
            let observed = self.observe_noise(shelf, set, &mut doubts, parent);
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
        shelf: usize,
        set: usize,
        doubts: &mut [Doubt],
        parent: &Parent<Request>,
    ) -> Result<(), Failure> {
        for nudge in self.fixture.nudges(set) {
            self.fixture.reset(&self.queue, set, None)?;
            self.fixture.nudge_inputs(&self.queue, set, nudge)?;
            self.run_between_fences(shelf, set, SCRATCH_POISON, parent)?;
            for doubt in doubts.iter_mut() {
                self.fixture.observe(&self.queue, set, nudge, doubt)?;
            }
        }
        Ok(())
    }

    fn run_on_fresh_buffers(
        &mut self,
        shelf: usize,
        set: usize,
        poison: Option<u8>,
        parent: &Parent<Request>,
    ) -> Result<(), Failure> {
        self.fixture.reset(&self.queue, set, poison)?;
        self.run_between_fences(shelf, set, poison.unwrap_or(SCRATCH_POISON), parent)?;
        self.fixture.check_inputs(&self.queue, set)
    }

    fn run_between_fences(
        &mut self,
        shelf: usize,
        set: usize,
        scratch_poison: u8,
        parent: &Parent<Request>,
    ) -> Result<(), Failure> {
        for buffer in &self.shelves[&shelf].private {
            self.queue.fill(&buffer.inner, &[scratch_poison])?;
        }
        self.execute(shelf, set, 1, parent)?;
        let mut buffers = self.shelves[&shelf].private.iter().chain(self.fixture.buffers(set));
        buffers.try_for_each(|buffer| buffer.check_fences(&self.queue))
    }

    fn sample(&mut self, shelf: usize, parent: &Parent<Request>) -> Result<Nanos, Error> {
        let (sets, mut total) = (self.fixture.sets(), 0);
        for set in 0..sets {
            self.fixture.restore_in_place(&self.queue, set)?;
            total += self.execute(shelf, set, 1, parent)?;
        }
        Ok(total / sets as u64)
    }

    fn energy(&mut self, shelf: usize, parent: &Parent<Request>) -> Result<[f64; 2], Failure> {
        let unknown = || Failure::NoMeter("its driver does not say which card it is".into());
        let meter = self.meter.take().map_or_else(|| Meter::of(self.queue.handle().uuid().ok_or_else(unknown)?), Ok)?;
        let (once, commands) = (self.sample(shelf, parent)?.max(1), self.shelves[&shelf].runnable.launch.commands());
        let repeats = (BATCH_TIME / once).min(MAX_BATCH_COMMANDS / commands).max(1);
        let joules = meter.measure(|| {
            for set in 0..self.fixture.sets() {
                self.fixture.restore_in_place(&self.queue, set)?;
                self.execute(shelf, set, repeats, parent)?;
            }
            Ok(repeats * self.fixture.sets() as u64)
        });
        self.meter = Some(meter);
        joules
    }

    /// The sum of the commands' times. It keeps the parent told of which deadline applies.
    fn execute(&mut self, shelf: usize, set: usize, repeats: u64, parent: &Parent<Request>) -> Result<Nanos, Error> {
        let Candidate { runnable, private, has_run } =
            self.shelves.get_mut(&shelf).expect("the parent loads before it runs");
        let slots: Vec<_> = self.fixture.buffers(set).chain(private.iter()).map(|buffer| &buffer.inner).collect();
        // PoCL compiles each step at its first launch, after it is enqueued and before it runs.
        let cold = if *has_run { 0 } else { runnable.launch.fills.len() + runnable.launch.steps.len() };
        *has_run = true;
        // Speaking up while a kernel runs would take a core from it.
        parent.reply(if cold == 0 { &Reply::Running } else { &Reply::Preparing }, &[]);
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
                parent.reply(&Reply::Preparing, &[]);
                while !command.has_started()? {
                    std::thread::sleep((spoke.elapsed() / 16).min(HEARTBEAT));
                }
            }
            if at < cold || spoke.elapsed() > HEARTBEAT {
                parent.reply(&Reply::Running, &[]);
                spoke = Instant::now();
            }
            command.wait()?;
        }
        parent.reply(&Reply::Preparing, &[]);
        commands.iter().map(opencl::Command::duration).sum()
    }
}

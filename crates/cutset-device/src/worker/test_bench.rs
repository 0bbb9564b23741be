//! An open device with a task's buffers and some candidates: it builds, verifies and times them.

use std::collections::BTreeMap;
use std::rc::Rc;

use cutset_model::device::Device;
use cutset_model::units::Nanos;
use cutset_plan::launch::Launch;

use super::candidate::Candidate;
use super::comparer::Comparer;
use super::energy::{Energy, EnergyMeter};
use super::fixture::{Doubt, InputSet, Inspection};
use super::loop_bench::LoopBench;
use super::programs::ProgramCache;
use super::protocol::{LoopRequest, PortSet, Tell, WorkerFailure, WorkerReply};
use crate::backend::{Backend, Built, CardId, Driver, Resources};
use crate::clock::Clock;
use crate::error::DeviceError;
use crate::notice::Notice;
use crate::process::Blobs;
use crate::runnable::Runnable;

/// This byte makes NaN in every float type.
const SCRATCH_POISON: u8 = 0xff;
/// To measure energy, runs are queued in batches of about this length, so that the device is hardly ever idle.
const BATCH_TIME: Nanos = 20_000_000;
const MAX_BATCH_COMMANDS: u64 = 2000;
/// Mirrors double what a task takes, in each of several workers. So only a small share of the device gets them.
const MEMORY_PER_MIRRORED_BYTE: u64 = 32;
const NOT_LOADED: &str = "the parent loads a candidate before it runs it";

pub(super) struct TestBench {
    backend: Box<dyn Backend>,
    device: Device,
    card: Option<CardId>,
    sets: Vec<InputSet>,
    programs: ProgramCache,
    candidates: BTreeMap<usize, Candidate>,
    /// These are made when they are first needed.
    comparer: Option<Rc<Comparer>>,
    clock: Option<Clock>,
    meter: Option<EnergyMeter>,
}

/// What a build tells about a launch.
pub(super) struct BuildReport {
    pub log: String,
    pub resources: Resources,
}

impl BuildReport {
    fn of(built: &[&Built], runnable: &Runnable) -> Self {
        let logs: Vec<_> = built.iter().map(|own| own.log.as_str()).collect();
        Self { log: logs.join("\n").trim().to_owned(), resources: runnable.resources() }
    }
}

impl TestBench {
    pub fn open(driver: &dyn Driver, device: Device) -> Result<Self, DeviceError> {
        Ok(Self {
            backend: driver.open(std::slice::from_ref(&device))?.remove(0),
            card: driver.card_id(&device),
            device,
            sets: Vec::new(),
            programs: ProgramCache::default(),
            candidates: BTreeMap::new(),
            comparer: None,
            clock: None,
            meter: None,
        })
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Replaces the task's buffers, and drops the candidates.
    pub fn supply(&mut self, mut sets: Vec<PortSet>, blobs: Blobs) -> Result<(), DeviceError> {
        for port in sets.iter_mut().flat_map(|set| &mut set.ports) {
            port.image = self.device.storage(port.image);
        }
        // The old buffers go first, since the device may not hold both.
        self.candidates.clear();
        self.sets.clear();
        let bytes: usize = blobs.iter().map(Vec::len).sum();
        self.sets = InputSet::upload_all(&*self.backend, sets, blobs)?;
        let has_room = bytes as u64 <= self.device.hardware.limits.global_memory / MEMORY_PER_MIRRORED_BYTE;
        if has_room && !self.device.is_cpu() { self.mirror_large_ports() } else { Ok(()) }
    }

    fn mirror_large_ports(&mut self) -> Result<(), DeviceError> {
        let backend = &*self.backend;
        for port in self.sets.iter_mut().flat_map(InputSet::large_ports) {
            let comparer = match &self.comparer {
                Some(built) => built,
                None => self.comparer.insert(Rc::new(Comparer::new(backend, self.device.hardware.api)?)),
            };
            port.mirror(backend, comparer.clone())?;
        }
        Ok(())
    }

    /// Builds and checks a launch, and returns the binary of each of its programs too.
    pub fn compile(&mut self, launch: Launch) -> Result<(BuildReport, Blobs), DeviceError> {
        let built = self.programs.get(&*self.backend, &launch.programs, &[])?;
        let runnable = Runnable::new(&*self.backend, &built, launch)?;
        let binaries = built.iter().map(|own| self.backend.binary(own)).collect::<Result<_, _>>()?;
        Ok((BuildReport::of(&built, &runnable), binaries))
    }

    pub fn load(&mut self, number: usize, launch: Launch, binaries: &[Vec<u8>]) -> Result<BuildReport, DeviceError> {
        self.candidates.remove(&number);
        let built = self.programs.get(&*self.backend, &launch.programs, binaries)?;
        let runnable = Runnable::new(&*self.backend, &built, launch)?;
        let report = BuildReport::of(&built, &runnable);
        self.candidates.insert(number, Candidate::new(&*self.backend, runnable)?);
        Ok(report)
    }

    /// Builds a loop's tasks, and gives it its memory. The task's buffers and the candidates make room for that.
    pub fn load_loop(&mut self, request: LoopRequest, entering: Blobs) -> Result<LoopBench<'_>, DeviceError> {
        self.candidates.clear();
        self.sets.clear();
        let mut tasks = Vec::new();
        for launch in &request.launches {
            let built = self.programs.get(&*self.backend, &launch.programs, &[])?;
            tasks.push(Runnable::new(&*self.backend, &built, launch.clone())?);
        }
        LoopBench::new(&*self.backend, &self.device, request, tasks, entering)
    }

    /// Returns the largest difference from the expected outputs.
    pub fn verify(&mut self, number: usize, tell: Tell) -> Result<f64, WorkerFailure> {
        let candidate = self.candidates.get_mut(&number).expect(NOT_LOADED);
        let mut error = 0.0f64;
        for set in &self.sets {
            for turn in 0..set.poisonings() {
                set.poison_for(&*self.backend, turn)?;
                error = error.max(verify_on(&*self.backend, candidate, set, tell)?);
            }
        }
        Ok(error)
    }

    /// Returns the written ports of each input set.
    pub fn produce(&mut self, number: usize, poison: u8, tell: Tell) -> Result<Blobs, WorkerFailure> {
        let backend = &*self.backend;
        let candidate = self.candidates.get_mut(&number).expect(NOT_LOADED);
        let mut outputs = Blobs::new();
        for set in &self.sets {
            set.reset(backend, poison)?;
            candidate.run_between_fences(backend, set, poison, tell)?;
            set.check_inputs(backend)?;
            outputs.extend(set.outputs(backend)?);
        }
        Ok(outputs)
    }

    pub fn download(&self, ports: &[usize]) -> Result<Blobs, DeviceError> {
        ports.iter().map(|port| self.sets[0].contents(&*self.backend, *port)).collect()
    }

    /// Takes so many samples, each the mean over the input sets.
    pub fn time(&mut self, number: usize, samples: usize, tell: Tell) -> Result<Vec<Nanos>, DeviceError> {
        let clock = self.clock(tell)?;
        let backend = &*self.backend;
        let candidate = self.candidates.get_mut(&number).expect(NOT_LOADED);
        let mut times = Vec::new();
        for _ in 0..samples {
            let mut total = 0;
            for set in &self.sets {
                total += candidate.time(backend, set, clock, tell)?;
            }
            times.push(total / self.sets.len() as u64);
        }
        Ok(times)
    }

    pub fn energy(&mut self, number: usize, tell: Tell) -> Result<Energy, WorkerFailure> {
        let meter = match self.meter.take() {
            Some(loaded) => loaded,
            None => EnergyMeter::of(&self.device, self.card)?,
        };
        let time = self.time(number, 1, tell)?[0].max(1);
        let candidate = self.candidates.get_mut(&number).expect(NOT_LOADED);
        let repeats = (BATCH_TIME / time).min(MAX_BATCH_COMMANDS / candidate.commands()).max(1);
        let energy = meter.measure(|| {
            for set in &self.sets {
                candidate.repeat(&*self.backend, set, repeats, tell)?;
            }
            Ok(repeats * self.sets.len() as u64)
        });
        self.meter = Some(meter);
        energy
    }

    pub fn idle_power(&self) -> Result<f64, WorkerFailure> {
        EnergyMeter::of(&self.device, self.card)?.idle_power()
    }

    /// The clock to time on. If the device's does not work, the first call says so.
    pub fn clock(&mut self, tell: Tell) -> Result<Clock, DeviceError> {
        if let Some(known) = self.clock {
            return Ok(known);
        }
        let clock = Clock::of(&*self.backend, &self.device.hardware, &self.backend.allocate(4)?)?;
        if clock == Clock::Host {
            tell(WorkerReply::Notice(Notice::TimedOnHost { device: self.device.name.clone() }));
        }
        self.clock = Some(clock);
        Ok(clock)
    }
}

/// Returns the largest difference from the expected outputs of one input set.
fn verify_on(
    backend: &dyn Backend,
    candidate: &mut Candidate,
    set: &InputSet,
    tell: Tell,
) -> Result<f64, WorkerFailure> {
    candidate.run_between_fences(backend, set, SCRATCH_POISON, tell)?;
    set.check_inputs(backend)?;
    let Inspection { mut error, mut doubts } = set.inspect(backend)?;
    if !doubts.is_empty() {
        let observed = observe_noise(backend, candidate, set, &mut doubts, tell);
        set.restore_inputs(backend)?;
        observed?;
    }
    for doubt in &doubts {
        error = error.max(set.resolve(doubt)?);
    }
    Ok(error)
}

/// Runs the candidate on nudged inputs. A right one is as sensitive to them as the reference is, and one that writes
/// zeros shows no noise.
fn observe_noise(
    backend: &dyn Backend,
    candidate: &mut Candidate,
    set: &InputSet,
    doubts: &mut [Doubt],
    tell: Tell,
) -> Result<(), WorkerFailure> {
    for nudge in set.nudges() {
        set.poison_for(backend, 0)?;
        set.nudge_inputs(backend, nudge)?;
        candidate.run_between_fences(backend, set, SCRATCH_POISON, tell)?;
        for doubt in doubts.iter_mut() {
            set.observe(backend, nudge, doubt)?;
        }
    }
    Ok(())
}

//! The workers of one kind of device, and how candidates flow through them.
//!
//! Several measurers share a device. They verify their candidates at the same time, and then each in turn times its
//! own with the device to itself. On a GPU, builders run ahead and hand them binaries. On a CPU, building needs the
//! cores that timing does, and PoCL compiles most at the first launch, so each measurer builds as it verifies.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use cutset_model::device::Device;
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_plan::launch::Launch;
use rustc_hash::FxHashMap;

use super::supply::Supply;
use super::trial::Attempt;
use super::worker::{Setback, Site, Worker};
use crate::measurement::{Measurement, Trial, WorkerTime};
use crate::search::Bench;
use crate::{TuneError, timing};

/// What a builder's context is assumed to take of a GPU's memory.
const CONTEXT_BYTES: u64 = 2 << 30;

/// Loading and verifying take several times as long as timing does, so one measurer keeps up with this many builders.
const BUILDERS_PER_MEASURER: usize = 5;

pub(super) type Compiler<'a> = &'a (dyn Fn(&Configuration) -> Result<Launch, TuneError> + Sync);

pub(super) struct Crew<'a> {
    site: Arc<Site<'a>>,
    /// Measurer n is on device n mod `cards`.
    pub measurers: Vec<Worker<'a>>,
    cards: usize,
    builders: Vec<Worker<'a>>,
    /// The measurer that still has each candidate's program.
    homes: FxHashMap<Configuration, usize>,
}

impl<'a> Crew<'a> {
    /// `devices` have one identity. `cores` is this crew's share of the host.
    pub fn new(site: &Arc<Site<'a>>, devices: &[&Device], cores: usize) -> Self {
        let devices = if devices[0].is_cpu() { &devices[..1] } else { devices };
        let workers =
            |count: usize| devices.iter().cycle().take(count).map(|device| Worker::new(site, device)).collect();
        let room = (devices[0].hardware.limits.global_memory / CONTEXT_BYTES) as usize * devices.len();
        let builders = if devices[0].is_cpu() { 0 } else { cores.saturating_sub(1).min(room).max(1) };
        let measurers = if builders == 0 { cores } else { builders.div_ceil(BUILDERS_PER_MEASURER) }.max(devices.len());
        let (measurers, builders, cards) = (workers(measurers), workers(builders), devices.len());
        Self { site: site.clone(), measurers, cards, builders, homes: FxHashMap::default() }
    }

    /// Lets a GPU's drivers start while the reference is computed.
    pub fn wake(&mut self, candidates: u64) -> Result<(), TuneError> {
        let wanted =
            if self.builders.is_empty() { 0 } else { self.measurers.len().saturating_add(candidates as usize) };
        self.measurers.iter_mut().chain(&mut self.builders).take(wanted).try_for_each(Worker::wake)
    }

    /// Runs `search` on a bench of these workers. It will submit at most `candidates`.
    pub fn run<T>(
        &mut self,
        supply: &Arc<Supply>,
        compile: Compiler,
        candidates: u64,
        wants_energy: bool,
        search: impl FnOnce(&mut dyn Bench) -> T,
    ) -> T {
        let (most, is_cpu) = (candidates.max(1) as usize, self.builders.is_empty());
        // Each measurer has its own buffers, and on a CPU the host's copies of them take the same memory.
        let bytes = if is_cpu { 3 } else { 2 } * supply.blobs().iter().map(|blob| blob.len() as u64).sum::<u64>();
        let room = (self.measurers[0].device.hardware.limits.global_memory / bytes.max(1)).max(1) as usize * self.cards;
        let ((submit, submitted), (hand_over, built), (report, results)) = (channel(), channel(), channel());
        let (submitted, built) = (Mutex::new(submitted), Mutex::new(built));
        let floor = Floor {
            site: &self.site,
            supply,
            wants_energy,
            best: AtomicU64::new(0),
            is_closing: AtomicBool::new(false),
            turns: (0..self.cards).map(|_| RwLock::new(())).collect(),
        };
        self.homes.clear();
        std::thread::scope(|scope| {
            let (floor, mut capacity) = (&floor, [0, 0]);
            for builder in self.builders.iter_mut().take(most) {
                let (hand_over, report, submitted) = (hand_over.clone(), report.clone(), &submitted);
                scope.spawn(move || floor.build(builder, submitted, &hand_over, &report));
                capacity = capacity.map(|count| count + 1);
            }
            drop(hand_over);
            for (home, measurer) in self.measurers.iter_mut().take(most.min(room)).enumerate() {
                let (report, inbox) = (report.clone(), if is_cpu { &submitted } else { &built });
                scope.spawn(move || floor.measure(measurer, home, inbox, &report));
                capacity[0] += 1;
            }
            drop(report);
            search(&mut Dispatch { floor, compile, submit, results, capacity, homes: &mut self.homes })
        })
    }

    /// Times trials again, taking turns, so that a drift of the machine falls on all alike. One that fails now has failed.
    pub fn compare(
        &mut self,
        supply: &Arc<Supply>,
        compile: Compiler,
        trials: &[&Trial],
    ) -> Result<(Vec<Measurement>, WorkerTime), TuneError> {
        let mut results: Vec<_> = trials.iter().map(|trial| trial.measurement.clone()).collect();
        let (mut standing, mut spent) = ((0..trials.len()).collect::<Vec<_>>(), WorkerTime::default());
        // A failure may take a worker with it, and the others' shelves too, so the rest start again.
        loop {
            let mut attempts = Vec::new();
            for (at, shelf) in standing.iter().zip(1..) {
                let configuration = &trials[*at].configuration;
                let home = self.home_of(configuration);
                let mut attempt = Attempt::new(configuration.clone(), compile(configuration)?);
                attempt.shelf = shelf;
                attempts.push((attempt, home));
            }
            let failure = self.take_turns(supply, &mut attempts).err();
            attempts.iter().for_each(|(attempt, _)| spent += attempt.measurement.spent);
            let Some((position, setback)) = failure else {
                for (finalist, (attempt, _)) in standing.iter().zip(attempts) {
                    results[*finalist].final_samples = attempt.measurement.samples;
                    results[*finalist].rule = attempt.measurement.rule;
                }
                return Ok((results, spent));
            };
            results[standing.remove(position)] = attempts.swap_remove(position).0.conclude(Err(setback))?;
        }
    }

    /// Runs one configuration on a supply, and does not time it.
    pub fn verify(
        &mut self,
        supply: &Arc<Supply>,
        configuration: &Configuration,
        launch: Launch,
    ) -> Result<Measurement, TuneError> {
        let home = self.home_of(configuration);
        let worker = &mut self.measurers[home];
        let mut attempt = Attempt::new(configuration.clone(), launch);
        let ending = attempt.load(worker, supply).and_then(|()| attempt.verify(worker));
        attempt.conclude(ending)
    }

    /// The measurer that is quickest to load a configuration. On a GPU it is the first, so that one card has them all.
    fn home_of(&self, configuration: &Configuration) -> usize {
        if self.builders.is_empty() { self.homes.get(configuration).copied().unwrap_or(0) } else { 0 }
    }

    fn take_turns(&mut self, supply: &Arc<Supply>, attempts: &mut [(Attempt, usize)]) -> Result<(), (usize, Setback)> {
        for (position, (attempt, home)) in attempts.iter_mut().enumerate() {
            let worker = &mut self.measurers[*home];
            attempt
                .load(worker, supply)
                .and_then(|()| attempt.verify(worker))
                .map_err(|setback| (position, setback))?;
        }
        while attempts.iter().any(|(attempt, _)| timing::wants_another_round(&attempt.measurement.samples)) {
            // A baseline that is far slower has all that it needs long before the others.
            let wanting = attempts
                .iter_mut()
                .enumerate()
                .filter(|(_, (attempt, _))| timing::wants_another_round(&attempt.measurement.samples));
            for (position, (attempt, home)) in wanting {
                let sample = attempt.sample(&mut self.measurers[*home], 1).map_err(|setback| (position, setback))?;
                attempt.measurement.samples.extend(sample);
            }
        }
        Ok(())
    }
}

/// A configuration, the measurer that had it, and its measurement unless it was never started.
type Report = (Configuration, usize, Result<Option<Measurement>, TuneError>);

/// What the threads of one search share.
struct Floor<'a> {
    site: &'a Site<'a>,
    supply: &'a Arc<Supply>,
    wants_energy: bool,
    /// The best time so far, or 0.
    best: AtomicU64,
    is_closing: AtomicBool,
    /// For each device: shared to verify, and exclusive to time.
    turns: Vec<RwLock<()>>,
}

impl Floor<'_> {
    fn build(
        &self,
        builder: &mut Worker,
        inbox: &Mutex<Receiver<Attempt>>,
        hand_over: &Sender<Attempt>,
        report: &Sender<Report>,
    ) {
        while let Some(mut attempt) = self.take(inbox, report) {
            match attempt.compile(builder) {
                Ok(()) => drop(hand_over.send(attempt)),
                failure => drop(report.send((attempt.configuration.clone(), 0, attempt.conclude(failure).map(Some)))),
            }
        }
    }

    fn measure(&self, worker: &mut Worker, home: usize, inbox: &Mutex<Receiver<Attempt>>, report: &Sender<Report>) {
        let (is_cpu, turn) = (worker.device.is_cpu(), &self.turns[home % self.turns.len()]);
        while let Some(mut attempt) = self.take(inbox, report) {
            // Loading a binary hardly touches a GPU, but uploading the buffers does.
            let supplied = {
                let _shared = turn.read();
                worker.supply(self.supply).map_err(Setback::from)
            };
            let loaded = supplied.and_then(|()| if is_cpu { Ok(()) } else { attempt.load(worker, self.supply) });
            let shared = turn.read();
            self.site.crowd.fetch_add(1, Ordering::Relaxed);
            let loaded = loaded.and_then(|()| if is_cpu { attempt.load(worker, self.supply) } else { Ok(()) });
            let verified = loaded.and_then(|()| attempt.verify(worker));
            self.site.crowd.fetch_sub(1, Ordering::Relaxed);
            drop(shared);
            let ending = verified.and_then(|()| {
                let _alone = turn.write();
                attempt.time(worker, Some(self.best.load(Ordering::Relaxed)).filter(|best| *best > 0))?;
                if self.wants_energy { attempt.meter(worker) } else { Ok(()) }
            });
            _ = report.send((attempt.configuration.clone(), home, attempt.conclude(ending).map(Some)));
        }
    }

    /// The next attempt that is still wanted, or `None` once the search has ended.
    fn take(&self, inbox: &Mutex<Receiver<Attempt>>, report: &Sender<Report>) -> Option<Attempt> {
        loop {
            let attempt = inbox.lock().unwrap_or_else(PoisonError::into_inner).recv().ok()?;
            if !self.is_closing.load(Ordering::Relaxed) && !self.site.options.stop.is_due() {
                return Some(attempt);
            }
            _ = report.send((attempt.configuration, 0, Ok(None)));
        }
    }
}

struct Dispatch<'a> {
    floor: &'a Floor<'a>,
    compile: Compiler<'a>,
    submit: Sender<Attempt>,
    results: Receiver<Report>,
    capacity: [usize; 2],
    homes: &'a mut FxHashMap<Configuration, usize>,
}

impl Bench for Dispatch<'_> {
    fn capacity(&self) -> [usize; 2] {
        self.capacity
    }

    fn submit(&mut self, configuration: Configuration) -> Result<(), TuneError> {
        let launch = (self.compile)(&configuration)?;
        self.submit.send(Attempt::new(configuration, launch)).expect("the receiver outlives the search");
        Ok(())
    }

    fn next(&mut self, best: Option<Nanos>) -> Result<(Configuration, Option<Measurement>), TuneError> {
        self.floor.best.store(best.unwrap_or(0), Ordering::Relaxed);
        let (configuration, home, result) = self.results.recv().expect("every attempt is reported");
        self.homes.insert(configuration.clone(), home);
        match result {
            // Others may have finished in the meantime, and they are still to be saved.
            Err(TuneError::Interrupted) => Ok((configuration, None)),
            result => Ok((configuration, result?)),
        }
    }

    fn wind_down(&mut self) {
        self.floor.is_closing.store(true, Ordering::Relaxed);
    }
}

impl Drop for Dispatch<'_> {
    fn drop(&mut self) {
        self.wind_down();
    }
}

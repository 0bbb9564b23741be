//! Lets a search use a pool of workers as its bench, with a thread for each worker.
//!
//! Candidates flow from the search through the builders, if there are any, to the measurers. The measurers of a device
//! verify their candidates at the same time, and then each in turn times its own with the device to itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Scope;

use crossbeam_channel::{Receiver, Sender, unbounded};
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_store::Measurement;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::attempt::Attempt;
use super::environment::Environment;
use super::pool::{WorkerPool, capacity};
use super::setback::Setback;
use super::task_data::TaskData;
use super::worker::Worker;
use crate::bench::{Bench, BenchResult, Capacity};
use crate::error::TuneError;
use crate::trial::Trial;

/// What one search asks of a pool.
pub(super) struct Workload<'a> {
    pub procedure: &'a dyn Procedure,
    pub environment: &'a Environment<'a>,
    pub data: &'a Arc<TaskData>,
    /// The search will submit at most so many candidates.
    pub candidates: u64,
}

/// What is done with each candidate of a search.
pub(super) trait Procedure: Sync {
    fn attempt(&self, configuration: &Configuration) -> Result<Attempt, TuneError>;

    /// It has the device beside other candidates that are being verified.
    fn verify(&self, _: &Configuration, attempt: &mut Attempt, measurer: &mut Worker) -> Result<(), Setback>;

    /// It has the device to itself. `best` is the best time so far.
    fn measure(
        &self,
        configuration: &Configuration,
        attempt: &mut Attempt,
        measurer: &mut Worker,
        best: Option<Nanos>,
    ) -> Result<(), Setback>;
}

/// Runs `search` on a bench of the pool's workers. Their threads end when it does.
pub(super) fn with_bench(
    pool: &mut WorkerPool,
    workload: &Workload,
    search: impl FnOnce(&mut dyn Bench) -> Result<(), TuneError>,
) -> Result<(), TuneError> {
    let useful_workers = workload.candidates.max(1) as usize;
    let builder_count = pool.builders.len().min(useful_workers);
    let measurer_count = pool.measurers.len().min(useful_workers).min(pool.room_for(workload.data));
    let WorkerPool { measurers, builders, device_count, measured_by } = pool;
    measured_by.clear();
    let shared = &Shared {
        workload,
        best_time: Mutex::new(None),
        is_closing: AtomicBool::new(false),
        turns: (0..*device_count).map(|_| RwLock::new(())).collect(),
    };
    std::thread::scope(|scope| {
        let (to_builders, builders_orders) = unbounded();
        let (to_measurers, measurers_orders) = unbounded();
        let (to_search, reports) = unbounded();
        for builder in &builders[..builder_count] {
            let inbox = Inbox { orders: builders_orders.clone(), reports: to_search.clone() };
            let to_measurers = to_measurers.clone();
            spawn(scope, move || shared.build_all(&mut builder.lock(), &inbox, &to_measurers))?;
        }
        for (number, measurer) in measurers[..measurer_count].iter_mut().enumerate() {
            let inbox = Inbox { orders: measurers_orders.clone(), reports: to_search.clone() };
            spawn(scope, move || shared.measure_all(measurer, number, &inbox))?;
        }
        drop(to_search);
        let orders = if builder_count == 0 { to_measurers } else { to_builders };
        let capacity = capacity(builder_count, measurer_count);
        search(&mut PoolBench { shared, orders, reports, capacity, measured_by })
    })
}

pub(super) fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() + Send + 'scope,
) -> Result<(), TuneError> {
    match std::thread::Builder::new().spawn_scoped(scope, work) {
        Ok(_) => Ok(()),
        Err(error) => Err(TuneError::Machine(format!("cannot start a thread for a worker: {error}. Lower --jobs"))),
    }
}

/// A candidate that the search wants measured.
struct Order {
    configuration: Configuration,
    attempt: Attempt,
}

/// How an order ended.
struct OrderResult {
    configuration: Configuration,
    /// The measurer that had it, if it reached one.
    measurer: Option<usize>,
    /// An order that was abandoned counts as interrupted.
    result: Result<Measurement, TuneError>,
}

/// One thread's ends of the channels.
struct Inbox {
    orders: Receiver<Order>,
    reports: Sender<OrderResult>,
}

impl Inbox {
    fn report(&self, report: OrderResult) {
        // A search that has ended hears no more.
        _ = self.reports.send(report);
    }
}

/// What the threads of one search share.
struct Shared<'a> {
    workload: &'a Workload<'a>,
    best_time: Mutex<Option<Nanos>>,
    /// Whether orders that have not been started are to be abandoned.
    is_closing: AtomicBool,
    /// Each device has a lock, which is shared to verify and exclusive to time.
    turns: Vec<RwLock<()>>,
}

impl Shared<'_> {
    fn build_all(&self, builder: &mut Worker, inbox: &Inbox, to_measurers: &Sender<Order>) {
        while let Some(Order { configuration, mut attempt }) = self.next_order(inbox) {
            match attempt.with_retry(builder, Attempt::compile) {
                Ok(()) => _ = to_measurers.send(Order { configuration, attempt }),
                failure => {
                    inbox.report(OrderResult { configuration, measurer: None, result: attempt.conclude(failure) })
                }
            }
        }
    }

    fn measure_all(&self, measurer: &mut Worker, number: usize, inbox: &Inbox) {
        let turn = &self.turns[number % self.turns.len()];
        while let Some(Order { configuration, mut attempt }) = self.next_order(inbox) {
            let measure =
                |attempt: &mut _, measurer: &mut Worker| self.measure(&configuration, attempt, measurer, turn);
            let ending = attempt.with_retry(measurer, measure);
            inbox.report(OrderResult { configuration, measurer: Some(number), result: attempt.conclude(ending) });
        }
    }

    /// Returns the next order that is still wanted, or `None` once the search has ended.
    fn next_order(&self, inbox: &Inbox) -> Option<Order> {
        for order in &inbox.orders {
            if !self.is_closing.load(Ordering::Relaxed) && !self.workload.environment.options.stop.is_due() {
                return Some(order);
            }
            let configuration = order.configuration;
            inbox.report(OrderResult { configuration, measurer: None, result: Err(TuneError::Interrupted) });
        }
        None
    }

    fn measure(
        &self,
        configuration: &Configuration,
        attempt: &mut Attempt,
        measurer: &mut Worker,
        turn: &RwLock<()>,
    ) -> Result<(), Setback> {
        let Workload { procedure, data, .. } = *self.workload;
        {
            let _beside_others = turn.read();
            measurer.upload(data)?;
        }
        if measurer.device.is_cpu() {
            self.while_verifying(turn, || {
                attempt.load(measurer, data)?;
                procedure.verify(configuration, attempt, measurer)
            })?;
        } else {
            // Loading a binary hardly touches a GPU, so it need not wait for a turn.
            attempt.load(measurer, data)?;
            self.while_verifying(turn, || procedure.verify(configuration, attempt, measurer))?;
        }
        let _alone = turn.write();
        let best_time = *self.best_time.lock();
        procedure.measure(configuration, attempt, measurer, best_time)
    }

    fn while_verifying<T>(&self, turn: &RwLock<()>, work: impl FnOnce() -> T) -> T {
        let verifying = &self.workload.environment.verifying;
        let _beside_others = turn.read();
        verifying.fetch_add(1, Ordering::Relaxed);
        let result = work();
        verifying.fetch_sub(1, Ordering::Relaxed);
        result
    }
}

/// The search's ends of the channels.
struct PoolBench<'a> {
    shared: &'a Shared<'a>,
    orders: Sender<Order>,
    reports: Receiver<OrderResult>,
    capacity: Capacity,
    measured_by: &'a mut FxHashMap<Configuration, usize>,
}

impl Bench for PoolBench<'_> {
    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn submit(&mut self, configuration: Configuration) -> Result<(), TuneError> {
        let attempt = self.shared.workload.procedure.attempt(&configuration)?;
        self.orders.send(Order { configuration, attempt }).expect("the threads outlive the search");
        Ok(())
    }

    fn next(&mut self, best: Option<Nanos>) -> Result<BenchResult, TuneError> {
        *self.shared.best_time.lock() = best;
        let OrderResult { configuration, measurer, result } = self.reports.recv().expect("every order is reported");
        if let Some(measurer) = measurer {
            self.measured_by.insert(configuration.clone(), measurer);
        }
        match result {
            Ok(measurement) => Ok(BenchResult::Measured(Box::new(Trial { configuration, measurement }))),
            // Others may have finished in the meantime, and they are still to be saved.
            Err(TuneError::Interrupted) => Ok(BenchResult::Abandoned(configuration)),
            Err(error) => Err(error),
        }
    }

    fn wind_down(&mut self) {
        self.shared.is_closing.store(true, Ordering::Relaxed);
    }
}

impl Drop for PoolBench<'_> {
    fn drop(&mut self) {
        self.wind_down();
    }
}

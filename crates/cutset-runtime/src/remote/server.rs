//! The worker's main loop: it carries out each order, and reports on it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cutset_device::Driver;
use cutset_device::lock::{DeviceLocks, LockMode};
use cutset_device::process::Parent;

use super::protocol::{Manner, Order, WorkerMessage};
use crate::error::RunError;
use crate::execution::Execution;
use crate::made_frames::MadeFrames;
use crate::pipeline::TaskObserver;
use crate::request::{Findings, RunRequest};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

struct Server {
    parent: Arc<Parent<Order<'static>>>,
    driver: Arc<dyn Driver>,
    made: MadeFrames,
}

/// Carries out the parent's orders until it goes away.
pub fn serve(driver: Arc<dyn Driver>) -> std::io::Result<()> {
    let mut server = Server { parent: Arc::new(Parent::attach()?), driver, made: MadeFrames::default() };
    loop {
        let (Order { request, manner }, _) = server.parent.next();
        let outcome = match manner {
            Manner::Normal => server.run_alone(&request),
            Manner::TaskByTask => server.run_task_by_task(&request),
        };
        server.report(WorkerMessage::Ended(outcome));
    }
}

impl Server {
    /// Runs a request once no other cutset process uses its devices.
    fn run_alone(&mut self, request: &RunRequest) -> Result<Findings, RunError> {
        let locks = DeviceLocks::of(&*self.driver, &request.devices());
        let _guards = locks.take(LockMode::Exclusive, &|notice| self.report(WorkerMessage::Notice(notice.to_string())));
        let execution = Execution::new(request, self.driver.clone(), &mut self.made)?;
        let mut done = 0;
        let mut last_report = Instant::now();
        let mut on_frame = || {
            done += 1;
            if last_report.elapsed() > PROGRESS_INTERVAL {
                self.report(WorkerMessage::Frames(done));
                last_report = Instant::now();
            }
        };
        execution.run(&mut on_frame, &|work| self.report(WorkerMessage::Reference(work)))
    }

    /// This only looks for a crash, so its findings are empty.
    fn run_task_by_task(&mut self, request: &RunRequest) -> Result<Findings, RunError> {
        let parent = self.parent.clone();
        let observer: TaskObserver = Arc::new(move |work| parent.reply(&WorkerMessage::Starting(work), &[]));
        Execution::new(request, self.driver.clone(), &mut self.made)?.run_task_by_task(&observer)?;
        Ok(Findings::default())
    }

    fn report(&self, report: WorkerMessage) {
        self.parent.reply(&report, &[]);
    }
}

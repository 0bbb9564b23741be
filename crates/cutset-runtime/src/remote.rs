//! A [`Trial`] in a worker process, where a kernel's crash or its `printf` cannot reach the user's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cutset_device::process::{Child, Parent, Scratch};
use cutset_model::device::Device;
use cutset_model::model::TaskId;
use cutset_model::stop::Stop;
use serde::{Deserialize, Serialize};

use crate::{Error, Findings, Trial};

/// What follows [`cutset_device::process::SUBCOMMAND`] to start the worker.
pub const ROLE: &str = "pipeline";
const TICK: Duration = Duration::from_millis(100);

/// It keeps its worker from one trial to the next, so that a driver compiles each kernel once.
pub struct Runner {
    worker: Option<(Child, Scratch)>,
    pins_threads: bool,
}

#[derive(Serialize, Deserialize)]
enum Request<T> {
    Run(T),
    RunAloud(T),
}

#[derive(Serialize, Deserialize)]
enum Report {
    Frames(u64),
    Starting(TaskId, u64),
    Ended(Result<Option<Findings>, Error>),
}

/// How a worker ended, and the last task and frame that it announced.
type Crash = (String, Option<(TaskId, u64)>);

impl Runner {
    /// A GPU's driver spins on a core while it waits, which would hold up a thread that is pinned there.
    pub fn new(platform: &[Device]) -> Self {
        Self { worker: None, pins_threads: platform.iter().all(Device::is_cpu) }
    }

    /// Calls `on_frames` now and then with the number of frames done, over all of the trial's jobs.
    pub fn run(&mut self, trial: &Trial, stop: &Stop, on_frames: &dyn Fn(u64)) -> Result<Findings, Error> {
        let (how, _) = match self.ask(&Request::Run(trial), stop, on_frames)? {
            Ok(findings) => return Ok(findings.expect("a run has findings")),
            Err(crash) => crash,
        };
        Err(match self.ask(&Request::RunAloud(trial), stop, on_frames)? {
            Err((how, Some((task, frame)))) => trial.jobs[0].failure(task, frame, &how),
            Err(_) => Error::Failed(format!("the pipeline crashed before its first task: {how}")),
            Ok(_) => Error::Failed(format!("the pipeline crashed, but not when run again a task at a time: {how}")),
        })
    }

    /// A worker that has seen a failure is not used again.
    fn ask(
        &mut self,
        request: &Request<&Trial>,
        stop: &Stop,
        on_frames: &dyn Fn(u64),
    ) -> Result<Result<Option<Findings>, Crash>, Error> {
        let cannot_start = |error| Error::Machine(format!("cannot start a worker process: {error}"));
        let spawn = if self.pins_threads { Child::spawn_pinned } else { Child::spawn };
        let start = || Scratch::new().and_then(|scratch| Ok((spawn(ROLE, &scratch)?, scratch)));
        let (mut worker, mut last) = (self.worker.take().map_or_else(start, Ok).map_err(cannot_start)?, None);
        worker.0.send(request, &[]).map_err(cannot_start)?;
        while !stop.is_due() {
            match worker.0.receive(TICK) {
                Ok(None) => {}
                Ok(Some((Report::Frames(done), _))) => on_frames(done),
                Ok(Some((Report::Starting(task, frame), _))) => last = Some((task, frame)),
                Ok(Some((Report::Ended(result), _))) => {
                    self.worker = result.is_ok().then_some(worker);
                    return result.map(Ok);
                }
                Err(_) => return Ok(Err((worker.0.post_mortem(), last))),
            }
        }
        Err(Error::Interrupted)
    }
}

/// Runs the parent's trials until it goes away.
pub fn serve() -> std::io::Result<()> {
    let parent = Arc::new(Parent::<Request<Trial>>::attach()?);
    loop {
        let (mut done, mut spoke, herald) = (0, Instant::now(), parent.clone());
        let mut on_frame = || {
            done += 1;
            if spoke.elapsed() > TICK {
                parent.reply(&Report::Frames(done), &[]);
                spoke = Instant::now();
            }
        };
        let result = match parent.next().0 {
            Request::Run(trial) => trial.run(&mut on_frame).map(Some),
            Request::RunAloud(trial) => trial
                .run_aloud(Arc::new(move |task, frame| herald.reply(&Report::Starting(task, frame), &[])))
                .map(|()| None),
        };
        parent.reply(&Report::Ended(result), &[]);
    }
}

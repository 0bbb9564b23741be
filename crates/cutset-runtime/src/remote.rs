//! A [`Trial`] in a worker process, where a kernel's crash or its `printf` cannot reach the user's.

use std::time::{Duration, Instant};

use cutset_device::process::{Child, Parent, Scratch};
use cutset_model::stop::Stop;
use serde::{Deserialize, Serialize};

use crate::{Error, Measured, Trial};

/// What follows [`cutset_device::process::SUBCOMMAND`] to start the worker.
pub const ROLE: &str = "pipeline";
const TICK: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
enum Report {
    Frames(u64),
    Ended(Result<Measured, Error>),
}

/// Calls `on_frame` now and then with the number of frames done.
pub fn run_isolated(trial: &Trial, stop: &Stop, mut on_frame: impl FnMut(u64)) -> Result<Measured, Error> {
    let cannot_start = |error| Error::Machine(format!("cannot start a worker process: {error}"));
    let scratch = Scratch::new().map_err(cannot_start)?;
    let mut child = Child::spawn(ROLE, &scratch).map_err(cannot_start)?;
    child.send(trial, &[]).map_err(cannot_start)?;
    while !stop.is_due() {
        match child.receive(TICK) {
            Ok(None) => {}
            Ok(Some((Report::Frames(done), _))) => on_frame(done),
            Ok(Some((Report::Ended(result), _))) => return result,
            Err(_) => return Err(Error::Failed(format!("the pipeline crashed: {}", child.post_mortem()))),
        }
    }
    Err(Error::Interrupted)
}

/// Runs the parent's trials until it goes away.
pub fn serve() -> std::io::Result<()> {
    let (parent, mut spoke) = (Parent::<Trial>::attach()?, Instant::now());
    loop {
        let result = parent.next().0.run(|done| {
            if spoke.elapsed() > TICK {
                parent.reply(&Report::Frames(done), &[]);
                spoke = Instant::now();
            }
        });
        parent.reply(&Report::Ended(result), &[]);
    }
}

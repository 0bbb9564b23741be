//! The costs beside a kernel's own time, measured on the host's clock through the calls that the runtime makes.

use std::time::{Duration, Instant};

use cutset_model::data::{Element, Scalar};
use cutset_model::units::Nanos;
use cutset_plan::launch::{Launch, LaunchArgument, Passed, Program, StepLaunch};

use crate::opencl::{Command, DeviceError, Queue};

const MAX_SAMPLES: usize = 31;
const MAX_TIME: Duration = Duration::from_millis(100);
const LAUNCHES_IN_A_ROW: u64 = 16;

/// To the device, and from it.
pub(super) fn copies(queue: &Queue, bytes: usize) -> Result<[Nanos; 2], DeviceError> {
    let (memory, mut host) = (queue.handle().allocate(bytes)?, queue.handle().pin(bytes)?);
    let up = median(|| timed(|| queue.write(&memory, 0, &host)))?;
    Ok([up, median(|| timed(|| queue.read(&memory, 0, &mut host)))?])
}

/// From one buffer of the device to another.
pub(super) fn duplicate(queue: &Queue, bytes: usize) -> Result<Nanos, DeviceError> {
    let (from, to) = (queue.handle().allocate(bytes)?, queue.handle().allocate(bytes)?);
    queue.fill(&from, &[0])?.wait()?;
    median(|| queue.copy(&from, &to).and_then(|copy| copy.wait().and_then(|()| copy.duration())))
}

/// What one more launch in a queue takes beyond the time that its event reports.
pub(super) fn launch_overhead(queue: &Queue) -> Result<Nanos, DeviceError> {
    // NVIDIA's compiler fails on a kernel without arguments.
    let element = Element { scalar: Scalar::I32, lanes: 1 };
    let arguments = vec![LaunchArgument { name: "unused".into(), element, passed: Passed::Bytes(vec![0; 4]) }];
    let program =
        Program { macros: Vec::new(), source: "__kernel void nothing(int unused) {}".into(), options: Vec::new() };
    let steps =
        vec![StepLaunch { entry: "nothing".into(), global: vec![64], local: vec![1], local_memory: 0, arguments }];
    let launch = Launch {
        program,
        private: Vec::new(),
        fills: Vec::new(),
        steps,
        iterations: LAUNCHES_IN_A_ROW,
        swaps: Vec::new(),
    };
    let mut runnable = queue.handle().build(&launch.program)?.prepare(queue.handle(), launch)?;
    median(|| {
        let mut commands = Vec::new();
        let mut run = || {
            runnable
                .enqueue(queue, |_| unreachable!("it has no buffer"), 0, |command| commands.push(command))
                .and_then(|()| queue.finish())
        };
        let elapsed = timed(&mut run)?;
        Ok(elapsed.saturating_sub(commands.iter().map(Command::duration).sum::<Result<_, _>>()?) / LAUNCHES_IN_A_ROW)
    })
}

fn timed(action: impl FnOnce() -> Result<(), DeviceError>) -> Result<Nanos, DeviceError> {
    let start = Instant::now();
    action().map(|()| start.elapsed().as_nanos() as Nanos)
}

/// After one sample to warm up.
fn median(mut sample: impl FnMut() -> Result<Nanos, DeviceError>) -> Result<Nanos, DeviceError> {
    sample()?;
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 3 || (samples.len() < MAX_SAMPLES && start.elapsed() < MAX_TIME) {
        samples.push(sample()?);
    }
    samples.sort_unstable();
    Ok(samples[samples.len() / 2])
}

//! Measures the costs beside a kernel's own time, through the calls that the runtime makes.

use std::time::{Duration, Instant};

use cutset_model::data::{Element, Scalar};
use cutset_model::device::{Api, Device};
use cutset_model::units::Nanos;
use cutset_plan::launch::{Launch, LaunchArgument, Passed, StepLaunch};

use super::own_kernels::{self, Source};
use crate::backend::{Backend, CommandId};
use crate::clock::Clock;
use crate::error::DeviceError;
use crate::runnable::{Runnable, Turn};

const MIN_SAMPLES: usize = 3;
const MAX_SAMPLES: usize = 31;
const MAX_TIME: Duration = Duration::from_millis(100);
const LAUNCHES_IN_A_ROW: u64 = 16;

pub(super) struct CopyTimes {
    pub upload: Nanos,
    pub download: Nanos,
}

pub(super) fn copies(backend: &dyn Backend, bytes: usize) -> Result<CopyTimes, DeviceError> {
    let on_device = backend.allocate(bytes)?;
    let mut on_host = backend.allocate_on_host(bytes)?;
    let upload = median(|| time_on_host(|| backend.write(&on_device, 0, &on_host)))?;
    let download = median(|| time_on_host(|| backend.read(&on_device, 0, &mut on_host)))?;
    Ok(CopyTimes { upload, download })
}

/// The time of a copy from one buffer of the device to another.
pub(super) fn duplicate(backend: &dyn Backend, clock: Clock, bytes: usize) -> Result<Nanos, DeviceError> {
    let from = backend.allocate_zeroed(bytes, None)?;
    let to = backend.allocate(bytes)?;
    median(|| {
        let began = Instant::now();
        let copy = backend.copy(&from, &to)?;
        backend.wait(copy)?;
        let time = match clock {
            Clock::Device => backend.timestamps(copy)?.duration(),
            Clock::Host => began.elapsed().as_nanos() as Nanos,
        };
        backend.forget_commands();
        Ok(time)
    })
}

/// What one more launch in a pipeline's queue takes beyond the time that `clock` gives it.
pub(super) fn launch_overhead(backend: &dyn Backend, device: &Device, clock: Clock) -> Result<Nanos, DeviceError> {
    // The host has no queue.
    if clock == Clock::Host || device.hardware.is_host() {
        return Ok(0);
    }
    let launch = empty_launches(device.hardware.api);
    let built = backend.build(launch.program())?;
    let mut runnable = Runnable::new(backend, &[&built], launch)?;
    let lean = if device.is_cpu() { None } else { Some(backend.with_lean_queue()?) };
    let recording = match &lean {
        Some(lean) => lean.record(&mut || enqueue(&**lean, &mut runnable).map(drop))?,
        None => None,
    };
    median(|| {
        let mut commands = Vec::new();
        let mut on_host = time_on_host(|| {
            commands = enqueue(backend, &mut runnable)?;
            backend.wait(commands[commands.len() - 1])
        })?;
        let mut on_device = 0;
        for command in commands {
            on_device += backend.timestamps(command)?.duration();
        }
        backend.forget_commands();
        if let Some(lean) = &lean {
            on_host = time_on_host(|| match &recording {
                Some(recording) => lean.wait(lean.replay(recording)?),
                None => lean.wait(enqueue(&**lean, &mut runnable)?.pop().expect("there are launches")),
            })?;
            lean.forget_commands();
        }
        Ok(on_host.saturating_sub(on_device) / LAUNCHES_IN_A_ROW)
    })
}

fn enqueue(backend: &dyn Backend, runnable: &mut Runnable) -> Result<Vec<CommandId>, DeviceError> {
    let mut commands = Vec::new();
    let keep = |command| {
        commands.push(command);
        Ok(())
    };
    runnable.enqueue(backend, |_| unreachable!("the kernel has no buffer"), Turn::default(), keep)?;
    Ok(commands)
}

/// Several launches of a kernel that does nothing.
fn empty_launches(api: Api) -> Launch {
    // NVIDIA's OpenCL compiler fails on a kernel without arguments.
    const SOURCE: Source =
        Source { opencl: "__kernel void nothing(int unused) {}", cuda: "__global__ void nothing(int unused) {}" };
    let element = Element { scalar: Scalar::I32, lanes: 1 }.into();
    let arguments = vec![LaunchArgument::new("unused", element, Passed::Bytes(vec![0; 4]))];
    let step =
        StepLaunch { entry: "nothing".into(), global: vec![64], local: vec![1], arguments, ..Default::default() };
    let program = own_kernels::program(&SOURCE, api, &step);
    Launch { programs: vec![program], steps: vec![step], iterations: LAUNCHES_IN_A_ROW, ..Launch::default() }
}

fn time_on_host(action: impl FnOnce() -> Result<(), DeviceError>) -> Result<Nanos, DeviceError> {
    let start = Instant::now();
    action()?;
    Ok(start.elapsed().as_nanos() as Nanos)
}

/// The first sample only warms up.
pub(super) fn median<E>(mut sample: impl FnMut() -> Result<Nanos, E>) -> Result<Nanos, E> {
    sample()?;
    let start = Instant::now();
    let mut samples = Vec::new();
    while samples.len() < MIN_SAMPLES || (samples.len() < MAX_SAMPLES && start.elapsed() < MAX_TIME) {
        samples.push(sample()?);
    }
    samples.sort_unstable();
    Ok(samples[samples.len() / 2])
}

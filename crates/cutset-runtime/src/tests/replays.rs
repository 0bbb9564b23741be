//! Stages that are recorded once, and replayed in each frame.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cutset_device::simulated::{SimulatedAction, SimulatedDriver};
use cutset_plan::plan::Flow;

use super::{MODEL, Setup, gpus, sound_gpus, stream};
use crate::Deadlines;

/// The same GPUs through CUDA, with the count of their replays.
fn counting(driver: SimulatedDriver) -> (SimulatedDriver, Arc<AtomicUsize>) {
    let replays = Arc::new(AtomicUsize::new(0));
    let counter = replays.clone();
    let count = move |_, action: SimulatedAction| {
        counter.fetch_add(usize::from(action == SimulatedAction::Replay), Ordering::Relaxed);
        Ok(())
    };
    (driver.through_cuda().with_hook(count), replays)
}

#[test]
fn every_frame_but_the_first_is_one_replay() {
    let (driver, replays) = counting(sound_gpus());
    let pipeline = Setup::new(1, "0", driver).start("gpu0:a,b,c", Flow::Pipelined, Deadlines::default()).unwrap();
    assert_eq!(stream(&pipeline, 40), Ok((3..43).collect()));
    assert_eq!(replays.load(Ordering::Relaxed), 39);
}

#[test]
fn replays_use_each_frames_copies_in_every_shape() {
    for lanes in [1, 3] {
        for stages in ["gpu0:a,b,c", "gpu0+gpu1:a,b,c", "gpu0:a,b gpu1:c", "gpu0:a gpu1:b,c"] {
            for flow in [Flow::Pipelined, Flow::Overlapped, Flow::Sequential] {
                let (driver, replays) = counting(sound_gpus());
                let mut setup = Setup::new(1, "0", driver);
                for device in &mut setup.devices {
                    device.lanes = Some(lanes);
                }
                let pipeline = setup.start(stages, flow, Deadlines::default()).unwrap();
                assert_eq!(stream(&pipeline, 60), Ok((3..63).collect()), "{lanes} lanes, {flow:?}, {stages}");
                assert!(replays.load(Ordering::Relaxed) > 0, "{lanes} lanes, {flow:?}, {stages}");
            }
        }
    }
}

#[test]
fn a_scalar_that_reads_the_frame_is_never_replayed() {
    let adding_the_frame = gpus(|call, _| {
        call.arguments[2][0] += call.arguments[3][0];
        Ok(())
    });
    let setup = Setup::new(1, "frame", adding_the_frame.through_cuda());
    let pipeline = setup.start("gpu0:a,b,c", Flow::Pipelined, Deadlines::default()).unwrap();
    assert_eq!(stream(&pipeline, 30), Ok((0..30).map(|frame| 4 * frame + 3).collect()));
}

#[test]
fn a_state_goes_from_replay_to_replay() {
    // `b` adds 1 to what `c` wrote in the last frame, and `c` adds 1 to that.
    let model = MODEL.replace("FRAME", "0").replace("x = 'A'", "x = 'S'").replace("'n'", "1");
    let model = format!("{model}\nS = {{ previous = 'OUT', generate = '10' }}\nOUT.output = true\nA.output = false");
    let (driver, replays) = counting(sound_gpus());
    let pipeline = Setup::of(&model, driver).start("gpu0:a,b,c", Flow::Pipelined, Deadlines::default()).unwrap();
    assert_eq!(stream(&pipeline, 30), Ok((1..=30).map(|frame| 10 + 2 * frame).collect()));
    assert!(replays.load(Ordering::Relaxed) > 20);
}

#[test]
fn a_failure_in_a_replay_names_its_tasks_and_its_frame() {
    let failing = gpus(|_, launch| if launch == 13 { Err("it broke".into()) } else { Ok(()) });
    let setup = Setup::new(1, "0", failing.through_cuda());
    let pipeline = setup.start("gpu0:a,b,c", Flow::Pipelined, Deadlines::default()).unwrap();
    let message = stream(&pipeline, 30).unwrap_err().to_string();
    assert_eq!(message, "one of the tasks from `a` to `c` failed in frame 4: it broke");
}

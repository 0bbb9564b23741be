//! Several frames at once, and queues that keep no record of a launch.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use cutset_device::simulated::SimulatedAction;
use cutset_plan::plan::Flow;
use parking_lot::Mutex;

use super::{Setup, gpus, is_b_in_frame_4, sound_gpus, stream};
use crate::{Deadlines, RunError};

fn with_lanes(mut setup: Setup, lanes: usize) -> Setup {
    for device in &mut setup.devices {
        device.lanes = Some(lanes);
    }
    setup
}

#[test]
fn every_lane_of_every_replica_has_a_frame_at_once() {
    // The first launch of each lane ends only when all have begun theirs.
    let meeting = Barrier::new(6);
    let waiting = gpus(move |_, launch| {
        if launch < 6 {
            meeting.wait();
        }
        Ok(())
    });
    let setup = with_lanes(Setup::new(1, "0", waiting), 3);
    let pipeline = setup.start("gpu0+gpu1:a,b,c", Flow::Pipelined, Deadlines::default()).unwrap();
    assert_eq!(stream(&pipeline, 60), Ok((3..63).collect()));
}

#[test]
fn frames_come_out_in_order_though_they_end_out_of_it() {
    let uneven = gpus(|_, launch| {
        std::thread::sleep(Duration::from_millis(3 * u64::from(launch % 11 == 0)));
        Ok(())
    });
    for lanes in [1, 3] {
        let setup = with_lanes(Setup::new(1, "0", uneven.clone().with_lean_queues()), lanes);
        for stages in ["gpu0+gpu1:a,b,c", "gpu0:a gpu1+gpu0:b gpu1:c", "gpu0:a,b gpu1:c"] {
            for flow in [Flow::Pipelined, Flow::Overlapped] {
                let pipeline = setup.start(stages, flow, Deadlines::default()).unwrap();
                assert_eq!(stream(&pipeline, 60), Ok((3..63).collect()), "{lanes} lanes, {flow:?}, {stages}");
            }
        }
    }
}

#[test]
fn a_stateful_task_sees_its_frames_in_order_between_tasks_in_lanes() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let recording = gpus(move |call, launch| {
        let frame = call.arguments[3][0];
        if call.arguments[0][0] == frame + 1 {
            log.lock().push(frame);
        }
        std::thread::sleep(Duration::from_millis(2 * u64::from(launch % 5 == 0)));
        Ok(())
    });
    let mut setup = with_lanes(Setup::new(1, "frame", recording), 4);
    setup.model.tasks[1].is_stateful = true;
    assert_eq!(setup.job("gpu0:a,b,c", Flow::Pipelined).unwrap().width(), 4);
    stream(&setup.start("gpu0:a,b,c", Flow::Pipelined, Deadlines::default()).unwrap(), 50).unwrap();
    assert_eq!(*seen.lock(), (0..50).collect::<Vec<_>>());
}

#[test]
fn the_account_of_memory_is_what_lanes_and_replicas_allocate() {
    let allocated = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let counters = allocated.clone();
    let counting = sound_gpus().with_hook(move |gpu, action| {
        if let SimulatedAction::Allocate { bytes } = action {
            counters[gpu].fetch_add(bytes, Ordering::Relaxed);
        }
        Ok(())
    });
    let setup = with_lanes(Setup::new(10, "0", counting), 3);
    setup.start("gpu0+gpu1:a,b,c", Flow::Pipelined, Deadlines::default()).unwrap();
    // Each lane has the four buffers, and each device the constant.
    let on_each = 3 * 4 * 80 + 3;
    assert_eq!(allocated.each_ref().map(|bytes| bytes.load(Ordering::Relaxed)), [on_each; 2]);
    let layout = setup.job("gpu0+gpu1:a,b,c", Flow::Pipelined).unwrap().layout(0);
    assert_eq!(layout.footprint(2).raw, [on_each as u64; 2]);
}

#[test]
fn a_run_with_lean_queues_is_verified_and_its_timeline_has_the_lanes() {
    let slow = gpus(|_, _| {
        std::thread::sleep(Duration::from_millis(1));
        Ok(())
    });
    let findings = with_lanes(Setup::new(4, "0", slow.with_lean_queues()), 2).run("gpu0+gpu1:a,b,c", 80).unwrap();
    assert!(findings.is_verified);
    let lanes: BTreeSet<_> = findings.runs[0].timeline.iter().map(|span| (span.device.as_str(), span.lane)).collect();
    assert_eq!(lanes, [("gpu0", 0), ("gpu0", 1), ("gpu1", 0), ("gpu1", 1)].into());
    let shares: f64 = findings.runs[0].stages.iter().map(|own| own.share).sum();
    assert!((shares - 1.0).abs() < 1e-9, "{shares}");
}

#[test]
fn a_failure_in_a_lean_queue_names_the_tasks_that_it_may_be_of() {
    let failing = gpus(|call, _| if is_b_in_frame_4(call) { Err("a fault".into()) } else { Ok(()) });
    let setup = Setup::new(1, "frame", failing.with_lean_queues());
    let Err(RunError::Failed(failure)) =
        stream(&setup.start("gpu0:a,b,c", Flow::Pipelined, Deadlines::default()).unwrap(), 9)
    else {
        panic!("it has not failed");
    };
    // After a frame that the machine has held up, the next one is watched.
    let expected =
        ["one of the tasks from `a` to `c` failed in frame 4: a fault", "task `b` failed in frame 4: a fault"];
    assert!(expected.contains(&failure.as_str()), "{failure}");
}

#[test]
fn replicas_that_do_not_fit_their_stage_are_refused() {
    let setup = Setup::new(1, "0", sound_gpus());
    for (stages, cause) in
        [("gpu0+gpu0:a,b,c", "`gpu0` is twice in one stage"), ("gpu0+gpu7:a,b,c", "no device `gpu7`")]
    {
        let failure = setup.job(stages, Flow::Pipelined).unwrap_err().to_string();
        assert!(failure.contains(cause), "{failure}");
    }
}

//! The bench on a simulated GPU.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use cutset_model::data::{Check, Compare, Layout, Scalar, Tolerance, Type};
use cutset_plan::launch::{Launch, LaunchArgument, Passed, Program, StepLaunch};
use parking_lot::Mutex;

use super::protocol::{PortData, PortSet, Requirement, WorkerFailure, WorkerReply};
use super::test_bench::TestBench;
use crate::runnable::Turn;
use crate::simulated::{KernelCall, SimulatedAction, SimulatedDriver};
use crate::{DeviceError, Notice};

const INPUT: [u8; 4] = [1, 2, 3, 4];

/// Runs the kernel `k(x, y)` so many times.
fn launch(iterations: u64) -> Launch {
    let buffer = |name, slot| LaunchArgument::new(name, Type::BYTE, Passed::Slot(slot));
    let arguments = vec![buffer("x", 0), buffer("y", 1)];
    Launch {
        programs: vec![Program { source: "text".into(), ..Program::default() }],
        steps: vec![StepLaunch { entry: "k".into(), global: vec![4], arguments, ..StepLaunch::default() }],
        iterations,
        ..Launch::default()
    }
}

fn gpu(kernel: fn(&mut KernelCall)) -> SimulatedDriver {
    SimulatedDriver::with_gpus(1).with_kernel("k", move |call| {
        kernel(call);
        Ok(())
    })
}

fn copy(call: &mut KernelCall) {
    call.arguments[1] = call.arguments[0].clone();
}

/// A bench that expects `y` to be a copy of `x`.
fn bench(driver: &SimulatedDriver) -> TestBench {
    let mut bench = TestBench::open(driver, driver.devices().remove(0)).unwrap();
    let exact = Tolerance::default().allowance(Scalar::U8, &INPUT);
    let layout = Layout::new(Type::BYTE, vec![4]);
    let check = Check { layout, compare: Compare::Each, tolerance: Tolerance::default() };
    let requirement = Some(Requirement { check, allowances: vec![exact] });
    let x = PortData {
        name: "x".into(),
        element: Type::BYTE,
        image: None,
        is_read: true,
        is_written: false,
        requirement: None,
    };
    let y =
        PortData { name: "y".into(), element: Type::BYTE, image: None, is_read: false, is_written: true, requirement };
    bench
        .supply(
            vec![PortSet { turn: Turn::default(), ports: vec![x, y] }],
            vec![INPUT.to_vec(), vec![0; 4], INPUT.to_vec()],
        )
        .unwrap();
    bench
}

fn verdict(driver: &SimulatedDriver) -> Result<f64, WorkerFailure> {
    let mut bench = bench(driver);
    bench.load(0, launch(1), &[]).unwrap();
    bench.verify(0, &|_| ())
}

#[test]
fn each_fault_of_a_kernel_has_its_own_failure() {
    assert_eq!(verdict(&gpu(copy)), Ok(0.0));

    let unwritten = verdict(&gpu(|_| ())).unwrap_err();
    assert!(unwritten.to_string().ends_with("expected 1, found 0, as before the launch"), "{unwritten}");
    assert!(unwritten.is_harmless());

    let changed_input = verdict(&gpu(|call| call.arguments.swap(0, 1))).unwrap_err();
    assert_eq!(changed_input.to_string(), "the kernel wrote to `x`, whose access is `read`");

    let fault = verdict(&SimulatedDriver::with_gpus(1).with_kernel("k", |_| Err("a fault".into()))).unwrap_err();
    assert_eq!(fault, WorkerFailure::Device(DeviceError::Driver("a fault".into())));
    assert!(!fault.is_harmless());
}

/// One sample of three launches, and the notices that came with it.
fn sample(driver: &SimulatedDriver) -> (u64, Vec<Notice>) {
    let mut bench = bench(driver);
    bench.load(0, launch(3), &[]).unwrap();
    let notices = RefCell::new(Vec::new());
    let tell = |reply| {
        if let WorkerReply::Notice(notice) = reply {
            notices.borrow_mut().push(notice);
        }
    };
    let time = bench.time(0, 1, &tell).unwrap()[0];
    (time, notices.into_inner())
}

#[test]
fn a_sample_is_the_sum_of_the_devices_own_times() {
    assert_eq!(sample(&gpu(|call| call.reported_time = Some(700))), (2100, Vec::new()));
}

#[test]
fn without_a_working_clock_the_host_times_and_says_so() {
    let (time, notices) = sample(&gpu(|_| std::thread::sleep(Duration::from_millis(2))).with_clock_speed(0.0));
    assert!(time >= 6_000_000, "{time}");
    assert_eq!(notices, [Notice::TimedOnHost { device: "gpu".into() }]);
}

#[test]
fn a_binary_spares_the_build_unless_the_driver_refuses_it() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let driver = gpu(copy).with_hook(move |_, action| {
        match action {
            SimulatedAction::Build(_) => log.lock().push("build"),
            SimulatedAction::Load(_) => log.lock().push("load"),
            _ => {}
        }
        Ok(())
    });
    let (_, binary) = bench(&driver).compile(launch(1)).unwrap();
    let mut measurer = bench(&driver);
    measurer.load(0, launch(1), &binary).unwrap();
    measurer.load(1, launch(2), &[]).unwrap();
    assert_eq!(*seen.lock(), ["build", "load"]);

    bench(&driver).load(0, launch(1), &[b"damaged".to_vec()]).unwrap();
    assert_eq!(*seen.lock(), ["build", "load", "build"]);
}

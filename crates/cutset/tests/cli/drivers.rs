//! What differs between OpenCL drivers. Each test of a device runs on PoCL and on Mesa's Rusticl.

use serde_json::Value;

use crate::support::{Folder, LINE_MODEL, Ran, items, outcomes};

const HOST_CLOCK: &str = "the profiling clock of `cpu` does not work, so its kernels are timed on the host's clock";

#[derive(Clone, Copy, PartialEq)]
enum Driver {
    Pocl,
    Rusticl,
}

impl Driver {
    /// Rusticl has a device only if it is asked to, and the loader is told to offer no other driver then.
    fn run(self, folder: &Folder, line: &str) -> Ran {
        let mut command = folder.command(&format!("{line} --platform cpu.toml --json"));
        match self {
            Self::Pocl => command.env_remove("RUSTICL_ENABLE").env_remove("OCL_ICD_VENDORS"),
            Self::Rusticl => command.env("RUSTICL_ENABLE", "llvmpipe").env("OCL_ICD_VENDORS", "rusticl.icd"),
        };
        command.output().unwrap().into()
    }

    fn tune(self, folder: &Folder) -> Value {
        self.run(folder, "tune model.toml").ending(0).json()["results"][0].take()
    }
}

macro_rules! on_each_driver {
    ($($test:ident),* $(,)?) => {
        mod on_pocl {
            $(#[test] fn $test() { super::$test(super::Driver::Pocl) })*
        }
        mod on_rusticl {
            $(#[test] fn $test() { super::$test(super::Driver::Rusticl) })*
        }
    };
}

on_each_driver![
    the_driver_is_the_one_that_the_test_means,
    the_candidate_with_far_less_work_wins,
    each_fault_has_its_outcome,
    without_a_local_size_the_required_one_is_used,
    a_pipeline_with_a_state_is_verified_and_has_a_timeline,
];

fn the_driver_is_the_one_that_the_test_means(driver: Driver) {
    let listed = driver.run(&Folder::with(&[]), "devices").ending(0).json();
    let platform = if driver == Driver::Pocl { "Portable Computing Language" } else { "rusticl" };
    assert_eq!(listed["devices"][0]["hardware"]["platform"], platform);
}

/// Each candidate gives y = x, after so many rounds of work that the compiler cannot drop.
const ROUNDS_KERNEL: &str = "__kernel void line(__global const float *x, __global float *y) {
    float value = x[get_global_id(0)], sum = value;
    for (int round = 0; round < ROUNDS; round++) sum = sum * value + 0.25f;
    y[get_global_id(0)] = sum < -1.0f ? sum : value;
}";

fn the_candidate_with_far_less_work_wins(driver: Driver) {
    let model = format!("{LINE_MODEL}parameters = {{ WG = [16], ROUNDS = [60000, 1, 50000] }}");
    let folder = Folder::with(&[("model.toml", &model.replace("n = 256", "n = 16384")), ("line.cl", ROUNDS_KERNEL)]);
    let ran = driver.run(&folder, "tune model.toml").ending(0);
    assert_eq!(ran.json()["results"][0]["best"]["config"]["ROUNDS"], 1, "{}", ran.out);

    // A later Rusticl has a timer, and 22.3 says that it has none.
    let has_a_timer = driver.run(&folder, "devices").json()["devices"][0]["hardware"]["timer_resolution"] != 0;
    assert_eq!(ran.err.contains(HOST_CLOCK), !has_a_timer, "{}", ran.err);
}

const FAULTY_KERNEL: &str = "__kernel void line(__global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    y[i] = FAULT == 2 ? x[i] : 2.0f * x[i];
#if FAULT == 1
#error no good
#elif FAULT == 3
    if (i == 255) y[256] = 0.0f;
#elif FAULT == 4
    ((__global float *)x)[i] = 7.0f;
#endif
}";

fn each_fault_has_its_outcome(driver: Driver) {
    let keys = "parameters = { WG = [16], FAULT = [0, 1, 2, 3, 4] }\nbaseline = { WG = 16, FAULT = 0 }";
    let folder = Folder::with(&[("model.toml", &format!("{LINE_MODEL}{keys}")), ("line.cl", FAULTY_KERNEL)]);
    let expected = ["ok", "build_failed", "wrong_output", "out_of_bounds", "wrong_output"];
    assert_eq!(outcomes(&driver.tune(&folder), "FAULT"), expected);
}

fn without_a_local_size_the_required_one_is_used(driver: Driver) {
    let model = format!("{LINE_MODEL}parameters.WG = [8, 32, 48]").replace("local = [\"WG\"]\n", "");
    let source = "__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
        void line(__global const float *x, __global float *y) {
            y[get_group_id(0) * WG + get_local_id(0)] = x[get_global_id(0)];
        }";
    let folder = Folder::with(&[("model.toml", &model), ("line.cl", source)]);
    // Groups of 48 do not divide 256 work-items.
    assert_eq!(outcomes(&driver.tune(&folder), "WG"), ["ok", "ok", "infeasible"]);
}

const STATE_MODEL: &str = "
[kernels.add]
source = 'k.cl'
global = [64]
args = [{ name = 'a', type = 'i32', shape = [64], access = 'read' }, { name = 'b', type = 'i32', shape = [64], access = 'read' },
        { name = 'y', type = 'i32', shape = [64], access = 'write' }]
[tasks]
first = { kernel = 'add', bind = { a = 'IN', b = 'ONE', y = 'MID' } }
second = { kernel = 'add', bind = { a = 'MID', b = 'LAST', y = 'SUM' } }
[buffers]
IN.generate = '2'
ONE = { constant = true, generate = '1' }
LAST = { previous = 'SUM', generate = '0' }
SUM.output = true";

fn a_pipeline_with_a_state_is_verified_and_has_a_timeline(driver: Driver) {
    let source = "__kernel void add(__global const int *a, __global const int *b, __global int *y) {
        y[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
    }";
    let folder = Folder::with(&[("model.toml", STATE_MODEL), ("k.cl", source)]);
    let line = "run model.toml --rehearsals 0 --frames 4 --output SUM=sum.raw --timeline timeline.json";
    assert_eq!(driver.run(&folder, line).ending(0).json()["verified"], true);
    assert_eq!(folder.read_numbers::<i32>("sum.raw"), [[3; 64], [6; 64], [9; 64], [12; 64]].concat());

    let timeline: Value = serde_json::from_str(&folder.read("timeline.json")).unwrap();
    let spans: Vec<_> = items(&timeline["traceEvents"]).iter().filter(|span| span["name"] == "second").collect();
    assert_eq!(spans.len(), 2, "{timeline}");
    // A clock that does not work gives each one nanosecond, and the unit is a microsecond.
    assert!(spans.iter().all(|span| span["dur"].as_f64().unwrap() > 0.001), "{timeline}");
}

/// Rusticl's device passes for a GPU if it is told to, and so gets a GPU's queues, which have no events.
fn on_a_gpu(folder: &Folder, line: &str) -> Value {
    folder.write("gpu.toml", "devices.gpu.type = 'gpu'");
    let mut command = folder.command(&format!("{line} --json"));
    command.env("RUSTICL_ENABLE", "llvmpipe").env("RUSTICL_DEVICE_TYPE", "gpu").env("OCL_ICD_VENDORS", "rusticl.icd");
    Ran::from(command.output().unwrap()).ending(0).json()
}

#[test]
fn auto_rehearses_a_gpu_in_several_contexts() {
    let folder = Folder::line("parameters.WG = [16]");
    let explored = on_a_gpu(&folder, "explore model.toml --platform gpu.toml --stages auto");
    let shapes = items(&explored["map"]["shapes"]);
    let divided = shapes.iter().find(|shape| shape["name"] == "replicated stages, gpu in 4 contexts").unwrap();
    assert!(divided["passes"].as_u64() > Some(0), "{divided:#}");
    assert_eq!(explored["run"]["verified"], true);
}

#[test]
fn a_plan_with_two_contexts_of_a_gpu_runs_on_both() {
    let folder = Folder::line("parameters.WG = [16]");
    on_a_gpu(&folder, "export model.toml --platform gpu.toml --rehearsals 0 --plan plan.json");
    let mut plan: Value = serde_json::from_str(&folder.read("plan.json")).unwrap();
    let part = |name: &str| {
        let mut device = plan["devices"][0].clone();
        device["name"] = name.into();
        device["context"] = name.into();
        device
    };
    // The reference run keeps the whole device.
    plan["devices"] = vec![part("gpu.0"), part("gpu.1"), plan["devices"][0].clone()].into();
    let mut replica = plan["stages"][0].clone();
    replica["device"] = "gpu.1".into();
    plan["stages"][0]["device"] = "gpu.0".into();
    plan["stages"][0]["replicas"] = vec![replica].into();
    plan["version"] = 3.into();
    folder.write("plan.json", plan.to_string());

    for platform in ["", " --platform gpu.toml"] {
        let ran = on_a_gpu(&folder, &format!("run model.toml --plan plan.json{platform}"));
        assert_eq!(ran["verified"], true);
        let is_at_work = |load: &&Value| load["measured_ns"].as_f64() > Some(0.0);
        assert_eq!(items(&ran["devices"]).iter().filter(is_at_work).count(), 2, "{ran:#}");
    }
}

/// Rusticl poses as a GPU, whose large buffers are compared with their copies on the device.
#[test]
fn large_buffers_on_a_gpu_show_every_wrong_word() {
    let source = "__kernel void line(__global float *x, __global float *y) {
        const size_t i = get_global_id(0), last = get_global_size(0) - 1;
        if (STYLE != 3 || i != last) y[i] = 2 * x[i] + 1 + (STYLE == 1 && i == last) + (STYLE == 4) * 1e-7f;
        if (STYLE == 2 && i == last) x[i] = 5;
    }";
    let model =
        format!("{LINE_MODEL}parameters = {{ WG = [64], STYLE = 'range(6)' }}\nbaseline = {{ WG = 64, STYLE = 0 }}");
    let folder = Folder::with(&[("model.toml", &model), ("line.cl", source)]);
    let mut command = folder.command("tune model.toml --set n=262144 --strategy exhaustive --jobs 1 --json");
    command.env("RUSTICL_ENABLE", "llvmpipe").env("RUSTICL_DEVICE_TYPE", "gpu").env("OCL_ICD_VENDORS", "rusticl.icd");
    let result = Ran::from(command.output().unwrap()).ending(0).json()["results"][0].take();
    assert_eq!(result["device"], "gpu");
    assert_eq!(outcomes(&result, "STYLE"), ["ok", "wrong_output", "wrong_output", "wrong_output", "ok", "ok"]);
}

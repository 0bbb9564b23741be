//! Placements of every mode, run for real on the split CPU.

use crate::support::{Folder, items};

const KERNELS: &str = "
__kernel void blend(__global const int *a, __global const int *b, __global int *sum, int frame) {
    int i = get_global_id(0);
    sum[i] = (3 * a[i] + b[(i + 1) % 64] + frame) % 1009;
}
__kernel void bump(__global int *x) { x[get_global_id(0)] += 1; }";

/// It has a constant, a state, a buffer that skips stages, an intermediate that is an output, and updates in place
/// of a buffer that is needed again and of one that is not.
const MODEL: &str = "
[kernels.blend]
source = 'k.cl'
global = [64]
args = [{ name = 'a', type = 'i32', shape = [64], access = 'read' }, { name = 'b', type = 'i32', shape = [64], access = 'read' },
        { name = 'sum', type = 'i32', shape = [64], access = 'write' }, { name = 'frame', type = 'i32', value = 'frame' }]
[kernels.bump]
source = 'k.cl'
global = [64]
args = [{ name = 'x', type = 'i32', shape = [64], access = 'read_write' }]
[tasks]
a = { kernel = 'blend', bind = { a = 'IN', b = 'K', sum = 'A' } }
b = { kernel = 'bump', bind = { x = { from = 'A', to = 'B' } } }
c = { kernel = 'bump', bind = { x = { from = 'B', to = 'C' } } }
d = { kernel = 'blend', bind = { a = 'C', b = 'LAST', sum = 'D' } }
e = { kernel = 'blend', bind = { a = 'D', b = 'A', sum = 'OUT' } }
[buffers]
K.constant = true
LAST = { previous = 'D', generate = 5 }
C.output = true
";

fn folder() -> Folder {
    let shared = "[devices]\ncpu0 = { type = 'cpu', share = 0.5, context = 'one' }\ncpu1 = { type = 'cpu', share = 0.5, context = 'one' }";
    Folder::with(&[("model.toml", MODEL), ("k.cl", KERNELS), ("shared.toml", shared)])
}

#[test]
fn every_mode_gives_the_frames_of_a_one_device_run() {
    let folder = folder();
    let forward = "--placement a=cpu0,b=cpu0,c=cpu1,d=cpu1,e=cpu1";
    let to_and_fro = "--placement a=cpu0,b=cpu1,c=cpu0,d=cpu1,e=cpu0";
    let modes = ["--stages many", "--stages many --overlap", "--objective latency", "--objective makespan"]
        .map(|mode| format!("{mode} {to_and_fro}"));
    for flags in [forward.to_owned(), format!("--overlap {forward}")].into_iter().chain(modes) {
        for platform in ["configs/cpu-split.toml", "shared.toml"] {
            let ran = folder.json(&format!("run model.toml --platform {platform} --frames 300 --rehearsals 0 {flags}"));
            let periods = [&ran["period_range_ns"][0], &ran["measured_period_ns"], &ran["period_range_ns"][1]];
            assert!(periods.map(|period| period.as_u64().unwrap()).is_sorted(), "{periods:?}");
            assert_eq!(ran["verified"], true, "{platform} {flags}: {ran}");
            assert_eq!(items(&ran["devices"]).len(), 2, "{platform} {flags}: {ran}");
        }
    }
    assert_eq!(folder.json("run model.toml --platform cpu.toml --frames 1")["verified"], true);
}

#[test]
fn a_state_holds_the_last_frames_value_and_starts_from_its_own() {
    let folder = folder();
    // It hangs unless it sees 5, then 6, and so on. Tuning sees only the first frame.
    folder.write("k.cl", "__kernel void count(volatile __global int *last, __global int *next, int frame) { while (last[0] != 5 + frame) {} next[0] = last[0] + 1; }");
    let model = "[kernels.count]\nsource = 'k.cl'\nglobal = [1]\nargs = [{ name = 'last', type = 'i32', shape = [1], access = 'read' },
        { name = 'next', type = 'i32', shape = [1], access = 'write' }, { name = 'frame', type = 'i32', value = 'frame' }]
        [buffers.'count.last']\nprevious = 'count.next'\ngenerate = 5";
    folder.write("model.toml", model);
    assert_eq!(folder.json("run model.toml --platform cpu.toml --frames 50")["verified"], true);
    folder.edit("k.cl", "+ 1;", "+ (frame != 6);");
    folder
        .run("run model.toml --platform cpu.toml --timeout 1 --rehearsals 0")
        .ending(1)
        .saying("task `count` failed in frame 7");
}

#[test]
fn a_wrong_frame_fails_the_run() {
    let folder = folder();
    folder.edit("model.toml", "[kernels.bump]", "derived = { SECOND = 'device.name == \"cpu1\"' }\n[kernels.bump]");
    folder.edit("k.cl", "+ frame)", "+ frame)\n#ifdef SECOND\n + (frame == 11) * SECOND\n#endif\n");
    // Each half runs something that the other does not, so whichever is the reference, one frame differs.
    let ran = folder
        .run("run model.toml --platform configs/cpu-split.toml --placement a=cpu0,b=cpu0,c=cpu0,d=cpu1,e=cpu1 --json");
    ran.ending(1).saying("frame 11 differs from the reference run in `");
}

#[test]
fn a_crash_names_its_task_and_frame() {
    let folder = folder();
    folder.edit(
        "k.cl",
        "    sum[i] =",
        "    if (frame == 23 && b[0] == 1000 + a[0] * 0) sum[1L << 44] = 1;\n    sum[i] =",
    );
    folder.edit("model.toml", "K.constant = true", "K = { constant = true, generate = 1000 }");
    let flags = "--platform configs/cpu-split.toml --placement a=cpu0,b=cpu0,c=cpu1,d=cpu1,e=cpu1";
    let ran = folder.run(&format!("run model.toml {flags}")).ending(1).saying("the rehearsal failed");
    ran.saying("error: task `a` failed in frame 23: the worker process ended with signal");
}

#[test]
fn two_states_of_one_buffer_start_from_their_own_values() {
    let source = "__kernel void k(__global const int *a, __global const int *b, __global int *next, __global int *y) {
        y[0] = 100 * a[0] + b[0];
        next[0] = 1;
    }";
    let model = "[kernels.k]\nsource = 'k.cl'\nglobal = [1]
        args = [{ name = 'a', type = 'i32', shape = [1], access = 'read' }, { name = 'b', type = 'i32', shape = [1], access = 'read' },
                { name = 'next', type = 'i32', shape = [1], access = 'write' }, { name = 'y', type = 'i32', shape = [1], access = 'write' }]
        [buffers]
        'k.a' = { previous = 'k.next', generate = 5 }
        'k.b' = { previous = 'k.next', generate = 9 }";
    let folder = Folder::with(&[("model.toml", model), ("k.cl", source)]);
    folder.json("run model.toml --platform cpu.toml --rehearsals 0 --frames 3 --output k.y=y.raw");
    assert_eq!(folder.read_numbers::<i32>("y.raw"), [509, 101, 101]);
}

#[test]
fn a_missed_prediction_names_the_stage() {
    let folder = folder();
    // A time written by hand that no device can keep.
    folder.edit("model.toml", "e = { kernel", "e = { time = { cpu0 = '9 s', cpu1 = '9 s' }, kernel");
    let ran =
        folder.run("run model.toml --platform configs/cpu-split.toml --placement a=cpu0,b=cpu0,c=cpu0,d=cpu0,e=cpu1");
    ran.ending(0).saying("in stage 2 on cpu1 (e) the kernels take").saying("not 9.00 s");
}

#[test]
fn baselines_run_and_the_timeline_shows_every_task_in_order() {
    let folder = folder();
    let flags = "--platform configs/cpu-split.toml --placement a=cpu0,b=cpu0,c=cpu1,d=cpu1,e=cpu1 --rehearsals 0";
    let ran = folder.json(&format!("run model.toml {flags} --frames 40 --baselines --timeline trace.json"));
    let baselines = items(&ran["baselines"]).iter().map(|one| (one["name"].as_str().unwrap(), one["gain"].is_f64()));
    let expected = [("all on cpu0", true), ("all on cpu1", true), ("equal split", true), ("untuned", false)];
    assert_eq!(baselines.collect::<Vec<_>>(), expected);
    assert_eq!(ran["frames_differ"], true);
    assert!(ran["measured_latency_ns"].as_u64() > Some(0));

    let trace: serde_json::Value = serde_json::from_str(&folder.read("trace.json")).unwrap();
    let event = |name: &str| {
        let is_it = |event: &&serde_json::Value| event["name"] == name && event["args"]["frame"] == 8;
        items(&trace["traceEvents"]).iter().find(is_it).unwrap()
    };
    let events = ["IN", "a", "b", "c", "d", "e", "OUT"].map(event);
    assert!(events.is_sorted_by(|a, b| a["ts"].as_f64() < b["ts"].as_f64()), "{events:?}");
    assert_eq!(events.map(|event| &event["pid"]), [1, 1, 1, 2, 2, 2, 2]);
}

#[test]
fn devices_writes_a_platform_file_that_finds_them_again() {
    let folder = folder();
    folder.write("here.toml", folder.run("devices --toml").ending(0).out);
    let names = |line| {
        items(&folder.json(line)["devices"])
            .iter()
            .map(|device| device["hardware"]["product"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("devices --platform here.toml"), names("devices"));
    folder.write("absent.toml", "devices.x.name = 'no such product'");
    folder.run("devices --platform absent.toml").ending(3).saying("no device of this machine matches `x`");
}

//! The library. It is one test in a program of its own, since it counts that program's allocations.

use std::alloc::System;
use std::path::Path;
use std::process::Command;

use cutset::{Error, Pipeline};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[expect(dead_code, reason = "its `main` only reads the arguments")]
#[path = "../examples/embed.rs"]
mod example;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const KERNEL: &str = "__kernel void raise(__global const uchar *x, __global uchar *y, int frame) {
    y[get_global_id(0)] = x[get_global_id(0)] + frame % 3;
}";
const MODEL: &str = "
constants.n = 8
[kernels.raise]
source = 'k.cl'
global = ['n']
local = ['WG']
parameters.WG = [4, 16]
args = [{ name = 'x', type = 'u8', shape = ['n'], access = 'read' }, { name = 'y', type = 'u8', shape = ['n'], access = 'write' },
        { name = 'frame', type = 'i32', value = 'frame' }]
[tasks]
first = { kernel = 'raise', bind = { x = 'IN', y = 'MID' } }
second = { kernel = 'raise', bind = { x = 'MID', y = 'OUT' } }";
const HALVES: &str = "[devices]\na = { type = 'cpu', share = 0.5 }\nb = { type = 'cpu', share = 0.5 }";

#[test]
fn a_saved_plan_streams_100000_frames_in_order_without_allocating() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    [("k.cl", KERNEL), ("m.toml", MODEL), ("p.toml", HALVES)]
        .iter()
        .for_each(|(name, text)| std::fs::write(path(name), text).unwrap());
    let export = "export m.toml --platform p.toml --set n=32 --placement first=a,second=b --plan plan.json";
    assert!(
        Command::new(env!("CARGO_BIN_EXE_cutset"))
            .args(export.split(' '))
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    std::fs::remove_dir_all(path(".cutset")).unwrap();

    let mut pipeline = Pipeline::load(path("m.toml"), path("plan.json")).unwrap();
    let (input, output) = (&pipeline.inputs()[0], &pipeline.outputs()[0]);
    assert_eq!(
        (input.name(), input.element(), input.shape(), output.name(), output.bytes()),
        ("IN", "u8", &[32][..], "OUT", 32)
    );
    assert_eq!(pipeline.take(|_, _| unreachable!("nothing was pushed")), Ok(false));
    let mut printed = Vec::new();
    example::stream(&mut pipeline, 3000, &mut printed).unwrap();
    let expected: String =
        (0..3000).map(|frame| format!("frame {frame}: {}\n", 32 * (frame % 64 + 2 * (frame % 3)))).collect();
    assert_eq!(String::from_utf8(printed).unwrap(), expected);

    // The first shows the drivers' memory too.
    let (resident, region) = (resident_kib(), Region::new(ALLOCATOR));
    example::stream(&mut pipeline, 100_000, &mut std::io::sink()).unwrap();
    // The test harness may report on a slow test meanwhile.
    assert!(region.change().allocations + region.change().reallocations < 20, "{:?}", region.change());
    assert!(resident_kib() < resident + 2048, "from {resident} KiB to {}", resident_kib());

    while !pipeline.is_full() {
        pipeline.push(|_, _| ()).unwrap();
    }
    assert_eq!(pipeline.push(|_, _| ()), Err(Error::Full));

    std::fs::write(path("m.toml"), MODEL.replace("global = ['n']", "global = ['n // 2']")).unwrap();
    let stale = Pipeline::load(path("m.toml"), path("plan.json")).err().unwrap();
    assert!(
        matches!(&stale, Error::Input(cause) if cause.contains("task `first`: its launch sizes have changed")),
        "{stale}"
    );
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string(Path::new("/proc/self/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok()).unwrap()
}

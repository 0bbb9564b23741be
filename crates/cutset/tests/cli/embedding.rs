//! A plan inside a Rust program, through the library.

use std::alloc::System;

use cutset::{Error, Pipeline};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

use crate::support::{Folder, Ran, this_test_alone};

#[expect(dead_code, reason = "its `main` only reads the arguments")]
#[path = "../../examples/embed.rs"]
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

/// It is set in the process that embeds the pipeline.
const IS_EMBEDDING: &str = "CUTSET_TEST_IS_EMBEDDING";

/// Other tests allocate meanwhile, so the test starts itself again, alone.
#[test]
fn a_saved_plan_streams_100000_frames_in_order_without_allocating() {
    if std::env::var_os(IS_EMBEDDING).is_some() {
        return embed();
    }
    let folder = Folder::with(&[("k.cl", KERNEL), ("m.toml", MODEL), ("p.toml", HALVES)]);
    folder.json("export m.toml --platform p.toml --set n=32 --placement first=a,second=b --plan plan.json");
    std::fs::remove_dir_all(folder.path(".cutset")).unwrap();

    let mut embedding = this_test_alone("embedding::a_saved_plan_streams_100000_frames_in_order_without_allocating");
    embedding.current_dir(folder.path("")).env(IS_EMBEDDING, "1");
    Ran::from(embedding.output().unwrap()).ending(0).saying("1 passed");
}

fn embed() {
    let mut pipeline = Pipeline::load("m.toml", "plan.json").unwrap();
    assert_ports_are_the_models(&pipeline);
    assert_frames_come_in_order(&mut pipeline);
    assert_streaming_allocates_nothing(&mut pipeline);

    while !pipeline.is_full() {
        pipeline.push(|_, _| ()).unwrap();
    }
    assert_eq!(pipeline.push(|_, _| ()), Err(Error::Full));

    std::fs::write("m.toml", MODEL.replace("global = ['n']", "global = ['n // 2']")).unwrap();
    let stale = Pipeline::load("m.toml", "plan.json").err().unwrap();
    let expected = "task `first`: its launch sizes have changed";
    assert!(matches!(&stale, Error::Input(cause) if cause.contains(expected)), "{stale}");
}

fn assert_ports_are_the_models(pipeline: &Pipeline) {
    let input = &pipeline.inputs()[0];
    assert_eq!(input.name(), "IN");
    assert_eq!(input.element(), "u8");
    assert_eq!(input.shape(), [32]);
    let output = &pipeline.outputs()[0];
    assert_eq!(output.name(), "OUT");
    assert_eq!(output.bytes(), 32);
}

fn assert_frames_come_in_order(pipeline: &mut Pipeline) {
    assert_eq!(pipeline.take(|_, _| unreachable!("nothing was pushed")), Ok(false));
    let mut printed = Vec::new();
    example::stream(pipeline, 3000, &mut printed).unwrap();
    let line = |frame| format!("frame {frame}: {}\n", 32 * (frame % 64 + 2 * (frame % 3)));
    assert_eq!(String::from_utf8(printed).unwrap(), (0..3000).map(line).collect::<String>());
}

fn assert_streaming_allocates_nothing(pipeline: &mut Pipeline) {
    // The resident size shows the drivers' memory too.
    let resident = resident_kib();
    let region = Region::new(ALLOCATOR);
    example::stream(pipeline, 100_000, &mut std::io::sink()).unwrap();
    // The test harness may report on a slow test meanwhile.
    assert!(region.change().allocations + region.change().reallocations < 20, "{:?}", region.change());
    assert!(resident_kib() < resident + 2048, "from {resident} KiB to {}", resident_kib());
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok()).unwrap()
}

//! The memory that the mapper counts is the memory that a run allocates.

use serde_json::Value;

use crate::support::{Folder, items};

const MIB: u64 = 1 << 20;

fn memory(answer: &Value) -> Vec<u64> {
    items(&answer["loads"]).iter().map(|load| load["memory"].as_u64().unwrap()).collect()
}

/// Eight tasks that update 1 MiB in place. `more` is added to each.
fn updates_in_place(more: &str) -> Folder {
    let model = format!(
        "[kernels.k]\nsource = 'k.cl'\nglobal = [262144]
        args = [{{ name = 'x', type = 'f32', shape = [262144], access = 'read_write' }}]
        [tasks.t]\nkernel = 'k'\nrepeat.n = 'range(8)'\nbind.x = {{ from = 'x[n]', to = 'x[n + 1]' }}\n{more}"
    );
    Folder::with(&[
        ("model.toml", &model),
        ("k.cl", "__kernel void k(__global float *x) { x[get_global_id(0)] += 1; }"),
    ])
}

#[test]
fn updates_in_place_take_the_memory_of_one_buffer() {
    let folder = updates_in_place("");
    folder.write("p.toml", "devices.cpu = { type = 'cpu', limits.global_memory = '4 MiB' }");
    let flags = "model.toml --platform p.toml --rehearsals 0";
    assert_eq!(memory(&folder.json(&format!("map {flags}"))), [MIB]);
    assert_eq!(memory(&folder.json(&format!("map {flags} --overlap"))), [3 * MIB]);
    assert_eq!(folder.json(&format!("run {flags} --frames 10"))["verified"], true);
}

#[test]
fn a_small_fast_device_is_chosen_for_as_long_as_the_run_fits_it() {
    let folder = updates_in_place("time = { small = '1 ms', large = '60 ms' }");
    for (limit, value) in [(MIB, 8_000_000), (MIB - 1, 480_000_000)] {
        let small = format!("small = {{ present = false, limits.global_memory = {limit} }}");
        folder.write("p.toml", format!("[devices]\n{small}\nlarge.present = false"));
        let answer = folder.json("map model.toml --platform p.toml");
        assert_eq!(answer["value"], value);
        assert_eq!(answer["status"], "optimal");

        folder.json("export model.toml --platform p.toml --costs costs.json");
        assert_eq!(folder.json("map costs.json")["value"], value);
    }
}

const KERNELS: &str = "
__kernel void add(__global const int *a, __global const int *b, __global int *y, __global int *s) {
    int i = get_global_id(0);
    s[i] = a[i];
    y[i] = (s[i] + b[i]) % 1009;
}
__kernel void bump(__global int *x) { x[get_global_id(0)] += 1; }";

/// Each buffer has 256 bytes. The scratch has 1024 on cpu0, and 4096 on cpu1.
const MODEL: &str = "
[kernels.add]
source = 'k.cl'
global = [64]
args = [{ name = 'a', type = 'i32', shape = [64], access = 'read' }, { name = 'b', type = 'i32', shape = [64], access = 'read' },
        { name = 'y', type = 'i32', shape = [64], access = 'write' },
        { name = 's', type = 'i32', shape = ['256 if device.name == \"cpu0\" else 1024'], access = 'scratch' }]
[kernels.bump]
source = 'k.cl'
global = [64]
args = [{ name = 'x', type = 'i32', shape = [64], access = 'read_write' }]
[tasks]
a = { kernel = 'add', bind = { a = 'IN', b = 'K', y = 'A' } }
b = { kernel = 'add', bind = { a = 'A', b = 'K', y = 'B' } }
c = { kernel = 'bump', bind = { x = { from = 'B', to = 'C' } } }
d = { kernel = 'add', bind = { a = 'ONE', b = 'TWO', y = 'D' } }
e = { kernel = 'add', bind = { a = 'C', b = 'A', y = 'OUT' } }
[buffers]
K.constant = true
ONE.previous = 'D'
TWO.previous = 'D'
";

/// The bytes that were last allocated between two launches. A run starts its pipeline after all else.
fn last_allocations(log: &str) -> u64 {
    let size = |line: &str| line.strip_prefix("allocate ")?.parse::<u64>().ok();
    let mut totals = log.rsplit("launch").map(|between| between.lines().filter_map(size).sum());
    totals.find(|bytes| *bytes > 0).unwrap()
}

#[test]
fn a_run_allocates_what_the_mapping_says() {
    let folder = Folder::with(&[("model.toml", MODEL), ("k.cl", KERNELS)]).with_test_driver();
    let common = "model.toml --platform configs/cpu-split.toml";
    // IN, K, A, B with C, OUT, two copies of D, the start of its second state, and one scratch buffer.
    let alone = |device| memory(&folder.json(&format!("map {common} --rehearsals 0 --forbid {device}")));
    assert_eq!([alone("cpu1"), alone("cpu0")], [[8 * 256 + 1024, 0], [0, 8 * 256 + 4096]]);

    let forward = "--placement a=cpu0,b=cpu0,c=cpu1,d=cpu1,e=cpu1";
    let to_and_fro = "--placement a=cpu0,b=cpu1,c=cpu0,d=cpu1,e=cpu0";
    for (placement, mode) in [
        (forward, "--stages one"),
        (to_and_fro, "--stages many"),
        (to_and_fro, "--stages many --overlap"),
        (to_and_fro, "--objective makespan"),
    ] {
        let flags = format!("{common} {placement} {mode}");
        let counted: u64 = memory(&folder.json(&format!("map {flags} --rehearsals 0"))).iter().sum();
        folder.json(&format!("run {flags} --rehearsals 0 --frames 2"));
        assert_eq!(last_allocations(&folder.read("driver.log")), counted, "{flags}");
    }
}

/// Three tasks that run best on x, on y, and on x again. FAR then waits on x for two frames.
const DETOUR: &str = "[tasks]
a = { time = { x = '10 ms', y = '99 ms' }, writes = ['A', 'FAR'] }
b = { time = { x = '30 ms', y = '20 ms' }, reads = 'A', writes = 'B' }
c = { time = { x = '10 ms', y = '99 ms' }, reads = ['B', 'FAR'], writes = 'C' }
[buffers]
FAR.bytes = '1 MiB'";

fn detour(limit: u64) -> Folder {
    let platform = format!("[devices]\nx = {{ present = false, limits.global_memory = {limit} }}\ny.present = false");
    Folder::with(&[("model.toml", DETOUR), ("p.toml", &platform)])
}

#[test]
fn frames_that_wait_for_a_later_stage_count_against_memory() {
    for (limit, value, on_x) in [(3 * MIB, 20_000_000, 3 * MIB), (3 * MIB - 1, 50_000_000, MIB)] {
        let answer = detour(limit).json("map model.toml --platform p.toml --stages many");
        assert_eq!(answer["value"], value);
        assert_eq!(answer["status"], "optimal");
        assert_eq!(memory(&answer), [on_x, 0]);
    }
}

#[test]
fn the_waiting_frames_also_decide_what_is_legal_and_what_is_promised() {
    let folder = detour(2 * MIB);
    let run = |flags: &str| folder.run(&format!("map model.toml --platform p.toml {flags}"));
    let too_large = "`x` needs 3145728 of memory, and has 2097152";
    run("--stages many").ending(0).saying("greedy").saying(too_large);
    run("--stages many --placement a=x,b=y,c=x").ending(1).saying(too_large);
    run("--stages many --pin a=x,b=y,c=x").ending(1).saying("no placement fits");
    run("--stages many --max-period 30ms").ending(1).saying("nothing is below 50.0 ms");
    assert_eq!(run("--json").ending(0).json()["with_many_stages"], Value::Null);
}

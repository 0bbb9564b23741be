//! One kernel across devices.

use serde_json::{Value, json};

use crate::support::Folder;

const HALVES: &str = "--platform configs/cpu-split.toml --rehearsals 0";
/// It is slow beside its copies. It writes its output transposed, and adds to another.
const SOURCE: &str =
    "__kernel void churn(__global const uint *x, __global const uint *k, __global uint *y, __global uint *sums) {
    uint column = get_global_id(0), row = ROW, value = x[row * 32 + column] + k[0];
    for (int round = 0; round < 20000; round++) value = value * value + round;
    y[column * 48 + row] = value;
    sums[row * 32 + column] += value;
}";
const MODEL: &str = "
[kernels.churn]
source = 'churn.cl'
global = [32, 48]
local = [8, 4]
split = 1
args = [{ name = 'x', type = 'u32', shape = [48, 32], access = 'read' },
        { name = 'k', type = 'u32', shape = [1], access = 'read' },
        { name = 'y', type = 'u32', shape = [32, 48], access = 'write' },
        { name = 'sums', type = 'u32', shape = [48, 32], access = 'read_write' }]
[tasks.churn]
kernel = 'churn'
bind = { k = 'k', y = 'y', sums = { from = 'before', to = 'after' } }
[buffers]
k = { constant = true, generate = 7 }
";

fn folder(row: &str) -> Folder {
    Folder::with(&[("churn.cl", &SOURCE.replace("ROW", row)), ("model.toml", MODEL)])
}

#[test]
fn the_parts_give_the_whole_under_both_objectives_of_one_frame() {
    let folder = folder("get_global_id(1)");
    let whole: Vec<u32> = folder.output("y", "--platform cpu.toml --frames 6");
    for objective in ["latency", "makespan"] {
        let mapping = folder.json(&format!("map model.toml {HALVES} --objective {objective}"));
        assert_eq!(mapping["splits"], json!([{ "task": "churn", "shares": { "cpu0": 0.5, "cpu1": 0.5 } }]));
        assert!(mapping["gain_over_best_single_device"].as_f64() > Some(1.5), "{mapping:#}");
        let flags = format!("--platform configs/cpu-split.toml --objective {objective} --frames 6");
        assert_eq!(folder.output::<u32>("y", &flags), whole);
    }
    assert_eq!(folder.json(&format!("map model.toml {HALVES}")).get("splits"), None);
    for demand in ["--max-devices 1", "--forbid cpu1", "--pin churn=cpu0"] {
        assert_eq!(folder.json(&format!("map model.toml {HALVES} --objective latency {demand}")).get("splits"), None);
    }
}

#[test]
fn a_plan_has_the_parts_and_one_that_leaves_a_gap_is_not_verified() {
    let folder = folder("get_global_id(1)");
    folder.json(&format!("export model.toml {HALVES} --objective latency --plan plan.json"));
    assert_eq!(folder.json("run model.toml --plan plan.json --frames 3 --timeline trace.json")["verified"], true);
    assert!(folder.read("trace.json").contains("cpu1"));

    let mut plan: Value = serde_json::from_str(&folder.read("plan.json")).unwrap();
    let items = "/stages/0/tasks/0/parts/1/items";
    assert_eq!(plan.pointer(items), Some(&json!({ "start": 24, "end": 48 })));
    for (start, status, cause) in
        [(28, 1, "differs from the reference run"), (25, 2, "are not some of its work-groups")]
    {
        plan.pointer_mut(items).unwrap()["start"] = start.into();
        folder.write("plan.json", plan.to_string());
        folder.run("run model.toml --plan plan.json --frames 3").ending(status).saying(cause);
    }
}

#[test]
fn a_kernel_whose_parts_do_not_give_the_whole_runs_unsplit_with_a_warning() {
    let folder = folder("get_group_id(1) * 4 + get_local_id(1)");
    let ran = folder.run(&format!("run model.toml {HALVES} --objective latency --frames 3 --json")).ending(0);
    assert_eq!(ran.saying("the parts of `churn` do not give the whole").json()["verified"], true);
}

#[test]
fn a_split_that_cannot_be_is_a_mistake_in_the_model() {
    for (key, cause) in [("split = 2", "the last is 1"), ("split = 1\niterations = 2", "`iterations` cannot be split")]
    {
        let folder = folder("get_global_id(1)");
        folder.edit("model.toml", "split = 1", key);
        folder.run("check model.toml").ending(2).saying(cause);
    }
}

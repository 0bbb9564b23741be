//! Replicated stages and lanes, from the flags to the plan and the library.

use cutset::Pipeline;
use serde_json::{Value, json};

use crate::support::{Folder, items};

const HALVES: &str = "--platform configs/cpu-split.toml --stages replicated --rehearsals 0";
const TWO_TASKS: &str =
    "parameters.WG = [16]\n[tasks]\na = { kernel = 'line', bind.y = 'M' }\nb = { kernel = 'line', bind.x = 'M' }";

/// Two fast devices and a slow one. The first task is stateful.
fn costs() -> Folder {
    let buffer = json!({ "producer": 0, "consumers": [1], "h2d": [0, 0, 0], "d2h": [0, 0, 0] });
    let graph = json!({
        "devices": [{ "name": "big0" }, { "name": "big1" }, { "name": "little" }],
        "tasks": [{ "name": "track", "time": [20, 20, 40], "stateful": true }, { "name": "draw", "time": [30, 30, 60] }],
        "buffers": [buffer],
    });
    Folder::with(&[("costs.json", &graph.to_string())])
}

#[test]
fn unlike_devices_share_a_stage_and_a_stateful_task_has_one() {
    let folder = costs();
    let mapping = folder.json("map costs.json --stages replicated");
    assert_eq!([&mapping["status"], &mapping["value"]], [&json!("optimal"), &json!(20)]);
    let stages: Vec<_> =
        items(&mapping["stages"]).iter().map(|stage| [&stage["device"], &stage["devices"], &stage["time"]]).collect();
    assert_eq!(json!(stages), json!([["big0", ["big0"], 20], ["big1", ["big1", "little"], 20]]));
    assert_eq!(mapping["placement"], json!({ "track": "big0", "draw": "big1" }));
    assert!((mapping["loads"][2]["share"].as_f64().unwrap() - 1.0 / 3.0).abs() < 1e-9);

    folder.write("given.json", mapping.to_string());
    assert_eq!(folder.json("map costs.json --stages replicated --placement given.json")["value"], 20);
    folder.run("map costs.json --placement given.json").ending(1).saying("needs --stages replicated");
    folder.run("map costs.json --stages replicated --overlap").ending(2).saying("give the devices `lanes`");
}

#[test]
fn auto_takes_a_cost_graphs_best_mode_and_says_that_nothing_was_measured() {
    let folder = costs();
    let mapping = folder.json("map costs.json --stages auto");
    let shapes: Vec<_> = items(&mapping["shapes"])
        .iter()
        .map(|shape| [&shape["predicted"], &shape["measured"], &shape["chosen"]])
        .collect();
    assert_eq!(json!(shapes), json!([[30, null, false], [30, null, false], [20, null, true]]));
    assert!(folder.run("map costs.json --stages auto").ending(0).out.contains("None was rehearsed"));
}

#[test]
fn a_replicated_plan_runs_verified_and_in_order_also_in_the_library() {
    let folder = Folder::line(TWO_TASKS);
    folder.json(&format!("export model.toml {HALVES} --plan plan.json"));
    let plan: Value = serde_json::from_str(&folder.read("plan.json")).unwrap();
    assert_eq!(plan["version"], 3);
    assert_eq!([&plan["stages"][0]["device"], &plan["stages"][0]["replicas"][0]["device"]], ["cpu0", "cpu1"]);

    let run = folder.json("run model.toml --plan plan.json --frames 60 --timeline trace.json");
    assert_eq!(run["verified"], true);
    assert_eq!([&run["stages"][1]["device"], &run["stages"][1]["is_replica"]], [&json!("cpu1"), &json!(true)]);

    let mut pipeline = Pipeline::load(folder.path("model.toml"), folder.path("plan.json")).unwrap();
    let mut found = Vec::new();
    let mut take = |pipeline: &mut Pipeline| {
        pipeline.take(|_, bytes| found.push(bytemuck::pod_read_unaligned::<f32>(&bytes[..4]))).unwrap()
    };
    for frame in 0..40u8 {
        if pipeline.is_full() {
            take(&mut pipeline);
        }
        pipeline.push(|_, bytes| bytes[..4].copy_from_slice(&f32::from(frame).to_le_bytes())).unwrap();
    }
    while take(&mut pipeline) {}
    assert_eq!(found, (0..40u8).map(|frame| 4.0 * f32::from(frame) + 3.0).collect::<Vec<_>>());
}

#[test]
fn a_stateful_task_is_not_replicated() {
    let folder = Folder::line("parameters.WG = [16]\n[tasks]\nonly = { kernel = 'line', stateful = true }");
    assert_eq!(folder.json(&format!("map model.toml {HALVES}"))["stages"][0]["devices"], json!(["cpu0"]));
    folder.edit("model.toml", "stateful = true", "stateful = false");
    assert_eq!(folder.json(&format!("map model.toml {HALVES}"))["stages"][0]["devices"], json!(["cpu0", "cpu1"]));
}

#[test]
fn lanes_are_in_the_memory_the_plan_and_the_timeline_and_no_gain_is_assumed() {
    let folder = Folder::line(TWO_TASKS);
    folder.write("lanes.toml", "devices.cpu = { type = 'cpu', lanes = 3 }");
    let plain = folder.json("map model.toml --platform cpu.toml --rehearsals 0");
    let with_lanes = folder.json("map model.toml --platform lanes.toml --rehearsals 0");
    assert_eq!(with_lanes["value"], plain["value"]);
    assert_eq!([&plain["loads"][0]["memory"], &with_lanes["loads"][0]["memory"]], [3 * 1024, 9 * 1024]);
    assert_eq!(with_lanes["loads"][0]["lanes"], 3);

    folder.json("export model.toml --platform lanes.toml --rehearsals 0 --plan plan.json");
    assert_eq!(
        folder.json("run model.toml --plan plan.json --platform cpu.toml --timeline trace.json")["verified"],
        true
    );
    assert!(folder.read("trace.json").contains("stage 1, lane 2: kernels"));

    folder.edit("plan.json", "\"lanes\": 3", "\"lanes\": 0");
    folder.run("run model.toml --plan plan.json").ending(2).saying("`cpu` must have 1 to 64 lanes");
    folder.edit("lanes.toml", "3", "65");
    folder.run("map model.toml --platform lanes.toml").ending(2).saying("the limit is 64 lanes");
}

//! One budget for a whole model, and budgets of time in a replay.

use serde_json::Value;

use crate::support::{Folder, items};

const MODEL: &str = r#"
tasks.first = { kernel = "light", bind = { in = "a", out = "b" } }
tasks.second = { kernel = "heavy", bind = { in = "b", out = "c" } }
"#;
const KERNEL: &str = r#"
space_only = true
parameters = { A = "range(1, 21)", B = "range(1, 21)" }
args = [{ name = "in", type = "f32", shape = [1], access = "read" }, { name = "out", type = "f32", shape = [1], access = "write" }]
"#;
const PLATFORM: &str =
    "devices.left = { type = 'gpu', present = false }\ndevices.right = { type = 'gpu', present = false }";
const REPLAY: &str = "model.toml --platform platform.toml --replay recorded";

/// Its least time is at A = 13 and B = 6, and every build takes a second.
fn recording(least_milliseconds: f64) -> String {
    let row = |a: i32, b: i32| {
        let slowdown = 1.0 + f64::from((a - 13).abs() + (b - 6).abs()) / 8.0;
        format!("{a},{b},{},1000\n", least_milliseconds * slowdown)
    };
    let rows: String = (1..=20).flat_map(|a| (1..=20).map(move |b| row(a, b))).collect();
    format!("A,B,time_ms,compile_ms\n{rows}")
}

/// Only `heavy` on `left` can move the period.
fn pipeline() -> Folder {
    Folder::with(&[
        ("model.toml", &format!("{MODEL}[kernels.light]{KERNEL}[kernels.heavy]{KERNEL}")),
        ("platform.toml", PLATFORM),
        ("recorded/light__left.csv", &recording(0.01)),
        ("recorded/light__right.csv", &recording(0.01)),
        ("recorded/heavy__left.csv", &recording(10.0)),
        ("recorded/heavy__right.csv", &recording(900.0)),
    ])
}

fn trial_counts(tuning: &Value) -> Vec<usize> {
    items(&tuning["results"]).iter().map(|result| items(&result["trials"]).len()).collect()
}

#[test]
fn trials_go_to_the_search_that_limits_the_period() {
    let folder = pipeline();
    let tuning = folder.json(&format!("tune {REPLAY} --total-budget 60"));
    let [5, 5, limiting, 5] = trial_counts(&tuning)[..] else { panic!("{:?}", trial_counts(&tuning)) };
    assert!((6..=45).contains(&limiting), "{limiting}");

    let steps = items(&tuning["steering"]["steps"]);
    assert!(steps.iter().map(|step| step["value_ns"].as_u64()).rev().is_sorted(), "{steps:?}");
    assert_eq!(steps.last().unwrap()["trials"], 15 + limiting);
    assert_eq!(folder.json(&format!("map {REPLAY} --total-budget 60"))["value"], 10_000_000);
}

#[test]
fn it_stops_once_no_search_can_move_the_period() {
    let tuning = pipeline().json(&format!("tune {REPLAY} --total-budget 1500"));
    assert_eq!(tuning["steering"]["ended_by"], "nothing_to_gain");
    assert!(trial_counts(&tuning).iter().sum::<usize>() < 500);
}

#[test]
fn a_replay_counts_the_recorded_time_of_each_build() {
    let folder = pipeline();
    let tuning = folder.json(&format!("tune {REPLAY} --tune-time 11.5"));
    assert_eq!(trial_counts(&tuning)[0], 12);

    let tuning = folder.json(&format!("tune {REPLAY} --total-time 30"));
    assert_eq!(tuning["steering"]["ended_by"], "time");
    assert!(trial_counts(&tuning).iter().sum::<usize>() <= 30);
}

#[test]
fn a_budget_that_cannot_be_shared_is_refused() {
    let folder = pipeline();
    folder.run(&format!("tune {REPLAY} --total-budget 3")).ending(2).saying("4 searches");
    folder.run(&format!("tune {REPLAY} --total-budget 0")).ending(2).saying("--total-budget");
}

#[test]
fn a_live_pipeline_keeps_to_its_budget_and_the_report_shows_how_it_was_spent() {
    let tasks = "[tasks]\na = { kernel = 'line', bind.y = 'M' }\nb = { kernel = 'line', bind.x = 'M' }";
    let folder = Folder::line(&format!("parameters.WG = [1, 2, 4, 8, 16, 32, 64, 128, 256]\n{tasks}"));
    let explored = folder.json("explore model.toml --platform configs/cpu-split.toml --total-budget 6 --frames 10");
    let measured: u64 = items(&explored["tune"]["results"]).iter().filter_map(|own| own["measured"].as_u64()).sum();
    assert!((3..=6).contains(&measured), "{measured}");
    assert_eq!(explored["run"]["verified"], true);
    assert_eq!(crate::report::in_browser(&folder, "all('#steering svg').length"), 1);
}

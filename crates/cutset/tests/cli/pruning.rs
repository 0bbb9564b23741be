//! `prune`: its counts, its explanations, and its answers to questions about a space.

use std::io::Read;

use serde_json::json;

use crate::support::{Folder, Ran, items};

const SPACE: &str = r#"
[kernels.tiled]
space_only = true
global = [1024, 1024]
local = ["WG_X", "WG_Y"]
local_memory = "4 * TILE * TILE"
constraints = [
  "TILE % WG_X == 0",
  "WG_X >= WG_Y",
]
parameters = { WG_X = [8, 16, 24, 32], WG_Y = [8, 16, 32], TILE = [16, 32, 64, 128] }
"#;
const PRUNE: &str = "prune model.toml --platform configs/embedded-gpu.toml";

fn folder() -> Folder {
    Folder::with(&[("model.toml", SPACE)])
}

#[test]
fn it_says_what_each_rule_removes_and_which_values_never_occur() {
    let space = &folder().json(PRUNE)["spaces"][0];
    let removed: Vec<_> = items(&space["rules"])
        .iter()
        .map(|rule| rule["removed"].as_str().unwrap())
        .filter(|removed| *removed != "0")
        .collect();
    assert_eq!(space["cartesian"], "48");
    assert_eq!(space["feasible"], "11");
    assert_eq!(removed, vec!["15", "12", "6", "4"]);
    assert_eq!(space["impossible"], json!({ "WG_X": [24], "WG_Y": [32], "TILE": [128] }));
}

#[test]
fn an_empty_space_exits_with_1_and_quotes_a_minimal_conflict() {
    let folder = folder();
    folder.edit("model.toml", "\"WG_X >= WG_Y\",", "\"WG_X >= WG_Y\",\n  \"TILE > 64\",");
    let ran = folder.run(&format!("{PRUNE} --json")).ending(1).saying("TILE > 64  (model.toml:10)");
    let rules = json!([{ "rule": "TILE > 64", "from": "model.toml:10" }, { "rule": "local memory is at most 16384 bytes", "from": "OpenCL" }]);
    assert_eq!(ran.json()["spaces"][0]["conflict"]["rules"], rules);
}

#[test]
fn it_finds_the_extremes_and_writes_their_program() {
    let folder = folder();
    let largest = &folder.json(&format!("{PRUNE} --maximize TILE*WG_X --space-lp space.lp"))["spaces"][0]["extreme"];
    assert_eq!(largest["value"], 2048);
    assert_eq!(largest["method"], "the integer program, checked by the index");
    assert_eq!(cutset_ilp::solve_lp_file(&folder.path("space.lp")).map(f64::round), Some(2048.0));
    assert!(folder.read("space.lp").contains("is_TILE_64"));
    assert_eq!(folder.json(&format!("{PRUNE} --minimize -WG_Y"))["spaces"][0]["extreme"]["value"], -16);
    folder.run(&format!("{PRUNE} --maximize TILES")).ending(2).saying("did you mean `TILE`?");
    folder.run(&format!("{PRUNE} --maximize 1/(TILE-32)")).ending(2).saying("division by zero");
}

#[test]
fn why_gives_the_numbers_and_the_nearest_feasible_configuration() {
    let folder = folder();
    let why = |values: &str| folder.run(&format!("{PRUNE} --why {values}"));
    why("WG_X=16,WG_Y=8,TILE=128")
        .ending(0)
        .saying("needs 65536 bytes, has 16384")
        .saying("nearest feasible one is WG_X=16, WG_Y=8, TILE=64");
    why("WG_X=32,WG_Y=32").ending(0).saying("needs 1024 work-items, has 256");
    why("WG_X=4").ending(0).saying("4 is not among them");
    why("WG_X=32").ending(0).saying("WG_X=32, WG_Y=8, TILE=32 is feasible");
    why("WGX=32").ending(2).saying("did you mean `WG_X`?");
}

#[test]
fn a_list_streams_and_ends_quietly_with_its_reader() {
    let folder = folder();
    assert_eq!(folder.run(&format!("{PRUNE} --list")).ending(0).out.lines().count(), 12);
    folder.write("model.toml", "[kernels.k]\nspace_only = true\nparameters = { S = ['=1+1'], A = 'range(10**5)', B = 'range(10**5)', C = 'range(10**5)' }");
    let mut child = folder.command("prune model.toml --platform none --list").spawn().unwrap();
    let mut start = [0; 20];
    child.stdout.take().unwrap().read_exact(&mut start).unwrap();
    assert_eq!(&start, b"S,A,B,C\n'=1+1,0,0,0\n");
    assert_eq!(&Ran::from(child.wait_with_output().unwrap()).ending(0).err[..], "");
}

#[test]
fn bad_files_exit_with_2_and_name_the_place() {
    let folder = folder();
    folder.write("broken.json", "{\"ConfigurationSpace\": {,}}");
    folder.write("deep.json", "[".repeat(100_000));
    folder.write("deep.toml", format!("a = {}", "[".repeat(100_000)));
    folder.write("utf16.toml", [0xff, 0xfe, b'a', 0]);
    folder.edit("model.toml", "WG_X >= WG_Y", "TILE // (WG_Y - 8)");
    for (file, message) in [
        ("broken.json", "broken.json:1:25"),
        ("deep.json", "deep.json"),
        ("deep.toml", "deep.toml"),
        ("utf16.toml", "save it as UTF-8"),
        ("absent.toml", "cannot read absent.toml"),
        ("model.toml", "division by zero in `TILE // (WG_Y - 8)` at WG_X=8, WG_Y=8, TILE=16"),
    ] {
        folder.run(&format!("prune {file} --platform none")).ending(2).saying(message);
    }
}

#[test]
fn a_replay_needs_no_device_writes_no_store_and_repeats_with_its_seed() {
    let folder = folder();
    let rows: String =
        [16, 32, 64].iter().flat_map(|tile| [8, 16].map(|x| format!("{x};8;{tile};{}.5;ok\r\n", tile / x))).collect();
    folder.write(
        "times.csv",
        format!("\u{feff}WG_X;WG_Y;TILE;time_ms;status\r\n{rows}32;8;32;;compile\r\n16;16;16;0;ok\r\n"),
    );
    let replay = |flags: &str| folder.json(&format!("tune model.toml --replay times.csv {flags}"))["results"][0].take();
    let all = replay("--seed 1");
    assert_eq!(items(&all["trials"]).len(), 8, "zero never wins");
    assert_eq!(all["best"]["time_ns"], 1_500_000, "zero never wins");
    assert_eq!(replay("--budget 4 --seed 3")["trials"], replay("--budget 4 --seed 3")["trials"]);
    assert!(!folder.path(".cutset").exists());
}

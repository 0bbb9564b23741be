//! `export`: plans, trials and graphs, and what it never overwrites.

use serde_json::Value;

use crate::support::{Folder, items, outcomes};

const EXPORT: &str = "export model.toml --platform cpu.toml";
const TWO_TASKS: &str = "parameters.WG = [8, 16]
[tasks]
'a \"<b>\\' = { kernel = 'line', bind = { y = 'M&N' } }
second = { kernel = 'line', bind = { x = 'M&N' } }";

#[test]
fn a_plan_runs_without_the_store_and_is_checked_against_the_model() {
    let folder = Folder::line(TWO_TASKS);
    folder.json("export model.toml --platform configs/cpu-split.toml --set n=64 --pin second=cpu1 --forbid cpu0 --plan plan.json");
    std::fs::remove_dir_all(folder.path(".cutset")).unwrap();
    let ran = folder.json("run model.toml --plan plan.json");
    let plan = serde_json::from_str::<Value>(&folder.read("plan.json")).unwrap();
    assert_eq!(ran["verified"], true);
    assert_eq!(ran["predicted_period_ns"], plan["predicted_period_ns"]);
    assert_eq!(plan["stages"][0]["tasks"][1]["launches"][0]["global"][0], 64);
    assert!(!folder.path(".cutset").exists());

    let refuses = |from: &str, to: &str, status, cause: &str| {
        folder.write("edited.json", folder.read("plan.json").replace(from, to));
        folder.run("run model.toml --plan edited.json").ending(status).saying(cause);
    };
    refuses("\"version\": 1", "\"version\": 99", 2, "has format version 99");
    refuses("\"second\"", "\"third\"", 2, "the model has no task `third`");
    refuses("\"WG\": ", "\"WG\": 7", 2, "is infeasible on `cpu1`");
    refuses("\"product\": \"", "\"product\": \"another ", 3, "which this machine lacks");
}

/// A plan of the first format, as a user may have saved it.
#[test]
fn a_version_1_plan_still_runs() {
    let folder = Folder::line("parameters.WG = [8, 16]");
    folder.write("plan.json", include_str!("../plan-v1.json"));
    assert_eq!(folder.json("run model.toml --plan plan.json --platform cpu.toml")["verified"], true);
}

#[test]
fn trials_leave_as_t4_and_csv_and_replay_as_they_were() {
    let folder = Folder::line("parameters = { WG = [8, 16], NOTE = ['=1+1', 'x'] }");
    folder.edit("line.cl", "1.0f", "(WG == 8 ? 1.0f : 3.0f)");
    folder.json(&format!("{EXPORT} --t4 t4.json --csv trials.csv"));
    assert!(folder.read("trials.csv").contains(",'=1+1,"));
    assert!(folder.read("trials.csv").contains(",,wrong_output,"));
    let summary = |result: &Value| {
        let mut rows: Vec<_> = items(&result["trials"])
            .iter()
            .map(|trial| ["config", "outcome", "time_ns"].map(|key| trial[key].to_string()))
            .collect();
        rows.sort();
        rows
    };
    for file in ["t4.json", "trials.csv"] {
        assert_eq!(
            summary(&folder.json(&format!("tune model.toml --replay {file}"))["results"][0]),
            summary(&folder.tune("")[0]),
            "{file}"
        );
    }
}

#[test]
fn a_name_that_another_column_has_gets_a_prefix_and_replays() {
    let folder =
        Folder::line("parameters = { WG = [8], Status = [1, 2], time_ms = [5] }\nmetrics.status.maximize = 'WG'");
    folder.json(&format!("{EXPORT} --csv trials.csv"));
    let table = folder.read("trials.csv");
    assert!(table.starts_with("WG,parameter:Status,parameter:time_ms,time_ms,status,"), "{table}");
    assert!(table.lines().next().unwrap().contains(",metric:status"), "{table}");
    let replayed = folder.json("tune model.toml --replay trials.csv")["results"][0].take();
    assert_eq!(outcomes(&replayed, "Status"), ["ok", "ok"]);
    assert_eq!(replayed["best"]["time_ns"], folder.tune("")[0]["best"]["time_ns"]);
}

#[test]
fn the_cost_graph_maps_alike_and_names_stay_text_in_drawings() {
    let folder = Folder::line(TWO_TASKS);
    let flags = "model.toml --platform configs/cpu-split.toml --rehearsals 0";
    folder.json(&format!("export {flags} --costs costs.json --dot graph.dot"));
    assert_eq!(folder.json("map costs.json")["value"], folder.json(&format!("map {flags}"))["value"]);
    assert!(folder.read("graph.dot").contains(r#"t0 [label="a \"<b>\\\n"#));
    assert!(folder.read("graph.dot").contains("t0 -> t1 [label=\"M&amp;N\""));
    let drawn = folder.run("export costs.json --svg -").ending(0).out;
    assert!(drawn.starts_with("<svg"), "{drawn}");
    assert!(drawn.contains("a &quot;&lt;b&gt;\\"), "{drawn}");
    assert!(!drawn.contains("<b>"), "{drawn}");
}

#[test]
fn an_export_never_replaces_what_it_is_made_from() {
    let folder = Folder::line("parameters.WG = [8]");
    folder.write("common.h", "#define MINE 1");
    folder.write("included.h", "");
    folder.edit("line.cl", "__kernel", "#include \"included.h\"\n__kernel");
    for flags in [
        "--csv model.toml",
        "--dot line.cl",
        "--header common.h",
        "--csv included.h",
        "--csv x --t4 ./x",
        "--plan nowhere/plan.json",
    ] {
        folder.run(&format!("{EXPORT} {flags}")).ending(2);
    }
    assert_eq!(folder.read("common.h"), "#define MINE 1");
    assert!(!folder.path(".cutset").exists());
}

//! Shards, merging, and mapping for devices that are not there.

use std::collections::HashSet;

use serde_json::Value;

use crate::support::{Folder, items, wait_until};

const SPACE: &str = "parameters = { WG = [4, 8, 16], IDLE = 'range(5)' }";

fn configs(results: &Value) -> Vec<String> {
    items(&results[0]["trials"]).iter().map(|trial| trial["config"].to_string()).collect()
}

#[test]
fn shards_are_disjoint_safe_to_repeat_and_merge_to_the_whole_budget() {
    let folder = Folder::line(SPACE);
    let shards = [0, 1, 2].map(|shard| configs(&folder.tune(&format!("--budget 10 --shard {shard}/3"))));
    assert_eq!(shards.each_ref().map(Vec::len), [4, 3, 3]);
    assert_eq!(shards.concat().iter().collect::<HashSet<_>>().len(), 10);
    assert_eq!(folder.tune("--budget 10 --shard 1/3")[0]["measured"], 0);
    assert_eq!(items(&folder.tune("--budget 10 --shard 19/20")[0]["trials"]).len(), 0);

    let merge = "merge --store all.db .cutset/results.shard-0-of-3.db .cutset/results.shard-1-of-3.db .cutset/results.shard-2-of-3.db";
    folder.run(&format!("{merge} slip.db")).ending(2).saying("there is no store slip.db");
    assert!(!folder.path("all.db").exists());
    assert_eq!(folder.json(merge)["new_trials"], 10);
    assert_eq!(folder.json(merge)["new_trials"], 0);
    let merged = folder.tune("--budget 10 --store all.db");
    assert_eq!(merged[0]["measured"], 0);
    assert_eq!(configs(&merged), shards.concat());
    assert_eq!(folder.json(&format!("{merge} all.db"))["new_trials"], 0);
    assert_eq!(
        folder.tune("--budget 13 --shard 2/3 --store all.db")[0]["measured"],
        1,
        "other shards' trials are not its own"
    );
}

#[test]
fn a_machine_without_opencl_maps_for_unlike_devices_from_their_stores() {
    let folder = Folder::line(&format!(
        "{SPACE}\n[tasks]\na = {{ kernel = 'line', bind.y = 'M' }}\nb = {{ kernel = 'line', bind.x = 'M', share_tuning = false }}"
    ));
    folder.write("half.toml", "devices.half = { type = 'cpu', compute_units = 1 }");
    let whole = folder.tune("--budget 2 --store whole.db");
    let half = folder.json("tune model.toml --platform half.toml --budget 3 --store half.db")["results"].take();
    assert_eq!(items(&folder.json("merge --store all.db whole.db half.db")["devices"]).len(), 2);

    let laptop = |line: &str| {
        folder
            .shell(&format!("mkdir -p none; OCL_ICD_VENDORS=$PWD/none OPENCL_DYLIB_PATH= cutset {line} --store all.db"))
    };
    folder.write("away.toml", laptop("devices --toml").ending(0).out);
    let recalled = laptop("tune model.toml --platform away.toml --json").ending(0).json()["results"].take();
    let bests = |results: &[&Value]| {
        results
            .iter()
            .flat_map(|results| items(results))
            .map(|result| result["best"].to_string())
            .collect::<HashSet<_>>()
    };
    assert_eq!(bests(&[&recalled]), bests(&[&whole, &half]));
    let mapped = laptop("map model.toml --platform away.toml --pin a=cpu0,b=cpu1 --json").ending(0).json();
    assert_eq!(mapped["status"], "optimal", "{mapped}");
    assert!(mapped["loads"][1]["h2d"].as_u64() > Some(0), "{mapped}");
    laptop("export model.toml --platform away.toml --forbid cpu1 --plan plan.json").ending(0);
    assert_eq!(folder.json("run model.toml --plan plan.json")["verified"], true);
    laptop("map model.toml --platform away.toml --set n=512").ending(1).saying("the store has no result for `a`");
}

#[test]
fn submit_gives_sbatch_its_options_and_tune_its_flags_as_they_were_typed() {
    let folder = Folder::line(SPACE);
    // It notes its options, and runs each job at once.
    let sbatch = r#"#!/bin/sh
        printf '%s\n' "$@" >> sbatch.log
        for word; do job=$word; case $word in --array=*) last=${word#*-*-*-};; esac; done
        for id in $(seq 0 "${last:-0}"); do SLURM_ARRAY_TASK_ID=$id sh -c "$job" > /dev/null; done
        echo "7${last:-};cluster""#;
    folder.write("bin/sbatch", sbatch);
    let submit = r#"cutset submit model.toml --platform cpu.toml --shards 2 --budget 4 --cold --set 'n=2 * 64' --store "it's \$(id)/r.db""#;
    let options = r#"-- --partition gpu '--comment=a "b" `c`' --array=0-1"#;
    folder.shell(&format!("chmod +x bin/sbatch; {submit} --print {options} > submit.sh")).ending(0);
    assert!(!folder.path("sbatch.log").exists());
    folder.shell(&format!("{submit} {options}")).ending(0).saying("the job array 71, and job 7 to merge");
    let log = folder.read("sbatch.log");
    assert_eq!(log.matches("--partition\ngpu\n--comment=a \"b\" `c`\n").count(), 2, "{log}");
    assert!(log.contains("--dependency=afterany:71\n"), "{log}");
    folder.shell("sh submit.sh").ending(0);
    assert_eq!(folder.read("sbatch.log"), log.repeat(2));
    let merged = folder
        .shell(r#"cutset tune model.toml --platform cpu.toml --budget 4 --set n=128 --store "it's \$(id)/r.db" --json"#)
        .json();
    assert_eq!(merged["results"][0]["measured"], 0);
    assert_eq!(configs(&merged["results"]).len(), 4);
}

#[test]
#[ignore = "it needs a Slurm whose node is this machine"]
fn on_slurm_a_killed_shard_is_finished_by_submitting_again() {
    let folder = Folder::line("parameters = { WG = [4, 8, 16], SEED = 'range(20)' }");
    folder.edit("line.cl", "1.0f", "1.0f + 0 * SEED");
    let submit = || {
        folder
            .run("submit model.toml --platform cpu.toml --shards 2 --strategy exhaustive --json -- --time=10")
            .ending(0)
            .json()
    };
    let count = |store: &str| {
        let connection =
            rusqlite::Connection::open_with_flags(folder.path(store), rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)
                .ok()?;
        connection.query_row("SELECT count(*) FROM trials", [], |row| row.get::<_, u32>(0)).ok()
    };
    let wait_for = |jobs: &Value| {
        wait_until("the merge ends", || folder.shell(&format!("squeue -h -j {}", jobs["merge_job"])).out.is_empty())
    };
    let jobs = submit();
    wait_until("shard 1 has results", || count(".cutset/results.shard-1-of-2.db") >= Some(2));
    folder.shell(&format!("scancel --full --signal=KILL {}_1", jobs["array_job"])).ending(0);
    wait_for(&jobs);
    assert!((32..60).contains(&count(".cutset/results.db").unwrap()));
    wait_for(&submit());
    let merged = folder.tune("--strategy exhaustive");
    assert_eq!(merged[0]["measured"], 0);
    assert_eq!(configs(&merged).len(), 60);
}

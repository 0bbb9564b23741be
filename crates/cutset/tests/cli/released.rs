//! What a released cutset stored still opens, and what it printed is still printed.
//!
//! `tests/released/record.sh` made the files. They are never edited.

use serde_json::Value;

use crate::support::{Folder, items, repository};

const STORED: &str = "model.toml --platform platform.toml --store made/results.db";

/// Fields that a command gives only when its measurements call for them.
const OCCASIONAL: [&str; 2] = ["miss", "with_many_stages"];

fn release() -> Folder {
    Folder::copy_of(&repository().join("crates/cutset/tests/released/4d7b7bb")).with_test_driver()
}

fn printed(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(&format!("made/{name}.json"))).unwrap()
}

fn new_trials(folder: &Folder) -> Vec<(String, u64)> {
    let tuning = folder.json(&format!("tune {STORED}"));
    let measured = items(&tuning["results"]).iter().filter(|result| result["measured"] != 0);
    measured.map(|result| (result["task"].as_str().unwrap().into(), result["measured"].as_u64().unwrap())).collect()
}

/// `new` has every field of `old`, with a value of the same type. Values are equal too, except in `varying` fields.
#[track_caller]
fn assert_superset(old: &Value, new: &Value, path: &str, varying: &[&str]) {
    let may_vary = varying.iter().any(|field| path.split('/').any(|part| part == *field));
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old.iter().filter(|(key, _)| !OCCASIONAL.contains(&key.as_str())) {
                let path = format!("{path}/{key}");
                assert!(new.contains_key(key), "{path} is gone");
                assert_superset(value, &new[key], &path, varying);
            }
        }
        (Value::Array(old), Value::Array(new)) if path == "examples/examples" => {
            assert!(old.iter().all(|example| new.contains(example)), "an example is gone: {new:?}");
        }
        (Value::Array(old), Value::Array(new)) => {
            assert!(may_vary || old.len() == new.len(), "{path} has another length");
            for (at, (old, new)) in old.iter().zip(new).enumerate() {
                assert_superset(old, new, &format!("{path}/{at}"), varying);
            }
        }
        _ if may_vary => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path}: {old}, {new}"),
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
fn every_study_is_found_by_its_recipe_and_nothing_is_measured_again() {
    let folder = release();
    let again = folder.json(&format!("tune {STORED}"));
    assert_superset(&printed(&folder, "tune")["results"], &again["results"], "results", &["measured"]);
    assert!(items(&again["results"]).iter().all(|result| result["measured"] == 0), "{again:#}");

    // A study that was found by its content instead would have gained a key.
    let keys = |path: std::path::PathBuf| {
        let store = rusqlite::Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        store.query_row("SELECT count(*) FROM study_keys", [], |row| row.get::<_, u32>(0)).unwrap()
    };
    let untouched = release();
    assert_eq!(keys(folder.path("made/results.db")), keys(untouched.path("made/results.db")));
}

#[test]
fn a_study_is_found_by_its_content_after_an_edit_upstream() {
    let folder = release();
    folder.edit("scale.cl", "(FLAW == 1)", "(1 == FLAW)");
    assert_eq!(new_trials(&folder), [("first".to_owned(), 3)]);

    folder.write("scale.cl", release().read("scale.cl"));
    folder.edit("model.toml", "derived = { FLAW = \"0\" }", "derived = { FLAW = \"1\" }");
    assert_eq!(new_trials(&folder), []);
}

#[test]
fn every_command_prints_what_it_did() {
    let original = release();
    let folder = release();
    for line in original.read("commands.txt").lines() {
        let (name, arguments) = line.split_once(' ').unwrap();
        let varying: &[&str] = match name {
            "tune" | "tune-picked" => &["measured", "spent", "devices"],
            "map-costs" | "map-away" => &["solve_seconds"],
            "map" | "map-makespan" | "run" | "explore" | "run-plan" => &[name],
            _ => &[],
        };
        // These read what other commands replace with this machine's figures.
        let only_reads = ["map-away", "map-costs", "run-plan", "merge", "devices"].contains(&name);
        let found = if only_reads { release().json(arguments) } else { folder.json(arguments) };
        // The account of memory was wrong for updates in place and for scratch buffers.
        assert_superset(&printed(&original, name), &found, name, &[varying, &["memory"]].concat());
    }
}

#[test]
fn the_plan_runs_and_a_new_one_has_its_fields() {
    let folder = release();
    let ran = folder.json("run model.toml --plan made/plan.json --frames 10");
    assert_eq!(ran["verified"], true);
    assert_eq!(ran["verified_frames"], 10);

    let placement = "--placement first=a,second=a,add_up=b,shift=b,bump=b,count=a --rehearsals 0";
    folder.json(&format!("export {STORED} {placement} --plan plan.json"));
    let new = serde_json::from_str(&folder.read("plan.json")).unwrap();
    let varying = ["predicted_period_ns", "isolated_period_ns", "predicted_latency_ns", "predicted", "hardware"];
    assert_superset(&printed(&folder, "plan"), &new, "plan", &[&varying[..], &["reference"]].concat());
}

#[test]
fn a_program_written_for_the_header_prints_the_same_with_a_new_one() {
    let folder = release();
    folder.json(&format!("export {STORED} --header tuned.h"));
    let program = r#"#include HEADER
        #include <stdio.h>
        int main(void) {
            printf("%d %s %g %d\n", SECOND_B_WG, ADD_UP_A_MODE, ADD_UP_A_SHARE, !released_find("none", NULL, NULL));
            for (size_t at = 0; at < sizeof released_configs / sizeof *released_configs; at++) {
                const cutset_config *own = released_find(released_configs[at].task, released_configs[at].device, NULL);
                const cutset_launch *last = &own->launches[own->launch_count - 1];
                printf("%s %s %s %u %s %llu %zu ", own->task, own->device, own->product, own->compute_units, own->size,
                       own->time_ns, own->iterations);
                printf("%s %u %zu %zu ", last->entry, last->dimensions, last->global[0], last->local[0]);
                printf("%s %zu\n", own->array_count ? own->arrays[0].name : "", own->array_count ? own->arrays[0].bytes : 0);
            }
            puts(released_find("add_up", "Test device", NULL)->options);
        }"#;
    folder.write("host.c", program);
    let [old, new] = ["made/tuned.h", "tuned.h"]
        .map(|header| folder.shell(&format!("cc -DHEADER='\"{header}\"' host.c -o host && ./host")).ending(0).out);
    assert_eq!(old.lines().count(), 13);
    assert_eq!(old, new);
}

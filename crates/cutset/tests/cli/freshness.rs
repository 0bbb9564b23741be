//! A stored result is used only while it says something of this source on this machine.

use serde_json::Value;

use crate::support::{Folder, LINE_KERNEL, items};

const TUNE: &str = "tune model.toml --platform cpu.toml";
const MADE_UP_OVERHEAD: u64 = 123_456_789;

fn two_candidates() -> Folder {
    Folder::line("parameters = { WG = [16, 32] }")
}

fn measured(tuning: &Value) -> u64 {
    tuning["results"][0]["measured"].as_u64().unwrap()
}

fn overhead(tuning: &Value) -> u64 {
    tuning["devices"][0]["launch_overhead_ns"].as_u64().unwrap()
}

fn store(folder: &Folder, name: &str) -> rusqlite::Connection {
    rusqlite::Connection::open(folder.path(name)).unwrap()
}

/// Makes the stored launch overhead one that no machine has, measured so many days ago.
fn backdate_overhead(folder: &Folder, name: &str, days: u32) {
    let fact = format!("json_object('at', unixepoch() - {days} * 86400, 'value', json_array({MADE_UP_OVERHEAD}))");
    let update = format!("UPDATE facts SET value = {fact} WHERE key LIKE 'dated launch overhead%'");
    assert_eq!(store(folder, name).execute(&update, []), Ok(1));
}

#[test]
fn an_edit_to_a_header_is_seen_however_it_is_included() {
    for (first_line, options) in [("/* slope */ #include <slope.h>", "'-w -I lib'"), ("", "'-include', 'lib/slope.h'")]
    {
        let folder = Folder::line(&format!("options = [{options}]\nparameters = {{ WG = [16] }}"));
        folder.write("line.cl", format!("{first_line}\n{}", LINE_KERNEL.replace("2.0f", "SLOPE")));
        for (slope, new_trials) in [("2.0f", 1), ("2.0f", 0), ("3.0f", 1)] {
            folder.write("lib/slope.h", format!("#define SLOPE {slope}"));
            assert_eq!(measured(&folder.json(TUNE)), new_trials, "{options}");
        }
    }
}

#[test]
fn times_from_more_cores_are_not_used_in_a_process_confined_to_one() {
    let folder = two_candidates().with_test_driver();
    let confined = "OPENCL_DYLIB_PATH=./driver.so taskset -c $(taskset -cp $$ | sed 's/.*: //; s/[-,].*//') cutset";
    let on_one_core = || folder.shell(&format!("{confined} {TUNE} --json")).ending(0).json();
    let on_all = folder.json(TUNE);
    assert_eq!(measured(&on_one_core()), 2);
    assert_eq!(measured(&on_one_core()), 0);
    assert_eq!(measured(&folder.json(TUNE)), 0);

    folder.write("away.toml", "devices.cpu = { present = false, name = 'Test device' }");
    let recalled = folder.json("tune model.toml --platform away.toml");
    assert_eq!(recalled["results"][0]["trials"], on_all["results"][0]["trials"]);
}

#[test]
fn copy_and_launch_times_expire_after_a_week_unless_their_device_is_absent() {
    let folder = two_candidates().with_test_driver();
    folder.write("away.toml", "devices.cpu = { present = false, name = 'Test device' }");
    folder.json(TUNE);
    backdate_overhead(&folder, ".cutset/results.db", 6);
    assert_eq!(overhead(&folder.json(TUNE)), MADE_UP_OVERHEAD);
    backdate_overhead(&folder, ".cutset/results.db", 8);
    assert_eq!(overhead(&folder.json("tune model.toml --platform away.toml")), MADE_UP_OVERHEAD);
    assert_ne!(overhead(&folder.json(TUNE)), MADE_UP_OVERHEAD);
}

#[test]
fn a_time_without_a_date_is_as_old_as_the_stores_first_trial() {
    let folder = two_candidates();
    folder.json(TUNE);
    backdate_overhead(&folder, ".cutset/results.db", 0);
    let store = store(&folder, ".cutset/results.db");
    store
        .execute("UPDATE facts SET key = substr(key, 7), value = value -> 'value' WHERE key LIKE 'dated %'", [])
        .unwrap();
    assert_eq!(overhead(&folder.json(TUNE)), MADE_UP_OVERHEAD);
    store.execute("UPDATE trials SET saved_at = datetime('now', '-8 days')", []).unwrap();
    assert_ne!(overhead(&folder.json(TUNE)), MADE_UP_OVERHEAD);
}

#[test]
fn a_merge_keeps_the_later_of_two_launch_times() {
    let folder = two_candidates();
    folder.json(&format!("{TUNE} --store old.db"));
    backdate_overhead(&folder, "old.db", 3);
    let latest = overhead(&folder.json(&format!("{TUNE} --store new.db")));
    for (merged, parts) in [("a.db", "old.db new.db"), ("b.db", "new.db old.db")] {
        folder.json(&format!("merge --store {merged} {parts}"));
        assert_eq!(overhead(&folder.json(&format!("{TUNE} --store {merged}"))), latest);
    }
}

#[test]
fn fresh_measures_everything_again_and_later_commands_use_only_that() {
    let folder = two_candidates();
    folder.json(TUNE);
    backdate_overhead(&folder, ".cutset/results.db", 0);
    let fresh = folder.json(&format!("{TUNE} --fresh --budget 1"));
    assert_eq!(measured(&fresh), 1);
    assert_eq!(items(&fresh["results"][0]["trials"]).len(), 1);
    assert_ne!(overhead(&fresh), MADE_UP_OVERHEAD);

    let later = folder.json(TUNE);
    assert_eq!(measured(&later), 1);
    assert_eq!(overhead(&later), overhead(&fresh));
    let kept = store(&folder, ".cutset/results.db").query_row("SELECT count(*) FROM trials", [], |row| row.get(0));
    assert_eq!(kept, Ok(4));
}

#[test]
fn results_are_not_reused_once_the_driver_adds_options_to_every_build() {
    let folder = Folder::line("parameters.WG = [8]");
    let measured = |setting: &str| {
        let ran = folder.shell(&format!("{setting} cutset tune model.toml --platform cpu.toml --json"));
        ran.ending(0).json()["results"][0]["measured"].take()
    };
    let with_flags = "POCL_EXTRA_BUILD_FLAGS=-DEXTRA=2";
    assert_eq!(["", with_flags, with_flags, ""].map(measured), [1, 1, 0, 0]);
}

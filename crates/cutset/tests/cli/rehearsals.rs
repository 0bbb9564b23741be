//! Rehearsals on real devices and in a real store. Other tests run meanwhile, so a live one may always be noisy.

use serde_json::Value;

use crate::support::{Folder, items, repository};

const FLAGS: &str = "model.toml --platform platform.toml --store made/results.db --placement first=a,second=a,add_up=b,shift=b,bump=b,count=a";

/// Its store has rehearsals of that placement and of a single device.
fn release() -> Folder {
    let folder = Folder::copy_of(&repository().join("crates/cutset/tests/released/4d7b7bb")).with_test_driver();
    // Its copy times are as old as its trials. If they expired, the costs would change, and with them the key.
    store(&folder).execute("UPDATE trials SET saved_at = datetime('now')", []).unwrap();
    folder
}

fn store(folder: &Folder) -> rusqlite::Connection {
    rusqlite::Connection::open(folder.path("made/results.db")).unwrap()
}

/// Those of the rehearsals that this build has written. The release wrote its own without a date.
fn stored_periods(folder: &Folder) -> Vec<i64> {
    let query = "SELECT value ->> '$.value.period' FROM facts WHERE key LIKE 'dated rehearsal %'";
    let store = store(folder);
    store.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn forget_rehearsals(folder: &Folder) {
    store(folder).execute("DELETE FROM facts WHERE key LIKE 'rehearsal %'", []).unwrap();
}

#[test]
fn a_released_stores_rehearsals_are_found_and_correct_the_costs_of_every_command() {
    let folder = release();
    let bare = folder.json(&format!("map {FLAGS} --rehearsals 0"));
    let rehearsed = folder.json(&format!("map {FLAGS}"));
    assert_eq!(bare["rehearsals"], 0);
    assert_eq!(rehearsed["rehearsals"], 2, "the placement, and the best single device");
    assert_eq!(rehearsed["noisy"], false);

    let released: Value = serde_json::from_str(&folder.read("made/costs.json")).unwrap();
    for task in items(&released["tasks"]) {
        let name = task["name"].as_str().unwrap();
        let device = usize::from(rehearsed["placement"][name] == "b");
        assert_eq!(rehearsed["time"][name], task["time"][device], "{name}");
    }
    let paced = bare["time"]["shift"].as_f64().unwrap() * rehearsed["paces"][1]["run"].as_f64().unwrap();
    assert_eq!(rehearsed["time"]["shift"], paced.round() as u64);

    let single = folder.json("map model.toml --platform platform.toml --store made/results.db --max-devices 1");
    assert!(rehearsed["bound"].as_u64() <= single["value"].as_u64());
    assert!(rehearsed["comparison"][0]["value"].as_u64() <= single["value"].as_u64());

    let ran = folder.json(&format!("run {FLAGS} --frames 5"));
    assert_eq!(ran["predicted_period_ns"], rehearsed["value"]);
    assert_eq!(ran["isolated_period_ns"], bare["value"]);
    for (stage, load) in items(&ran["stages"]).iter().zip(items(&rehearsed["loads"])) {
        for part in ["h2d", "run", "d2h"] {
            assert_eq!(stage["predicted"][format!("{part}_ns")], load[part]);
        }
    }
}

#[test]
fn a_rehearsal_is_either_stored_and_used_again_or_noisy_and_not_used_at_all() {
    let folder = release();
    forget_rehearsals(&folder);
    let bare = folder.json(&format!("map {FLAGS} --rehearsals 0"));
    let ran = folder.run(&format!("map {FLAGS} --json")).ending(0);
    let answer = ran.json();
    assert_eq!(answer["rehearsals"], 2);
    assert_eq!(items(&answer["paces"]).len(), 2);
    if answer["noisy"] == true {
        ran.saying("too noisy");
        assert_eq!(answer["value"], bare["value"]);
        assert!(items(&answer["paces"]).iter().all(|pace| pace["run"] == 1.0));
        assert!(stored_periods(&folder).is_empty());
    } else {
        assert_eq!(stored_periods(&folder).len(), 2);
        assert_eq!(folder.json(&format!("map {FLAGS}"))["paces"], answer["paces"]);
    }
}

#[test]
fn a_run_that_misses_its_prediction_expires_the_rehearsals_and_does_not_replace_them() {
    const AN_HOUR: i64 = 3_600_000_000_000;
    let folder = release();
    let update = "UPDATE facts SET value = json_set(value, '$.period', ?) WHERE key LIKE 'rehearsal %'";
    store(&folder).execute(update, [AN_HOUR]).unwrap();
    let is_from_the_store = || folder.json(&format!("map {FLAGS}"))["value"].as_i64() > Some(AN_HOUR / 2);
    assert!(is_from_the_store());
    folder.run(&format!("run {FLAGS} --frames 20")).ending(0).saying("from its prediction");
    assert_eq!(stored_periods(&folder), [AN_HOUR; 2]);
    assert!(!is_from_the_store());
}

#[test]
fn rehearsals_expire_after_a_week() {
    const AN_HOUR: i64 = 3_600_000_000_000;
    let folder = release();
    let date_them = "INSERT OR REPLACE INTO facts
        SELECT 'dated ' || key, json_object('at', unixepoch('now', ?), 'value', json_set(value, '$.period', ?))
        FROM facts WHERE key LIKE 'rehearsal %'";
    for (age, is_used) in [("-6 days", true), ("-8 days", false)] {
        store(&folder).execute(date_them, rusqlite::params![age, AN_HOUR]).unwrap();
        assert_eq!(folder.json(&format!("map {FLAGS}"))["value"].as_i64() > Some(AN_HOUR / 2), is_used, "{age}");
    }
}

#[test]
fn a_given_time_limit_covers_rehearsals() {
    let folder = release();
    forget_rehearsals(&folder);
    let bare = folder.json(&format!("map {FLAGS} --rehearsals 0"));
    let ran = folder.run(&format!("map {FLAGS} --time-limit 50ms --json")).ending(0);
    let answer = ran.saying("--time-limit leaves too little time").json();
    assert_eq!(answer["rehearsals"], 0);
    assert_eq!(answer["value"], bare["value"]);
    assert!(stored_periods(&folder).is_empty());
}

#[test]
fn a_question_about_a_space_is_answered_exactly_once_the_time_is_up() {
    let folder = Folder::line("parameters.WG = [4, 16, 48]");
    let found = folder.json("explore model.toml --platform cpu.toml --maximize WG --time-limit 1ns --frames 1");
    let extreme = &found["prune"]["spaces"][0]["extreme"];
    assert_eq!(extreme["value"], 16);
    assert_eq!(extreme["method"], "the index, since the integer program ran out of time");
}

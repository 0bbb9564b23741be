//! Tests of the store on real files.

use std::path::Path;

use cutset_model::space::Settings;
use rusqlite::Connection;

use crate::{Measurement, Store, StoreError, StoredTrial, StudyId, TrialDeadlines};

const FILLED_TRIALS: usize = 20;

fn trial(number: usize) -> StoredTrial {
    let measurement = Measurement { samples: vec![5, 6, 7], log: "x".repeat(500), ..Measurement::default() };
    StoredTrial { key: number.to_string(), settings: Settings::new(), measurement }
}

fn filled(path: &Path) -> (Store, StudyId) {
    let store = Store::open(path).unwrap();
    let study = store.open_study(&["key"], "kernel", "device").unwrap();
    for number in 0..FILLED_TRIALS {
        store.save(study, &trial(number), 0).unwrap();
    }
    (store, study)
}

fn assert_refused_and_untouched(spoil: impl Fn(&Path), reason: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("results.db");
    filled(&path);
    spoil(&path);
    let before = std::fs::read(&path).unwrap();
    let error = Store::open(&path).err().unwrap();
    assert!(matches!(error, StoreError::Refused { .. }), "{error}");
    assert!(error.to_string().contains(reason), "{error}");
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[test]
fn a_newer_foreign_or_damaged_store_is_refused_and_left_alone() {
    let run = |sql: &'static str| move |path: &Path| Connection::open(path).unwrap().execute_batch(sql).unwrap();
    let cut_short = |path: &Path| std::fs::write(path, &std::fs::read(path).unwrap()[..20_000]).unwrap();
    assert_refused_and_untouched(run("PRAGMA user_version = 2"), "schema version 2");
    assert_refused_and_untouched(run("PRAGMA application_id = 7"), "another program's");
    assert_refused_and_untouched(|path| std::fs::write(path, "my notes, not a database").unwrap(), "damaged");
    assert_refused_and_untouched(cut_short, "damaged");
}

#[test]
fn a_full_disk_loses_nothing_that_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("results.db");
    let (store, study) = filled(&path);
    store.with_connection(|connection| connection.execute_batch("PRAGMA max_page_count = 1")).unwrap();

    let mut saved = FILLED_TRIALS;
    let error = loop {
        match store.save(study, &trial(saved), 0) {
            Ok(()) => saved += 1,
            Err(error) => break error,
        }
    };
    assert!(matches!(error, StoreError::Unusable { .. }), "{error}");
    assert!(error.to_string().contains("full"), "{error}");
    assert_eq!(Store::open(&path).unwrap().trials(study).unwrap().len(), saved);
}

#[test]
fn a_study_is_found_by_any_of_its_keys() {
    let folder = tempfile::tempdir().unwrap();
    let (store, study) = filled(&folder.path().join("results.db"));
    assert_eq!(store.open_study(&["new", "key"], "", "").unwrap(), study);
    assert_eq!(store.find_study("new").unwrap(), Some(study));
    assert_eq!(store.find_study("other").unwrap(), None);
}

#[test]
fn deadlines_are_stored_as_a_pair_with_the_builds_first() {
    let deadlines = TrialDeadlines { build: 60, launch: 10 };
    assert_eq!(serde_json::to_string(&deadlines).unwrap(), "[60,10]");
    assert_eq!(serde_json::from_str::<TrialDeadlines>("[60,10]").unwrap(), deadlines);
}

/// Makes a store with one trial, whose only sample is the day on which it was saved.
fn store_of_day(folder: &Path, day: u64, energy: Option<f64>) -> Store {
    let store = Store::open(&folder.join(day.to_string())).unwrap();
    let metrics = energy.map(|joules| ("energy".into(), joules)).into_iter().collect();
    let measurement = Measurement { samples: vec![day], metrics, ..Measurement::default() };
    let study = store.open_study(&["study"], "kernel", "device").unwrap();
    store.save(study, &StoredTrial { key: "trial".into(), settings: Settings::new(), measurement }, 0).unwrap();
    let date = format!("2020-01-0{day}");
    store.with_connection(|connection| connection.execute("UPDATE trials SET saved_at = ?", [date])).unwrap();
    store
}

#[test]
fn in_a_merge_the_later_measurement_stays_unless_that_would_lose_an_energy() {
    let folder = tempfile::tempdir().unwrap();
    let all = store_of_day(folder.path(), 3, None);
    let study = all.find_study("study").unwrap().unwrap();
    for (day, energy, taken, day_that_stays) in
        [(2, None, 0, 3), (4, None, 1, 4), (1, Some(0.5), 1, 1), (5, None, 0, 1)]
    {
        assert_eq!(all.merge(&store_of_day(folder.path(), day, energy)).unwrap(), taken);
        assert_eq!(all.trials(study).unwrap()[0].measurement.samples, [day_that_stays]);
    }
}
